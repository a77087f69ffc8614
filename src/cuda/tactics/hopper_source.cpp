#include "cuda/tactics/hopper_source.h"

#include <fmt/format.h>

#include <algorithm>

namespace swage::cuda {
namespace {

// The instruction names each of its registers, so it cannot be a template over their number.
std::string wgmma_function(int columns, DType dtype) {
  const int count = columns / 2;
  std::vector<std::string> registers;
  std::vector<std::string> operands;
  for (int i = 0; i < count; ++i) {
    registers.push_back(fmt::format("%{}", i));
    operands.push_back(fmt::format("\"+f\"(sums[{}])", i));
  }
  const bool tf32 = dtype == DType::f32;
  const std::string instruction = fmt::format(
      "wgmma.mma_async.sync.aligned.m64n{0}k{1}.f32.{2}.{2} {{{3}}}, %{4}, %{5}, p, 1, 1{6};",
      columns, tf32 ? 8 : 16, tf32 ? "tf32" : to_string(dtype), fmt::join(registers, ","), count,
      count + 1, tf32 ? "" : ", 0, 0");
  return fmt::format(
      "static INLINE void multiply(f32 (&sums)[{}], u64 a, u64 b, int add) {{\n"
      "  asm volatile(\"{{.reg .pred p; setp.ne.b32 p, %{}, 0; {}}}\"\n"
      "    : {} : \"l\"(a), \"l\"(b), \"r\"(add));\n}}\n",
      count, count + 2, instruction, fmt::join(operands, ", "));
}

void add_copy(GemmSource& source, const TmaGemm& gemm, bool left) {
  const TmaOperand& operand = left ? gemm.a : gemm.b;
  CodeWriter out(source.parameters());
  const Dim batch = out.variable("batch", gemm.problem.batches);
  const Dim line = out.variable("line", left ? gemm.problem.lines() : gemm.problem.columns);
  const Dim step = out.variable("step", gemm.steps);
  std::vector<std::string> arguments;
  for (const Dim& coordinate : operand.coordinates(batch, line, step))
    arguments.push_back(out.index(coordinate));
  out.line(fmt::format("copy.{}({});", operand.map.lower.empty() ? "tile" : "pixels",
                       fmt::join(arguments, ", ")));
  source.add_function(
      fmt::format("void copy_{}(const hopper::Copy& copy, int batch, int line, int step)",
                  left ? 'a' : 'b'),
      out);
}

}  // namespace

GemmSource hopper_source(const TmaGemm& gemm, int rows, int columns) {
  GemmSource source(gemm.problem, 8);
  source.add_constant("kRows", rows);
  source.add_constant("kColumns", columns);
  source.add_constant("kRowBytes", gemm.step_bytes);
  source.add_constant("kTaps", gemm.taps);
  source.add_constant("kTapShift",
                      static_cast<int>(gemm.problem.slack) / std::max(gemm.taps - 1, 1));
  source.add_size("steps", gemm.steps);
  source.add_text(wgmma_function(columns, gemm.problem.element_type()));
  add_copy(source, gemm, true);
  add_copy(source, gemm, false);
  return source;
}

}  // namespace swage::cuda

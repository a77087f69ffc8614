#include "cuda/tactics/hopper_source.h"

#include <fmt/format.h>

#include <algorithm>

namespace swage::cuda {
namespace {

void add_copy(GemmSource& source, const TmaGemm& gemm, bool left, int columns) {
  const TmaOperand& operand = left ? gemm.a : gemm.b;
  CodeWriter out(source.parameters());
  const Dim batch = out.variable("batch", gemm.problem.batches);
  const Dim line = out.variable("line", left ? gemm.problem.lines() : gemm.problem.columns);
  const Dim step = out.variable("step", gemm.steps);
  // An interleaved map has no axis left for the taps of a halo.
  const int taps = !left && gemm.is_interleaved() ? gemm.taps : 1;
  const int width = !left && gemm.has_ragged_chunk() ? gemm.chunk_columns() : columns;
  for (int tap = 0; tap < taps; ++tap) {
    for (int column = 0; column < columns; column += width) {
      std::vector<Dim> at = operand.coordinates(batch, line + column, step);
      at[0] += tap * gemm.tap_pitch;
      write_copy(out, operand, at, (tap * columns + column) * gemm.step_bytes);
    }
  }
  source.add_function(
      fmt::format("void copy_{}(const hopper::Copy& copy, int batch, int line, int step)",
                  left ? 'a' : 'b'),
      out);
}

}  // namespace

// The instruction names each of its registers, so it cannot be a template over their number.
std::string wgmma_function(std::string_view name, int columns, const GemmProblem& problem,
                           WgmmaForm form) {
  const DType dtype = problem.element_type();
  const bool integers = is_integer(dtype);
  const bool is_shared = form == WgmmaForm::shared;
  const int count = columns / 2;
  std::vector<std::string> registers;
  std::vector<std::string> operands;
  for (int i = 0; i < count; ++i) {
    registers.push_back(fmt::format("%{}", i));
    operands.push_back(fmt::format("\"+{}\"(sums[{}])", integers ? 'r' : 'f', i));
  }
  const std::string a =
      is_shared ? fmt::format("%{}", count + 2)
                : fmt::format("{{%{}, %{}, %{}, %{}}}", count + 2, count + 3, count + 4, count + 5);
  const char* transposes = is_shared ? ", 0, 0" : ", 1";
  const std::string instruction =
      fmt::format("wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{}.{} {{{}}}, {}, %{}, p{}{};",
                  columns, 32 / size_of(dtype), integers ? "s32" : "f32", operand_name(dtype),
                  operand_name(problem.weight_type()), fmt::join(registers, ","), a, count,
                  integers ? "" : ", 1, 1", size_of(dtype) == 2 ? transposes : "");
  return fmt::format(
      "static INLINE void {}(Sum (&sums)[{}], {}, u64 b, int add) {{\n"
      "  asm volatile(\"{{.reg .pred p; setp.ne.b32 p, %{}, 0; {}}}\"\n"
      "    : {} : \"l\"(b), \"r\"(add), {});\n}}\n",
      name, count, is_shared ? "u64 a" : "const u32 (&a)[4]", count + 1, instruction,
      fmt::join(operands, ", "),
      is_shared ? R"("l"(a))" : R"("r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]))");
}

void write_copy(CodeWriter& out, const TmaOperand& operand, const std::vector<Dim>& at, int shift) {
  std::vector<std::string> arguments;
  arguments.reserve(at.size());
  for (const Dim& coordinate : at) arguments.push_back(out.index(coordinate));
  out.line(fmt::format("copy.shifted({}).{}({});", shift,
                       operand.map.lower.empty() ? "tile" : "pixels", fmt::join(arguments, ", ")));
}

GemmSource hopper_source(const TmaGemm& gemm, int rows, int columns, int lanes) {
  GemmSource source(gemm.problem, gemm.is_interleaved() ? gemm.interleaved_lanes : lanes,
                    gemm.joining);
  source.add_constant("kInterleaved", gemm.is_interleaved());
  source.add_constant("kRaggedChunk", gemm.has_ragged_chunk());
  source.add_constant("kRows", rows);
  source.add_constant("kColumns", columns);
  source.add_constant("kRowBytes", gemm.step_bytes);
  source.add_constant("kTaps", gemm.taps);
  source.add_constant("kTapShift",
                      static_cast<int>(gemm.problem.slack) / std::max(gemm.taps - 1, 1));
  source.add_size("steps", gemm.steps);
  source.add_text(wgmma_function("multiply", columns, gemm.problem));
  add_copy(source, gemm, true, columns);
  add_copy(source, gemm, false, columns);
  return source;
}

void add_tile(Work& work, const TmaGemm& gemm, int rows, int columns, double steps,
              int copied_rows) {
  const double lines = steps * (copied_rows + gemm.taps * columns);
  work.products += steps * gemm.taps * rows / 64 * wgmma_cycles(columns, gemm.step_bytes);
  work.accesses += lines;
  work.copied += lines * gemm.step_bytes;
  work.instructions += rows * columns / 32.0 * instructions_per_element(gemm.problem.layer());
  work.steps += steps;
  if (!gemm.joining.hands_on)
    work.stored += 1.0 * rows * columns * static_cast<double>(size_of(gemm.problem.result_type()));
}

}  // namespace swage::cuda

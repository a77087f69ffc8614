#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/model.h"
#include "cli/text.h"

namespace swage::cli {
namespace {

void print_text(const BenchResult& result) {
  const Statistics& ms = result.latency_ms;
  fmt::print("{} runs on {}\n", result.runs, result.device);
  std::vector<std::vector<std::string>> rows = {
      {"latency", fmt::format("{:.4f} ms median (min {:.4f}, mean {:.4f}, p99 {:.4f})", ms.median,
                              ms.min, ms.mean, ms.p99)},
      {"throughput", fmt::format("{:.1f} runs/s", result.throughput)}};
  if (result.enqueue_us > 0) {
    rows.push_back(
        {"enqueue", fmt::format("{:.1f} us on the host ({:.1f} us with rotating buffers)",
                                result.enqueue_us, result.rotating_enqueue_us)});
  }
  print_table(rows);
}

}  // namespace

int bench_command(const ModelArguments& common, const BenchArguments& arguments) {
  Model model(common);
  const TensorMap inputs = arguments.input.empty() ? random_inputs(model.engine().info())
                                                   : model.read_inputs(arguments.input);
  const BenchResult result = bench(model.engine({inputs}), inputs, arguments.options);
  common.json ? print_json(result) : print_text(result);
  return kSuccess;
}

}  // namespace swage::cli

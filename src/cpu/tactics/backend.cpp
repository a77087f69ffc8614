#include "build/backend.h"

#include <algorithm>

#include "base/check.h"
#include "cpu/tactics/payload.h"
#include "layer/symbols.h"
#include "ops/conv.h"
#include "ops/pool.h"
#include "ops/standalone.h"

namespace swage {
namespace {

using cpu::Tactic;

constexpr int kLargestOneDnnWindowRank = 3;

// The pool kernel adds in f32. Longer sums need the evaluator's f64.
constexpr int64_t kLongestPooledSum = 256;

Tactic choose_tactic(const Layer& layer) {
  if (op::is_standalone(layer.anchor)) return Tactic::reference;
  const auto is_f32 = [&](const View& view) {
    return layer.buffers[view.buffer].dtype == DType::f32;
  };
  if (!layer.anchor || !std::ranges::all_of(layer.operands, is_f32)) return Tactic::evaluator;

  // oneDNN's max pool loses NaN and -inf.
  if (const auto* pool = layer.anchor.as<op::Pool>()) {
    const bool is_long = product(to_shape(pool->taps)).constant() > kLongestPooledSum;
    return pool->kind == Reduction::sum && is_long ? Tactic::evaluator : Tactic::pool;
  }
  if (const auto* conv = layer.anchor.as<op::Conv>()) {
    const int rank = conv->window.rank();
    if (rank < 1 || rank > kLargestOneDnnWindowRank) return Tactic::evaluator;
  }
  return Tactic::onednn;
}

class CpuBackend final : public Backend {
 public:
  std::string target() const override { return "cpu"; }
  std::string toolchain() const override { return "cpu"; }

  StoragePolicy storage() const override {
    return {.narrow_floats = false, .aligned_operands = false};
  }

  std::vector<Candidate> candidates(const Layer& layer) const override {
    const Tactic tactic = choose_tactic(layer);
    const auto realize = [tactic, &layer] {
      cpu::Payload payload = {tactic, layer};
      for (const auto& [name, range] : symbols_of(layer)) payload.symbols.push_back({name, range});
      return Realization{.payload = to_text(payload)};
    };
    return {{.name = to_text(tactic), .plain = true, .realize = realize}};
  }

  // No candidate has a source.
  std::string compile(const std::string&) const override { SWAGE_UNREACHABLE(); }
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace swage

#include "build/trial.h"

#include <algorithm>
#include <numeric>

#include "base/element.h"
#include "layer/buffer_uses.h"
#include "layer/symbols.h"
#include "measure/timing.h"

namespace swage {
namespace {

constexpr int64_t kChunk = 4096;

double rounding_of(DType dtype) {
  if (is_8_bit(dtype)) return dtype == DType::f8e4m3 ? 0.13 : 0.26;  // one step
  return size_of(dtype) == 2 ? 1e-2 : 2e-3;
}

// Large queries and keys would let a softmax turn the last bit of their product into a mismatch.
float largest_value(const Layer& layer, int buffer) {
  const bool attends = layer.parts.size() > 1 && layer.parts[1].attention;
  return attends && buffer == layer.parts[0].operands[1].buffer ? 1.0F / 16 : 1;
}

// For each chunk of two buffers of `n` elements, counts those that differ by more than rounding.
// Poison is no valid bool, so bools are compared as bytes.
Layer comparison_layer(DType compared) {
  const DType dtype = compared == DType::boolean ? DType::u8 : compared;
  const Dim n = Dim::symbol("n", {1, int64_t{1} << 20, int64_t{1} << 37});
  const Dim chunks = ceil_div(n, kChunk);
  const Dim position = Dim::coordinate(0, chunks) * kChunk + Dim::coordinate(1, kChunk);
  ExprBuilder code;
  const int got = code.load(0, dtype, min(position, n - 1));
  const int wanted = code.load(1, dtype, min(position, n - 1));
  int same = code.apply(Fn::equal, {got, wanted});
  if (is_float(dtype)) {
    const int scale = code.apply(Fn::add, {code.apply(Fn::abs, {wanted}), code.real(dtype, 1)});
    const int limit = code.apply(Fn::mul, {scale, code.real(dtype, rounding_of(dtype))});
    const int near =
        code.apply(Fn::less, {code.apply(Fn::abs, {code.apply(Fn::sub, {got, wanted})}), limit});
    const int any_number = code.apply(
        Fn::bit_or, {code.apply(Fn::equal, {got, got}), code.apply(Fn::equal, {wanted, wanted})});
    same = code.apply(
        Fn::bit_or, {code.apply(Fn::bit_or, {same, near}), code.apply(Fn::bit_not, {any_number})});
  } else if (is_8_bit(compared)) {
    const int levels =
        code.apply(Fn::sub, {code.cast(got, DType::i32), code.cast(wanted, DType::i32)});
    same = code.apply(Fn::less_equal, {code.apply(Fn::abs, {levels}), code.integer(DType::i32, 1)});
  }
  const int differs =
      code.apply(Fn::bit_and, {code.inside(position, n), code.apply(Fn::bit_not, {same})});
  return {.buffers = {{dtype, n}, {dtype, n}, {DType::i32, chunks}},
          .shape = {chunks},
          .window = {kChunk},
          .body = code.finish(code.reduce(Reduction::sum, code.cast(differs, DType::i32))),
          .store_buffer = 2,
          .store_index = Dim::coordinate(0, chunks)};
}

}  // namespace

TrialBench::TrialBench(const Backend& backend, runtime::Device& device, ModuleCompiler& compiler)
    : backend_(backend), device_(device), compiler_(compiler), data_(device) {}

void TrialBench::start(const Layer& layer, const std::vector<Step>& reference) {
  layer_ = &layer;
  sizes_.clear();
  for (const auto& [name, range] : symbols_of(layer)) sizes_[name] = range.opt;
  results_.clear();
  for (const int buffer : buffers_written(layer)) results_.push_back({buffer});
  allocate();
  for (int i = 0; i < std::ssize(layer.buffers); ++i)
    data_.fill_randomly(addresses_[i], bytes_of(i), layer.buffers[i].dtype,
                        largest_value(layer, i));
  device_.synchronize(data_.stream());

  std::vector<KernelPtr> kernels;
  kernels.reserve(reference.size());
  for (const Step& step : reference) kernels.push_back(load(step));
  run_poisoned(std::move(kernels));
  for (const Result& result : results_)
    device_.copy(result.expected, addresses_[result.buffer], bytes_of(result.buffer),
                 data_.stream());
}

std::optional<double> TrialBench::measure(const Realization& candidate) {
  const KernelPtr kernel = load({candidate});
  const double first_ms = run_poisoned({kernel});
  // A step such as `round` or `less` turns a few rounding differences into large ones.
  constexpr int64_t kElementsPerExcusedMismatch = 2000;
  for (const Result& result : results_) {
    if (count_mismatches(result) >
        layer_->buffers[result.buffer].size.opt() / kElementsPerExcusedMismatch)
      return std::nullopt;
  }

  const int chain = static_cast<int>(std::clamp(0.5 / first_ms, 1.0, 12.0));
  const auto sequence = device_.sequence(std::vector(chain, kernel), {});
  const auto run = [&] { sequence->run({sizes_, addresses_}, data_.stream()); };
  const int runs = first_ms > 1 ? 5 : 9;
  return summarize(measure::time_runs({device_, data_.stream(), run}, runs)).p25 * 1000 / chain;
}

bool TrialBench::keeps_nan(const Realization& candidate) {
  const KernelPtr kernel = load({candidate});
  const int operand = layer_->operands[0].buffer;
  const auto restore = [&] {
    data_.fill_randomly(addresses_[operand], bytes_of(operand), layer_->buffers[operand].dtype);
    device_.synchronize(data_.stream());
  };
  data_.poison(addresses_[operand], bytes_of(operand));
  try {
    run_poisoned({kernel});
  } catch (...) {
    restore();
    throw;
  }
  restore();
  const int buffer = layer_->store_buffer;
  const runtime::Memory nans = device_.allocate(bytes_of(buffer));
  data_.poison(nans.get(), bytes_of(buffer));
  return count_mismatches({buffer, nans.get()}) == 0;
}

size_t TrialBench::bytes_of(int buffer) const {
  const BufferUse& use = layer_->buffers[buffer];
  return use.size.opt() * size_of(use.dtype);
}

void TrialBench::allocate() {
  std::vector<std::pair<void**, size_t>> places;
  size_t total = 0;
  const auto reserve = [&](void*& address, size_t bytes) {
    places.emplace_back(&address, total);
    total += (bytes / plan::kAlignment + 1) * plan::kAlignment;
  };
  addresses_.resize(layer_->buffers.size());
  for (int i = 0; i < std::ssize(addresses_); ++i) reserve(addresses_[i], bytes_of(i));
  for (Result& result : results_) reserve(result.expected, bytes_of(result.buffer));
  reserve(counts_, (total / kChunk + 1) * sizeof(int32_t));
  if (total > memory_bytes_) {
    memory_.reset();
    memory_ = device_.allocate(memory_bytes_ = total);
  }
  for (const auto& [address, offset] : places)
    *address = static_cast<std::byte*>(memory_.get()) + offset;
}

TrialBench::KernelPtr TrialBench::load(const Step& step) {
  std::vector<int> buffers = step.buffers;
  std::vector<void*> constants;
  for (int i = 0; i < std::ssize(addresses_); ++i) {
    if (step.buffers.empty()) buffers.push_back(i);
    constants.push_back(layer_->buffers[i].constant ? addresses_[i] : nullptr);
  }
  return load(step.realization, std::move(buffers), constants);
}

TrialBench::KernelPtr TrialBench::load(const Realization& realization, std::vector<int> buffers,
                                       std::span<void* const> constants) {
  plan::Step step;
  step.payload = realization.payload;
  step.buffers = std::move(buffers);
  auto module = realization.source.empty()
                    ? nullptr
                    : device_.load_module(compiler_.binary(realization.source));
  return device_.load_kernel(step, std::move(module), constants);
}

double TrialBench::run_poisoned(std::vector<KernelPtr> kernels) {
  for (const Result& result : results_)
    data_.poison(addresses_[result.buffer], bytes_of(result.buffer));
  const auto sequence = device_.sequence(std::move(kernels), {.graphs = false});
  const auto run = [&] { sequence->run({sizes_, addresses_}, data_.stream()); };
  return measure::time_runs({device_, data_.stream(), run}, 1)[0];
}

int64_t TrialBench::count_mismatches(const Result& result) {
  const BufferUse& use = layer_->buffers[result.buffer];
  const int64_t size = use.size.opt();
  if (size == 0) return 0;
  const std::vector<void*> addresses = {addresses_[result.buffer], result.expected, counts_};
  KernelPtr& comparison = comparisons_[use.dtype];
  if (!comparison) {
    const Layer layer = comparison_layer(use.dtype);
    const std::vector<Candidate> candidates = backend_.candidates(layer);
    comparison = load(std::ranges::min_element(candidates, {}, &Candidate::estimate_us)->realize(),
                      {0, 1, 2}, std::vector<void*>(3));
  }
  device_.sequence({comparison}, {.graphs = false})
      ->run({{{"n", size}}, addresses}, data_.stream());
  std::vector<int32_t> counts((size + kChunk - 1) / kChunk);
  device_.copy(counts.data(), counts_, counts.size() * sizeof(int32_t), data_.stream());
  device_.synchronize(data_.stream());
  return std::accumulate(counts.begin(), counts.end(), int64_t{0});
}

}  // namespace swage

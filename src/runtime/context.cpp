#include <fmt/core.h>

#include <algorithm>

#include "runtime/context_state.h"
#include "runtime/host_layout.h"
#include "swage/error.h"

namespace swage {
namespace runtime {

ContextState::ContextState(std::shared_ptr<EngineState> engine, const ContextOptions& options)
    : engine_(std::move(engine)),
      device_(engine_->device()),
      options_(options),
      // It also stands in for empty tensors, whose first elements a kernel may load and discard.
      arena_(device_.allocate(std::max<size_t>(engine_->info().arena_bytes, kBindingAlignment))),
      status_(engine_->plan(), device_),
      bindings_(engine_->info(), arena_.get()),
      has_value_ranges_(has_value_ranges(engine_->plan())) {
  if (options.threads < 0) {
    throw InputError({.cause = fmt::format("a context cannot have {} threads", options.threads),
                      .cure = "give a positive number, or 0 for all"});
  }
  for (size_t program = 0; program < engine_->plan().programs.size(); ++program)
    executors_.emplace_back(*engine_, program, arena_.get(), status_, options_);
  if (options.orders_streams) finished_ = device_.create_event();
}

TensorMap ContextState::run(const TensorMap& inputs) {
  const std::vector<const Tensor*> ordered = match_inputs(engine_->info(), inputs);
  const RunShapes& run =
      has_value_ranges_ ? resolve(shapes_of(ordered), ordered) : resolve(shapes_of(ordered));
  status_.clear();
  TensorMap outputs =
      device_.is_host() && !run.open ? run_in_place(ordered, run) : run_staged(ordered, run);
  status_.check();
  return outputs;
}

void ContextState::enqueue(const std::vector<Binding>& bindings, Stream stream) {
  if (engine_->info().waits && device_.is_capturing(stream)) {
    throw InputError({.cause = "the stream is being captured, but this engine waits for the "
                               "device, as its sizes or control flow depend on data",
                      .cure = "enqueue it outside the capture"});
  }
  const std::span<const Extents* const> inputs = bindings_.match(bindings);
  const RunShapes& run = has_value_ranges_ ? resolve_on_device(inputs, stream) : resolve(inputs);
  const std::span<void* const> addresses = bindings_.addresses(run);
  latest_stream_ = stream;
  // A capture runs nothing, and cannot depend on work outside it.
  is_latest_ordered_ = finished_ && !device_.is_capturing(stream);
  if (!is_latest_ordered_) return execute(run, addresses, stream);
  device_.wait_for(finished_.get(), stream);
  try {
    execute(run, addresses, stream);
  } catch (const InputError&) {
    device_.synchronize(stream);
    throw;
  }
  device_.record(finished_.get(), stream);
}

void ContextState::time_layers(bool on) {
  clocks_.resize(executors_.size());
  for (size_t program = timed_executors_.size(); on && program < executors_.size(); ++program) {
    clocks_[program] = std::make_unique<StepClock>(*engine_, program);
    timed_executors_.emplace_back(*engine_, program, arena_.get(), status_, options_,
                                  clocks_[program].get());
  }
  is_timed_ = on;
}

std::vector<LayerTime> ContextState::layer_times() {
  if (latest_clock_) return latest_clock_->times();
  throw InputError({.cause = "no run of this context has been timed",
                    .cure = "switch the timing of layers on, and run it"});
}

void ContextState::check() {
  if (is_latest_ordered_) {
    device_.await(finished_.get());  // the caller may have destroyed the stream
  } else {
    if (device_.is_capturing(latest_stream_)) return;
    device_.synchronize(latest_stream_);
  }
  status_.check();
}

Extents ContextState::output_shape(const std::string& name) const {
  const EngineInfo& info = engine_->info();
  const auto port = std::ranges::find(info.outputs, name, &TensorInfo::name);
  if (port == info.outputs.end()) {
    throw InputError({.cause = fmt::format("the model has no output named '{}'", name),
                      .cure = "use a name from the engine's info"});
  }
  const std::optional<RunShapes>& run = latest_ && latest_->open ? settled_ : latest_;
  if (run) return run->shapes[info.inputs.size() + (port - info.outputs.begin())];
  if (std::ranges::find(port->shape, -1) == port->shape.end()) return port->shape;
  throw InputError({.where = fmt::format("output '{}'", name),
                    .cause = "its shape varies, and nothing has run yet, or the latest run failed",
                    .cure = "ask after a run, or take its largest shape from the engine's info"});
}

const RunShapes& ContextState::resolve(std::span<const Extents* const> inputs) {
  const auto same = [](const Extents* given, const Extents& known) { return *given == known; };
  if (!latest_ || !std::equal(inputs.begin(), inputs.end(), latest_->shapes.begin(), same)) {
    return resolve(inputs, {});
  }
  return *latest_;
}

const RunShapes& ContextState::resolve(std::span<const Extents* const> inputs,
                                       std::span<const Tensor* const> values) {
  settled_.reset();
  return latest_.emplace(resolve_shapes(engine_->plan(), inputs, values));
}

// Fetches the inputs whose values choose the program.
const RunShapes& ContextState::resolve_on_device(std::span<const Extents* const> inputs,
                                                 Stream stream) {
  const EngineInfo& info = engine_->info();
  const RunShapes& by_shape = resolve(inputs);
  std::vector<Tensor> tensors(inputs.size());
  std::vector<const Tensor*> values;
  for (size_t i = 0; i < inputs.size(); ++i) {
    values.push_back(&tensors[i]);
    if (std::ranges::all_of(info.profiles, [&](const ProfileInfo& profile) {
          return profile.inputs[i].min_values.empty();
        })) {
      continue;
    }
    tensors[i] = Tensor(info.inputs[i].dtype, *inputs[i]);
    device_.copy(tensors[i].data(), bindings_.checked_address(i, by_shape), by_shape.bytes[i],
                 stream);
    device_.synchronize(stream);
  }
  return resolve(inputs, values);
}

void ContextState::execute(const RunShapes& run, std::span<void* const> addresses, Stream stream) {
  settled_.reset();
  Executor& executor = (is_timed_ ? timed_executors_ : executors_)[run.program];
  if (is_timed_) latest_clock_ = clocks_[run.program].get();
  const Sizes& sizes = executor.run(run.sizes, addresses, stream);
  if (run.open) settled_ = settle_shapes(engine_->plan(), run.program, sizes);
}

TensorMap ContextState::run_in_place(std::span<const Tensor* const> inputs, const RunShapes& run) {
  const EngineInfo& info = engine_->info();
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (has_engine_layout(*inputs[i], info.inputs[i])) {
      tensors.push_back(*inputs[i]);
    } else {
      Tensor& converted = tensors.emplace_back(info.inputs[i].dtype, run.shapes[i]);
      write_engine_layout(*inputs[i], info.inputs[i], converted.data());
    }
  }
  for (const TensorInfo& port : info.outputs) {
    tensors.emplace_back(port.dtype, run.shapes[tensors.size()]);
  }
  std::vector<void*> addresses;
  addresses.reserve(tensors.size());
  for (Tensor& tensor : tensors)
    addresses.push_back(tensor.size() == 0 ? arena_.get() : tensor.data());
  execute(run, addresses, nullptr);

  TensorMap outputs;
  for (size_t i = 0; i < info.outputs.size(); ++i) {
    const TensorInfo& port = info.outputs[i];
    const Tensor& result = tensors[inputs.size() + i];
    outputs.set(port.name,
                port.channels_last
                    ? read_engine_layout(result.data(), port, Tensor(port.dtype, result.shape()))
                    : result);
  }
  return outputs;
}

TensorMap ContextState::run_staged(std::span<const Tensor* const> inputs, const RunShapes& run) {
  if (!staging_) {
    stream_ = device_.create_stream();
    staging_ = std::make_unique<Staging>(device_, engine_->info(), largest_bytes(engine_->plan()));
  }
  if (finished_) device_.wait_for(finished_.get(), stream_.get());
  staging_->write_inputs(inputs);
  staging_->upload(run, stream_.get());
  try {
    execute(run, staging_->addresses(), stream_.get());
  } catch (const InputError&) {
    // What has been launched must not meet the next run's inputs or status words.
    device_.synchronize(stream_.get());
    throw;
  }
  const RunShapes& actual = settled_ ? *settled_ : run;
  staging_->download(actual, stream_.get());
  device_.synchronize(stream_.get());
  return staging_->read_outputs(actual);
}

}  // namespace runtime

Context::Context(std::unique_ptr<runtime::ContextState> state) : state_(std::move(state)) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

TensorMap Context::run(const TensorMap& inputs) { return state_->run(inputs); }

void Context::enqueue(const std::vector<Binding>& bindings, Stream stream) {
  state_->enqueue(bindings, stream);
}

void Context::check() { state_->check(); }

void Context::time_layers(bool on) { state_->time_layers(on); }

std::vector<LayerTime> Context::layer_times() { return state_->layer_times(); }

std::vector<int64_t> Context::output_shape(const std::string& name) const {
  return state_->output_shape(name);
}

}  // namespace swage

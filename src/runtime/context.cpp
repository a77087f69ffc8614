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
      arena_(device_.allocate(engine_->info().arena_bytes)),
      status_(engine_->plan(), device_),
      bindings_(engine_->info(), arena_.get()) {
  if (options.threads < 0) {
    throw InputError({.cause = fmt::format("a context cannot have {} threads", options.threads),
                      .cure = "give a positive number, or 0 for all"});
  }
  for (size_t program = 0; program < engine_->plan().programs.size(); ++program) {
    executors_.emplace_back(*engine_, program, arena_.get(), status_, options);
  }
}

TensorMap ContextState::run(const TensorMap& inputs) {
  const std::vector<const Tensor*> ordered = match_inputs(engine_->info(), inputs);
  const RunShapes& run = resolve(shapes_of(ordered));
  status_.clear();
  TensorMap outputs = device_.is_host() ? run_in_place(ordered, run) : run_staged(ordered, run);
  status_.check();
  return outputs;
}

void ContextState::enqueue(const std::vector<Binding>& bindings, Stream stream) {
  const RunShapes& run = resolve(bindings_.match(bindings));
  executors_[run.program].run(run.sizes, bindings_.addresses(run), stream);
  latest_stream_ = stream;
}

void ContextState::check() {
  device_.synchronize(latest_stream_);
  status_.check();
}

Extents ContextState::output_shape(const std::string& name) const {
  const EngineInfo& info = engine_->info();
  const auto port = std::ranges::find(info.outputs, name, &TensorInfo::name);
  if (port == info.outputs.end()) {
    throw InputError({.cause = fmt::format("the model has no output named '{}'", name),
                      .cure = "use a name from the engine's info"});
  }
  if (latest_) return latest_->shapes[info.inputs.size() + (port - info.outputs.begin())];
  if (std::ranges::find(port->shape, -1) == port->shape.end()) return port->shape;
  throw InputError({.where = fmt::format("output '{}'", name),
                    .cause = "its shape varies, and nothing has run yet",
                    .cure = "ask after a run, or take its largest shape from the engine's info"});
}

const RunShapes& ContextState::resolve(std::span<const Extents* const> inputs) {
  const auto same = [](const Extents* given, const Extents& known) { return *given == known; };
  if (!latest_ || !std::equal(inputs.begin(), inputs.end(), latest_->shapes.begin(), same)) {
    latest_ = resolve_shapes(engine_->plan(), inputs);
  }
  return *latest_;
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
  for (Tensor& tensor : tensors) addresses.push_back(tensor.data());
  executors_[run.program].run(run.sizes, addresses, nullptr);

  TensorMap outputs;
  for (size_t i = 0; i < info.outputs.size(); ++i) {
    const TensorInfo& port = info.outputs[i];
    const Tensor& result = tensors[inputs.size() + i];
    outputs.set(port.name, port.channels_last
                               ? read_engine_layout(result.data(), port, result.shape())
                               : result);
  }
  return outputs;
}

TensorMap ContextState::run_staged(std::span<const Tensor* const> inputs, const RunShapes& run) {
  if (!staging_) {
    stream_ = device_.create_stream();
    staging_ = std::make_unique<Staging>(device_, engine_->info(), largest_bytes(engine_->plan()));
  }
  staging_->write_inputs(inputs);
  staging_->upload(run, stream_.get());
  executors_[run.program].run(run.sizes, staging_->addresses(), stream_.get());
  staging_->download(run, stream_.get());
  device_.synchronize(stream_.get());
  return staging_->read_outputs(run);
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

std::vector<int64_t> Context::output_shape(const std::string& name) const {
  return state_->output_shape(name);
}

}  // namespace swage

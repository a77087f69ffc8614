#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "swage/tensor.h"

namespace swage {

// An input or output of an engine.
struct TensorInfo {
  std::string name;
  DType dtype = DType::f32;
  std::vector<int64_t> shape;  // -1 where it varies
  std::vector<int64_t> min, opt, max;
  bool channels_last = false;  // how `enqueue` expects it in memory; shapes stay logical

  // For each axis that varies, its name or a formula such as "2*batch"; else empty.
  std::vector<std::string> dims = {};

  // The range of each element, for an input whose values decide sizes; else empty.
  std::vector<int64_t> min_values = {}, opt_values = {}, max_values = {};
};

// One launch.
struct LayerInfo {
  std::string name;
  std::vector<std::string> sources;  // the model's nodes that it computes
  std::string tactic;
  std::string precision;
};

struct ProfileInfo {
  std::vector<TensorInfo> inputs, outputs;
};

struct EngineInfo {
  int format_version = 0;
  std::string target;  // "cpu", or an architecture such as "sm_90"

  // Their ranges span all profiles. The `opt` shapes and the layers are those of the first.
  std::vector<TensorInfo> inputs, outputs;
  std::vector<LayerInfo> layers;
  std::vector<ProfileInfo> profiles;

  // Whether sizes or control flow depend on data, so that `enqueue` waits for the device.
  bool waits = false;

  // Whether a run can meet an index out of range, which only `Context::check` tells.
  bool checks_indices = false;

  int64_t arena_bytes = 0;
  int64_t weight_bytes = 0;  // on the device, once loaded

  std::map<std::string, std::string> metadata;  // from BuildOptions
};

// The caller's memory for one input or output: on the engine's device, aligned to 16 bytes.
// An output overlaps no other binding. An empty tensor's address may be null.
// An output whose shape depends on data needs room for its largest shape, and is written densely.
struct Binding {
  std::string name;
  void* data = nullptr;
  std::vector<int64_t> shape = {};  // needed for inputs whose shape varies
};

// A cudaStream_t or CUstream. The CPU ignores it and finishes before it returns.
using Stream = void*;

struct ContextOptions {
  bool graphs = true;  // replay CUDA graphs instead of launching each kernel
  int threads = 0;     // CPU threads; 0 takes all

  // Each run first waits, on the device, for the one before, so they may be on different streams.
  bool orders_streams = false;
};

struct LayerTime {
  std::string name;
  double milliseconds = 0;
};

namespace runtime {
class EngineState;
class ContextState;
}  // namespace runtime

// The activations and staging memory for one run at a time. Use one for each thread or stream.
class Context {
 public:
  explicit Context(std::unique_ptr<runtime::ContextState> state);
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  // Takes and returns row-major host tensors, and waits. Converts for an engine with fast I/O.
  TensorMap run(const TensorMap& inputs);

  // Starts a run on the caller's stream. It allocates no tensors, and waits only if the engine's
  // info says so; the stream cannot be captured then.
  void enqueue(const std::vector<Binding>& bindings, Stream stream = nullptr);

  // Waits for the stream of the latest `enqueue`. Throws an InputError that names the node if a
  // kernel has met an index out of range since the last check. It does nothing while the stream is
  // being captured.
  void check();

  // The shape of an output in the latest `run` or `enqueue`.
  std::vector<int64_t> output_shape(const std::string& name) const;

  // While it is on, runs launch their layers one by one between events, which is slower.
  void time_layers(bool on);

  // Waits for the latest such run, or for the latest replay of a graph that captured it.
  std::vector<LayerTime> layer_times();

 private:
  std::unique_ptr<runtime::ContextState> state_;
};

// A compiled network. It never changes; copies and threads share it.
class Engine {
 public:
  explicit Engine(std::shared_ptr<runtime::EngineState> state);

  const EngineInfo& info() const;

  // "cpu", or such as "cuda:0 (NVIDIA H100 80GB HBM3)".
  std::string device() const;

  Context context(const ContextOptions& options = {}) const;

  // From the inputs' shapes, in order. An extent that only a run can tell is -1.
  std::vector<std::vector<int64_t>> output_shapes(
      const std::vector<std::vector<int64_t>>& inputs) const;

  // Memory on the engine's device, for bindings.
  std::shared_ptr<void> allocate(size_t bytes) const;

  // Work that `later` gets from now on waits for what `earlier` has now. The host does not wait.
  void order_streams(Stream earlier, Stream later) const;

  // Replaces the file in one step, so a failure leaves an existing plan as it was.
  void save(const std::filesystem::path& path) const;
  std::vector<std::byte> serialize() const;

  runtime::EngineState& state() const { return *state_; }

 private:
  std::shared_ptr<runtime::EngineState> state_;
};

// A plan contains code: load only those that you trust. "auto" takes the plan's kind of device.
Engine load(const std::filesystem::path& path, const std::string& device = "auto");
Engine deserialize(std::span<const std::byte> plan, const std::string& device = "auto");

// Neither needs the plan's device.
bool is_plan(const std::filesystem::path& path);
EngineInfo inspect_plan(const std::filesystem::path& path);

bool has_gpu();

}  // namespace swage

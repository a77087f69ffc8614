// An algorithm of cuDNN is an engine's number, then each knob's type and value.

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "cuda/calls/cudnn_graph.h"
#include "swage/error.h"
#include "swage/log.h"

namespace swage::cuda {
namespace {

using namespace abi;

constexpr size_t kMostAlgorithms = 4;
constexpr size_t kMostConfigurations = 64;
constexpr int64_t kMostWorkspaceBytes = int64_t{256} << 20;

Descriptor describe_graph(void* handle, const CallRecord& record) {
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .link(CUDNN_ATTR_OPERATIONGRAPH_OPS, describe_operations(record))
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
      .finalize("a graph");
}

Descriptor describe_engine(const Descriptor& graph, int64_t number) {
  return Descriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR)
      .link(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, {graph})
      .set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, number)
      .finalize("an engine");
}

Descriptor make_plan(void* handle, const Descriptor& graph, const Algorithm& algorithm) {
  std::vector<Descriptor> knobs;
  for (size_t i = 1; i + 1 < algorithm.size(); i += 2) {
    knobs.push_back(Descriptor(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR)
                        .set(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE,
                             static_cast<int>(algorithm[i]))
                        .set(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64, algorithm[i + 1])
                        .finalize("a knob"));
  }
  Descriptor configuration(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  configuration.link(CUDNN_ATTR_ENGINECFG_ENGINE, {describe_engine(graph, algorithm[0])});
  if (!knobs.empty()) configuration.link(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, knobs);
  return Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
      .link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {configuration.finalize("a configuration")})
      .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle)
      .finalize("a plan");
}

int64_t workspace_of(const Descriptor& plan) {
  return plan.read<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64);
}

Algorithm algorithm_of(const Descriptor& configuration) {
  const std::vector<Descriptor> engines = configuration.read_descriptors(
      CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1);
  if (engines.empty()) throw_library_error("cuDNN proposed a configuration without an engine");
  Algorithm algorithm = {
      engines[0].read<int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64)};
  for (const Descriptor& knob : configuration.read_descriptors(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                                                               CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR,
                                                               CUDNN_KNOB_TYPE_COUNTS)) {
    algorithm.push_back(knob.read<int>(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE));
    algorithm.push_back(knob.read<int64_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64));
  }
  return algorithm;
}

// Why an engine may not be used, if it may not.
std::optional<std::string> objection_to(const Descriptor& engine, const CallRecord& record,
                                        bool may_compile) {
  for (const int note :
       engine.read_all<int>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                            CUDNN_NUMERICAL_NOTE_TYPE_COUNT)) {
    // The other notes mean sums that are narrower, in no fixed order, or of transformed values.
    const bool harmless = note == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP ||
                          (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE &&
                           (record.left.dtype != DType::f32 || record.tf32));
    if (!harmless) return fmt::format("it has the numerical note {}", note);
  }
  const std::vector<int> behaviour = engine.read_all<int>(
      CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
  if (!may_compile && std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) > 0)
    return "it compiles at run time";
  return std::nullopt;
}

class CudnnCall final : public Call {
 public:
  CudnnCall(void* handle, const CallRecord& record)
      : handle_(handle),
        plan_(make_plan(handle, describe_graph(handle, record), record.algorithm)) {}

  size_t workspace_bytes() const override { return workspace_of(plan_); }

  void start(const CallAddresses& addresses, CUstream stream) override {
    if (!pack_ || addresses != packed_) pack_ = describe_addresses(addresses);
    packed_ = addresses;
    check_cudnn(cudnn().cudnnSetStream(handle_, stream), "taking the stream");
    const int status = cudnn().cudnnBackendExecute(handle_, plan_.get(), pack_->get());
    check_cudnn(status, "launching a convolution");
  }

 private:
  void* handle_;
  Descriptor plan_;
  std::optional<Descriptor> pack_;
  CallAddresses packed_;
};

class CudnnHandle final : public LibraryHandle {
 public:
  CudnnHandle() {
    void* handle = nullptr;
    check_cudnn(cudnn().cudnnCreate(&handle), "making a handle");
    handle_ = {handle, cudnn().cudnnDestroy};
  }

  std::vector<Algorithm> propose(const CallRecord& record, bool insist) override {
    const Descriptor graph = describe_graph(handle_.get(), record);
    std::vector<Algorithm> found = search(record, graph, CUDNN_HEUR_MODE_A, false);
    if (found.empty() && insist) found = search(record, graph, CUDNN_HEUR_MODE_A, true);
    if (found.empty() && insist) found = search(record, graph, CUDNN_HEUR_MODE_FALLBACK, true);
    return found;
  }

  std::unique_ptr<Call> prepare(const CallRecord& record) override {
    if (record.algorithm.empty()) throw_library_error("the step names no engine of cuDNN");
    return std::make_unique<CudnnCall>(handle_.get(), record);
  }

 private:
  // What the heuristics of `mode` propose and cuDNN can then make a plan of.
  std::vector<Algorithm> search(const CallRecord& record, const Descriptor& graph, int mode,
                                bool may_compile) const {
    std::vector<Algorithm> found;
    std::set<std::string> dropped;
    try {
      Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
      heuristics.link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph})
          .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
          .finalize("the heuristics");
      for (const Descriptor& configuration :
           heuristics.read_descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                       CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, kMostConfigurations)) {
        if (found.size() == (may_compile ? 1 : kMostAlgorithms)) break;
        Algorithm algorithm = algorithm_of(configuration);
        if (const auto reason = why_not(record, graph, algorithm, may_compile)) {
          dropped.insert(fmt::format("\n  engine {}: {}", algorithm[0], *reason));
        } else {
          found.push_back(std::move(algorithm));
        }
      }
    } catch (const DeviceError& error) {
      dropped.insert("\n  others: " + error.problem().cause);
    }
    log_message(LogLevel::debug, fmt::format("cuDNN's heuristics of mode {} leave {} algorithms{}",
                                             mode, found.size(), fmt::join(dropped, "")));
    return found;
  }

  std::optional<std::string> why_not(const CallRecord& record, const Descriptor& graph,
                                     const Algorithm& algorithm, bool may_compile) const {
    try {
      if (auto reason = objection_to(describe_engine(graph, algorithm[0]), record, may_compile))
        return reason;
      const int64_t bytes = workspace_of(make_plan(handle_.get(), graph, algorithm));
      if (bytes > kMostWorkspaceBytes) return fmt::format("it needs {} bytes of workspace", bytes);
      return std::nullopt;
    } catch (const DeviceError& error) {
      return error.problem().cause;
    }
  }

  std::shared_ptr<void> handle_;
};

}  // namespace

int64_t cudnn_version() { return static_cast<int64_t>(cudnn().cudnnGetVersion()); }

std::unique_ptr<LibraryHandle> open_cudnn() { return std::make_unique<CudnnHandle>(); }

}  // namespace swage::cuda

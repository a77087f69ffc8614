#include "cuda/driver/sequence.h"

#include <algorithm>
#include <list>
#include <optional>
#include <utility>

#include "cuda/driver/graph.h"
#include "cuda/driver/resources.h"
#include "cuda/driver/step_launch.h"
#include "swage/error.h"
#include "swage/log.h"

namespace swage::cuda {
namespace {

using Kernels = std::vector<std::shared_ptr<const runtime::Kernel>>;
using SharedCalls = std::shared_ptr<const LibraryCalls>;

constexpr size_t kMostCachedShapes = 64;
constexpr int kRunsBetweenGraphAttempts = 256;

// Our kernels go through their tiles in alternate directions, and each fetches the weights of one
// that comes soon after it.
std::vector<StepLaunch> make_launches(const Kernels& kernels, const LibraryCalls& calls) {
  constexpr size_t kLookAhead = 2;
  std::vector<StepLaunch> launches;
  launches.reserve(kernels.size());
  bool backwards = true;
  for (size_t i = 0; i < kernels.size(); ++i) {
    Launch* own = launches.emplace_back(*kernels[i], calls).own();
    backwards = own != nullptr && !backwards;
    const runtime::Kernel* later =
        i + kLookAhead < kernels.size() ? kernels[i + kLookAhead].get() : nullptr;
    if (own) own->give_hints(dynamic_cast<const CudaKernel*>(later), backwards);
  }
  return launches;
}

// The launches for one set of sizes.
class Schedule {
 public:
  Schedule(const Kernels& kernels, const LibraryCalls& calls, const Sizes& sizes) : sizes_(sizes) {
    launches_.reserve(kernels.size());
    for (StepLaunch& launch : make_launches(kernels, calls)) {
      const bool follows = !launches_.empty() && launches_.back().own() != nullptr;
      if (launch.resize(sizes, follows)) launches_.push_back(std::move(launch));
    }
    stale_.reserve(launches_.size());
  }

  const Sizes& sizes() const { return sizes_; }

  // Returns whether a graph is worth having. When a library's buffers move, only a new capture can
  // follow them, so that waits until they have stayed in place for two runs.
  bool bind(std::span<void* const> addresses) {
    if (std::ranges::equal(addresses, addresses_)) return true;
    bool settled = true;
    for (size_t i = 0; i < launches_.size(); ++i) {
      if (!launches_[i].bind(addresses)) continue;
      settled = settled && launches_[i].own() != nullptr;
      if (graph_ && std::ranges::find(stale_, i) == stale_.end()) stale_.push_back(i);
    }
    addresses_.assign(addresses.begin(), addresses.end());
    return settled;
  }

  void launch_each(CUstream stream) {
    for (StepLaunch& launch : launches_) launch.start(stream);
  }

  bool needs_graph() {
    return !launches_.empty() &&
           (!graph_ || std::ranges::any_of(stale_, [&](size_t i) { return !launches_[i].own(); }));
  }

  void make_graph(CUcontext context) {
    stale_.clear();
    graph_.emplace(context, launches_);
  }

  void replay(CUstream stream) {
    if (!graph_) return;  // there are no launches
    for (const size_t position : stale_) graph_->patch(position, *launches_[position].own());
    stale_.clear();
    graph_->start(stream);
  }

 private:
  Sizes sizes_;
  std::vector<StepLaunch> launches_;
  std::vector<void*> addresses_;
  std::optional<LaunchGraph> graph_;
  std::vector<size_t> stale_;  // launches whose buffers are no longer those in the graph
};

// Keeps nothing for a shape, so sizes may change with each call at no cost.
class PlainSequence final : public runtime::Sequence {
 public:
  PlainSequence(CUcontext context, Kernels kernels, SharedCalls calls)
      : context_(context),
        kernels_(std::move(kernels)),
        calls_(std::move(calls)),
        launches_(make_launches(kernels_, *calls_)) {}

  void run(const runtime::Frame& frame, Stream stream) override {
    const ContextScope scope(context_);
    bool follows = false;
    for (StepLaunch& launch : launches_) {
      if (!launch.resize(frame.sizes, follows)) continue;
      launch.bind(frame.addresses);
      launch.start(static_cast<CUstream>(stream));
      follows = launch.own() != nullptr;
    }
  }

 private:
  CUcontext context_;
  Kernels kernels_;
  SharedCalls calls_;
  std::vector<StepLaunch> launches_;
};

class GraphSequence final : public runtime::Sequence {
 public:
  GraphSequence(CUcontext context, Kernels kernels, SharedCalls calls)
      : context_(context), kernels_(std::move(kernels)), calls_(std::move(calls)) {}

  void run(const runtime::Frame& frame, Stream handle) override {
    const ContextScope scope(context_);
    auto* stream = static_cast<CUstream>(handle);
    const bool seen = move_to_front(frame.sizes);
    Schedule& schedule = schedules_.front();
    try {
      const bool settled = schedule.bind(frame.addresses);
      if (seen && settled && !is_capturing(stream) && has_graph(schedule)) {
        schedule.replay(stream);
      } else {
        schedule.launch_each(stream);
      }
    } catch (...) {
      // It may be bound or patched halfway.
      schedules_.pop_front();
      throw;
    }
  }

 private:
  // A graph only saves time. Without memory for it, or if another thread has spoilt its capture,
  // plain launches do the work, and they report a fault that lasts.
  bool has_graph(Schedule& schedule) {
    if (!schedule.needs_graph()) return true;
    if (runs_until_attempt_ > 0) {
      --runs_until_attempt_;
      return false;
    }
    try {
      schedule.make_graph(context_);
      return true;
    } catch (const DeviceError& error) {
      runs_until_attempt_ = kRunsBetweenGraphAttempts;
      if (!std::exchange(has_warned_, true))
        log_message(LogLevel::warning,
                    "going on without a CUDA graph, as " + error.problem().cause);
      return false;
    }
  }

  // Returns whether the sizes already had a schedule.
  bool move_to_front(const Sizes& sizes) {
    const auto found = std::ranges::find(schedules_, sizes, &Schedule::sizes);
    if (found != schedules_.end()) {
      schedules_.splice(schedules_.begin(), schedules_, found);
      return true;
    }
    schedules_.emplace_front(kernels_, *calls_, sizes);
    if (schedules_.size() > kMostCachedShapes) schedules_.pop_back();
    return false;
  }

  CUcontext context_;
  Kernels kernels_;
  SharedCalls calls_;
  std::list<Schedule> schedules_;  // the most recently used first
  int runs_until_attempt_ = 0;
  bool has_warned_ = false;
};

}  // namespace

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = {};
  check(driver().StreamIsCapturing(stream, &status), "querying the stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

std::unique_ptr<runtime::Sequence> make_sequence(runtime::Device& device, CUcontext context,
                                                 Kernels kernels, bool graphs) {
  auto calls = std::make_shared<const LibraryCalls>(kernels, device, context);
  return make_sequence(std::move(calls), context, std::move(kernels), graphs);
}

std::unique_ptr<runtime::Sequence> make_sequence(SharedCalls calls, CUcontext context,
                                                 Kernels kernels, bool graphs) {
  if (graphs) return std::make_unique<GraphSequence>(context, std::move(kernels), std::move(calls));
  return std::make_unique<PlainSequence>(context, std::move(kernels), std::move(calls));
}

}  // namespace swage::cuda

#include "build/libraries.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/fields.h"
#include "cuda/calls/library.h"
#include "cuda/driver/cuda_device.h"
#include "cuda/driver/resources.h"
#include "cuda/libraries/match.h"
#include "swage/error.h"
#include "swage/log.h"

namespace swage::cuda {
namespace {

// A program of so few launches loses nothing when it runs without a graph.
constexpr int kMostLayersWithoutGraph = 3;

class CudaLibraries final : public Libraries {
 public:
  CudaLibraries(const runtime::Device& device, const std::vector<std::string>& tactics,
                const lower::Schedule& schedule)
      : context_(context_of(device)),
        schedule_(schedule),
        preferred_(!tactics.empty() && std::ranges::count(tactics, "own") == 0),
        may_touch_ports_(preferred_ || std::ranges::count(schedule.layers, false,
                                                          &lower::ScheduledLayer::at_load) <=
                                           kMostLayersWithoutGraph) {
    for (const Library library : {Library::cublas, Library::cudnn}) {
      const bool named = std::ranges::count(tactics, name_of(library)) > 0;
      if (named) versions_[library] = version_of(library);
      if (named || tactics.empty()) allowed_.push_back(library);
    }
  }

  bool preferred() const override { return preferred_; }

  // The caller's buffers may move with each run, and a library's launch cannot be patched.
  bool may_run(const lower::ScheduledLayer& entry) const override {
    const auto is_port = [&](int buffer) {
      const plan::Space space = schedule_.buffers[buffer].space;
      return space == plan::Space::input || space == plan::Space::output;
    };
    return entry.measurable && (may_touch_ports_ || std::ranges::none_of(entry.buffers, is_port));
  }

  std::string rivals(const Layer& layer) override {
    std::string text;
    for (const CallRecord& record : calls_of(layer))
      text += fmt::format(" {} {}", name_of(record.library), record.version);
    return preferred_ && !text.empty() ? text + " preferred" : text;
  }

  std::vector<Candidate> candidates(const lower::ScheduledLayer& entry) override {
    std::vector<Candidate> all;
    for (CallRecord& record : calls_of(entry.layer)) {
      int rank = 0;
      for (const Algorithm& algorithm : propose(record, entry.name)) {
        record.algorithm = algorithm;
        all.push_back({.name = fmt::format("{} choice {}", name_of(record.library), ++rank),
                       .realize = [record] { return Realization{.payload = to_text(record)}; }});
      }
    }
    return all;
  }

 private:
  std::vector<CallRecord> calls_of(const Layer& layer) {
    std::vector<CallRecord> records;
    for (const Library library : allowed_) {
      std::optional<CallRecord> record = match_call(layer, library);
      if (!record) continue;
      record->version = installed_version(library);
      if (record->version != 0) records.push_back(*record);
    }
    return records;
  }

  // 0 if it is missing.
  int64_t installed_version(Library library) {
    const auto [known, is_new] = versions_.try_emplace(library);
    try {
      if (is_new) known->second = version_of(library);
    } catch (const DeviceError& error) {
      log_message(LogLevel::debug, error.problem().cause);
    }
    return known->second;
  }

  std::vector<Algorithm> propose(const CallRecord& record, const std::string& layer) const {
    std::string reason = "its heuristics offer nothing";
    try {
      const ContextScope scope(context_);
      auto algorithms = open_handle(record.library)->propose(record, preferred_);
      if (!algorithms.empty()) return algorithms;
    } catch (const DeviceError& error) {
      reason = error.problem().cause;
    }
    log_message(LogLevel::debug, fmt::format("layer '{}': {} cannot run {}: {}", layer,
                                             name_of(record.library), to_text(record), reason));
    return {};
  }

  CUcontext context_;
  const lower::Schedule& schedule_;
  bool preferred_;
  bool may_touch_ports_;
  std::vector<Library> allowed_;
  std::map<Library, int64_t> versions_;
};

}  // namespace
}  // namespace swage::cuda

namespace swage {

std::unique_ptr<Libraries> make_cuda_libraries(const runtime::Device& device,
                                               const std::vector<std::string>& tactics,
                                               const lower::Schedule& schedule) {
  return std::make_unique<cuda::CudaLibraries>(device, tactics, schedule);
}

}  // namespace swage

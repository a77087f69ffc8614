#include "cuda/driver/graph.h"

#include "base/check.h"
#include "cuda/driver/resources.h"

namespace swage::cuda {
namespace {

CUgraphNode last_captured_node(CUstream stream) {
  CUstreamCaptureStatus status = {};
  const CUgraphNode* nodes = nullptr;
  const CUgraphEdgeData* edges = nullptr;
  size_t count = 0;
  check(driver().StreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, &edges, &count),
        "querying a capture");
  SWAGE_ASSERT(status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1);
  return nodes[0];
}

}  // namespace

LaunchGraph::LaunchGraph(CUcontext context, std::span<StepLaunch> launches) {
  capture(context, launches);
  CUgraphExec executable = nullptr;
  check(driver().GraphInstantiateWithFlags(&executable, graph_.get(), 0), "instantiating a graph");
  executable_ = own(executable, context, driver().GraphExecDestroy);
}

void LaunchGraph::start(CUstream stream) {
  check(driver().GraphLaunch(executable_.get(), stream), "launching a graph");
}

// The caller's stream may be stream 0, which cannot be captured. Thread-local mode leaves other
// threads free to allocate and synchronise meanwhile.
void LaunchGraph::capture(CUcontext context, std::span<StepLaunch> launches) {
  const Driver& api = driver();
  const auto stream = make_stream(context);
  const auto finish = [&] {
    CUgraph graph = nullptr;
    const CUresult result = api.StreamEndCapture(stream.get(), &graph);
    if (result == CUDA_SUCCESS) graph_ = own(graph, context, api.GraphDestroy);
    return result;
  };
  check(api.StreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
        "starting a capture");
  try {
    for (StepLaunch& launch : launches) {
      launch.start(stream.get());
      nodes_.push_back(launch.own() ? last_captured_node(stream.get()) : nullptr);
    }
  } catch (...) {
    finish();
    throw;
  }
  check(finish(), "capturing a graph");
}

}  // namespace swage::cuda

#include "cuda/driver/context_life.h"

#include <map>
#include <mutex>

namespace swage::cuda {

struct ContextLife::Markers {
  // Never destroyed, as a program's static engine may outlive it.
  static Markers& all() {
    static auto* const kAll = new Markers;
    return *kAll;
  }

  std::mutex mutex;
  std::map<CUcontext, Marker> by_context;
};

bool ContextLife::Marker::is_gone() const {
  if (address == 0) return false;
  unsigned long long found = 0;
  const CUresult result =
      driver().PointerGetAttribute(&found, CU_POINTER_ATTRIBUTE_BUFFER_ID, address);
  return result == CUDA_SUCCESS ? found != id : result == CUDA_ERROR_INVALID_VALUE;
}

void ContextLife::watch(CUcontext current) {
  const std::scoped_lock lock(Markers::all().mutex);
  Marker& marker = Markers::all().by_context[current];
  if (marker.address != 0 && !marker.is_gone()) return;
  Marker made;
  check(driver().MemAlloc(&made.address, 1), "opening the GPU");
  check(driver().PointerGetAttribute(&made.id, CU_POINTER_ATTRIBUTE_BUFFER_ID, made.address),
        "opening the GPU");
  marker = made;
}

ContextLife::ContextLife(CUcontext context) {
  const std::scoped_lock lock(Markers::all().mutex);
  const auto found = Markers::all().by_context.find(context);
  if (found != Markers::all().by_context.end() && !found->second.is_gone()) marker_ = found->second;
}

bool ContextLife::has_ended() const { return is_forked() || marker_.is_gone(); }

}  // namespace swage::cuda

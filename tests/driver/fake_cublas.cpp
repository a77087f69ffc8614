// A stand-in for libcublasLt.so.13. A matmul is recorded as two launches, as a split one would be.

#include <bit>
#include <cstring>
#include <map>

#include "cuda/calls/abi.h"
#include "driver/fake_driver.h"

namespace {

using swage::cuda::abi::MatmulAlgo;
using swage::cuda::abi::MatmulHeuristicResult;
using swage::testing::fake_gpu;
using Attributes = std::map<int, int64_t>;

int create(void** out) {
  if (fake_gpu().context_depth == 0) return 1;
  ++fake_gpu().live_objects;
  *out = new Attributes;
  return 0;
}

int destroy(void* object) {
  fake_gpu().live_objects -= fake_gpu().context_depth > 0 ? 1 : 0;
  delete static_cast<Attributes*>(object);
  return 0;
}

int set(void* object, int attribute, const void* value, size_t bytes) {
  std::memcpy(&(*static_cast<Attributes*>(object))[attribute], value, bytes);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter)
extern "C" {

size_t cublasLtGetVersion() { return swage::testing::kFakeCublasVersion; }
const char* cublasLtGetStatusName(int) { return "CUBLAS_STATUS_FAKE"; }
int cublasLtCreate(void** out) { return create(out); }
int cublasLtMatrixLayoutCreate(void** out, int, uint64_t, uint64_t, int64_t) { return create(out); }
int cublasLtMatmulDescCreate(void** out, int, int) { return create(out); }
int cublasLtMatmulPreferenceCreate(void** out) { return create(out); }
int cublasLtDestroy(void* object) { return destroy(object); }
int cublasLtMatrixLayoutDestroy(void* object) { return destroy(object); }
int cublasLtMatmulDescDestroy(void* object) { return destroy(object); }
int cublasLtMatmulPreferenceDestroy(void* object) { return destroy(object); }

#define SWAGE_SETTER(name)                                                 \
  int name(void* object, int attribute, const void* value, size_t bytes) { \
    return set(object, attribute, value, bytes);                           \
  }
SWAGE_SETTER(cublasLtMatrixLayoutSetAttribute)
SWAGE_SETTER(cublasLtMatmulDescSetAttribute)
SWAGE_SETTER(cublasLtMatmulPreferenceSetAttribute)

int cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, void*, int,
                                   MatmulHeuristicResult* results, int* count) {
  results[0].algo = {swage::testing::kFakeBestAlgorithm};
  *count = 1;
  return 0;
}

int cublasLtMatmulAlgoCheck(void*, void*, void*, void*, void*, void*, const void*,
                            MatmulHeuristicResult* result) {
  result->workspace_bytes = 4096;
  return 0;
}

int cublasLtMatmul(void*, Attributes* product, const void*, void* a, void*, void* b, void*,
                   const void*, void*, void*, void* d, void*, const MatmulAlgo* algo,
                   void* workspace, size_t, void* stream) {
  swage::testing::FakeLaunch launch;
  launch.function = "cublas";
  const int64_t bias = (*product)[swage::cuda::abi::CUBLASLT_MATMUL_DESC_BIAS_POINTER];
  launch.pointers = {a, b, d, std::bit_cast<void*>(bias), workspace};
  launch.sizes = {algo->front()};
  for (int part = 0; part < 2; ++part) swage::testing::record_launch(launch, stream);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter)

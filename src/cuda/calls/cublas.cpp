// cuBLASLt is column-major, so it computes the transposed result: A is `right` and B is `left`.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "cuda/calls/abi.h"
#include "cuda/calls/library.h"
#include "plan/plan.h"

namespace swage::cuda {
namespace {

using namespace abi;

constexpr int kMostAlgorithms = 6;
constexpr uint64_t kMostWorkspaceBytes = uint64_t{32} << 20;

struct Cublas {
  void* loaded = load_library(Library::cublas, "libcublasLt.so.13");
  SWAGE_CUBLAS_FUNCTIONS(SWAGE_LIBRARY_FUNCTION)
};

const Cublas& api() {
  static const Cublas kLoaded;
  return kLoaded;
}

void expect_success(int status, std::string_view action) {
  if (status == 0) return;
  throw_library_error(fmt::format("cuBLASLt failed at {}: {} ({})", action,
                                  api().cublasLtGetStatusName(status), status));
}

using Owned = std::shared_ptr<void>;

Owned create(std::string_view action, auto make, auto destroy, auto... arguments) {
  void* object = nullptr;
  expect_success(make(&object, arguments...), action);
  return {object, destroy};
}

// The value's type must have the size that the attribute is documented with.
template <class T>
void set(auto setter, const Owned& object, int attribute, T value) {
  if (const int status = setter(object.get(), attribute, &value, sizeof(value)))
    expect_success(status, fmt::format("setting attribute {}", attribute));
}

int data_type(DType dtype) {
  return dtype == DType::f16 ? CUDA_R_16F : dtype == DType::bf16 ? CUDA_R_16BF : CUDA_R_32F;
}

bool is_row_major(const CallTensor& matrix) { return matrix.strides[2] == 1; }

Owned describe_matrix(const CallTensor& matrix) {
  const int inner = is_row_major(matrix) ? 2 : 1;
  const int outer = 3 - inner;
  Owned layout = create("describing a matrix", api().cublasLtMatrixLayoutCreate,
                        api().cublasLtMatrixLayoutDestroy, data_type(matrix.dtype),
                        matrix.shape[inner], matrix.shape[outer], matrix.strides[outer]);
  if (matrix.shape[0] > 1) {
    const auto setter = api().cublasLtMatrixLayoutSetAttribute;
    set(setter, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(matrix.shape[0]));
    set<int64_t>(setter, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.strides[0]);
  }
  return layout;
}

Owned describe_product(const CallRecord& record) {
  Owned product =
      create("describing a matmul", api().cublasLtMatmulDescCreate, api().cublasLtMatmulDescDestroy,
             record.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto setter = api().cublasLtMatmulDescSetAttribute;
  const auto operation = [](const CallTensor& matrix) {
    return is_row_major(matrix) ? CUBLAS_OP_N : CUBLAS_OP_T;
  };
  set<int32_t>(setter, product, CUBLASLT_MATMUL_DESC_TRANSA, operation(record.right));
  set<int32_t>(setter, product, CUBLASLT_MATMUL_DESC_TRANSB, operation(record.left));
  const int epilogue = (record.bias ? CUBLASLT_EPILOGUE_BIAS : 0) |
                       (record.activation == Activation::relu ? CUBLASLT_EPILOGUE_RELU : 0);
  if (epilogue != 0) set<int32_t>(setter, product, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
  // Until a call gives the real address, the heuristics take the bias's alignment from this one.
  if (record.bias)
    set(setter, product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, std::bit_cast<void*>(plan::kAlignment));
  return product;
}

struct Descriptors {
  explicit Descriptors(const CallRecord& record)
      : product(describe_product(record)),
        a(describe_matrix(record.right)),
        b(describe_matrix(record.left)),
        c(describe_matrix(record.residual.value_or(record.result))),
        d(describe_matrix(record.result)) {}

  Owned product, a, b, c, d;
};

// With batches, the library cannot tell from the address alone how each matrix is aligned.
uint32_t alignment_of(CallTensor matrix) {
  const int64_t first = matrix.alignment();
  matrix.offset = matrix.shape[0] > 1 ? matrix.strides[0] : 0;
  return static_cast<uint32_t>(std::min(first, matrix.alignment()));
}

Owned describe_preference(const CallRecord& record) {
  Owned preference = create("describing a search", api().cublasLtMatmulPreferenceCreate,
                            api().cublasLtMatmulPreferenceDestroy);
  const auto prefer = [&](int attribute, auto value) {
    set(api().cublasLtMatmulPreferenceSetAttribute, preference, attribute, value);
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspaceBytes);
  // The other ways to split the depth add in the result's type.
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(record.right));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(record.left));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
         alignment_of(record.residual.value_or(record.result)));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(record.result));
  return preference;
}

class CublasCall final : public Call {
 public:
  CublasCall(void* handle, const CallRecord& record)
      : handle_(handle),
        of_(record),
        alpha_(static_cast<float>(record.scale)),
        beta_(record.residual ? 1 : 0) {
    if (record.algorithm.size() != algo_.size())
      throw_library_error("the step names no algorithm of cuBLASLt");
    std::ranges::copy(record.algorithm, algo_.begin());
    MatmulHeuristicResult needs = {};
    expect_success(
        api().cublasLtMatmulAlgoCheck(handle, of_.product.get(), of_.a.get(), of_.b.get(),
                                      of_.c.get(), of_.d.get(), &algo_, &needs),
        "checking an algorithm");
    workspace_bytes_ = needs.workspace_bytes;
  }

  size_t workspace_bytes() const override { return workspace_bytes_; }

  void start(const CallAddresses& at, CUstream stream) override {
    if (at.bias != nullptr) {
      set(api().cublasLtMatmulDescSetAttribute, of_.product, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
          at.bias);
    }
    expect_success(api().cublasLtMatmul(
                       handle_, of_.product.get(), &alpha_, at.right, of_.a.get(), at.left,
                       of_.b.get(), &beta_, at.residual ? at.residual : at.result, of_.c.get(),
                       at.result, of_.d.get(), &algo_, at.workspace, workspace_bytes_, stream),
                   "launching a matmul");
  }

 private:
  void* handle_;
  Descriptors of_;
  float alpha_, beta_;
  MatmulAlgo algo_ = {};
  size_t workspace_bytes_ = 0;
};

class CublasHandle final : public LibraryHandle {
 public:
  std::vector<Algorithm> propose(const CallRecord& record, bool /*insist*/) override {
    const Descriptors of(record);
    std::array<MatmulHeuristicResult, kMostAlgorithms> results = {};
    int count = 0;
    expect_success(api().cublasLtMatmulAlgoGetHeuristic(handle_.get(), of.product.get(), of.a.get(),
                                                        of.b.get(), of.c.get(), of.d.get(),
                                                        describe_preference(record).get(),
                                                        kMostAlgorithms, results.data(), &count),
                   "asking its heuristics");
    std::vector<Algorithm> algorithms;
    for (const MatmulHeuristicResult& result : std::span(results).first(count)) {
      if (result.state == 0) algorithms.emplace_back(result.algo.begin(), result.algo.end());
    }
    return algorithms;
  }

  std::unique_ptr<Call> prepare(const CallRecord& record) override {
    return std::make_unique<CublasCall>(handle_.get(), record);
  }

 private:
  Owned handle_ = create("making a handle", api().cublasLtCreate, api().cublasLtDestroy);
};

}  // namespace

int64_t cublas_version() { return static_cast<int64_t>(api().cublasLtGetVersion()); }

std::unique_ptr<LibraryHandle> open_cublas() { return std::make_unique<CublasHandle>(); }

}  // namespace swage::cuda

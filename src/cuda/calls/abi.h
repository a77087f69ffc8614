#pragma once

// What we use of cuBLASLt 13 and cuDNN 9, declared here so that building Swage needs neither. Their
// handles are `void*` and their enums `int`. A test compares all this with their headers.

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace swage::cuda::abi {

#define SWAGE_CUBLAS_CONSTANTS(X)                   \
  X(CUBLASLT_EPILOGUE_BIAS, 4)                      \
  X(CUBLASLT_EPILOGUE_RELU, 2)                      \
  X(CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)           \
  X(CUBLASLT_MATMUL_DESC_EPILOGUE, 7)               \
  X(CUBLASLT_MATMUL_DESC_TRANSA, 3)                 \
  X(CUBLASLT_MATMUL_DESC_TRANSB, 4)                 \
  X(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)    \
  X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)  \
  X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)  \
  X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)  \
  X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)  \
  X(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)  \
  X(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)          \
  X(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6) \
  X(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)      \
  X(CUBLAS_COMPUTE_32F, 68)                         \
  X(CUBLAS_COMPUTE_32F_FAST_TF32, 77)               \
  X(CUBLAS_OP_N, 0)                                 \
  X(CUBLAS_OP_T, 1)                                 \
  X(CUDA_R_16BF, 14)                                \
  X(CUDA_R_16F, 2)                                  \
  X(CUDA_R_32F, 0)

#define SWAGE_CUDNN_CONSTANTS(X)                                \
  X(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, 100)                      \
  X(CUDNN_ATTR_CONVOLUTION_CONV_MODE, 101)                      \
  X(CUDNN_ATTR_CONVOLUTION_DILATIONS, 102)                      \
  X(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 103)                 \
  X(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, 104)                  \
  X(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 105)                   \
  X(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 106)                   \
  X(CUDNN_ATTR_ENGINECFG_ENGINE, 300)                           \
  X(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, 302)                     \
  X(CUDNN_ATTR_ENGINEHEUR_MODE, 200)                            \
  X(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, 201)                 \
  X(CUDNN_ATTR_ENGINEHEUR_RESULTS, 202)                         \
  X(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, 1305)                      \
  X(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, 1301)                       \
  X(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, 1303)                     \
  X(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, 1300)                    \
  X(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, 401)               \
  X(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, 400)                      \
  X(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 402)              \
  X(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, 600)                      \
  X(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, 601)                     \
  X(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, 800)                      \
  X(CUDNN_ATTR_OPERATIONGRAPH_OPS, 801)                         \
  X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 700)        \
  X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 701)         \
  X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, 702)    \
  X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, 703)            \
  X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, 704)            \
  X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, 705)            \
  X(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, 754)                 \
  X(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, 755)                 \
  X(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, 752)                  \
  X(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, 750)          \
  X(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, 751)                  \
  X(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, 753)                  \
  X(CUDNN_ATTR_POINTWISE_MATH_PREC, 1)                          \
  X(CUDNN_ATTR_POINTWISE_MODE, 0)                               \
  X(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, 2)                    \
  X(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 900)                      \
  X(CUDNN_ATTR_TENSOR_DATA_TYPE, 901)                           \
  X(CUDNN_ATTR_TENSOR_DIMENSIONS, 902)                          \
  X(CUDNN_ATTR_TENSOR_IS_VIRTUAL, 907)                          \
  X(CUDNN_ATTR_TENSOR_STRIDES, 903)                             \
  X(CUDNN_ATTR_TENSOR_UNIQUE_ID, 906)                           \
  X(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, 1001)                \
  X(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, 1000)                   \
  X(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, 1003)                    \
  X(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, 1)                    \
  X(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 3)                      \
  X(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, 4)                     \
  X(CUDNN_BACKEND_ENGINE_DESCRIPTOR, 2)                         \
  X(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, 5)                 \
  X(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, 7)                    \
  X(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, 15)                \
  X(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, 10) \
  X(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, 13)           \
  X(CUDNN_BACKEND_POINTWISE_DESCRIPTOR, 0)                      \
  X(CUDNN_BACKEND_TENSOR_DESCRIPTOR, 17)                        \
  X(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, 16)                  \
  X(CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION, 0)                 \
  X(CUDNN_BEHAVIOR_NOTE_TYPE_COUNT, 5)                          \
  X(CUDNN_CROSS_CORRELATION, 1)                                 \
  X(CUDNN_DATA_BFLOAT16, 9)                                     \
  X(CUDNN_DATA_FLOAT, 0)                                        \
  X(CUDNN_DATA_HALF, 2)                                         \
  X(CUDNN_HEUR_MODE_A, 3)                                       \
  X(CUDNN_HEUR_MODE_FALLBACK, 2)                                \
  X(CUDNN_KNOB_TYPE_COUNTS, 44)                                 \
  X(CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP, 9)                    \
  X(CUDNN_NUMERICAL_NOTE_TENSOR_CORE, 0)                        \
  X(CUDNN_NUMERICAL_NOTE_TYPE_COUNT, 10)                        \
  X(CUDNN_POINTWISE_ADD, 0)                                     \
  X(CUDNN_POINTWISE_RELU_FWD, 100)                              \
  X(CUDNN_POINTWISE_SWISH_FWD, 106)                             \
  X(CUDNN_PROPAGATE_NAN, 1)                                     \
  X(CUDNN_TYPE_BACKEND_DESCRIPTOR, 15)                          \
  X(CUDNN_TYPE_BEHAVIOR_NOTE, 19)                               \
  X(CUDNN_TYPE_BOOLEAN, 2)                                      \
  X(CUDNN_TYPE_CONVOLUTION_MODE, 7)                             \
  X(CUDNN_TYPE_DATA_TYPE, 1)                                    \
  X(CUDNN_TYPE_FLOAT, 4)                                        \
  X(CUDNN_TYPE_HANDLE, 0)                                       \
  X(CUDNN_TYPE_HEUR_MODE, 8)                                    \
  X(CUDNN_TYPE_INT64, 3)                                        \
  X(CUDNN_TYPE_KNOB_TYPE, 9)                                    \
  X(CUDNN_TYPE_NAN_PROPOGATION, 10)                             \
  X(CUDNN_TYPE_NUMERICAL_NOTE, 11)                              \
  X(CUDNN_TYPE_POINTWISE_MODE, 14)                              \
  X(CUDNN_TYPE_VOID_PTR, 6)

#define SWAGE_DECLARE(name, value) inline constexpr int name = value;
SWAGE_CUBLAS_CONSTANTS(SWAGE_DECLARE)
SWAGE_CUDNN_CONSTANTS(SWAGE_DECLARE)
#undef SWAGE_DECLARE

using MatmulAlgo = std::array<int64_t, 8>;

struct MatmulHeuristicResult {
  MatmulAlgo algo;
  size_t workspace_bytes;
  int state;
  float waves;
  std::array<int, 4> reserved;
};

#define SWAGE_CUBLAS_FUNCTIONS(X)                                                               \
  X(cublasLtGetVersion, size_t())                                                               \
  X(cublasLtGetStatusName, const char*(int))                                                    \
  X(cublasLtCreate, int(void**))                                                                \
  X(cublasLtDestroy, int(void*))                                                                \
  X(cublasLtMatrixLayoutCreate, int(void**, int, uint64_t, uint64_t, int64_t))                  \
  X(cublasLtMatrixLayoutSetAttribute, int(void*, int, const void*, size_t))                     \
  X(cublasLtMatrixLayoutDestroy, int(void*))                                                    \
  X(cublasLtMatmulDescCreate, int(void**, int, int))                                            \
  X(cublasLtMatmulDescSetAttribute, int(void*, int, const void*, size_t))                       \
  X(cublasLtMatmulDescDestroy, int(void*))                                                      \
  X(cublasLtMatmulPreferenceCreate, int(void**))                                                \
  X(cublasLtMatmulPreferenceSetAttribute, int(void*, int, const void*, size_t))                 \
  X(cublasLtMatmulPreferenceDestroy, int(void*))                                                \
  X(cublasLtMatmulAlgoGetHeuristic,                                                             \
    int(void*, void*, void*, void*, void*, void*, void*, int, void*, int*))                     \
  X(cublasLtMatmulAlgoCheck, int(void*, void*, void*, void*, void*, void*, const void*, void*)) \
  X(cublasLtMatmul,                                                                             \
    int(void*, void*, const void*, const void*, void*, const void*, void*, const void*,         \
        const void*, void*, void*, void*, const void*, void*, size_t, void*))

#define SWAGE_CUDNN_FUNCTIONS(X)                                              \
  X(cudnnGetVersion, size_t())                                                \
  X(cudnnGetCudartVersion, size_t())                                          \
  X(cudnnGetErrorString, const char*(int))                                    \
  X(cudnnGetLastErrorString, void(char*, size_t))                             \
  X(cudnnCreate, int(void**))                                                 \
  X(cudnnDestroy, int(void*))                                                 \
  X(cudnnSetStream, int(void*, void*))                                        \
  X(cudnnBackendCreateDescriptor, int(int, void**))                           \
  X(cudnnBackendDestroyDescriptor, int(void*))                                \
  X(cudnnBackendSetAttribute, int(void*, int, int, int64_t, const void*))     \
  X(cudnnBackendGetAttribute, int(void*, int, int, int64_t, int64_t*, void*)) \
  X(cudnnBackendFinalize, int(void*))                                         \
  X(cudnnBackendExecute, int(void*, void*, void*))

// For a struct with a member `loaded`, the library.
#define SWAGE_LIBRARY_FUNCTION(name, ...) \
  std::add_pointer_t<__VA_ARGS__> name =  \
      reinterpret_cast<std::add_pointer_t<__VA_ARGS__>>(find_function(loaded, #name));

}  // namespace swage::cuda::abi

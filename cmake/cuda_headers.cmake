# cuda.h and nvrtc.h give declarations only: the libraries are loaded at run time.
find_path(SWAGE_CUDA_INCLUDE_DIR nvrtc.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda
          PATH_SUFFIXES include REQUIRED)
add_library(swage_cuda_headers INTERFACE)
target_include_directories(swage_cuda_headers SYSTEM INTERFACE ${SWAGE_CUDA_INCLUDE_DIR})

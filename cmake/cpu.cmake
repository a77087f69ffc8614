# The CPU device. It is a module, so that only CPU plans load oneDNN.
find_package(OpenMP REQUIRED COMPONENTS CXX)

# oneDNN's own CMake package would ask for OpenCL's headers too.
find_path(SWAGE_DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)
find_library(SWAGE_DNNL_LIBRARY dnnl REQUIRED)

swage_sources(sources cpu)
add_library(swage_cpu MODULE ${sources})
target_include_directories(swage_cpu SYSTEM PRIVATE ${SWAGE_DNNL_INCLUDE_DIR})
target_link_libraries(swage_cpu PRIVATE swage_graph swage_runtime swage_internal
                                        ${SWAGE_DNNL_LIBRARY} OpenMP::OpenMP_CXX)

# Neither flag changes a value: they let loops with square roots and comparisons vectorise.
target_compile_options(swage_cpu PRIVATE -fno-math-errno -fno-trapping-math)
add_dependencies(swage swage_cpu)

# Loads and runs plans. It knows nothing of ONNX, passes or tuning.
swage_sources(sources base plan runtime cuda/driver)
add_library(swage_runtime SHARED ${sources})
add_library(swage::runtime ALIAS swage_runtime)
target_include_directories(swage_runtime PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(swage_runtime PRIVATE swage_internal swage_cuda_headers)

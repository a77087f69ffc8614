# TensorRT's interface. The library speaks version 10 inside, whose types are the wider ones.
set(tensorrt_headers ${PROJECT_SOURCE_DIR}/include/swage/tensorrt)

swage_sources(sources tensorrt/versioned)
add_library(swage_tensorrt_8 OBJECT ${sources})
target_include_directories(swage_tensorrt_8 PRIVATE ${tensorrt_headers})
target_compile_definitions(swage_tensorrt_8 PRIVATE SWAGE_TENSORRT_VERSION=8)
target_link_libraries(swage_tensorrt_8 PRIVATE swage_internal)

swage_sources(sources tensorrt tensorrt/versioned)
add_library(swage_tensorrt SHARED ${sources})
add_library(swage::tensorrt ALIAS swage_tensorrt)
target_compile_definitions(swage_tensorrt PRIVATE SWAGE_TENSORRT_VERSION=10)
target_include_directories(swage_tensorrt PUBLIC $<BUILD_INTERFACE:${tensorrt_headers}>
                                                 $<INSTALL_INTERFACE:include/swage/tensorrt>)
target_link_libraries(swage_tensorrt PRIVATE swage swage_internal swage_tensorrt_8
                                             nlohmann_json::nlohmann_json)
# Optimising the JSON library's templates takes long and gains nothing.
set_source_files_properties(src/tensorrt/inspector.cpp PROPERTIES COMPILE_OPTIONS -O0
                                                                  SKIP_PRECOMPILE_HEADERS ON)

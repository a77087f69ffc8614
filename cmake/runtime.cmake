find_package(FlatBuffers REQUIRED)
set(plan_schema ${PROJECT_SOURCE_DIR}/src/plan/schema.fbs)
set(plan_header ${PROJECT_BINARY_DIR}/generated/schema_generated.h)
add_custom_command(OUTPUT ${plan_header} DEPENDS ${plan_schema}
  COMMAND flatbuffers::flatc --cpp --scoped-enums -o ${PROJECT_BINARY_DIR}/generated ${plan_schema})

# Loads and runs plans. It knows nothing of ONNX, passes or tuning.
swage_sources(sources base plan runtime cuda/driver cuda/calls)
add_library(swage_runtime SHARED ${sources} ${plan_header})
add_library(swage::runtime ALIAS swage_runtime)
target_include_directories(swage_runtime PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(swage_runtime SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(swage_runtime PRIVATE swage_internal swage_cuda_headers
                                            flatbuffers::flatbuffers)

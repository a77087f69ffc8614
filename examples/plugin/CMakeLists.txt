cmake_minimum_required(VERSION 3.25)
project(snake CXX)
find_package(swage REQUIRED)

# Without nvcc, the plugin runs only on the CPU.
set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "Later GPUs compile the PTX of this one")
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  string(APPEND CMAKE_CUDA_FLAGS " -std=c++20")
else()
  set_source_files_properties(snake.cu PROPERTIES LANGUAGE CXX)
endif()

add_library(snake MODULE snake.cu)
target_link_libraries(snake PRIVATE swage::runtime)

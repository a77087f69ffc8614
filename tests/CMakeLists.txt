find_package(GTest REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(swage_test_support STATIC ${support})
target_include_directories(swage_test_support PUBLIC .)
target_link_libraries(swage_test_support PUBLIC swage swage_internal GTest::gmock GTest::gtest)

# Each folder of C++ tests is one program, test_FOLDER.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
foreach(source ${tests})
  get_filename_component(folder ${source} DIRECTORY)
  if(NOT TARGET test_${folder})
    add_executable(test_${folder})
    target_link_libraries(test_${folder} PRIVATE swage_test_support GTest::gtest_main)
    add_test(NAME ${folder} COMMAND test_${folder})
  endif()
  target_sources(test_${folder} PRIVATE ${source})
endforeach()

# Optimising GoogleTest's templates would double the time of a clean build.
target_compile_options(swage_test_support INTERFACE -O0)

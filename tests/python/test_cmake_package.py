"""A program of the user's finds the libraries, and runs a plan with the runtime alone."""

import subprocess
from pathlib import Path

import small_models

import swage

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(app CXX)
find_package(swage 0.1 REQUIRED)
add_executable(app app.cpp)
target_link_libraries(app PRIVATE swage::runtime)
add_executable(app_with_everything EXCLUDE_FROM_ALL app.cpp)
target_link_libraries(app_with_everything PRIVATE swage::swage)
"""

PROGRAM = """
#include <swage/engine.h>
#include <cstdio>

int main() {
  const auto a = swage::Tensor::floats({3}, {1, 2, 3});
  const auto outputs = swage::load("plan").context().run({{"a", a}, {"b", a}});
  std::printf("%g", outputs.at("sum").real(2));
}
"""


def test_a_program_links_the_runtime(tmp_path):
    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "app.cpp").write_text(PROGRAM)
    swage.build(small_models.sum_and_difference(), device="cpu").save(tmp_path / "plan")
    run("cmake", "-B", "build", "-G", "Ninja", f"-Dswage_DIR={swage.get_lib()}/cmake/swage")
    run("cmake", "--build", "build")
    assert run("build/app") == "6"
    assert Path(swage.get_include(), "swage/swage.h").is_file()

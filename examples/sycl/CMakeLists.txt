# Needs a SYCL compiler, such as icpx, and an installed Runnel. tools/test-sycl gets both, and runs it.
cmake_minimum_required(VERSION 3.21)
project(sycl_example LANGUAGES CXX)

find_package(runnel REQUIRED COMPONENTS testing)

add_executable(sycl_example main.cpp)
target_link_libraries(sycl_example PRIVATE runnel::testing)
target_compile_options(sycl_example PRIVATE -fsycl -fp-model=precise -Wall -Wextra)
target_link_options(sycl_example PRIVATE -fsycl)

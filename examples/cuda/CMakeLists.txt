# A project of its own, on an installed Runnel. It needs no nvcc, since it has no kernels.
cmake_minimum_required(VERSION 3.21)
project(all_reduce LANGUAGES CXX)

find_package(runnel REQUIRED COMPONENTS cuda)

add_executable(all_reduce main.cpp)
target_link_libraries(all_reduce PRIVATE runnel::cuda)

cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES CXX)

find_package(runnel REQUIRED COMPONENTS mpi)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE runnel::mpi)

# A program that holds its model, and only the kernels that it needs. Configure it with -DMODEL=PATH.
cmake_minimum_required(VERSION 3.21)
project(embedded LANGUAGES CXX)

find_package(runnel REQUIRED)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE runnel::runnel)
runnel_add_model(app network "${MODEL}" EMBED)

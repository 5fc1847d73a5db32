cmake_minimum_required(VERSION 3.21)
project(host_flags LANGUAGES CXX)

find_package(runnel REQUIRED)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE runnel::runnel)
target_compile_options(app PRIVATE ${TARGET_FLAGS})
runnel_add_model(app network model.pbtxt EMBED)

cmake_minimum_required(VERSION 3.21)
project(guest LANGUAGES CXX)

find_package(runnel REQUIRED)
find_package(Protobuf REQUIRED)

# One source, so the two have ops of the same C++ name. Neither hides its symbols, which is the harder case.
foreach(factor 2 3)
  add_library(plugin${factor} MODULE plugin.cpp)
  target_compile_definitions(plugin${factor} PRIVATE FACTOR=${factor})
  target_link_libraries(plugin${factor} PRIVATE runnel::runnel)
endforeach()

add_executable(host host.cpp)
target_link_libraries(host PRIVATE runnel::runnel protobuf::libprotobuf ${CMAKE_DL_LIBS})
target_include_directories(host SYSTEM PRIVATE /usr/include/eigen3)
# Wider vectors than Runnel was built for, which also changes how Eigen allocates.
target_compile_options(host PRIVATE -march=native)

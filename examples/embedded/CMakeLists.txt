# A program that holds its model, and only the kernels that it needs. Configure it with -DMODEL=PATH.
cmake_minimum_required(VERSION 3.21)
project(embedded LANGUAGES CXX)

find_package(runnel REQUIRED)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE runnel::runnel)
# These save 16 KB. Packed relocations need binutils 2.38 and glibc 2.36.
option(PACK "Pack the program tightly" OFF)
if(PACK)
  target_link_options(app PRIVATE LINKER:-z,pack-relative-relocs,-z,noseparate-code)
endif()
runnel_add_model(app network "${MODEL}" EMBED)

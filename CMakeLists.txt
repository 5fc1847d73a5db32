cmake_minimum_required(VERSION 3.21)
project(runnel VERSION 0.1.0 DESCRIPTION "Runs TensorFlow graphs inside C++ programs, without TensorFlow" LANGUAGES CXX)

option(RUNNEL_BUILD_TOOLS "Build the runnel program (needs CLI11)" ${PROJECT_IS_TOP_LEVEL})
option(RUNNEL_BUILD_EXAMPLES "Build the examples" OFF)
option(RUNNEL_BUILD_TESTS "Build the tests, with the program and the examples (needs Catch2)" OFF)
option(RUNNEL_BUILD_BENCHMARKS "Build the benchmarks (needs Google Benchmark)" OFF)
option(RUNNEL_STANDARD_KERNELS "Compile StandardKernels; a program with a KernelSet of its own can do without" ON)
option(RUNNEL_INSTALL "Make the install and package targets" ${PROJECT_IS_TOP_LEVEL})
option(RUNNEL_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_CXX_EXTENSIONS OFF)
  add_compile_options(-Wall -Wextra $<$<BOOL:${RUNNEL_WERROR}>:-Werror>)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

# The list of sources is kept where <runnel/implementation.hpp> can read it too.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS detail/sources.hpp)
file(STRINGS detail/sources.hpp runnel_sources REGEX "^#include ")
list(TRANSFORM runnel_sources REPLACE "^#include \"(.*)\"$" "detail/\\1")
if(NOT RUNNEL_STANDARD_KERNELS)
  list(FILTER runnel_sources EXCLUDE REGEX "^detail/standard/")
endif()

include(cmake/groups.cmake)

add_library(runnel STATIC ${runnel_sources})
add_library(runnel::runnel ALIAS runnel)
target_compile_features(runnel PUBLIC cxx_std_20)
target_include_directories(runnel PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
runnel_use_headers(runnel hwy/highway.h libhwy-dev)
runnel_use_headers(runnel protozero/pbf_reader.hpp libprotozero-dev)
runnel_use_headers(runnel fmt/format.h libfmt-dev)
runnel_use_headers(runnel Eigen/Core libeigen3-dev PATH_SUFFIXES eigen3)
runnel_use_headers(runnel stb/stb_image.h libstb-dev)
runnel_use_headers(runnel nlohmann/json.hpp nlohmann-json3-dev)
find_package(Threads REQUIRED)
target_link_libraries(runnel PRIVATE Threads::Threads)
set_target_properties(runnel PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(runnel PRIVATE -fno-math-errno -fno-semantic-interposition)

# One section for each function lets the linker drop the loops that a program's KernelSet does not use.
target_compile_options(runnel PRIVATE -ffunction-sections -fdata-sections)
target_link_options(runnel INTERFACE $<IF:$<PLATFORM_ID:Darwin>,LINKER:-dead_strip,LINKER:--gc-sections>)

# A host that chooses no build type has not asked for kernels that are fifty times slower.
target_compile_options(runnel PRIVATE $<$<CONFIG:>:-O3 -DNDEBUG>)

if(RUNNEL_STANDARD_KERNELS AND (RUNNEL_BUILD_TOOLS OR RUNNEL_BUILD_TESTS))
  add_subdirectory(tools)
endif()
if(RUNNEL_STANDARD_KERNELS AND (RUNNEL_BUILD_EXAMPLES OR RUNNEL_BUILD_TESTS))
  add_subdirectory(examples)
endif()
if(RUNNEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
if(RUNNEL_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(RUNNEL_INSTALL)
  include(cmake/install.cmake)
endif()

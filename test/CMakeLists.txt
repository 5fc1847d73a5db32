find_package(Catch2 REQUIRED)
find_package(Threads REQUIRED)
include(Catch)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(runnel_test_support OBJECT ${support_sources})
target_include_directories(runnel_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(runnel_test_support PUBLIC RUNNEL_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(runnel_test_support PUBLIC runnel::runnel Catch2::Catch2 Threads::Threads)

# Makes one program of every NAME_test.cpp in the given folders.
function(runnel_add_tests target)
  list(TRANSFORM ARGN APPEND /*_test.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE runnel_test_support)
  runnel_use_headers(${target} Eigen/Core libeigen3-dev PATH_SUFFIXES eigen3)
  runnel_use_headers(${target} protozero/pbf_reader.hpp libprotozero-dev)
  catch_discover_tests(${target})
endfunction()

# The tests' own code is not worth the time that optimising it takes.
add_compile_options(-O1)
target_compile_options(runnel_test_support PRIVATE -O1)

# These use a small KernelSet, so that a sanitizer build need not compile every kernel.
runnel_add_tests(runnel_tests core graph io devices executors session)

if(RUNNEL_STANDARD_KERNELS)
  runnel_add_tests(runnel_kernel_tests ops kernels)

  runnel_add_tests(runnel_tool_tests tools)
  runnel_use_headers(runnel_tool_tests nlohmann/json.hpp nlohmann-json3-dev)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
  target_compile_definitions(runnel_tool_tests PRIVATE RUNNEL_PROGRAM="${emulator} '$<TARGET_FILE:runnel_program>'")
  add_dependencies(runnel_tool_tests runnel_program)
endif()

# These are shell scripts that run the programs themselves, so they need programs for this machine.
if(RUNNEL_STANDARD_KERNELS AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(programs)
  add_subdirectory(package)
endif()

find_package(Catch2 REQUIRED)
find_package(Threads REQUIRED)
include(Catch)

# What the tests share with the fuzzers, and so has no Catch2.
add_library(runnel_test_graphs STATIC support/kernels.cpp support/mutation.cpp support/op_setup.cpp)
target_include_directories(runnel_test_graphs PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(runnel_test_graphs PUBLIC RUNNEL_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(runnel_test_graphs PUBLIC runnel::runnel)

add_library(runnel_test_support OBJECT
  support/allocations.cpp support/checks.cpp support/main.cpp support/programs.cpp support/simulation.cpp)
target_link_libraries(runnel_test_support PUBLIC runnel_test_graphs runnel::testing Catch2::Catch2 Threads::Threads)

option(RUNNEL_GROUP_TESTS "Compile the tests of each folder as one, which saves reading Catch2 for each file" ON)
option(RUNNEL_TEST_ADAPTERS "Test the adapters of other libraries' pools (needs Boost and oneTBB)" ON)

# Makes one program of every NAME_test.cpp in the given folders.
function(runnel_add_tests target)
  add_executable(${target})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${RUNNEL_GROUP_TESTS} UNITY_BUILD_MODE GROUP)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
  target_link_libraries(${target} PRIVATE runnel_test_support)
  if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)  # no fuzzer runs the tests' own code
    target_compile_options(${target} PRIVATE -fno-sanitize=fuzzer-no-link)
  endif()
  runnel_use_headers(${target} Eigen/Core libeigen3-dev PATH_SUFFIXES eigen3)
  runnel_use_headers(${target} protozero/pbf_reader.hpp libprotozero-dev)
  runnel_use_headers(${target} nlohmann/json.hpp nlohmann-json3-dev)
  catch_discover_tests(${target} PROPERTIES LABELS unit)
endfunction()

# The tests' own code is not worth the time that optimising it takes.
set(level $<IF:$<BOOL:${RUNNEL_SANITIZES}>,-O0,-O1>)
add_compile_options(${level})
target_compile_options(runnel_test_graphs PRIVATE ${level})
target_compile_options(runnel_test_support PRIVATE ${level})

# These use a small KernelSet, so that the build for ThreadSanitizer need not compile every kernel.
runnel_add_tests(runnel_tests core trace graph io data devices executors session saving accelerators)
# All that is worth running under ThreadSanitizer.
runnel_add_tests(runnel_thread_tests threads)

if(RUNNEL_REMOTE)
  runnel_add_tests(runnel_remote_tests remote)
  runnel_use_headers(runnel_remote_tests boost/asio/io_context.hpp libboost-dev)
  target_link_libraries(runnel_remote_tests PRIVATE runnel::remote)
  target_compile_options(runnel_remote_tests PRIVATE -O0)
  add_subdirectory(fuzz)
endif()

if(RUNNEL_STANDARD_KERNELS)
  runnel_add_tests(runnel_kernel_tests ops kernels planner builder properties)
  target_link_libraries(runnel_kernel_tests PRIVATE ZLIB::ZLIB)

  # ThreadSanitizer cannot see into libtbb.
  if(RUNNEL_TEST_ADAPTERS AND NOT CMAKE_CXX_FLAGS MATCHES sanitize=thread)
    find_package(TBB REQUIRED)
    runnel_add_tests(runnel_adapter_tests adapters)
    runnel_use_headers(runnel_adapter_tests boost/asio/thread_pool.hpp libboost-dev)
    target_link_libraries(runnel_adapter_tests PRIVATE TBB::tbb)
  endif()

  runnel_add_tests(runnel_tool_tests tools)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
  target_compile_definitions(runnel_tool_tests PRIVATE
    RUNNEL_CMAKE="${CMAKE_COMMAND}"
    RUNNEL_PROGRAM="${emulator} '$<TARGET_FILE:runnel_program>'"
    RUNNEL_SIM_PROGRAM="${emulator} '$<TARGET_FILE:runnel_sim_program>'")
  add_dependencies(runnel_tool_tests runnel_program runnel_sim_program)
endif()

if(RUNNEL_LIBTENSORFLOW)
  add_subdirectory(libtensorflow)
endif()

# These are shell scripts that run the programs themselves, so they need programs for this machine.
if(RUNNEL_STANDARD_KERNELS AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(programs)
  add_subdirectory(package)
endif()

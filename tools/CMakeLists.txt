# All that the programs share; each adds only its devices. They use nothing of Runnel but its public headers.
add_library(runnel_commands STATIC runnel/command_line.cpp runnel/inspect.cpp runnel/ops.cpp runnel/bench.cpp
  runnel/compare.cpp runnel/difference.cpp runnel/embedding.cpp runnel/job.cpp runnel/kernels.cpp runnel/profile.cpp
  runnel/upstream.cpp)
target_link_libraries(runnel_commands PUBLIC runnel::runnel)
set_source_files_properties(runnel/command_line.cpp PROPERTIES COMPILE_DEFINITIONS RUNNEL_VERSION="${PROJECT_VERSION}")
# Most of each file's time would go on the same headers, and the commands leave all the arithmetic to the library.
set_target_properties(runnel_commands PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(runnel_commands PRIVATE $<$<CONFIG:Release>:-O1>)
runnel_use_headers(runnel_commands CLI/CLI.hpp libcli11-dev)
runnel_use_headers(runnel_commands nlohmann/json.hpp nlohmann-json3-dev)
runnel_use_headers(runnel_commands fmt/format.h libfmt-dev)
target_compile_definitions(runnel_commands PRIVATE FMT_HEADER_ONLY)

# A program links either the remote commands or their stand-ins, which are always built since the tests try them.
add_library(runnel_no_remote_commands OBJECT runnel/no_remote.cpp)
target_link_libraries(runnel_no_remote_commands PUBLIC runnel::runnel)
set(remote_commands runnel_no_remote_commands)
if(RUNNEL_REMOTE)
  add_library(runnel_remote_commands OBJECT runnel/remote.cpp)
  target_link_libraries(runnel_remote_commands PUBLIC runnel::remote)
  runnel_use_headers(runnel_remote_commands boost/asio/io_context.hpp libboost-dev)
  target_compile_options(runnel_remote_commands PRIVATE $<$<CONFIG:Release>:-O1>)
  set(remote_commands runnel_remote_commands)
endif()

function(runnel_add_program target name source)
  add_executable(${target} runnel/${source})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE runnel_commands ${remote_commands} ${ARGN})
endfunction()

runnel_add_program(runnel_program runnel main.cpp)
set_target_properties(runnel_program PROPERTIES EXPORT_NAME program)
add_executable(runnel::program ALIAS runnel_program)
runnel_add_program(runnel_sim_program runnel-sim main_sim.cpp runnel::testing)
if(RUNNEL_CUDA)
  runnel_add_program(runnel_cuda_program runnel-cuda main_cuda.cpp runnel::cuda)
endif()

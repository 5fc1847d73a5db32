find_package(Catch2 REQUIRED)
include(Catch)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(runnel_cuda_tests support.cpp ${sources})
set_target_properties(runnel_cuda_tests PROPERTIES UNITY_BUILD ${RUNNEL_GROUP_TESTS} UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(runnel_cuda_tests PRIVATE -O0)
target_include_directories(runnel_cuda_tests PRIVATE ${PROJECT_SOURCE_DIR}/cuda)
target_link_libraries(runnel_cuda_tests PRIVATE runnel_test_support runnel::cuda runnel::nvidia_cublasLt
  runnel::nvidia_cudnn runnel::nvidia_cupti runnel::nvidia_nvrtc)
# Catch2 2 cannot skip, so ctest takes the line that `skip` prints for its verdict.
catch_discover_tests(runnel_cuda_tests TEST_PREFIX cuda/ PROPERTIES LABELS cuda SKIP_REGULAR_EXPRESSION "SKIPPED:")

function(runnel_add_cuda_script name label script)
  add_test(NAME ${label}/${name} COMMAND bash ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${script} ${ARGN})
  set_tests_properties(${label}/${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77)
endfunction()

runnel_add_cuda_script(kernel_calls cuda kernel_calls_test.sh ${CMAKE_CUDA_COMPILER} ${PROJECT_SOURCE_DIR})
runnel_add_cuda_script(program cuda program_test.sh $<TARGET_FILE:runnel_cuda_program>)
if(TARGET example_cuda)
  runnel_add_cuda_script(example cuda example_test.sh $<TARGET_FILE:example_cuda>)
endif()

# For tools/test-gpu.
add_executable(gpu_one_process one_process.cpp)
target_link_libraries(gpu_one_process PRIVATE runnel_commands runnel_no_remote_commands runnel::cuda)
runnel_use_headers(gpu_one_process nlohmann/json.hpp nlohmann-json3-dev)
add_executable(gpu_training ${PROJECT_SOURCE_DIR}/bench/gpu_training.cpp)
target_link_libraries(gpu_training PRIVATE runnel::cuda)

add_subdirectory(emulation)

find_package(Catch2 REQUIRED)
include(Catch)

# Makes a program of the sources and support.cpp. ctest takes the line that `skip` prints for its verdict.
function(runnel_add_gpu_tests target prefix)
  add_executable(${target} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/support.cpp ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${RUNNEL_GROUP_TESTS} UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${target} PRIVATE -O0)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../cuda)
  target_link_libraries(${target} PRIVATE runnel_test_support)
  catch_discover_tests(${target} TEST_PREFIX ${prefix} PROPERTIES LABELS cuda SKIP_REGULAR_EXPRESSION "SKIPPED:")
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
runnel_add_gpu_tests(runnel_cuda_tests cuda/ ${sources})
target_link_libraries(runnel_cuda_tests PRIVATE runnel::cuda runnel::nvidia_cublasLt runnel::nvidia_cudnn
  runnel::nvidia_nvrtc)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/emulation/CMakeLists.txt)
  add_subdirectory(emulation)
endif()

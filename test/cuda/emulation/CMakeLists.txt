# The CUDA code and its tests on an emulated GPU: stand-ins on the host for NVIDIA's libraries, and the kernels built by
# the host's compiler. It finds wrong indices, arguments and orders of work. It says nothing of a real GPU.

file(GLOB stand_ins CONFIGURE_DEPENDS *.cpp)
list(FILTER stand_ins EXCLUDE REGEX "_test\\.cpp$")
add_library(runnel_stand_ins OBJECT ${stand_ins})
set_target_properties(runnel_stand_ins PROPERTIES UNITY_BUILD ${RUNNEL_GROUP_TESTS} UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(emulated_block.cpp nvrtc.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # for their macros
target_compile_options(runnel_stand_ins PRIVATE -O2 $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
target_compile_definitions(runnel_stand_ins PUBLIC RUNNEL_WITH_CUDA)
target_link_libraries(runnel_stand_ins PUBLIC runnel::runnel ${CMAKE_DL_LIBS})
target_include_directories(runnel_stand_ins PUBLIC .)
foreach(library cudart cublasLt cudnn cupti nccl nvrtc)
  target_include_directories(runnel_stand_ins SYSTEM PUBLIC
    $<TARGET_PROPERTY:runnel::nvidia_${library},INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()

# All else in runnel::cuda, and the tests, are the very objects that run on a GPU.
file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cuda/*.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
add_library(runnel_cuda_emulated STATIC ${kernels} "$<FILTER:$<TARGET_OBJECTS:runnel_cuda>,EXCLUDE,\\.cu\\.o$>")
target_compile_options(runnel_cuda_emulated PRIVATE -O1 -fno-strict-aliasing)
target_link_libraries(runnel_cuda_emulated PUBLIC runnel_stand_ins)

# The tests in this folder need what only a stand-in can do, such as failing on demand.
file(GLOB own_tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(runnel_cuda_emulated_tests $<TARGET_OBJECTS:runnel_cuda_tests> ${own_tests})
target_compile_options(runnel_cuda_emulated_tests PRIVATE -O0)
target_link_libraries(runnel_cuda_emulated_tests PRIVATE runnel_cuda_emulated runnel_test_support)
catch_discover_tests(runnel_cuda_emulated_tests TEST_PREFIX emulated/ TEST_SPEC "~[host]"
                     PROPERTIES LABELS emulated SKIP_REGULAR_EXPRESSION "SKIPPED:")

add_executable(runnel_cuda_emulated_program $<TARGET_OBJECTS:runnel_cuda_program>)
set_target_properties(runnel_cuda_emulated_program PROPERTIES OUTPUT_NAME runnel-cuda-emulated)
target_link_libraries(runnel_cuda_emulated_program PRIVATE runnel_commands runnel_no_remote_commands runnel_cuda_emulated)
runnel_add_cuda_script(program emulated program_test.sh $<TARGET_FILE:runnel_cuda_emulated_program>)

if(TARGET example_cuda)
  add_executable(example_cuda_emulated $<TARGET_OBJECTS:example_cuda>)
  target_link_libraries(example_cuda_emulated PRIVATE runnel_cuda_emulated)
  runnel_add_cuda_script(example emulated example_test.sh $<TARGET_FILE:example_cuda_emulated>)
endif()

add_executable(gpu_one_process_emulated $<TARGET_OBJECTS:gpu_one_process>)
target_link_libraries(gpu_one_process_emulated PRIVATE runnel_commands runnel_no_remote_commands runnel_cuda_emulated)
add_executable(gpu_training_emulated $<TARGET_OBJECTS:gpu_training>)
target_link_libraries(gpu_training_emulated PRIVATE runnel_cuda_emulated)

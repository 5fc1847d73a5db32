add_compile_options(-O0)

add_library(runnel_mpi_support OBJECT support.cpp)
target_link_libraries(runnel_mpi_support PUBLIC runnel_test_support runnel::mpi)

function(runnel_add_mpi_script name label script)
  add_test(NAME ${label}/${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${label}/${name} PROPERTIES LABELS ${label} SKIP_REGULAR_EXPRESSION "SKIPPED:")
endfunction()

add_executable(runnel_mpi_tests collective_test.cpp replica_test.cpp training_test.cpp)
set_target_properties(runnel_mpi_tests PROPERTIES UNITY_BUILD ${RUNNEL_GROUP_TESTS})
target_link_libraries(runnel_mpi_tests PRIVATE runnel_mpi_support runnel_test_support)
foreach(ranks 2 3 4)
  runnel_add_mpi_script(${ranks}_ranks mpi on_ranks.sh ${ranks} $<TARGET_FILE:runnel_mpi_tests>)
endforeach()
runnel_add_mpi_script(train_example mpi train_example.sh $<TARGET_FILE:example_train_mpi>)

add_executable(runnel_mpi_lifetime lifetime.cpp)
target_link_libraries(runnel_mpi_lifetime PRIVATE runnel::mpi)
foreach(case two_threads two_threads_of_a_host funneled outliving last_on_another_thread)
  runnel_add_mpi_script(${case} mpi on_ranks.sh 2 $<TARGET_FILE:runnel_mpi_lifetime> ${case})
endforeach()

if(RUNNEL_CUDA)
  add_executable(runnel_mpi_cuda_tests nccl_test.cpp)
  target_link_libraries(runnel_mpi_cuda_tests PRIVATE runnel_mpi_support runnel_test_support runnel::cuda)
  runnel_add_mpi_script(mpi cuda on_ranks.sh 2 $<TARGET_FILE:runnel_mpi_cuda_tests>)

  add_executable(runnel_mpi_emulated_tests $<TARGET_OBJECTS:runnel_mpi_cuda_tests> emulated_gpu_test.cpp)
  target_link_libraries(runnel_mpi_emulated_tests PRIVATE runnel_mpi_support runnel_test_support runnel_cuda_emulated)
  runnel_add_mpi_script(mpi emulated on_ranks.sh 2 $<TARGET_FILE:runnel_mpi_emulated_tests>)
endif()

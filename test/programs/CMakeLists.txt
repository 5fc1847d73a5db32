# Runs NAME.sh with the files of the given programs as its arguments.
function(runnel_add_program_test name)
  list(TRANSFORM ARGN REPLACE "(.+)" "$<TARGET_FILE:\\1>")
  add_test(NAME programs/${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh ${ARGN})
  set_tests_properties(programs/${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

runnel_add_program_test(first_example example_first)
runnel_add_program_test(policies_example example_policies)
runnel_add_program_test(custom_op_example example_custom_op)
runnel_add_program_test(executor_example example_executor)
runnel_add_program_test(fashion_pictures example_fashion)
runnel_add_program_test(fashion_errors example_fashion)
runnel_add_program_test(train_example example_train example_fashion)

runnel_add_program_test(setup)
set_tests_properties(programs/setup PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
runnel_add_program_test(misspelt_hooks)
set_tests_properties(programs/misspelt_hooks PROPERTIES ENVIRONMENT CXX=${CMAKE_CXX_COMPILER} LABELS uninstrumented)

function(runnel_add_test_program name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE runnel::runnel)
  target_compile_definitions(${name} PRIVATE RUNNEL_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
endfunction()

if(RUNNEL_REMOTE)
  add_test(NAME docs/compile COMMAND bash ${PROJECT_SOURCE_DIR}/test/docs/compile.sh $<TARGET_FILE:runnel_program>)
  set_tests_properties(docs/compile PROPERTIES ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
endif()

# tools/check_saving.py gives what this writes to TensorFlow.
runnel_add_test_program(writes_saved_files)

runnel_add_test_program(are_close)
runnel_add_program_test(stream_example example_stream are_close)
if(TARGET example_tbb)
  runnel_add_program_test(tbb_example example_tbb)
  set_tests_properties(programs/tbb_example PROPERTIES LABELS uninstrumented)
endif()

if(RUNNEL_REMOTE)
  add_executable(runnel_without_remote ${PROJECT_SOURCE_DIR}/tools/runnel/main.cpp)
  target_link_libraries(runnel_without_remote PRIVATE runnel_commands runnel_no_remote_commands)
  add_test(NAME programs/serve COMMAND bash ${PROJECT_SOURCE_DIR}/test/remote/commands.sh
    $<TARGET_FILE:runnel_program> $<TARGET_FILE:runnel_without_remote>)
  # A sanitizer's own memory is above the server's limit.
  set_tests_properties(programs/serve PROPERTIES LABELS uninstrumented)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_executable(without_threads without_threads.cpp)
  add_executable(starts_a_thread starts_a_thread.cpp)
  target_compile_features(without_threads PRIVATE cxx_std_20)
  target_link_libraries(starts_a_thread PRIVATE Threads::Threads)
  runnel_add_test_program(plans_without_threads)
  runnel_add_program_test(one_thread example_first without_threads starts_a_thread plans_without_threads)

  # With a static C++ library, the linker sees its calls too.
  runnel_add_test_program(real_time)
  target_link_options(real_time PRIVATE -static-libstdc++ LINKER:--wrap=malloc,--wrap=free,--wrap=pthread_mutex_lock)
  add_test(NAME programs/real_time COMMAND real_time)
  set_tests_properties(programs/real_time PROPERTIES SKIP_RETURN_CODE 77 LABELS uninstrumented)

  runnel_add_test_program(leaves_no_trace)
  target_compile_options(leaves_no_trace PRIVATE -O0)
  runnel_add_program_test(leaves_no_trace leaves_no_trace)
  runnel_add_program_test(hostile_files runnel_program)
  runnel_add_program_test(links_only_listed_ops example_policies example_first)
  # Sanitizers start threads, keep data that the linker would drop, and map terabytes.
  set_tests_properties(programs/one_thread programs/links_only_listed_ops PROPERTIES LABELS uninstrumented)
  set_tests_properties(programs/hostile_files PROPERTIES LABELS "uninstrumented;memory-capped")
endif()

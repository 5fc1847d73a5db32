# Runs NAME.sh with the files of the given programs as its arguments.
function(runnel_add_program_test name)
  list(TRANSFORM ARGN REPLACE "(.+)" "$<TARGET_FILE:\\1>")
  add_test(NAME programs/${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh ${ARGN})
  set_tests_properties(programs/${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

runnel_add_program_test(first_example example_first)
runnel_add_program_test(policies_example example_policies)
runnel_add_program_test(custom_op_example example_custom_op)
runnel_add_program_test(fashion_pictures example_fashion)
runnel_add_program_test(fashion_errors example_fashion)

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_executable(without_threads without_threads.cpp)
  add_executable(starts_a_thread starts_a_thread.cpp)
  target_compile_features(without_threads PRIVATE cxx_std_20)
  target_link_libraries(starts_a_thread PRIVATE Threads::Threads)
  runnel_add_program_test(one_thread example_first without_threads starts_a_thread)
  runnel_add_program_test(links_only_listed_ops example_policies example_first)
  # Sanitizers start threads, and keep data that the linker would drop.
  set_tests_properties(programs/one_thread programs/links_only_listed_ops PROPERTIES LABELS uninstrumented)
endif()

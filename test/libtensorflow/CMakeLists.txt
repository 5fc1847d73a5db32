# C programs, as a user of libtensorflow writes them.

function(runnel_add_c_test name)
  add_executable(libtensorflow_${name} ${ARGN} support.c)
  target_link_libraries(libtensorflow_${name} PRIVATE runnel::libtensorflow Threads::Threads)
  target_compile_options(libtensorflow_${name} PRIVATE -pedantic)
  # The C++ compiler's driver brings the runtime of a sanitizer.
  set_target_properties(libtensorflow_${name} PROPERTIES LINKER_LANGUAGE CXX)
  add_test(NAME libtensorflow/${name}
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/prints.sh $<TARGET_FILE:libtensorflow_${name}> ${name}.txt)
  set_tests_properties(libtensorflow/${name} PROPERTIES LABELS unit)
endfunction()

runnel_add_c_test(tour tour.c tour_eager.c tour_functions.c tour_imports.c tour_nodes.c tour_sessions.c tour_tensors.c)
runnel_add_c_test(own_rules own_rules.c)

set(RUNNEL_INSTRUCTION_SETS "" CACHE STRING
  "Compile the vector loops only for these of baseline, sse4, avx2, avx512 and neon; if empty, for all")

# Passes the choice to detail/vector/built_sets.hpp. Commas separate the names as semicolons do.
function(runnel_choose_instruction_sets target)
  set(known baseline sse4 avx2 avx512 neon)
  string(REPLACE "," ";" chosen "${RUNNEL_INSTRUCTION_SETS}")
  foreach(name IN LISTS chosen)
    if(NOT name IN_LIST known)
      list(JOIN known ", " known)
      message(FATAL_ERROR "RUNNEL_INSTRUCTION_SETS has \"${name}\", which is not one of ${known}. Leave it empty for all.")
    endif()
  endforeach()
  if(chosen)
    list(JOIN chosen "," chosen)
    target_compile_definitions(${target} PRIVATE RUNNEL_INSTRUCTION_SETS=${chosen})
  endif()
endfunction()

# Every library that Runnel builds with, but for zlib, is used through its headers alone, and privately. So an installed
# Runnel need not find them, and nothing of them can clash with a host's own versions at link time.
function(runnel_use_headers target header debian_package)
  string(MAKE_C_IDENTIFIER "RUNNEL_INCLUDE_${header}" variable)
  string(TOUPPER ${variable} variable)
  find_path(${variable} ${header} ${ARGN})
  if(NOT ${variable})
    message(FATAL_ERROR "Runnel needs <${header}>, which on Debian is in ${debian_package}. "
                        "Install it, or set ${variable} to the folder that holds it.")
  endif()
  target_include_directories(${target} SYSTEM PRIVATE ${${variable}})
endfunction()

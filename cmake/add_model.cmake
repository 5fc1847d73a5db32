# The options that undo a host's -ffast-math, -Ofast or any part of them, if they come later on the command line.
function(runnel_strict_math_options result)
  set(options -fno-fast-math)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    list(APPEND options -fno-cx-limited-range -fno-allow-store-data-races)  # -fno-fast-math leaves these of -Ofast
  endif()
  set(${result} ${options} PARENT_SCOPE)
endfunction()

# runnel_add_model(TARGET NAME MODEL [EMBED] [ARGUMENTS ...])
#
# Gives TARGET the header NAME.hpp, with the KernelSet that MODEL needs in the namespace NAME. With EMBED, it also has
# NAME::load(), and the model's bytes go into the target. ARGUMENTS are further ones for `runnel kernels`. The files
# are written again whenever the model changes.
function(runnel_add_model target name model)
  cmake_parse_arguments(PARSE_ARGV 3 given EMBED "" ARGUMENTS)
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "runnel_add_model does not know ${given_UNPARSED_ARGUMENTS}. It takes EMBED and ARGUMENTS.")
  endif()
  if(RUNNEL_PROGRAM)
    set(program ${RUNNEL_PROGRAM})
  elseif(TARGET runnel::program)
    set(program runnel::program)
  else()
    message(FATAL_ERROR "runnel_add_model needs the program `runnel`. Build Runnel with RUNNEL_BUILD_TOOLS=ON, or set "
                        "RUNNEL_PROGRAM to the full path of one that runs on this machine.")
  endif()

  get_filename_component(model "${model}" ABSOLUTE)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/runnel_models/${target})
  set(kernels ${folder}/${name}.kernels.cpp)
  set(files ${folder}/${name}.hpp ${kernels})
  set(embedding)
  if(given_EMBED)
    list(APPEND files ${folder}/${name}.cpp)
    set(embedding --embed ${folder}/${name}.cpp)
  endif()
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${files}
    COMMAND ${program} kernels "${model}" --namespace ${name} --out ${folder}/${name}.hpp --depfile ${folder}/${name}.d
            --source ${kernels} ${embedding} ${given_ARGUMENTS}
    DEPENDS ${program} "${model}"
    DEPFILE ${folder}/${name}.d
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Finding the kernels of ${name}"
    VERBATIM)
  target_sources(${target} PRIVATE ${files})
  target_include_directories(${target} PRIVATE ${folder})

  # The kernels have a source of their own, so that they get the library's flags and the host's files keep theirs. It is
  # optimised in every build type, or the linker could take the standard library's inline functions from those files.
  runnel_strict_math_options(options)
  list(APPEND options -fno-math-errno -ffp-contract=off)
  if(NOT CMAKE_CXX_FLAGS MATCHES "-O[1-3sz]")
    list(APPEND options $<$<NOT:$<CONFIG:Release,RelWithDebInfo,MinSizeRel>>:-O2>)
  endif()
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "${options}" SKIP_PRECOMPILE_HEADERS ON)
endfunction()

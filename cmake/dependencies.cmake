include(${CMAKE_CURRENT_LIST_DIR}/versions.cmake)

# Every library that Runnel builds with, but for zlib and those for images, is used through its headers alone, and
# privately. So an installed Runnel need not find them, and nothing of them can clash with a host's own at link time.
function(runnel_use_headers target header debian_package)
  string(MAKE_C_IDENTIFIER "RUNNEL_INCLUDE_${header}" variable)
  string(TOUPPER ${variable} variable)
  find_path(${variable} ${header} ${ARGN})
  if(NOT ${variable})
    message(FATAL_ERROR "Runnel needs <${header}>, which on Debian is in ${debian_package}. "
                        "Install it, or set ${variable} to the folder that holds it.")
  endif()
  runnel_check_version(${header} "${${variable}}" ${variable})
  target_include_directories(${target} SYSTEM PRIVATE ${${variable}})
  # Its inline functions get names of their own, or the linker could mix them with those of a host's other version.
  if(header MATCHES "^protozero/")
    target_compile_definitions(${target} PRIVATE protozero=runnel_protozero)
  endif()
endfunction()

# For the program alone, which reads more formats than the library does.
function(runnel_use_format_library target library header debian_package)
  string(TOUPPER RUNNEL_${library}_LIBRARY variable)
  if(NOT ${variable})
    message(FATAL_ERROR "The program `runnel` needs lib${library}, which on Debian is in ${debian_package}. Install it, or "
                        "leave out archives, CSV and WAV with -DRUNNEL_PROGRAM_FORMATS=OFF.")
  endif()
  runnel_use_headers(${target} ${header} ${debian_package})
  target_link_libraries(${target} PRIVATE ${${variable}})
endfunction()

function(runnel_find_image_libraries)
  find_package(JPEG)
  find_package(PNG 1.6)
  find_package(GIF 5.2)
  if(NOT (JPEG_FOUND AND PNG_FOUND AND GIF_FOUND))
    message(FATAL_ERROR "Runnel decodes images with libjpeg-turbo, libpng and giflib, which on Debian are in libjpeg-dev, "
                        "libpng-dev and libgif-dev. Install them, or leave those ops out with -DRUNNEL_IMAGES=OFF.")
  endif()
endfunction()

# Wraps a list of libraries, so that a program depends only on those that it calls. Not every toolchain does so unasked.
function(runnel_link_as_needed libraries)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    set(${libraries} -Wl,--push-state,--as-needed ${${libraries}} -Wl,--pop-state PARENT_SCOPE)
  endif()
endfunction()

# A plug-in that embeds the library exports none of it. Eigen, Highway and FlatBuffers are renamed as protozero is: a host
# that is built for wider vectors has an Eigen that allocates in another way.
function(runnel_keep_private target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_definitions(${target} PRIVATE Eigen=runnel_eigen hwy=runnel_hwy
    flatbuffers=runnel_flatbuffers flexbuffers=runnel_flexbuffers)
endfunction()

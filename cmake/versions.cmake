# Refuses a dependency that is too old, which would otherwise fail minutes later with errors from inside its headers.

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11)
  message(FATAL_ERROR "Runnel needs more of C++20 than g++ ${CMAKE_CXX_COMPILER_VERSION} has. Set CXX to g++ 12 or later.")
endif()

# HEADER is one that Runnel includes, FOLDER is where it was found, and VARIABLE is what chose that folder.
function(runnel_check_version header folder variable)
  # For each library: its name, its least version, its macros for that, and the headers that have held those.
  set(Eigen Eigen 3.4 "EIGEN_(WORLD|MAJOR)_VERSION" Eigen/src/Core/util/Macros.h Eigen/Version)
  set(hwy Highway 1.0 "HWY_(MAJOR|MINOR)" hwy/highway.h hwy/base.h)
  set(flatbuffers FlatBuffers 2.0 "FLATBUFFERS_VERSION_(MAJOR|MINOR)" flatbuffers/base.h)
  set(nlohmann nlohmann/json 3.10 "NLOHMANN_JSON_VERSION_(MAJOR|MINOR)" nlohmann/json.hpp nlohmann/detail/abi_macros.hpp)
  set(protozero protozero 1.7 "PROTOZERO_VERSION_(MAJOR|MINOR)" protozero/version.hpp)
  set(CLI CLI11 2.1 "CLI11_VERSION_(MAJOR|MINOR)" CLI/Version.hpp CLI/CLI.hpp)
  set(fmt {fmt} 80000 FMT_VERSION fmt/core.h fmt/base.h)
  set(boost Boost 107400 BOOST_VERSION boost/version.hpp)
  set(archive libarchive 3004000 ARCHIVE_VERSION_NUMBER archive.h)

  string(REGEX MATCH "^[A-Za-z]+" library ${header})
  if(NOT library MATCHES "^(Eigen|hwy|flatbuffers|nlohmann|protozero|CLI|fmt|boost|archive)$")
    return()
  endif()
  list(POP_FRONT ${library} name least macros)
  set(numbers "")
  foreach(file IN LISTS ${library})
    if(EXISTS "${folder}/${file}")
      file(STRINGS "${folder}/${file}" lines REGEX "^#[ \t]*define[ \t]+${macros}[ \t]+[0-9]+")
      list(TRANSFORM lines REPLACE "^#[ \t]*define[ \t]+[A-Z0-9_]+[ \t]+([0-9]+).*" "\\1")
      list(APPEND numbers ${lines})
    endif()
  endforeach()
  list(JOIN numbers . version)
  if(version AND version VERSION_LESS least)
    message(FATAL_ERROR "Runnel needs ${name} ${least} or later, but ${folder} has ${version}. Install a later one, and set "
                        "${variable} to the folder that holds <${header}>.")
  endif()
endfunction()

# libtensorflow.so.2, laid out in the build folder as in Google's archive.

set(tensorflow_version 2.22.1)
set(folder ${PROJECT_BINARY_DIR}/libtensorflow)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(runnel_c_api OBJECT ${sources})
set_target_properties(runnel_c_api PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# Its functions have other parameters than the headers declare.
set_source_files_properties(unimplemented.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
runnel_keep_private(runnel_c_api)
runnel_use_headers(runnel_c_api protozero/pbf_reader.hpp libprotozero-dev)
target_include_directories(runnel_c_api PUBLIC include)
target_compile_definitions(runnel_c_api PRIVATE
  RUNNEL_VERSION="${PROJECT_VERSION}" RUNNEL_TENSORFLOW_VERSION="${tensorflow_version}")
target_compile_options(runnel_c_api PRIVATE -ffunction-sections -fdata-sections
  $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O2> $<$<BOOL:${RUNNEL_SANITIZES}>:-O0>)
target_link_libraries(runnel_c_api PUBLIC runnel::runnel)

# Programs ask for each function under one of two versions: that of Google's archives, or that of the Python wheel.
file(STRINGS exports.txt functions)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS exports.txt)
list(JOIN functions ";\n" names)
file(CONFIGURE OUTPUT versions.map CONTENT "VERS_1.0 {};\ntensorflow {\nglobal:\n@names@;\nlocal: *;\n};\n" @ONLY)
list(TRANSFORM functions REPLACE "(.+)" "\"\\1@VERS_1.0\" = \\1")
list(JOIN functions ";\n" aliases)
file(CONFIGURE OUTPUT aliases.ld CONTENT "@aliases@;\n" @ONLY)

foreach(codec IN LISTS runnel_codecs)
  if(NOT RUNNEL_STATIC_${codec})
    message(FATAL_ERROR "libtensorflow needs lib${codec}.a. Install it, or leave that out with -DRUNNEL_LIBTENSORFLOW=OFF.")
  endif()
endforeach()

add_library(runnel_libtensorflow SHARED $<TARGET_OBJECTS:runnel_c_api> shared/standard_streams.cpp)
add_library(runnel::libtensorflow ALIAS runnel_libtensorflow)
set_target_properties(runnel_libtensorflow PROPERTIES
  EXPORT_NAME libtensorflow OUTPUT_NAME tensorflow VERSION ${tensorflow_version} SOVERSION 2
  LIBRARY_OUTPUT_DIRECTORY ${folder}/lib LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/versions.map)
target_include_directories(runnel_libtensorflow INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:libtensorflow/include>)
add_dependencies(runnel_libtensorflow runnel)
target_link_libraries(runnel_libtensorflow PRIVATE $<TARGET_FILE:runnel> ${runnel_static_codecs} Threads::Threads)
# A thread of a pool may outlive a `dlclose`, so the library stays loaded.
target_link_options(runnel_libtensorflow PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/aliases.ld
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions.map,--gc-sections,--wrap=stderr,-z,nodelete)

# Programs also link the two libraries of the wheel by name. The loader sees that all are one file.
file(MAKE_DIRECTORY ${folder}/lib)
foreach(name IN ITEMS tensorflow_framework tensorflow_cc)
  foreach(ending IN ITEMS so so.2)
    file(CREATE_LINK libtensorflow.so.2 ${folder}/lib/lib${name}.${ending} SYMBOLIC)
    list(APPEND links ${folder}/lib/lib${name}.${ending})
  endforeach()
endforeach()

if(RUNNEL_INSTALL)
  configure_file(tensorflow.pc.in tensorflow.pc @ONLY)
  set(here COMPONENT libtensorflow DESTINATION libtensorflow)
  install(TARGETS runnel_libtensorflow EXPORT runnel-libtensorflow-targets LIBRARY ${here}/lib)
  install(FILES ${links} ${here}/lib)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tensorflow.pc ${here}/lib/pkgconfig)
  install(DIRECTORY include ${here})
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${here})
endif()

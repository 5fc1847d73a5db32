# Only a build with -fsanitize=fuzzer-no-link can link it. Any other lists the sources, so that clang-tidy reads them.
if(NOT CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  set(unless_asked EXCLUDE_FROM_ALL)
endif()
add_executable(runnel_fuzz ${unless_asked} main.cpp parsers.cpp remote.cpp sessions.cpp)
target_compile_definitions(runnel_fuzz PRIVATE RUNNEL_FUZZ_STANDARD_KERNELS=$<BOOL:${RUNNEL_STANDARD_KERNELS}>)
target_link_libraries(runnel_fuzz PRIVATE runnel_test_graphs runnel::remote)
target_link_options(runnel_fuzz PRIVATE -fsanitize=fuzzer)
runnel_use_headers(runnel_fuzz protozero/pbf_reader.hpp libprotozero-dev)

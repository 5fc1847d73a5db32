# test/programs runs these and checks what they print.

function(runnel_add_example name)
  add_executable(example_${name} ${ARGN})
  target_link_libraries(example_${name} PRIVATE runnel::runnel)
endfunction()

runnel_add_example(first first/main.cpp)
runnel_add_example(policies policies.cpp)
runnel_add_example(custom_op custom_op.cpp)
runnel_add_example(fashion fashion/main.cpp fashion/picture.cpp)
runnel_use_headers(example_fashion stb_image.h libstb-dev PATH_SUFFIXES stb)
runnel_add_example(stream stream/main.cpp)
runnel_add_example(train train/main.cpp)
find_package(ZLIB REQUIRED)
target_link_libraries(example_train PRIVATE ZLIB::ZLIB)

find_package(TBB QUIET)
if(TBB_FOUND)
  runnel_add_example(tbb tbb/main.cpp)
  target_link_libraries(example_tbb PRIVATE TBB::tbb)
endif()

if(RUNNEL_CUDA)
  runnel_add_example(cuda cuda/main.cpp)
  target_link_libraries(example_cuda PRIVATE runnel::cuda)
endif()

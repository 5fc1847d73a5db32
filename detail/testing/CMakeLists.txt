add_library(runnel_testing STATIC contracts.cpp simulated_kernels.cpp)
add_library(runnel::testing ALIAS runnel_testing)
set_target_properties(runnel_testing PROPERTIES
  EXPORT_NAME testing UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
runnel_keep_private(runnel_testing)
target_link_libraries(runnel_testing PUBLIC runnel::runnel PRIVATE Threads::Threads)
target_compile_options(runnel_testing PRIVATE $<$<CONFIG:Release>:-O1>)

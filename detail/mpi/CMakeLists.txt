file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(runnel_mpi STATIC ${sources})
add_library(runnel::mpi ALIAS runnel_mpi)
set_target_properties(runnel_mpi PROPERTIES
  EXPORT_NAME mpi UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
runnel_keep_private(runnel_mpi)
target_compile_definitions(runnel_mpi PUBLIC RUNNEL_WITH_MPI)
target_link_libraries(runnel_mpi PUBLIC runnel::runnel MPI::MPI_CXX)
target_compile_options(runnel_mpi PRIVATE -ffunction-sections -fdata-sections $<$<CONFIG:>:-O3 -DNDEBUG>)

# One file computes. All the rest only waits, or builds a graph.
target_compile_options(runnel_mpi PRIVATE $<$<CONFIG:Release>:-Os>)
set_source_files_properties(reduce_rows.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

find_package(benchmark REQUIRED)

add_executable(runnel_benchmarks kernels.cpp overhead.cpp planning.cpp threads.cpp)
target_link_libraries(runnel_benchmarks PRIVATE runnel::runnel benchmark::benchmark_main)

add_executable(runnel_shapes shapes.cpp)
target_link_libraries(runnel_shapes PRIVATE runnel::runnel)
target_compile_options(runnel_shapes PRIVATE -O1)  # the library does the work

add_executable(runnel_stopping stopping.cpp)
target_link_libraries(runnel_stopping PRIVATE runnel::runnel)
target_compile_options(runnel_stopping PRIVATE -O1)  # the library does the work

# bench/compare_pipelines.py runs this.
add_executable(runnel_pipelines pipelines.cpp)
target_link_libraries(runnel_pipelines PRIVATE runnel::runnel)

# bench/compare_remote.py runs this.
if(RUNNEL_REMOTE)
  add_executable(runnel_remote_timer remote.cpp)
  target_link_libraries(runnel_remote_timer PRIVATE runnel::remote)
endif()

if(RUNNEL_MPI)
  add_executable(runnel_ranks ranks.cpp)
  target_link_libraries(runnel_ranks PRIVATE runnel::mpi)
  target_compile_options(runnel_ranks PRIVATE -O1)  # the library does the work
endif()

# bench/compare links this with each peer. It is listed here so that it is checked like the rest.
add_library(runnel_peer_timer OBJECT peer/main.cpp)
target_compile_features(runnel_peer_timer PRIVATE cxx_std_20)
runnel_use_headers(runnel_peer_timer nlohmann/json.hpp nlohmann-json3-dev)

# bench/compare_libtensorflow.py runs this.
if(RUNNEL_LIBTENSORFLOW)
  add_executable(runnel_libtensorflow_timer libtensorflow.c)
  target_link_libraries(runnel_libtensorflow_timer PRIVATE runnel::libtensorflow)
endif()

find_package(benchmark REQUIRED)

add_executable(runnel_benchmarks kernels.cpp overhead.cpp planning.cpp threads.cpp)
target_link_libraries(runnel_benchmarks PRIVATE runnel::runnel benchmark::benchmark_main)

add_executable(runnel_program runnel/inspect.cpp runnel/main.cpp runnel/ops.cpp runnel/bench.cpp runnel/job.cpp
  runnel/profile.cpp)
set_target_properties(runnel_program PROPERTIES OUTPUT_NAME runnel)
target_link_libraries(runnel_program PRIVATE runnel::runnel)
set_source_files_properties(runnel/main.cpp PROPERTIES COMPILE_DEFINITIONS RUNNEL_VERSION="${PROJECT_VERSION}")
runnel_use_headers(runnel_program CLI/CLI.hpp libcli11-dev)
runnel_use_headers(runnel_program nlohmann/json.hpp nlohmann-json3-dev)
runnel_use_headers(runnel_program fmt/format.h libfmt-dev)

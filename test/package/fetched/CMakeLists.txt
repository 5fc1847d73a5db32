cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES CXX)
enable_testing()

include(FetchContent)
FetchContent_Declare(runnel GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(runnel)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE runnel::runnel)

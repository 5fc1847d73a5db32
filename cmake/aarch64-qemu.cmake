# A toolchain that builds for 64-bit Arm with Debian's cross compiler, and runs the tests in qemu-user.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu CACHE STRING "Runs what is built")
# g++ otherwise notes every argument whose passing changed in version 10.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)

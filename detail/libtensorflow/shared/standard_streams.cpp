// The static forms of libjpeg and libpng are compiled for programs, where `stderr` lies at a fixed distance from the
// code. In a shared library it does not, so the linker points them to this copy (--wrap=stderr).

#include <cstdio>

// NOLINTBEGIN(bugprone-reserved-identifier,cppcoreguidelines-avoid-non-const-global-variables): the linker's names
extern "C" {
extern std::FILE* __real_stderr;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stderr = __real_stderr;
}
// NOLINTEND(bugprone-reserved-identifier,cppcoreguidelines-avoid-non-const-global-variables)

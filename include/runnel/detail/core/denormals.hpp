#pragma once

#include <cstdint>

namespace runnel::detail {

/// While it lives, this thread treats subnormal numbers as zero, if `flushes`. It does nothing on processors other than
/// x86 and 64-bit Arm.
class DenormalMode {
 public:
  explicit DenormalMode(bool flushes) : added_(flushes ? flush_bits & ~read() : 0) {
    if (added_ != 0) write(read() | added_);
  }
  DenormalMode(const DenormalMode&) = delete;
  DenormalMode(DenormalMode&&) = delete;
  DenormalMode& operator=(const DenormalMode&) = delete;
  DenormalMode& operator=(DenormalMode&&) = delete;
  ~DenormalMode() {
    if (added_ != 0) write(read() & ~added_);
  }

 private:
#if defined(__SSE2__)
  static constexpr std::uint64_t flush_bits = 0x8040;  // of MXCSR: flush to zero, and denormals are zero
  static std::uint64_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(std::uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t flush_bits = std::uint64_t{1} << 24U;  // of FPCR
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  static constexpr std::uint64_t flush_bits = 0;
  static std::uint64_t read() { return 0; }
  static void write(std::uint64_t /*mode*/) {}
#endif

  std::uint64_t added_;
};

}  // namespace runnel::detail

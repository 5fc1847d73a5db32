// Prints the bits of the model's results. It computes no number itself, so its own flags cannot change them.

#if __has_include("network.hpp")
#include "network.hpp"
#endif

#include <runnel/kernels.hpp>
#include <runnel/runnel.hpp>

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <span>

#if __has_include("network.hpp")
using Kernels = network::Kernels;
#elif defined(BY_HAND)
using Kernels = runnel::KernelSet<runnel::ops::IsNan, runnel::ops::IsInf, runnel::ops::IsFinite, runnel::ops::Sign,
                                  runnel::ops::FakeQuantWithMinMaxArgs, runnel::ops::ResizeBilinear>;
#else
using Kernels = runnel::StandardKernels;
#endif

int main(int argc, char** argv) {
  // Unoptimised, this file so gets copies of these functions, which the linker prefers to any that come later.
  const auto count = static_cast<float>(argc);
  if (argc != 2 || std::isnan(count) || std::isinf(count) || !std::isfinite(count)) return 2;

  runnel::Tensor x(runnel::DType::float32, {1, 9, 11, 1});
  const std::span<float> values = x.mutable_values<float>();
  for (std::uint32_t bits = 1; float& value : values) {
    bits = bits * 1664525U + 1013904223U;
    value = std::bit_cast<float>((bits & 0x80ffffffU) | 0x3f000000U);
  }
  for (std::size_t i = 0; const std::uint32_t bits : {0x7fc00000U, 0x7f800000U, 0x80000000U}) {
    values[30 * i++] = std::bit_cast<float>(bits);
  }

  const runnel::Session<runnel::SingleThreadedCpu, runnel::InlineExecutor, Kernels> session(
      runnel::load_model(argv[1]));
  for (const runnel::Tensor& y : session.run({{"x", x}}, {"nan", "inf", "finite", "sign", "quantized", "resized"})) {
    if (y.dtype() == runnel::DType::boolean) {
      for (const bool value : y.values<bool>()) std::putchar(value ? '1' : '0');
    } else {
      for (const float value : y.values<float>()) {
        const auto bits = std::bit_cast<std::uint32_t>(value);
        std::printf("%x ", (bits & 0x7fffffffU) > 0x7f800000U ? 0x7fc00000U : bits);  // all NaNs alike
      }
    }
    std::putchar('\n');
  }
}

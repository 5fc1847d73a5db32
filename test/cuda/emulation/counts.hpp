#pragma once

#include <atomic>

namespace runnel::emulation {

/// What the stand-ins have been asked to do, since the process started.
struct Counts {
  /// Of kernels, copies and fills outside a capture, and of whole graphs.
  std::atomic<int> launches;
  std::atomic<int> compilations;
  /// The launches on one stream while NCCL had work on another, which nothing had waited for yet.
  std::atomic<int> launches_beside_nccl;
  /// The products and convolutions whose operands were bfloat16.
  std::atomic<int> calls_in_bfloat16;
  /// The convolutions whose images had the channels first.
  std::atomic<int> calls_with_channels_first;
};

inline Counts& counts() {
  static Counts the_counts;
  return the_counts;
}

}  // namespace runnel::emulation

#pragma once

#include <atomic>

namespace runnel::emulation {

/// What the stand-ins do wrong on demand.
struct Faults {
  /// Every communicator reports that its work has failed.
  std::atomic<bool> links_are_down;
  /// The ranks of other processes neither join a communicator nor reach a collective.
  std::atomic<bool> peers_stall;
  std::atomic<bool> nvrtc_fails;
  /// cuDNN refuses so many of the next convolutions, although it has said that it supports them.
  std::atomic<int> convolutions_to_refuse;
  /// cuBLASLt finds no algorithm for any product.
  std::atomic<bool> products_are_refused;
  /// No fault, but nothing promises it either: cuBLASLt's ReLU passes a NaN on. Otherwise it makes that 0.
  std::atomic<bool> relu_keeps_nan;
};

inline Faults& faults() {
  static Faults the_faults;
  return the_faults;
}

}  // namespace runnel::emulation

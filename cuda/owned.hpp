#pragma once

#include <utility>

namespace runnel::detail::nvidia {

/// A handle of cuBLASLt's or cuDNN's, as in `Owned<cudnnHandle_t, cudnnDestroy>`. A failure to destroy it is ignored,
/// since there is no one left to tell.
template <class Handle, auto destroy>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Owned& operator=(const Owned&) = delete;
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_ != nullptr) destroy(handle_);
  }

  Handle get() const { return handle_; }
  /// For the call that creates it.
  Handle* out() { return &handle_; }

 private:
  Handle handle_ = nullptr;
};

}  // namespace runnel::detail::nvidia

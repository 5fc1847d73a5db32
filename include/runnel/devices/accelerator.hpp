#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/devices/stream.hpp>

#include <concepts>
#include <cstddef>
#include <limits>
#include <memory>
#include <string_view>

namespace runnel {

class Accelerator;

namespace detail {
class DeviceContext;
inline DeviceContext& context_of(const Accelerator& device);
Stream& stream_of(const Accelerator& device);
}  // namespace detail

/// What an accelerator holds and has done, since it was made.
struct AcceleratorStats {
  std::size_t bytes_in_use = 0;
  /// Those in use, and the free blocks that it keeps. The limit applies to this.
  std::size_t bytes_reserved = 0;
  /// Copies of tensors from the host, to the host, and from other accelerators.
  std::size_t uploads = 0;
  std::size_t downloads = 0;
  std::size_t peer_copies = 0;
  /// How often a recording has stood in for a run of steps.
  std::size_t replays = 0;
};

/// The base of every device policy that has memory of its own. Copies are the same device. All that it holds is freed
/// with the last of them, of their sessions and of their tensors.
class Accelerator {
 public:
  static constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

  /// A copy of any tensor of numbers, in this device's memory.
  Tensor upload(const Tensor& tensor) const;
  /// A view of the caller's memory on this device, which must outlive every copy of the handle.
  Tensor borrow(DType dtype, Shape shape, void* address) const;
  bool holds(const Tensor& tensor) const;

  /// Waits for all the work that the device has been given.
  void finish() const;
  /// Gives the free blocks back to the driver.
  void trim() const;
  AcceleratorStats stats() const;

 protected:
  explicit Accelerator(std::unique_ptr<Stream> stream, std::size_t memory_limit = no_limit);

  /// The stream that it was made with.
  Stream& own_stream() const;

 private:
  friend detail::DeviceContext& detail::context_of(const Accelerator& device);

  std::shared_ptr<detail::DeviceContext> context_;
};

inline detail::DeviceContext& detail::context_of(const Accelerator& device) { return *device.context_; }

/// A device with memory of its own derives from `Accelerator`, and has a `type` such as "GPU". Its kernels are
/// `Kernel<Op, Device>`: those for the ops that the session's set lists, and those of its own set `Device::Kernels`, if
/// it has one.
template <class Device>
concept AcceleratorDevice = std::derived_from<Device, Accelerator> && requires {
  { Device::type } -> std::convertible_to<std::string_view>;
};

}  // namespace runnel

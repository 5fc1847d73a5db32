#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/shape.hpp>

#include <cstddef>
#include <memory>

namespace runnel::detail {

/// An accelerator's memory, as far as tensors, lists and variables need it. Each call takes effect after all the work
/// that the device has been given, and is done with the host's memory when it returns.
class DeviceMemory : public std::enable_shared_from_this<DeviceMemory> {
 public:
  /// The alignment of every address that a kernel is given.
  static constexpr std::size_t alignment = 256;

  DeviceMemory() = default;
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory(DeviceMemory&&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  DeviceMemory& operator=(DeviceMemory&&) = delete;
  virtual ~DeviceMemory() = default;

  /// Fails with ResourceExhausted if the memory cannot be had.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  virtual void upload(const void* from, void* to, std::size_t bytes) = 0;
  virtual void download(const void* from, void* to, std::size_t bytes) = 0;
  /// `source` may be this memory.
  virtual void copy_from(DeviceMemory& source, const void* from, void* to, std::size_t bytes) = 0;
  virtual void clear(void* to, std::size_t bytes) = 0;
};

/// A place in the memory of the host or of an accelerator.
struct Address {
  // Implicit, since a plain pointer is an address on the host.
  Address(const void* start, DeviceMemory* device = nullptr) : pointer(const_cast<void*>(start)), memory(device) {}

  Address operator+(std::size_t bytes) const { return {static_cast<std::byte*>(pointer) + bytes, memory}; }

  void* pointer;
  DeviceMemory* memory;  // null for the host
};

/// Copies `count` elements between buffers that do not overlap.
void copy_elements(DType dtype, const void* from, void* to, Index count);
void copy_with_device(Address from, Address to, std::size_t bytes);

/// Like `copy_elements`, within or between any memories.
inline void copy_between(DType dtype, Address from, Address to, Index count) {
  if (from.memory == nullptr && to.memory == nullptr) return copy_elements(dtype, from.pointer, to.pointer, count);
  copy_with_device(from, to, count * size_of(dtype));
}

/// Whether such a tensor can be on an accelerator. Strings and handles are C++ objects, and stay on the host.
inline bool can_leave_host(DType dtype) { return dtypes::all.contains(dtype) && dtype != DType::string; }

}  // namespace runnel::detail

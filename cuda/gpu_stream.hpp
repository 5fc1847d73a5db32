#pragma once

#include "check.hpp"

#include <runnel/cuda/gpu.hpp>
#include <runnel/devices/stream.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace runnel::detail::nvidia {

/// Where a kernel reports bad data, such as an index out of range. It is mapped memory of the host. The first to report
/// sets `value` and then `number`, and `finish` throws.
struct Fault {
  std::int64_t value;
  std::int32_t number;  // from `GpuStream::fault_number`; 0 if there is none
};

class GpuStream final : public Stream {
 public:
  GpuStream(int ordinal, const cuda::GpuOptions& options);

  cudaStream_t handle() const { return handle_; }
  int ordinal() const { return ordinal_; }
  const cudaDeviceProp& properties() const { return properties_; }
  bool allows_tf32() const { return allows_tf32_; }

  /// The stream's one object of a type, such as a library's handle. It is made as `T(*this)` when it is first asked
  /// for, and destroyed before the stream, with the GPU current.
  template <class T>
  T& shared() {
    static constexpr char key = 0;
    std::shared_ptr<void>& object = shared_[&key];
    if (!object) object = std::make_shared<T>(*this);
    return *static_cast<T*>(object.get());
  }

  /// As kernels address it.
  Fault* fault() const { return fault_; }
  /// Stands for an InvalidArgument with this message, whose `{}` is the fault's value.
  std::int32_t fault_number(const std::string& message);

  void* allocate(Memory kind, std::size_t bytes) override;
  void deallocate(Memory kind, void* block, std::size_t bytes) noexcept override;
  void copy(const void* from, void* to, std::size_t bytes) override;
  void clear(void* to, std::size_t bytes) override;
  Mark mark() override;
  void finish(Mark mark) override;

 private:
  int ordinal_;
  cudaDeviceProp properties_{};
  bool allows_tf32_;
  cudaStream_t handle_ = nullptr;
  Fault* fault_ = nullptr;
  std::map<const void*, std::shared_ptr<void>> shared_;
};

}  // namespace runnel::detail::nvidia

#pragma once

#include <runnel/core/function_ref.hpp>
#include <runnel/core/packing.hpp>
#include <runnel/core/tensor.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

namespace runnel::detail {

/// The elements of a large constant, which are held once: as they came, or as a kernel has packed them. Whoever asks
/// the tensor for their address gets them back, and from then on they stay.
class Weight {
 public:
  using Pack = FunctionRef<Packing(const Tensor&)>;

  /// A tensor of the same elements, which is a weight if it holds numbers and is large enough to matter.
  static Tensor wrap(const Tensor& tensor);

  // These three take any tensor. Unlike `Tensor::data`, they do not make a weight keep its raw elements.

  /// Equal for two living tensors only if they share their elements.
  static const void* identity(const Tensor& tensor);
  /// Calls `reader` with a tensor whose address is good during the call.
  static void read(const Tensor& tensor, FunctionRef<void(const Tensor&)> reader);
  /// What `pack` makes of the tensor. If that can be unpacked, it may take the place of a weight's elements.
  static Tensor packed(const Tensor& tensor, const std::string& layout, Pack pack);

  explicit Weight(const Tensor& elements) : dtype_(elements.dtype()), shape_(elements.shape()), raw_(elements) {}

  /// The address of the raw elements, which the weight keeps from now on.
  void* lasting_data();

 private:
  Tensor elements() const;
  Tensor in_place_of_elements(Tensor packed);

  DType dtype_;
  Shape shape_;
  std::atomic<void*> lasting_ = nullptr;
  std::recursive_mutex mutex_;  // a kernel may read its input while it packs
  // A weight holds either `raw_`, or the packed form with its layout and the function that unpacks it.
  Tensor raw_;
  Tensor packed_;
  std::string layout_;
  Packing::Unpack unpack_;
};

}  // namespace runnel::detail

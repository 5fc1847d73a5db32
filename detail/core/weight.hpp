#pragma once

#include <runnel/core/function_ref.hpp>
#include <runnel/core/packing.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/stored_weights.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace runnel::detail {

struct WeightPart;

/// The elements of a large constant, which are held once: as they came, as a kernel has packed them, as the narrow
/// weights that they are computed from, or in the tensors that folding has moved them to. Whoever asks the tensor for
/// their address gets them back, and from then on they stay.
class Weight {
 public:
  using Pack = FunctionRef<Packing(const Tensor&)>;

  static constexpr std::size_t most_parts = 64;

  /// Whether it holds numbers, and is large enough to matter.
  static bool is_large(const Tensor& tensor);
  /// A tensor of the same elements, which is a weight if it `is_large`.
  static Tensor wrap(const Tensor& tensor);
  /// A float32 weight that is computed only when something reads it. `budget` counts the elements while they exist.
  static Tensor held_narrow(NarrowWeight narrow, const Shape& shape, MemoryBudget budget);
  /// Null unless the tensor is a weight.
  static Weight* of(const Tensor& tensor) { return tensor.body().weight.get(); }

  // These take any tensor. Unlike `Tensor::data`, they do not make a weight keep its raw elements.

  /// Equal for two living tensors only if they share their elements.
  static const void* identity(const Tensor& tensor);
  /// Calls `reader` with a tensor whose address is good during the call.
  static void read(const Tensor& tensor, FunctionRef<void(const Tensor&)> reader);
  /// What `pack` makes of the tensor. If that can be unpacked, it may take the place of a weight's elements.
  static Tensor packed(const Tensor& tensor, const std::string& layout, Pack pack);
  /// What `round` makes of the tensor: the same numbers with less precision, or no tensor. If that `replaces` the
  /// weight's elements, those are lost, and whoever reads the weight gets the rounded ones.
  static Tensor rounded(const Tensor& tensor, const std::string& layout, FunctionRef<Tensor(const Tensor&)> round,
                        bool replaces);

  /// Notes that another tensor has a copy of some of the elements. Once such parts have them all, they take their
  /// place.
  static void add_part(const Tensor& tensor, WeightPart part);
  static std::vector<WeightPart> parts(const Tensor& tensor);

  explicit Weight(const Tensor& elements) : dtype_(elements.dtype()), shape_(elements.shape()), raw_(elements) {}

  /// The address of the raw elements, which the weight keeps from now on.
  void* lasting_data();

 private:
  friend std::shared_ptr<const NarrowWeight> narrow_form(const Tensor& constant);
  friend void offer_packed_rows(const Tensor& weight, const Tensor& packed, FunctionRef<PackedRows()> make);
  friend std::shared_ptr<const PackedRows> packed_rows(const Tensor& weight);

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
  // Each of these describes one kind of packed form. Parts are also kept while they do not cover the weight yet.
  std::shared_ptr<const NarrowWeight> narrow_;
  std::shared_ptr<const PackedRows> rows_;
  std::shared_ptr<const std::vector<WeightPart>> parts_;
  MemoryBudget budget_;  // counts unpacked elements, if the packed form is much smaller
};

}  // namespace runnel::detail

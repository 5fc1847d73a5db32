#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/error.hpp>
#include <runnel/core/shape.hpp>
#include <runnel/detail/core/buffer.hpp>
#include <runnel/detail/core/device_memory.hpp>
#include <runnel/detail/core/memory_budget.hpp>
#include <runnel/detail/core/object.hpp>

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace runnel {

class Tensor;

namespace detail {

class Weight;

/// The tensor if it owns its elements, else a copy that does.
Tensor owned(const Tensor& tensor);

/// A handle that promises that the elements are owned and will never change, so that they can be shared for good. The
/// caller gives up writing to them.
Tensor frozen(const Tensor& tensor);
bool is_frozen(const Tensor& tensor);

/// An uninitialised tensor of numbers at the start of a buffer that is large enough, which it keeps alive.
Tensor tensor_in(std::shared_ptr<const Buffer> buffer, DType dtype, Shape shape);

// These deal with tensors on any device. A null `DeviceMemory` stands for the host's memory.

Address address_of(const Tensor& tensor);
inline DeviceMemory* memory_of(const Tensor& tensor);
Tensor borrow_at(DType dtype, Shape shape, Address address);
Tensor uninitialized_in(DeviceMemory* memory, DType dtype, Shape shape);
Tensor copied_to(DeviceMemory* memory, const Tensor& tensor);
/// Like `copied_to`, but returns the tensor itself if it is in that memory already.
Tensor moved_to(DeviceMemory* memory, const Tensor& tensor);

}  // namespace detail

/// A dense, row-major array. Copies share the elements; `clone` does not.
///
///     const Tensor a = Tensor::of<float>({2, 2}, {1, 2, 3, 4});
///     const Tensor b = Tensor::borrow({1, 512}, samples);  // no copy
///     for (const float value : a.values<float>()) ...
class Tensor {
 public:
  /// No tensor: it converts to false, and anything else asked of it fails.
  Tensor() = default;
  /// A tensor of zeros, or of empty strings.
  Tensor(DType dtype, Shape shape);

  static Tensor uninitialized(DType dtype, Shape shape);

  /// A copy of `values`.
  template <Element T>
  static Tensor of(Shape shape, std::span<const T> values) {
    require_count(shape, values.size());
    Tensor tensor = uninitialized(dtype_of<T>, std::move(shape));
    std::ranges::copy(values, static_cast<T*>(tensor.mutable_data()));
    return tensor;
  }
  template <Element T>
  static Tensor of(Shape shape, std::initializer_list<T> values) {
    return of(std::move(shape), std::span<const T>(values));
  }
  template <Element T>
  static Tensor scalar(const T& value) {
    return of<T>({}, {value});
  }

  /// A view of the caller's contiguous memory, which must outlive every copy of the handle. Read-only if it is const.
  template <std::ranges::contiguous_range Range>
    requires std::ranges::borrowed_range<Range>
  static Tensor borrow(Shape shape, Range&& memory) {
    const std::span values(std::forward<Range>(memory));
    require_count(shape, values.size());
    return borrow(dtype_of<typename decltype(values)::value_type>, std::move(shape), values.data());
  }
  static Tensor borrow(DType dtype, Shape shape, void* data);
  static Tensor borrow(DType dtype, Shape shape, const void* data);
  /// A tensor of numbers in memory that it keeps alive. The pointer's deleter runs when no tensor uses that any more.
  static Tensor adopt(DType dtype, Shape shape, std::shared_ptr<void> data);

  explicit operator bool() const noexcept { return body_ != nullptr; }
  DType dtype() const { return body().dtype; }
  const Shape& shape() const { return body().shape; }
  /// The number of elements.
  Index size() const { return shape().size(); }
  std::size_t byte_size() const { return size() * size_of(dtype()); }

  const void* data() const { return body().data != nullptr ? body().data : indirect_data(); }
  void* mutable_data();

  /// False if the elements are in an accelerator's memory. Then `data` and all that reads them fail.
  bool is_on_host() const { return body().device == nullptr; }
  /// The tensor itself if it is on the host, and else a copy there.
  Tensor to_host() const { return detail::moved_to(nullptr, *this); }
  /// The address of the elements on their accelerator. It fails for a tensor on the host.
  void* device_data() const;

  /// The elements. `T` must be the tensor's type, or for a quantised tensor that of its `storage_dtype`.
  template <Element T>
  std::span<const T> values() const {
    require_dtype(dtype_of<T>);
    return {static_cast<const T*>(data()), static_cast<std::size_t>(size())};
  }
  template <Element T>
  std::span<T> mutable_values() {
    require_dtype(dtype_of<T>);
    return {static_cast<T*>(mutable_data()), static_cast<std::size_t>(size())};
  }
  /// The only element.
  template <Element T>
  const T& item() const {
    require(size() == 1, "expected one element, but the tensor's shape is {}", shape());
    return values<T>()[0];
  }

  /// The same elements, shared, under another shape.
  Tensor reshaped(Shape shape) const;
  /// The same elements, shared, under a dtype that is held alike: quint8 for a tensor of uint8, or the other way round.
  Tensor reinterpreted(DType dtype) const;
  /// A copy of the elements, on the same device.
  Tensor clone() const;

 private:
  friend class detail::MemoryBudget;
  friend class detail::Weight;
  friend Tensor detail::owned(const Tensor& tensor);
  friend Tensor detail::frozen(const Tensor& tensor);
  friend bool detail::is_frozen(const Tensor& tensor);
  friend Tensor detail::tensor_in(std::shared_ptr<const detail::Buffer> buffer, DType dtype, Shape shape);
  friend detail::DeviceMemory* detail::memory_of(const Tensor& tensor);
  friend Tensor detail::borrow_at(DType dtype, Shape shape, detail::Address address);
  friend Tensor detail::uninitialized_in(detail::DeviceMemory* memory, DType dtype, Shape shape);

  struct Body {
    DType dtype = DType::invalid;
    Shape shape;
    void* data = nullptr;
    bool writable = true;
    bool borrowed = false;
    // At most one of these holds the elements.
    detail::Buffer bytes;
    std::vector<std::string> strings;
    std::vector<detail::Handle> handles;
    std::shared_ptr<const void> viewed;
    // If `data` is null, the elements are those of a weight, which may be packed, or lie on an accelerator.
    std::shared_ptr<detail::Weight> weight;
    std::shared_ptr<detail::DeviceMemory> device;
    void* device_data = nullptr;
    mutable detail::Reservation reservation;  // counts the bytes against the limits, if a session made the tensor
  };

  static std::shared_ptr<Body> make_body(DType dtype, Shape shape);
  Tensor view(DType dtype, Shape shape, bool writable) const;
  void* indirect_data() const;
  explicit Tensor(std::shared_ptr<const Body> body) : body_(std::move(body)) {}

  const Body& body() const {
    require(body_ != nullptr, "the tensor is empty: it was default-constructed or moved from");
    return *body_;
  }
  void require_dtype(DType wanted) const {
    require(detail::same_storage(dtype(), wanted), "the tensor holds {}, not {}", dtype(), wanted);
  }
  static void require_count(const Shape& shape, std::size_t count) {
    require(std::cmp_equal(shape.size(), count), "the shape {} takes {} elements, not {}", shape, shape.size(), count);
  }

  std::shared_ptr<const Body> body_;
};

/// The elements as nested lists, as NumPy prints them; a tensor of more than 1,000 shows only its edges.
std::string to_string(const Tensor& tensor);

namespace detail {
inline DeviceMemory* memory_of(const Tensor& tensor) { return tensor.body().device.get(); }

/// A scalar of one of `dtypes::handles`.
Tensor handle_tensor(DType dtype, Handle handle);
inline const Handle& handle_of(const Tensor& tensor) { return *static_cast<const Handle*>(tensor.data()); }
}  // namespace detail

}  // namespace runnel

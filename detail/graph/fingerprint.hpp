#pragma once

#include "../core/weight.hpp"

#include <runnel/graph/attributes.hpp>

#include <concepts>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

namespace runnel::detail {

/// Larger constants are weights, which are rarely equal and slow to compare.
inline bool is_compared_by_value(const Tensor& tensor) {
  constexpr std::size_t max_compared_bytes = 1024;
  return tensor.dtype() != DType::string && tensor.byte_size() <= max_compared_bytes;
}

/// Builds a key of bytes that is equal only for equal things. Floats compare by their bits, so 0 and -0 differ.
class Fingerprint {
 public:
  template <class T>
  Fingerprint& add(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      append(&value, sizeof(T));  // NOLINT(bugprone-sizeof-expression): a pointer stands for an identity
    } else if constexpr (std::same_as<T, std::string>) {
      add(value.size()).append(value.data(), value.size());
    } else if constexpr (std::same_as<T, PartialShape>) {
      add(value.has_rank()).add(value.dims());
    } else if constexpr (std::same_as<T, Tensor>) {
      add(value.dtype()).add(value.shape().dims());
      is_compared_by_value(value) ? append(value.data(), value.byte_size()) : add(Weight::identity(value));
    } else if constexpr (std::same_as<T, Attributes>) {
      for (const auto& [name, attribute] : value) {
        add(name).add(attribute.index());
        std::visit([this](const auto& held) { this->add(held); }, attribute);
      }
    } else if constexpr (requires { value.reason; } || requires { value.name; }) {
      add(&value);  // its address makes it unequal to all others
    } else {
      add(value.size());
      for (const typename T::value_type& item : value) add(item);
    }
    return *this;
  }

  std::string take() { return std::move(bytes_); }

 private:
  Fingerprint& append(const void* data, std::size_t size) {
    if (size > 0) bytes_.append(static_cast<const char*>(data), size);
    return *this;
  }

  std::string bytes_;
};

}  // namespace runnel::detail

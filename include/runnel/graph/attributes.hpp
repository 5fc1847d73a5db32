#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/error.hpp>
#include <runnel/core/shape.hpp>
#include <runnel/core/tensor.hpp>

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace runnel {

/// An attribute that was in a file but that Runnel cannot hold. It fails only the runs that read it.
struct UnreadableAttribute {
  Code code;
  std::string reason;
};

class Attributes;
struct Function;

/// A function of the graph's library, with values for its own attributes.
struct FunctionName {
  std::string name;
  std::shared_ptr<const Attributes> attributes{};  // null if there are none
  /// Null in any graph. The planner sets it for a function that it has written itself, and that is in no library.
  std::shared_ptr<const Function> definition{};
};

/// In a function's body, stands for this attribute of the call.
struct AttributePlaceholder {
  std::string name;
};

using Attribute = std::variant<bool, Index, float, std::string, DType, PartialShape, Tensor, Dims, std::vector<float>,
                               std::vector<bool>, std::vector<std::string>, std::vector<DType>,
                               std::vector<PartialShape>, std::vector<Tensor>, FunctionName, std::vector<FunctionName>,
                               AttributePlaceholder, UnreadableAttribute>;

/// The attributes of a node, by name: `Attributes{{"T", DType::float32}, {"strides", Dims{1, 2, 2, 1}}}`.
class Attributes {
 public:
  using Map = std::map<std::string, Attribute, std::less<>>;

  Attributes() = default;
  Attributes(std::initializer_list<Map::value_type> entries);

  void set(std::string name, Attribute value);
  /// Null if absent.
  const Attribute* find(std::string_view name) const;

  /// The value, which must be there and be a `T`. A list of integers is `Dims`.
  template <class T>
  T get(std::string_view name) const {
    const Attribute& attribute = readable(name);
    if (const T* value = std::get_if<T>(&attribute)) return *value;
    if constexpr (is_list<T>) {
      // A file does not say what an empty list is a list of.
      if (const Dims* list = std::get_if<Dims>(&attribute); list != nullptr && list->empty()) return {};
    }
    wrong_kind(name, kind_of<T>());
  }

  Map::const_iterator begin() const { return entries_.begin(); }
  Map::const_iterator end() const { return entries_.end(); }

 private:
  template <class T>
  static constexpr bool is_list = requires { requires std::same_as<T, std::vector<typename T::value_type>>; };

  /// Its position among the alternatives. Making an `Attribute` to ask would be slow to compile.
  template <class T, std::size_t position = 0>
  static constexpr std::size_t kind_of() {
    if constexpr (std::same_as<T, std::variant_alternative_t<position, Attribute>>) {
      return position;
    } else {
      return kind_of<T, position + 1>();
    }
  }

  const Attribute& readable(std::string_view name) const;
  [[noreturn]] void wrong_kind(std::string_view name, std::size_t wanted) const;

  Map entries_;
};

namespace detail {
/// Roughly how many a copy of it takes. A tensor's elements are shared.
std::size_t bytes_held_by(const Attribute& attribute);
}  // namespace detail

}  // namespace runnel

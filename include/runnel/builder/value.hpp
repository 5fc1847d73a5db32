#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/shape.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/graph/attributes.hpp>

#include <concepts>
#include <initializer_list>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace runnel {
namespace detail {
class BuilderGraph;
struct BuilderAccess;

/// A node and one of its outputs, by their numbers in a `BuilderGraph`. A negative one is absent.
struct ValueRef {
  std::shared_ptr<BuilderGraph> graph;
  int op = -1;
  int slot = -1;
};
}  // namespace detail

class Input;

/// A tensor or a variable of a graph that is being built, or a node that has no output. A copy refers to the same node.
class Value {
 public:
  /// No value.
  Value() = default;

  /// There is no conversion to bool, so that `if (x > 0)` does not compile: only a run could tell.
  bool has_value() const noexcept { return ref_.graph != nullptr; }

  /// For a variable, these are the dtype and the shape of the tensor that it holds.
  DType dtype() const;
  PartialShape shape() const;

  /// The name of its node.
  std::string name() const;
  /// What a session feeds or fetches it by: `session.run({{x, tensor}}, {y})`.
  operator std::string() const;

  /// Another output of the same node.
  Value output(int index) const;

  // These broadcast as NumPy does. They are defined here so that only a `Value` finds them, and `!tensor` does not.
  friend Value operator+(const Input& x, const Input& y) { return apply("AddV2", x, y); }
  friend Value operator-(const Input& x, const Input& y) { return apply("Sub", x, y); }
  friend Value operator*(const Input& x, const Input& y) { return apply("Mul", x, y); }
  friend Value operator/(const Input& x, const Input& y) { return apply("RealDiv", x, y); }
  friend Value operator-(const Input& x) { return apply("Neg", x); }
  friend Value operator<(const Input& x, const Input& y) { return apply("Less", x, y); }
  friend Value operator<=(const Input& x, const Input& y) { return apply("LessEqual", x, y); }
  friend Value operator>(const Input& x, const Input& y) { return apply("Greater", x, y); }
  friend Value operator>=(const Input& x, const Input& y) { return apply("GreaterEqual", x, y); }
  friend Value operator&&(const Input& x, const Input& y) { return apply("LogicalAnd", x, y); }
  friend Value operator||(const Input& x, const Input& y) { return apply("LogicalOr", x, y); }
  friend Value operator!(const Input& x) { return apply("LogicalNot", x); }

 private:
  friend struct detail::BuilderAccess;

  explicit Value(detail::ValueRef ref) : ref_(std::move(ref)) {}
  /// It fails if there is no value.
  const detail::ValueRef& ref() const;

  static Value apply(std::string_view op, const Input& x);
  static Value apply(std::string_view op, const Input& x, const Input& y);

  detail::ValueRef ref_;
};

/// Whatever can be an op's input, with the line that wrote it: a value, a tensor, a number, or a list in braces. A
/// number takes the dtype that the op needs, or else float32 or int32.
class Input {
 public:
  using Where = std::source_location;

  Input(Value value, Where where = Where::current()) : content_(std::move(value)), where_(where) {}
  Input(Tensor tensor, Where where = Where::current()) : content_(std::move(tensor)), where_(where) {}
  template <std::integral N>
  Input(N number, Where where = Where::current()) : content_(Index(number)), where_(where) {}
  template <std::same_as<bool> Bool>
    requires std::integral<Bool>
  Input(Bool truth, Where where = Where::current()) : content_(Tensor::scalar(truth)), where_(where) {}
  template <std::floating_point N>
  Input(N number, Where where = Where::current()) : content_(double(number)), where_(where) {}
  Input(std::initializer_list<Input> items, Where where = Where::current())
      : content_(std::vector<Input>(items.begin(), items.end())), where_(where) {}
  /// Without this, g++ 16 makes the items of such a list in a loop that calls `Where::current`, which cannot be linked.
  template <class N>
    requires std::is_arithmetic_v<N>
  Input(std::initializer_list<N> numbers, Where where = Where::current())
      : content_(std::vector<Input>()), where_(where) {
    for (const N number : numbers) std::get<std::vector<Input>>(content_).emplace_back(number, where);
  }
  Input(const Dims& numbers, Where where = Where::current())
      : content_(std::vector<Input>(numbers.begin(), numbers.end())), where_(where) {}

  template <std::same_as<Shape> S>  // a template, so that braces never mean it
  Input(const S& shape, Where where = Where::current()) : Input(shape.dims(), where) {}

  /// The line that wrote it. A layer of your own can pass that to a `GraphBuilder`, so that errors name its caller.
  Where where() const { return where_; }

 private:
  friend struct detail::BuilderAccess;

  std::variant<Value, Tensor, Index, double, std::vector<Input>> content_;
  Where where_;
};

/// A list of inputs, in braces or as a vector of inputs or of values.
class Inputs : public std::vector<Input> {
 public:
  Inputs() = default;
  Inputs(std::initializer_list<Input> inputs) : vector(inputs) {}
  template <std::convertible_to<Input> Item>
  Inputs(const std::vector<Item>& items, Input::Where where = Input::Where::current()) {
    for (const Item& item : items) {
      if constexpr (std::same_as<Item, Input>) {
        push_back(item);
      } else {
        emplace_back(item, where);
      }
    }
  }
};

/// Adds a node of any op to the graph of its inputs, and returns its first output. Attributes that follow from the
/// inputs, such as `T` and `N`, can be left out.
///
///     const Value y = apply_op("LeakyRelu", {x}, {{"alpha", 0.1F}});
Value apply_op(std::string_view op, const Inputs& inputs, const Attributes& attributes = {});

/// The same tensor, under a name of your own.
Value named(std::string_view name, const Input& x);

/// Nodes to run as targets, which change a variable.
Value assign(const Value& variable, const Input& x);
Value assign_add(const Value& variable, const Input& x);

}  // namespace runnel

#pragma once

// Optionals and placeholders. When TensorFlow takes a gradient through a branch, each side must return the intermediate
// values of every side, and uses these ops for those that it does not compute.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <vector>

namespace runnel {
namespace ops {

struct OptionalNone {
  static constexpr std::string_view name = "OptionalNone";
  static constexpr std::string_view signature = "-> optional: variant";
  static constexpr DTypeSet types = dtypes::all | dtypes::handles;
  static void infer(Inference& op) { op.set_output({}); }
};

struct OptionalFromValue : OptionalNone {
  static constexpr std::string_view name = "OptionalFromValue";
  static constexpr std::string_view signature = "components: Toutput_types... -> optional: variant";
  static void gradient(auto& op) {
    std::vector<DType> dtypes;
    std::vector<PartialShape> shapes;
    for (int i = 0; i < op.input_count(); ++i) {
      dtypes.push_back(op.input(i).dtype());
      shapes.push_back(op.input(i).shape());
    }
    const auto parts = op.make("OptionalGetValue", {op.dy()}, {{"output_types", dtypes}, {"output_shapes", shapes}});
    for (int i = 0; i < op.input_count(); ++i) op.pass(i, parts.output(i));
  }
};

struct OptionalHasValue {
  static constexpr std::string_view name = "OptionalHasValue";
  static constexpr std::string_view signature = "optional: variant -> has_value: bool";
  static void infer(Inference& op) { op.set_output({}); }
};

struct OptionalGetValue {
  static constexpr std::string_view name = "OptionalGetValue";
  static constexpr std::string_view signature = "optional: variant -> components: output_types...";
  static constexpr DTypeSet types = OptionalNone::types;
  static void infer(Inference& /*op*/) {}
  static void gradient(auto& op) { op.pass(0, op.make(OptionalFromValue::name, op.all_dys())); }
};

/// Zeros, with a size of 0 where the shape is not known.
struct FakeParam {
  static constexpr std::string_view name = "FakeParam";
  static constexpr std::string_view signature = "-> output: dtype";
  static constexpr DTypeSet types = OptionalNone::types;
  static Dims dims(const detail::NodeView& op) {
    Dims dims = op.attribute<PartialShape>("shape").dims();
    for (Index& dim : dims) dim = std::max<Index>(dim, 0);
    return dims;
  }
  static void infer(Inference& op) { op.set_output(dims(op)); }
};

}  // namespace ops

namespace detail {
using OptionalOps =
    OpList<ops::OptionalNone, ops::OptionalFromValue, ops::OptionalHasValue, ops::OptionalGetValue, ops::FakeParam>;
}  // namespace detail
}  // namespace runnel

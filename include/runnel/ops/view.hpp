#pragma once

// Ops that hand their input on, perhaps under another shape. They cost nothing in a run.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>

namespace runnel {
namespace detail {

struct PassThrough : View, KeepsShape {
  static constexpr std::string_view signature = "input: T -> output: T";
};

}  // namespace detail

namespace ops {

struct StopGradient : detail::PassThrough {
  static constexpr std::string_view name = "StopGradient";
  static constexpr bool stops_gradient = true;
};

struct PreventGradient : detail::PassThrough {
  static constexpr std::string_view name = "PreventGradient";
  static void gradient(auto& op) {
    const bool has_message = op.attributes().find("message") != nullptr;
    fail(Code::not_found, "the graph forbids it: {}",
         detail::quote(has_message ? op.template attribute<std::string>("message") : ""));
  }
};

struct Snapshot : detail::PassThrough {
  static constexpr std::string_view name = "Snapshot";
  static void gradient(auto& op) { op.pass(0, op.dy()); }
};

struct GuaranteeConst : Snapshot {
  static constexpr std::string_view name = "GuaranteeConst";
};

struct EnsureShape : detail::PassThrough {
  static constexpr std::string_view name = "EnsureShape";
  static void infer(Inference& op) {
    const PartialShape expected = detail::plain(op.attribute<PartialShape>("shape"));
    require(compatible(op.shape(0), expected), "the shape must be {}, but is {}", expected, op.shape(0));
    op.set_output(detail::merge_shapes(op.shape(0), expected));
  }
  static void gradient(auto& op) { op.pass(0, op.dy()); }
};

struct Reshape : detail::View {
  static constexpr std::string_view name = "Reshape";
  static constexpr std::string_view signature = "tensor: T, shape: Tshape -> output: T";
  static void infer(Inference& op) {
    require(op.shape(1).rank() <= 1, "the new shape must be a vector, but its own shape is {}", op.shape(1));
    const detail::SymbolicElements wanted = detail::internals(op).symbolic_elements(1);
    if (wanted.empty() && op.shape(1).size() != 0) return;
    Dims dims;
    for (const detail::SymbolicInteger& dim : wanted) {
      require(dim.value.value_or(0) >= -1, "a dimension cannot be {}", dim.value.value_or(0));
      dims.push_back(dim.as_dim());
    }
    const auto wildcards = std::ranges::count(wanted, std::optional<Index>(-1), &detail::SymbolicInteger::value);
    require(wildcards <= 1, "only one dimension of {} can be -1", detail::plain(dims).dims());
    const PartialShape& input = op.shape(0);
    if (input.is_complete() && std::ranges::count_if(dims, is_known) + wildcards == std::ssize(dims)) {
      const Dims asked = dims;
      if (wildcards == 1) fill_in_wildcard(dims, input.dims());
      require(runnel::Shape(dims).size() == input.size(), "cannot reshape {} into {}", input, asked);
    } else if (wildcards == 1 && input.has_rank() && std::ranges::count(dims, unknown_dim) == 1) {
      *std::ranges::find(dims, unknown_dim) = detail::wildcard_from_symbols(input.dims(), dims);
    }
    op.set_output(dims);
  }
  static void gradient(auto& op) { op.pass(0, reshape(op.dy(), shape_of(op.input()))); }

 private:
  /// Works out the dimension that is given as -1. If both shapes have a dimension of 0, it follows from their other
  /// dimensions.
  static void fill_in_wildcard(Dims& dims, const Dims& input) {
    const bool has_zero = std::ranges::count(dims, 0) > 0;
    const auto product = [has_zero](const Dims& factors) {
      Index size = 1;
      for (const Index dim : factors) {
        size = dim > 0 || (dim == 0 && !has_zero) ? detail::multiply_dims(size, dim) : size;
      }
      return size;
    };
    const Index missing = product(input) / product(dims);
    *std::ranges::find(dims, unknown_dim) = missing;
  }
};

struct ExpandDims : detail::View {
  static constexpr std::string_view name = "ExpandDims";
  static constexpr std::string_view signature = "input: T, dim: Tdim -> output: T";
  static void infer(Inference& op) {
    const PartialShape& input = op.shape(0);
    const std::optional<Index> axis = op.integer(1);
    if (!input.has_rank()) return;
    op.set_output(axis ? detail::insert_dim(input.dims(), detail::normalize_axis(*axis, input.rank() + 1), 1)
                       : PartialShape::of_rank(input.rank() + 1));
  }
  static void gradient(auto& op) { op.pass(0, reshape(op.dy(), shape_of(op.input()))); }
};

struct Squeeze : detail::PassThrough {
  static constexpr std::string_view name = "Squeeze";
  static Attributes defaults() { return {{"squeeze_dims", Dims{}}}; }
  static void infer(Inference& op) {
    const PartialShape& input = op.shape(0);
    const auto axes = op.attribute<Dims>("squeeze_dims");
    if (!input.has_rank() || (axes.empty() && !input.is_complete())) return;
    std::vector<bool> named(input.rank());
    for (const Index axis : axes) named[detail::normalize_axis(axis, input.rank())] = true;
    Dims dims;
    for (int axis = 0; axis < input.rank(); ++axis) {
      require(!named[axis] || compatible(input[axis], 1), "cannot squeeze axis {} of {}", axis, input);
      if (axes.empty() ? input[axis] != 1 : !named[axis]) dims.push_back(input[axis]);
    }
    op.set_output(dims);
  }
  static void gradient(auto& op) { op.pass(0, reshape(op.dy(), shape_of(op.input()))); }
};

}  // namespace ops

namespace detail {
using ViewOps = OpList<ops::StopGradient, ops::PreventGradient, ops::Snapshot, ops::GuaranteeConst, ops::EnsureShape,
                       ops::Reshape, ops::ExpandDims, ops::Squeeze>;
}  // namespace detail
}  // namespace runnel

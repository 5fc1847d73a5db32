#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/graph/graph.hpp>
#include <runnel/kernels/kernel_set.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel {

/// A shape to assume for a tensor, in place of what the graph says.
struct AssumedShape {
  std::string name;
  PartialShape shape;
};

namespace detail {

class RefinerState;

std::shared_ptr<RefinerState> make_refiner(const Graph& graph, KernelTable kernels, std::vector<AssumedShape> assumed);
Fact refine(RefinerState& state, std::string_view tensor, bool evaluate);
void check_node(RefinerState& state, std::string_view node);

}  // namespace detail

/// Tells what can be known of a graph's tensors without running it. It looks only at what a question needs, and
/// computes a constant only when a shape depends on it. The outputs of ops that `Kernels` lacks are unknown; shapes
/// that cannot fit together are an error. The graph must outlive it. It may gain nodes, and a question
/// about those costs only their own inference.
///
///     ShapeRefiner refiner(graph, {{"x", {8, 28, 28, 1}}});
///     const PartialShape logits = refiner.shape("logits");
template <class Kernels = StandardKernels>
class ShapeRefiner {
 public:
  explicit ShapeRefiner(const Graph& graph, std::vector<AssumedShape> assumed = {})
      : state_(detail::make_refiner(graph, detail::table_of<Kernels>(), std::move(assumed))) {}
  explicit ShapeRefiner(Graph&& graph, std::vector<AssumedShape> assumed = {}) = delete;

  PartialShape shape(std::string_view tensor) { return detail::refine(*state_, tensor, false).shape; }
  /// `DType::invalid` if it is not known.
  DType dtype(std::string_view tensor) { return detail::refine(*state_, tensor, false).dtype; }

  /// Fails if the inputs of a node do not fit its op. The node need have no output.
  void check(std::string_view node) { detail::check_node(*state_, node); }

  /// The value, if it follows from constants and known shapes, and no result on the way exceeds 10 MiB.
  std::optional<Tensor> constant(std::string_view tensor) {
    const Tensor value = detail::refine(*state_, tensor, true).value;
    return value ? std::optional(value.clone()) : std::nullopt;
  }

 private:
  std::shared_ptr<detail::RefinerState> state_;
};

}  // namespace runnel

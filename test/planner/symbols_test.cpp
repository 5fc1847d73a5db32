// Passes rely on the symbols that shape rules hand on, so every rule is checked against TensorFlow's recorded results.

#include "passes.hpp"
#include "support/op_setup.hpp"

namespace runnel::test {
namespace {

/// What a shape rule is told of its inputs of integers. Those of other dtypes never have their values.
enum class Integers : std::uint8_t { known, symbolic };

/// Hands out symbols, and remembers the sizes that they stand for.
struct SymbolTable {
  std::vector<Index> sizes;

  Index add(Index size) {
    sizes.push_back(size);
    return unknown_dim - std::ssize(sizes);
  }
  bool allows(Index dim, Index size) const {
    return dim == unknown_dim || size == (is_known(dim) ? dim : sizes[unknown_dim - 1 - dim]);
  }

  detail::Fact hide(const Tensor& tensor, Integers integers) {
    if (!detail::could_be_shape(tensor.dtype(), tensor.shape())) {
      Dims dims = tensor.shape().dims();
      for (Index& dim : dims) dim = add(dim);
      return {tensor.dtype(), dims};
    }
    const Dims values = detail::to_integers(tensor);
    const bool are_sizes = !values.empty() && std::ranges::min(values) >= 0;
    if (integers == Integers::known || !are_sizes) return detail::Fact::of(tensor);
    detail::Fact fact{tensor.dtype(), tensor.shape()};
    for (const Index value : values) fact.elements.push_back(detail::SymbolicInteger::of_dim(add(value)));
    return fact;
  }
};

/// Returns how many sizes of the outputs the rule gave as symbols.
Index check_symbols(const Node& recorded, const detail::KernelTable& kernels, Integers integers) {
  const OpSetup setup = set_up_op(recorded, Inputs::known_shapes);
  Request request{.fetches = setup.fetches};
  for (const Feed& feed : setup.feeds) request.feeds.push_back(feed.name);
  detail::KernelStates states{detail::MemoryBudget()};
  detail::Program program = detail::lower(setup.graph, request, kernels, states);
  SymbolTable symbols;
  for (std::size_t i = 0; i < setup.feeds.size(); ++i) {
    program.values[program.feeds[i].value] = symbols.hide(setup.feeds[i].value, integers);
  }
  const auto is_tested = [](const detail::Step& step) { return step.operation->name == "tested"; };
  const auto step = std::ranges::find_if(program.steps, is_tested);
  if (step == program.steps.end() || !step->is_pure()) return 0;
  step->operation->infer(step->operands(program.values));

  Index claims = 0;
  const std::vector<Tensor> results = numbered_tensors(recorded, "_out");
  for (int output = 0; output < std::min<Index>(step->output_count(), std::ssize(results)); ++output) {
    const PartialShape& inferred = program.values[step->first_output + output].shape;
    if (!results[output] || !inferred.has_rank()) continue;
    const Shape& real = results[output].shape();
    CAPTURE(output, inferred.dims(), real, symbols.sizes);
    CHECK(std::ranges::equal(inferred.dims(), real.dims(),
                             [&](Index dim, Index size) { return symbols.allows(dim, size); }));
    claims += std::ranges::count_if(inferred.dims(), [](Index dim) { return dim < unknown_dim; });
  }
  return claims;
}

}  // namespace

TEST_CASE("a shape rule hands on a symbol only where the sizes are equal") {
  const detail::KernelTable kernels = detail::table_of<StandardKernels>();
  Index claims = 0;
  for (const Node& recorded : recorded_in(RUNNEL_TEST_DIR "/fixtures/ops")) {
    if (recorded.attributes.find("_error") != nullptr || numbered_tensors(recorded, "_out").empty()) continue;
    CAPTURE(recorded.name);
    for (const Integers integers : {Integers::known, Integers::symbolic})
      claims += check_symbols(recorded, kernels, integers);
  }
  CHECK(claims > 1000);
}

}  // namespace runnel::test

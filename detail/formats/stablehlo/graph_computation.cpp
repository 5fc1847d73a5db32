#include "graph_computation.hpp"

#include "../../graph/instantiate.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace runnel::detail::stablehlo {
namespace {

bool acts_on_each_element(std::string_view op) {
  constexpr std::string_view ops =
      " Abs Add AddV2 Bitcast BitwiseAnd BitwiseOr BitwiseXor Cast Ceil Complex ComplexAbs Cos Div Equal Exp Expm1 "
      "Floor"
      " FloorDiv FloorMod Greater GreaterEqual Identity Imag Invert IsFinite IsInf IsNan LeftShift Less LessEqual Log"
      " Log1p LogicalAnd LogicalNot LogicalOr Maximum Minimum Mul Neg NotEqual Pow Real RealDiv RightShift Rsqrt Select"
      " SelectV2 Sigmoid Sign Sin Sqrt Square SquaredDifference StopGradient Sub Tanh TruncateDiv TruncateMod ";
  return ops.find(detail::format(" {} ", op)) != std::string_view::npos;
}

std::string_view producer_name(std::string_view input) { return input.substr(0, input.find(':')); }

/// What does not depend on the arguments, such as the making of a constant, may be any op.
void require_elementwise(const Function& function) {
  std::multimap<std::string_view, const Node*> readers;
  for (const Node& node : function.body.nodes()) {
    for (const std::string& input : node.inputs) readers.emplace(producer_name(input), &node);
  }
  std::vector<std::string_view> pending;
  for (const Function::Argument& argument : function.arguments) pending.emplace_back(argument.name);
  std::set<const Node*> seen;
  while (!pending.empty()) {
    const auto [first, last] = readers.equal_range(pending.back());
    pending.pop_back();
    for (auto reader = first; reader != last; ++reader) {
      const Node& node = *reader->second;
      if (!acts_on_each_element(node.op))
        fail(Code::unimplemented, "{} is not implemented within a reduction, a scatter or a sort", quote(node.op));
      if (seen.insert(&node).second) pending.emplace_back(node.name);
    }
  }
}

std::string_view past_identities(const Function& function, std::string_view input) {
  // The count ends a cycle, which is refused when the function is called.
  for (std::size_t count = function.body.nodes().size(); count > 0; --count) {
    const Node* node = function.body.find(producer_name(input));
    if (node == nullptr || node->op != "Identity" || node->inputs.empty()) break;
    input = node->inputs[0];
  }
  return producer_name(input);
}

std::string_view only_op_in(const Function& function) {
  if (function.arguments.size() != 2 || function.results.size() != 1) return {};
  const auto is_argument = [&](std::string_view input, std::size_t position) {
    return past_identities(function, input) == function.arguments[position].name;
  };
  if (is_argument(function.results[0].source, 1)) return "second";
  const Node* node = function.body.find(past_identities(function, function.results[0].source));
  if (node == nullptr || node->inputs.size() != 2 || !is_argument(node->inputs[0], 0) ||
      !is_argument(node->inputs[1], 1))
    return {};
  const std::map<std::string_view, std::string_view> names{
      {"Add", "add"},         {"AddV2", "add"},       {"LogicalAnd", "and"}, {"LogicalOr", "or"},
      {"Maximum", "maximum"}, {"Minimum", "minimum"}, {"Mul", "multiply"},   {"Sub", "subtract"}};
  const auto found = names.find(node->op);
  return found != names.end() ? found->second : std::string_view();
}

}  // namespace

Computation computation_of(const Graph& library, const FunctionName& name) {
  const Function& function = function_of(library, name);
  require_elementwise(function);
  std::vector<DType> dtypes;
  for (const Function::Result& result : function.results) dtypes.push_back(result.argument.dtype);
  const auto apply = [name, dtypes](const Arrays& arguments) {
    const Sizes& shape = std::ranges::max_element(arguments, {}, &Array::rank)->shape();
    Terms inputs;
    for (const Array& x : arguments) inputs.push_back(broadcast(x, shape, first_axes(x.rank())).dense());
    const Term call = make("PartitionedCall", inputs, {{"f", name}, {"Tout", dtypes}});
    Arrays results;
    for (const DType dtype : dtypes) {
      // A result that does not depend on the arguments is a scalar.
      const Term result = result_of(call, detail::format("output:{}", results.size()), dtype);
      results.emplace_back(make("BroadcastTo", {result, as_vector(*call->graph, shape)}), shape);
    }
    return results;
  };
  return {only_op_in(function), apply};
}

}  // namespace runnel::detail::stablehlo

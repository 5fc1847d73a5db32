#include "composition.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace runnel::detail {
namespace {

std::vector<DType> dtypes_among(const composing::Exprs& tensors) {
  std::vector<DType> dtypes(tensors.size());
  std::ranges::transform(tensors, dtypes.begin(), &composing::Expr::dtype);
  return dtypes;
}

}  // namespace

FunctionName composed_function(const OpDefinition& op, const Signature& signature, const Attributes& attributes,
                               const CompositionSurroundings& surroundings) {
  Composition composition(op.name, attributes, surroundings);
  composing::Exprs passed;
  for (const Signature::Input& input : signature.inputs(attributes)) passed.push_back({.dtype = input.dtype});
  composition.inputs_ = composition.open(passed);
  const std::vector<DType>& dtypes = composition.output_dtypes_ = signature.output_dtypes(attributes);
  require(std::ranges::count(dtypes, DType::invalid) == 0,
          "an attribute that gives the dtype of an output is missing; the op is {}", op.signature);
  op.compose(composition);

  composition.add_results(composition.outputs_);
  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    Function::Argument& result = composition.bodies_[0].function.results.at(i).argument;
    const std::string path = signature.output_path(attributes, i);
    result.name = path.substr(0, path.find(':'));
    require(result.dtype == dtypes[i], "the output {} must be {}, but is declared as {}", result.name, result.dtype,
            dtypes[i]);
  }
  return composition.close();
}

Attributes Composition::attributes(std::initializer_list<std::string_view> names) const {
  Attributes some;
  for (const std::string_view name : names) {
    if (const Attribute* value = attributes_->find(name)) some.set(std::string(name), *value);
  }
  return some;
}

std::string Composition::choice(std::string_view name, std::initializer_list<std::string_view> known) const {
  return detail::choice(NodeView({*attributes_, {}, {}, {}, [](int /*position*/) {}}), name, known);
}

Dims Composition::constant_integers(std::size_t position, std::string_view name) const {
  const Tensor& value = surroundings_->constants.at(position);
  if (!value) fail(Code::unimplemented, "its input {} must be a constant", name);
  return to_integers(value);
}

composing::Exprs Composition::add(std::string_view op, const Exprs& inputs, Attributes attributes,
                                  const std::vector<DType>& dtypes) {
  const std::size_t depth = bodies_.size() - 1;
  Graph& body = bodies_.back().function.body;
  Node node{detail::format("{}_{}", op, body.nodes().size()), std::string(op), {}, std::move(attributes)};
  for (const Expr& input : inputs) node.inputs.push_back(seen_from(depth, input).source);
  Exprs outputs;
  // Where the name between the colons is empty, the number counts through all of the node's outputs.
  for (const DType dtype : dtypes)
    outputs.push_back({this, depth, detail::format("{}::{}", node.name, outputs.size()), dtype});
  body.add(std::move(node));
  return outputs;
}

composing::Expr Composition::constant(const Tensor& value) {
  return add("Const", {}, {{"dtype", value.dtype()}, {"value", value}}, {value.dtype()})[0];
}

composing::Exprs Composition::repeat(const Expr& count, const Exprs& values,
                                     FunctionRef<Exprs(const Expr&, const Exprs&)> trip) {
  // The loop's values are the counter, the count, those that change, and those that the trip takes from around it.
  Exprs passed{constant(Tensor::scalar(0)), count};
  passed.insert(passed.end(), values.begin(), values.end());
  const Exprs own = open(passed);
  const Exprs next = trip(own[0], {own.begin() + 2, own.end()});
  add_results({add("AddV2", {own[0], constant(Tensor::scalar(1))}, {}, {DType::int32})[0], own[1]});
  add_results(next);
  passed = bodies_.back().passed;
  Function& function = bodies_.back().function;
  for (std::size_t i = own.size(); i < passed.size(); ++i)
    function.results.push_back({function.arguments[i], function.arguments[i].name});
  const FunctionName body = close();

  const Exprs tested = open(passed);
  add_results(add("Less", {tested[0], tested[1]}, {}, {DType::boolean}));
  const FunctionName condition = close();
  const Exprs last = add("While", passed, {{"cond", condition}, {"body", body}}, dtypes_among(passed));
  return {last.begin() + 2, last.begin() + std::ssize(own)};
}

composing::Exprs Composition::change_if(const Expr& condition, const Exprs& values, FunctionRef<Exprs()> changed) {
  open(values);
  add_results(changed());
  Exprs passed = bodies_.back().passed;
  const FunctionName then_branch = close();

  const Exprs own = open(passed);
  add_results({own.begin(), own.begin() + std::ssize(values)});
  const FunctionName else_branch = close();
  passed.insert(passed.begin(), condition);
  const std::vector<DType> dtypes = dtypes_among(values);
  return add("If", passed, {{"then_branch", then_branch}, {"else_branch", else_branch}, {"Tout", dtypes}}, dtypes);
}

composing::Exprs Composition::open(const Exprs& passed) {
  bodies_.push_back({{std::string(op_)}});
  Exprs arguments;
  for (const Expr& tensor : passed) arguments.push_back(add_argument(bodies_.size() - 1, tensor));
  return arguments;
}

composing::Expr Composition::add_argument(std::size_t depth, const Expr& passed) {
  Body& body = bodies_[depth];
  body.function.arguments.push_back({detail::format("argument{}", body.passed.size()), passed.dtype});
  body.passed.push_back(passed);
  return {this, depth, body.function.arguments.back().name, passed.dtype};
}

// A tensor from outside gets an argument for each use. One that it has already may be a loop's value, which changes.
composing::Expr Composition::seen_from(std::size_t depth, const Expr& tensor) {
  return tensor.depth == depth ? tensor : add_argument(depth, tensor);
}

void Composition::add_results(const Exprs& results) {
  for (const Expr& result : results) {
    std::string source = seen_from(bodies_.size() - 1, result).source;
    std::vector<Function::Result>& all = bodies_.back().function.results;
    all.push_back({{detail::format("result{}", all.size()), result.dtype}, std::move(source)});
  }
}

FunctionName Composition::close() {
  auto definition = std::make_shared<const Function>(std::move(bodies_.back().function));
  bodies_.pop_back();
  return {std::string(op_), nullptr, std::move(definition)};
}

}  // namespace runnel::detail

#include "translation.hpp"

#include <runnel/detail/core/memory_budget.hpp>

#include <algorithm>

namespace runnel::detail::stablehlo {
namespace {

const Translator* find_among(std::initializer_list<Translators> families, std::string_view op) {
  for (const Translators family : families) {
    if (const auto found = std::ranges::find(family, op, &Translator::name); found != family.end()) return &*found;
  }
  return nullptr;
}

/// Checks an array against its declared type, which may know sizes that the translation has not worked out.
Array as_declared(const Array& x, const Type& type, bool is_lifted) {
  const PartialShape shape(dims_of(x.shape()));
  require(x.dtype() == type.dtype && (is_lifted || compatible(shape, type.dims)),
          "a value is {} {}, but is declared as {} {}", x.dtype(), shape, type.dtype, PartialShape(type.dims));
  if (is_lifted) return x;
  Sizes sizes = x.shape();
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (is_known(type.dims[axis])) sizes[axis] = type.dims[axis];
  }
  return {x.term(), sizes, x.axes()};
}

std::string_view only_op_of(const Region& region) {
  if (region.instructions.empty() || region.argument_types.size() != 2) return {};
  const Instruction& only = region.instructions[0];
  if (region.instructions.size() == 1) return only.operands == std::vector{region.first_argument + 1} ? "second" : "";
  const bool is_all = region.instructions.size() == 2 &&
                      only.operands == std::vector{region.first_argument, region.first_argument + 1} &&
                      region.instructions[1].operands == std::vector{only.first_result};
  return is_all ? only.op : std::string_view();
}

}  // namespace

Arrays Translation::run(const Region& region, const Arrays& arguments, Frame& frame, bool is_lifted) {
  if (++depth_ > limits_->nested_calls) refuse_past("nested_calls", limits_->nested_calls, "the depth of its calls");
  require(arguments.size() == region.argument_types.size(), "a region takes {} arguments, but gets {}",
          region.argument_types.size(), arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i)
    frame[region.first_argument + i] =
        as_declared(arguments[i], module_->tables.type(region.argument_types[i]), is_lifted);
  for (const Instruction& instruction : region.instructions) {
    graph_->count(1 + (instruction.operands.size() / 16));
    Arrays operands;
    for (const ValueNumber operand : instruction.operands) {
      const auto known = frame.find(operand);
      require(known != frame.end(), "a function reads a value from outside it");
      operands.push_back(known->second);
    }
    if (instruction.op == "return") {
      --depth_;
      return operands;
    }
    const Arrays results = translate(instruction, std::move(operands), frame, is_lifted);
    for (std::size_t i = 0; i < results.size(); ++i) frame[instruction.first_result + i] = results[i];
  }
  fail(Code::invalid_argument, "a region does not end in a return");
}

Arrays Translation::translate(const Instruction& instruction, Arrays operands, Frame& frame, bool is_lifted) {
  const Translator* translator = find_among({elementwise_translators()}, instruction.op);
  const bool can_lift = translator != nullptr || instruction.op == "call" || instruction.op == "composite";
  if (translator == nullptr) {
    translator =
        find_among({shape_translators(), product_translators(), control_translators(), indexing_translators(),
                    reduction_translators(), window_translators(), sorting_translators(), random_translators()},
                   instruction.op);
  }
  if (translator == nullptr) fail(Code::unimplemented, "the StableHLO op {} is not implemented", quote(instruction.op));
  is_lifted = is_lifted && std::ranges::any_of(operands, [](const Array& x) { return x.rank() > 0; });
  if (is_lifted && !can_lift) {
    fail(Code::unimplemented, "{} is not implemented within a reduction, a scatter or a sort", quote(instruction.op));
  }
  try {
    const Site site{*this, instruction, std::move(operands), frame, is_lifted};
    Arrays results = translator->translate(site);
    require(results.size() == instruction.result_types.size(), "it has {} results, but declares {}", results.size(),
            instruction.result_types.size());
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] = as_declared(results[i], site.result_type(i), is_lifted);
    return results;
  } catch (...) {
    if (instruction.op == "call") throw;
    rethrow_in("stablehlo." + std::string(instruction.op));
  }
}

Array Translation::constant(const Property& value) {
  Array& known = constants_[value.position()];
  if (!known.term()) {
    const auto [type, tensor] = value.tensor();
    known = {graph_->constant(tensor), sizes_of(type.dims), first_axes(tensor.shape().rank())};
  }
  return known;
}

const Array& Site::operator[](std::size_t position) const {
  require(position < operands.size(), "it has {} operands, which is too few", operands.size());
  return operands[position];
}

const Arrays& Site::exactly(std::size_t count) const {
  require(operands.size() == count, "it has {} operands, and not {}", operands.size(), count);
  return operands;
}

Arrays Site::some(std::size_t first, std::size_t count) const {
  Arrays arrays;
  for (std::size_t i = 0; i < count; ++i) arrays.push_back((*this)[first + i]);
  return arrays;
}

Type Site::result_type(std::size_t position) const {
  require(position < instruction.result_types.size(), "it declares too few results");
  return translation.module().tables.type(instruction.result_types[position]);
}

Sizes Site::fixed_shape() const { return sizes_of(Shape(result_type().dims).dims()); }

std::optional<Property> Site::find(std::string_view name) const {
  return Property::find(translation.module().tables, instruction, name);
}

Property Site::attribute(std::string_view name) const {
  const std::optional<Property> found = find(name);
  require(found.has_value(), "the attribute {} is missing", name);
  return *found;
}

const Region& Site::region(std::size_t position) const {
  require(position < instruction.regions.size(), "it has too few regions");
  return instruction.regions[position];
}

Computation Site::computation(const Region& region) const {
  return {only_op_of(region), [this, &region](const Arrays& arguments) { return run_lifted(region, arguments); }};
}

Arrays Site::call(std::string_view function, const Arrays& arguments) const {
  Frame own;
  return translation.run(translation.module().function(function), arguments, own, is_lifted);
}

const Instruction* producer_in(const Region& region, ValueNumber value) {
  const auto found = std::ranges::find_if(region.instructions, [&](const Instruction& each) {
    return each.result_types.size() == 1 && each.first_result == value;
  });
  return found != region.instructions.end() ? &*found : nullptr;
}

Arrays Computation::combine(const Arrays& a, const Arrays& b) const {
  Arrays arguments = a;
  arguments.insert(arguments.end(), b.begin(), b.end());
  Arrays results = apply(arguments);
  require(std::ranges::equal(results, a, {}, &Array::dtype, &Array::dtype),
          "its computation gives other dtypes than it takes");
  const Sizes& shape = std::ranges::max_element(arguments, {}, &Array::rank)->shape();
  for (Array& result : results) result = broadcast(result, shape, first_axes(result.rank()));
  return results;
}

Function translate_module(std::string_view bytes, const std::vector<DType>& inputs, const std::vector<DType>& outputs,
                          const std::vector<std::string>& platforms, const Limits& limits) {
  const Module module = read_module(bytes);
  const Region& main = module.function("main");
  TermGraph graph(limits.nodes);
  Arrays arguments;
  // A module for several platforms is told which one it runs on.
  const auto cpu = std::ranges::find(platforms, "CPU");
  const Index platform = cpu != platforms.end() ? cpu - platforms.begin() : 0;
  std::size_t taken = 0;
  for (const std::size_t position : main.argument_types) {
    const Type type = module.tables.type(position);
    if (type.is_token || (platforms.size() > 1 && arguments.empty())) {
      arguments.emplace_back(graph.number(type.is_token ? 0 : static_cast<double>(platform), type.dtype), Sizes());
      continue;
    }
    require(taken < inputs.size(), "the module takes more than the node's {} inputs", inputs.size());
    require(inputs[taken] == type.dtype, "input {} must be {}, but is {}", taken, type.dtype, inputs[taken]);
    const Term checked = make("EnsureShape", {graph.argument(inputs[taken++])}, {{"shape", PartialShape(type.dims)}});
    arguments.push_back(Array::measured(checked, type.dims));
  }
  require(taken == inputs.size(), "the module takes {} inputs, but the node has {}", taken, inputs.size());

  Frame frame;
  Arrays results = Translation(module, graph, limits).run(main, arguments, frame, false);
  // Tokens come before the other results.
  const auto is_token = [&](std::size_t type) { return module.tables.type(type).is_token; };
  const auto tokens = std::min(std::ranges::count_if(main.argument_types, is_token), std::ssize(results));
  results.erase(results.begin(), results.begin() + tokens);
  require(std::ranges::equal(results, outputs, {}, &Array::dtype),
          "the module's results are not those that Tout declares");
  return graph.write(dense_terms(results));
}

}  // namespace runnel::detail::stablehlo

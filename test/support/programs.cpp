#include "programs.hpp"

namespace runnel::test {

Function function_of(std::string name, Arguments arguments, const Arguments& like,
                     const std::vector<std::string>& sources, std::initializer_list<Node> body) {
  Function function{std::move(name), std::move(arguments), {}, graph_of(body)};
  for (std::size_t i = 0; i < sources.size(); ++i) function.results.push_back({like[i], sources[i]});
  return function;
}

Node if_node(std::string name, std::vector<std::string> inputs, std::string then_branch, std::string else_branch) {
  return {
      std::move(name),
      "If",
      std::move(inputs),
      {{"then_branch", FunctionName{std::move(then_branch)}}, {"else_branch", FunctionName{std::move(else_branch)}}}};
}

Graph recurrence() {
  const Arguments state{{"i", DType::int32},   {"h", DType::float32},      {"list", DType::variant},
                        {"x", DType::float32}, {"total", DType::resource}, {"n", DType::int32}};
  const Arguments stored{state[2], state[0], state[1]};
  const Attributes floats{{"element_dtype", DType::float32}};
  Graph graph = graph_of({placeholder("x", {unknown_dim, 1, 2}),
                          constant("0", Tensor::scalar(0)),
                          constant("h", Tensor(DType::float32, {1, 2})),
                          constant("any", Tensor::scalar(-1)),
                          constant("from", Tensor::of<int>({1}, {0})),
                          constant("to", Tensor::of<int>({1}, {1})),
                          {"shape", "Shape", {"x"}},
                          {"n", "StridedSlice", {"shape", "from", "to", "to"}, {{"shrink_axis_mask", Index{1}}}},
                          {"list", "TensorListReserve", {"any", "n"}, floats},
                          {"total", "VarHandleOp", {}, {{"dtype", DType::float32}, {"shape", PartialShape{1, 2}}}},
                          {"clear", "AssignVariableOp", {"total", "h"}},
                          {"loop",
                           "While",
                           {"0", "h", "list", "x", "total", "n", "^clear"},
                           {{"cond", FunctionName{"more"}}, {"body", FunctionName{"trip"}}}},
                          {"y", "TensorListStack", {"loop:2", "any"}, floats},
                          {"sum", "ReadVariableOp", {"loop:4"}, {{"dtype", DType::float32}}}});
  graph.add_function(
      function_of("more", state, {{"more", DType::boolean}}, {"less:z:0"}, {{"less", "Less", {"i", "n"}}}));
  graph.add_function(function_of("skip", stored, stored, {"list"}, {}));
  graph.add_function(function_of("store", stored, stored, {"set:output_handle:0"},
                                 {{"set", "TensorListSetItem", {"list", "i", "h"}}}));
  graph.add_function(function_of(
      "trip", state, state, {"next:z:0", "state:z:0", "stored:output:0", "x", "total", "n"},
      {constant("1", Tensor::scalar(1)),
       constant("step", Tensor::of<int>({1}, {1})),
       constant("swap", Tensor::of<float>({2, 2}, {0, 1, 1, 0})),
       {"next", "AddV2", {"i", "1:output:0"}},
       {"at", "Pack", {"i"}},
       {"row", "StridedSlice", {"x", "at:output:0", "at:output:0", "step:output:0"}, {{"shrink_axis_mask", Index{1}}}},
       {"swapped", "MatMul", {"h", "swap:output:0"}},
       {"state", "AddV2", {"swapped:product:0", "row:output:0"}},
       {"count", "AssignAddVariableOp", {"total", "row:output:0"}, {{"dtype", DType::float32}}},
       if_node("stored", {"next:z:0", "list", "i", "state:z:0"}, "store", "skip")}));
  return graph;
}

Graph counting() {
  const Arguments state{{"i", DType::int32}, {"limit", DType::int32}, {"step", DType::int32}};
  Graph graph = graph_of({constant("zero", Tensor::scalar(0)),
                          placeholder("limit", {}, DType::int32),
                          placeholder("step", {}, DType::int32),
                          {"count",
                           "While",
                           {"zero", "limit", "step"},
                           {{"cond", FunctionName{"below"}}, {"body", FunctionName{"advance"}}}}});
  graph.add_function(
      function_of("below", state, {{"below", DType::boolean}}, {"less:z:0"}, {{"less", "Less", {"i", "limit"}}}));
  graph.add_function(
      function_of("advance", state, state, {"next:z:0", "limit", "step"}, {{"next", "AddV2", {"i", "step"}}}));
  return graph;
}

}  // namespace runnel::test

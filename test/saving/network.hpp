#pragma once

// A small network that is written by hand, with no attribute that Runnel can find by itself. The files of
// test/fixtures/saved were written from it, so its nodes must stay as they are.

#include <runnel/graph/function.hpp>
#include <runnel/runnel.hpp>
#include <runnel/testing/graphs.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace runnel::test {

inline Node variable_node(std::string name, PartialShape shape, DType dtype = DType::float32) {
  return {std::move(name), "VarHandleOp", {}, {{"dtype", dtype}, {"shape", std::move(shape)}}};
}

inline Node read_node(std::string name, std::string variable, DType dtype = DType::float32) {
  return {std::move(name), "ReadVariableOp", {std::move(variable)}, {{"dtype", dtype}}};
}

/// "y" is x @ w + b. "looped" applies x = relu(x @ w) twice, and negates that if "negate" is true. "count" looks "word"
/// up in a table. The target "init" gives the variables their first values, and "train" moves them at random.
inline Graph network_to_save() {
  using testing::constant;
  using testing::graph_of;
  const DType real = DType::float32;
  Graph graph = graph_of({
      testing::placeholder("x", {unknown_dim, 2}),
      variable_node("dense/w", {2, 2}),
      {"b", "VariableV2", {}, {{"dtype", real}, {"shape", PartialShape{2}}}},
      read_node("read_w", "dense/w"),
      testing::on("/device:GPU:3", testing::colocated_with("noise", {"größe product", "MatMul", {"x", "read_w"}})),
      {"y", "BiasAdd", {"größe product", "b"}},

      constant("zero", Tensor::scalar(0)),
      {"loop", "While", {"zero", "x", "dense/w"}, {{"cond", FunctionName{"goes_on"}}, {"body", FunctionName{"layer"}}}},
      constant("no", Tensor::scalar(false)),
      {"negate", "PlaceholderWithDefault", {"no"}, {{"dtype", DType::boolean}, {"shape", PartialShape{}}}},
      {"looped",
       "If",
       {"negate", "loop:1"},
       {{"then_branch", FunctionName{"negated"}}, {"else_branch", FunctionName{"same"}}}},

      {"counts", "MutableHashTableV2", {}, {{"key_dtype", DType::string}, {"value_dtype", DType::int64}}},
      testing::placeholder("word", {}, DType::string),
      constant("none", Tensor::scalar<std::int64_t>(-1)),
      {"count", "LookupTableFindV2", {"counts", "word", "none"}},

      variable_node("steps", {}, DType::int64),
      variable_node("never_set", {}),
      constant("first_w", Tensor::of<float>({2, 2}, {1, 2, -3, 4})),
      constant("first_b", Tensor::of<float>({2}, {0.5, -0.5})),
      constant("first_steps", Tensor::scalar<std::int64_t>(0)),
      {"init_w", "AssignVariableOp", {"dense/w", "first_w"}},
      {"init_b", "Assign", {"b", "first_b"}},
      {"init_steps", "AssignVariableOp", {"steps", "first_steps"}},
      {"init", "NoOp", {"^init_w", "^init_b", "^init_steps"}},

      constant("shape", Tensor::of<int>({2}, {2, 2})),
      {"noise", "RandomUniform", {"shape"}, {{"dtype", real}, {"seed", 1}, {"seed2", 2}}},
      {"move_w", "AssignAddVariableOp", {"dense/w", "noise"}},
      constant("one", Tensor::scalar<std::int64_t>(1)),
      {"count_step", "AssignAddVariableOp", {"steps", "one"}},
      read_node("read_steps", "steps", DType::int64),
      {"steps_so_far", "ReadVariableOp", {"steps", "^count_step"}, {{"dtype", DType::int64}}},
      constant("key", Tensor::scalar<std::string>("steps")),
      {"note_step", "LookupTableInsertV2", {"counts", "key", "steps_so_far"}},
      {"train", "NoOp", {"^move_w", "^note_step"}},
  });
  const std::vector<Function::Argument> carried = {{"i", DType::int32}, {"x", real}, {"w", DType::resource}};
  graph.add_function({"goes_on",
                      carried,
                      {{{"more", DType::boolean}, "less:z:0"}},
                      graph_of({constant("two", Tensor::scalar(2)), {"less", "Less", {"i", "two:output:0"}}})});
  graph.add_function(
      {"layer",
       carried,
       {{{"next_i", DType::int32}, "sum:z:0"}, {{"y", real}, "relu:activations:0"}, {{"same_w", DType::resource}, "w"}},
       graph_of({constant("one", Tensor::scalar(1)),
                 {"sum", "AddV2", {"i", "one:output:0"}},
                 read_node("read", "w"),
                 {"product", "MatMul", {"x", "read:value:0"}},
                 {"relu", "Relu", {"product:product:0"}}})});
  graph.add_function({"negated", {{"x", real}}, {{{"y", real}, "neg:y:0"}}, graph_of({{"neg", "Neg", {"x"}}})});
  graph.add_function({"same", {{"x", real}}, {{{"y", real}, "x"}}});
  return graph;
}

inline std::vector<SignatureDef> network_signatures() {
  return {{"serving_default", {{"input", "x"}}, {{"dense", "y"}, {"recurrent", "looped"}}},
          {"lookup", {{"text", "word"}}, {{"number", "count"}}}};
}

inline Tensor network_input() { return Tensor::of<float>({2, 2}, {1, 0.25, 3, -2}); }

}  // namespace runnel::test

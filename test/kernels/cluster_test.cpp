// Clusters of every instruction set against the unoptimised run, which they must equal bit for bit.

#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/programs.hpp"

#include <runnel/runnel.hpp>

#include <algorithm>
#include <limits>
#include <random>

namespace runnel::test {
namespace {

using NodeNames = std::vector<std::string>;

struct StepLister {
  NodeNames* steps;

  void execute(Execution& execution) const {
    for (std::size_t step = 0; step < execution.step_count(); ++step) {
      steps->emplace_back(execution.node_name(step));
      execution.run_step(step);
    }
  }
};

/// Cuts every loop into ranges of three items, and runs the last first.
struct ChoppyCpu {
  void parallel_for(Index count, Cost /*cost*/, RangeBody body) const {
    for (Index last = count; last > 0; last -= 3) body(std::max<Index>(last - 3, 0), last);
  }
};

/// Returns the steps of the optimised run.
NodeNames check_clusters(const Graph& graph, const std::vector<Feed>& feeds, const NodeNames& fetches,
                         Tolerance tolerance = {}) {
  const Model model(graph);
  const auto check_all = [&](const std::vector<Tensor>& got, const std::vector<Tensor>& expected, Tolerance within) {
    for (std::size_t i = 0; i < fetches.size(); ++i) {
      CAPTURE(fetches[i]);
      REQUIRE(difference(got[i], expected[i], within) == "");
    }
  };
  NodeNames steps;
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(to_string(instructions));
    steps.clear();
    const SingleThreadedCpu cpu(instructions);
    const std::vector<Tensor> fused = Session(model, cpu, StepLister{&steps}).run(feeds, fetches);
    check_all(fused, Session(model, cpu, InlineExecutor(), {.optimize = false}).run(feeds, fetches), tolerance);
    if (instructions == SingleThreadedCpu().instruction_set()) {
      check_all(Session(model, ChoppyCpu()).run(feeds, fetches), fused, {});
    }
  }
  return steps;
}

Node integers(std::string name, const Dims& values) {
  const std::vector<int> narrow(values.begin(), values.end());
  return constant(std::move(name), Tensor::borrow({std::ssize(narrow)}, narrow).clone());
}

/// Booleans say which numbers are positive, and integers are a hundred times the numbers.
Tensor converted(const Tensor& floats, DType dtype) {
  const bool is_boolean = dtype == DType::boolean;
  const Graph graph = graph_of({constant("x", floats),
                                constant("factor", Tensor::scalar(dtypes::integers.contains(dtype) ? 100.0F : 1.0F)),
                                is_boolean ? Node{"ready", "Relu", {"x"}} : Node{"ready", "Mul", {"x", "factor"}},
                                {"y", "Cast", {"ready"}, {{"SrcT", DType::float32}, {"DstT", dtype}}}});
  return GraphRunner().run(graph, {}, {"y"})[0];
}

/// Elementwise ops, broadcasts, reshapes, slices and row-wise functions, on tensors whose shapes come from one. With
/// `mixes_types`, it has float64, comparisons, Select and Cast too.
class RandomGraph {
 public:
  RandomGraph(unsigned seed, const Dims& dims, int nodes, bool mixes_types = false)
      : random_(seed), mixes_types_(mixes_types) {
    operand(dims, DType::float32);
    for (int i = 0; i < nodes; ++i) grow();
    fetches.push_back(values_.back().name);
    for (Index extra = below(4); extra > 0; --extra) fetches.push_back(values_[below(std::ssize(values_))].name);
  }

  Graph graph;
  std::vector<Feed> feeds;
  NodeNames fetches;

 private:
  struct Value {
    std::string name;
    Dims dims;
    DType dtype;
  };

  Index below(Index count) { return static_cast<Index>(random_() % count); }
  std::string one_of(const NodeNames& names) { return names[below(std::ssize(names))]; }
  std::string new_name() const { return "n" + std::to_string(graph.nodes().size()); }
  Value recent() { return values_.end()[-1 - below(std::min<Index>(std::ssize(values_), below(3) == 0 ? 9 : 2))]; }

  std::string add(Node node) {
    graph.add(std::move(node));
    return graph.nodes().back().name;
  }
  void add(std::string op, NodeNames inputs, Dims dims, Attributes attributes = {}) {
    values_.push_back(
        {add({new_name(), std::move(op), std::move(inputs), std::move(attributes)}), std::move(dims), dtype_});
  }

  std::string cast(const std::string& name, DType from, DType to) {
    return from == to ? name : add({new_name(), "Cast", {name}, {{"SrcT", from}, {"DstT", to}}});
  }

  std::string operand(const Dims& dims, DType dtype) {
    Tensor value = random_floats(dims, random_());
    if (below(6) == 0) {
      using Limits = std::numeric_limits<float>;
      const std::array odd = {0.0F, -0.0F, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()};
      value.mutable_values<float>()[below(value.size())] = odd[below(odd.size())];
    }
    if (dtype != DType::float32) value = converted(value, dtype);
    if (!values_.empty() && below(2) == 0) return add(constant(new_name(), value));
    feeds.push_back({add(placeholder(new_name(), PartialShape::unknown(), dtype)), value});
    if ((dtypes::floats - dtypes::halves).contains(dtype) && (values_.empty() || below(3) == 0))
      values_.push_back({feeds.back().name, dims, dtype});
    return feeds.back().name;
  }

  void grow() {
    const Value x = recent();
    dtype_ = x.dtype;
    if (mixes_types_ && below(3) == 0) return mix(x);
    const Index choice = below(20);
    if (choice < 6 || x.dims.empty()) {
      add(one_of({"Abs", "Neg", "Square", "Relu", "Relu6", "Tanh", "Sigmoid", "Erf", "LeakyRelu", "Sin", "Exp"}),
          {x.name}, x.dims);
    } else if (choice < 16) {
      combine(x);
    } else if (choice == 16) {
      Dims dims = x.dims;
      std::shuffle(dims.begin(), dims.end() - below(2), random_);
      add("Reshape", {x.name, add(integers(new_name(), dims))}, dims);
    } else if (choice == 17) {
      cut(x);
    } else if (choice == 18) {
      add(one_of({"Softmax", "LogSoftmax"}), {x.name}, x.dims);
    } else {
      Dims dims = x.dims;
      dims.back() = 1;
      add(one_of({"Sum", "Mean", "Max", "Min"}), {x.name, add(integers(new_name(), {-1}))}, dims,
          {{"keep_dims", true}});
    }
  }

  std::string broadcast_operand(Dims dims, DType dtype) {
    for (Index& dim : dims) dim = below(3) == 0 ? 1 : dim;
    dims.erase(dims.begin(), dims.begin() + below(std::ssize(dims) + 1));
    return operand(dims, dtype);
  }

  std::string add_mask(std::string op, NodeNames inputs) { return add({new_name(), std::move(op), std::move(inputs)}); }

  std::string mask_of(const Value& x) {
    const std::string other = broadcast_operand(x.dims, x.dtype);
    std::string mask =
        add_mask(one_of({"Less", "LessEqual", "Greater", "GreaterEqual", "Equal", "NotEqual"}), {x.name, other});
    if (below(8) == 0) fetches.push_back(mask);
    if (below(4) == 0) return add_mask("LogicalNot", {mask});
    if (below(3) > 0) return mask;
    const std::string given = broadcast_operand(x.dims, DType::boolean);
    return add_mask(one_of({"LogicalAnd", "LogicalOr"}), {given, mask});
  }

  void mix(const Value& x) {
    const Index choice = below(6);
    if (choice == 0) {
      dtype_ = x.dtype == DType::float32 ? DType::float64 : DType::float32;
      values_.push_back({cast(x.name, x.dtype, dtype_), x.dims, dtype_});
    } else if (choice == 1) {
      add("Mul", {cast(mask_of(x), DType::boolean, dtype_), x.name}, x.dims);
    } else if (choice == 2) {
      const std::array sources = {DType::int32, DType::int64, DType::uint8, DType::float16, DType::boolean};
      const DType source = sources[below(sources.size())];
      add("Sub", {x.name, cast(operand(x.dims, source), source, dtype_)}, x.dims);
    } else if (choice == 3) {
      add("SelectV2", {broadcast_operand(x.dims, DType::boolean), broadcast_operand(x.dims, dtype_), x.name}, x.dims);
    } else {
      add("SelectV2",
          {mask_of(x), choice == 4 ? x.name : broadcast_operand(x.dims, dtype_), broadcast_operand(x.dims, dtype_)},
          x.dims);
    }
  }

  void combine(const Value& x) {
    Value y = recent();
    Dims dims = x.dims;
    bool fits = y.dims.size() == dims.size() && below(3) > 0;
    for (std::size_t axis = 0; fits && axis < dims.size(); ++axis) {
      fits = dims[axis] == y.dims[axis] || dims[axis] == 1 || y.dims[axis] == 1;
      dims[axis] = std::max(dims[axis], y.dims[axis]);
    }
    if (!fits || Shape(dims).size() > 100'000) {
      dims = x.dims;
      y = {broadcast_operand(dims, dtype_), {}, dtype_};
    }
    y.name = cast(y.name, y.dtype, dtype_);
    const std::string op =
        one_of({"AddV2", "AddV2", "Sub", "Mul", "RealDiv", "Maximum", "Minimum", "SquaredDifference", "Atan2"});
    add(op, below(2) == 0 ? NodeNames{x.name, y.name} : NodeNames{y.name, x.name}, dims);
  }

  void cut(const Value& x) {
    Dims dims = x.dims;
    const Index axis = below(3) == 0 ? below(std::ssize(dims)) : std::ssize(dims) - 1;
    if (dims[axis] % 2 == 0) {
      dims[axis] /= 2;
      add("Split", {add(constant(new_name(), Tensor::scalar(static_cast<int>(axis)))), x.name}, dims,
          {{"num_split", 2}});
      values_.push_back({values_.back().name + ":1", dims, dtype_});
      return;
    }
    Dims corner(dims.size());
    corner[axis] = below(dims[axis]);
    dims[axis] = 1 + below(dims[axis] - corner[axis]);
    add("Slice", {x.name, add(integers(new_name(), corner)), add(integers(new_name(), dims))}, dims);
  }

  std::mt19937 random_;
  bool mixes_types_;
  DType dtype_ = DType::float32;  // of the node that is being added
  std::vector<Value> values_;
};

/// Everything after the products of an LSTM cell.
Graph lstm_gates(Index units) {
  return graph_of({placeholder("z", {unknown_dim, 4 * units}),
                   placeholder("c", {unknown_dim, units}),
                   constant("bias", random_floats({4 * units}, 7)),
                   constant("axis", Tensor::scalar(1)),
                   {"biased", "BiasAdd", {"z", "bias"}},
                   {"gates", "Split", {"axis", "biased"}, {{"num_split", 4}}},
                   {"i", "Sigmoid", {"gates:0"}},
                   {"f", "Sigmoid", {"gates:1"}},
                   {"g", "Tanh", {"gates:2"}},
                   {"o", "Sigmoid", {"gates:3"}},
                   {"kept", "Mul", {"f", "c"}},
                   {"added", "Mul", {"i", "g"}},
                   {"cell", "AddV2", {"kept", "added"}},
                   {"squashed", "Tanh", {"cell"}},
                   {"h", "Mul", {"o", "squashed"}}});
}

}  // namespace

TEST_CASE("random graphs of elementwise ops give the same bits in clusters") {
  const std::vector<Dims> shapes = {{4},       {7},      {3, 5},      {2, 3, 4},     {6, 6},
                                    {1, 128},  {5, 67},  {4, 9, 64},  {3, 2, 33, 8}, {301, 3},
                                    {3, 5000}, {20'011}, {2, 40, 96}, {64, 64},      {2, 3, 4, 5, 32}};
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const RandomGraph random(seed, shapes[seed % shapes.size()], 3 + static_cast<int>(seed % 37));
    check_clusters(random.graph, random.feeds, random.fetches);
  }
}

TEST_CASE("random graphs with float64, masks and casts give the same bits in clusters") {
  const std::vector<Dims> shapes = {{1},         {7},      {3, 5},    {19, 16},      {5, 67},
                                    {2, 11, 48}, {301, 3}, {2, 3000}, {2, 3, 9, 160}};
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const RandomGraph random(seed, shapes[seed % shapes.size()], 3 + static_cast<int>(seed % 23), true);
    check_clusters(random.graph, random.feeds, random.fetches);
  }
}

TEST_CASE("masks, casts and a float64 norm with its softmax are one step") {
  const auto cast = [](const char* name, const char* input, DType from, DType to) {
    return Node{name, "Cast", {input}, {{"SrcT", from}, {"DstT", to}}};
  };
  const Graph graph = graph_of({placeholder("x", {unknown_dim, 24}),
                                placeholder("counts", {unknown_dim, 24}, DType::int32),
                                constant("zero", Tensor::scalar(0.0)),
                                integers("last", {-1}),
                                cast("wide", "x", DType::float32, DType::float64),
                                cast("weights", "counts", DType::int32, DType::float64),
                                {"positive", "Greater", {"wide", "zero"}},
                                {"picked", "SelectV2", {"positive", "wide", "weights"}},
                                cast("mask", "positive", DType::boolean, DType::float64),
                                {"mean", "Mean", {"picked", "last"}, {{"keep_dims", true}}},
                                {"centred", "Sub", {"mask", "mean"}},
                                {"y", "Softmax", {"centred"}}});
  const std::vector<Feed> feeds{{"x", random_floats({9, 24})},
                                {"counts", converted(random_floats({9, 24}, 2), DType::int32)}};
  CHECK(check_clusters(graph, feeds, {"y", "positive"}).size() == 1);
}

TEST_CASE("Select picks whole rows by a vector, also in a cluster") {
  const Graph graph = graph_of({placeholder("rows", {2}, DType::boolean),
                                placeholder("x", {2, 2}),
                                {"minus", "Neg", {"x"}},
                                {"y", "Select", {"rows", "x", "minus"}}});
  const std::vector<Feed> feeds{{"rows", Tensor::of<bool>({2}, {true, false})},
                                {"x", Tensor::of<float>({2, 2}, {1, 2, 3, 4})}};
  CHECK(check_clusters(graph, feeds, {"y"}).size() == 1);
  CHECK(elements<float>(Session(Model(graph)).run(feeds, {"y"})[0]) == std::vector<float>{1, 2, -3, -4});
}

TEST_CASE("a gate gives the bits of its ops, whichever of them the graph has") {
  for (const char* activation : {"Sigmoid", "Tanh", "Erf", "Erfc"}) {
    for (unsigned parts = 0; parts < 16; ++parts) {
      CAPTURE(activation, parts);
      const auto if_part = [parts](unsigned part, Node node) {
        return (parts & part) != 0 ? node : Node{node.name, "Identity", {node.inputs[0]}};
      };
      const Graph graph =
          graph_of({placeholder("x", {unknown_dim, 7}),
                    constant("w", random_floats({7, 83}, 2)),
                    constant("number", Tensor::scalar(0.7F)),
                    {"product", "MatMul", {"x", "w"}},
                    if_part(1, {"factor", "Mul", {"product", "number"}}),
                    if_part(2, {"minus", "Neg", {"product"}}),
                    if_part(4, {"steep", "Mul", {"minus", "number"}}),
                    {"squashed", activation, {"steep"}},
                    if_part(8, {"gate", "AddV2", {"squashed", "number"}}),
                    {"y", "Mul", parts % 3 == 0 ? NodeNames{"factor", "gate"} : NodeNames{"gate", "factor"}}});
      const std::vector<Feed> feeds{{"x", random_floats({13, 7})}};
      CHECK(check_clusters(graph, feeds, {"y"}) == NodeNames{"product"});
      if (parts == 15) check_clusters(graph, feeds, {"y", "minus", "squashed"});
    }
  }
}

TEST_CASE("a long chain is one step, and one with many operands a few") {
  for (const bool has_constants : {false, true}) {
    Graph graph = graph_of({placeholder("0")});
    for (int i = 1; i <= 1000; ++i) {
      const std::string other = has_constants ? "c" + std::to_string(i) : "0";
      if (has_constants) graph.add(constant(other, random_floats({4}, i)));
      graph.add({std::to_string(i), i % 2 == 0 ? "Sub" : "AddV2", {other, std::to_string(i - 1)}});
    }
    CHECK(check_clusters(graph, {{"0", random_floats({4})}}, {"1000"}).size() <= (has_constants ? 20 : 1));
  }
}

TEST_CASE("a cluster rounds after every op") {
  const Graph graph = graph_of({placeholder("x"),
                                constant("one", Tensor::scalar(1.0F)),
                                constant("tiny", Tensor::scalar(1e-9F)),
                                {"square", "Mul", {"x", "x"}},
                                {"rest", "Sub", {"one", "square"}},
                                {"y", "AddV2", {"rest", "tiny"}}});
  const Tensor x = Tensor::of<float>({2}, {1, 1 - 0x1p-13F});
  CHECK(check_clusters(graph, {{"x", x}}, {"y"}) == NodeNames{"square"});
  CHECK(elements<float>(Session(Model(graph)).run({{"x", x}}, {"y"})[0]) == std::vector{1e-9F, 0x1p-12F + 1e-9F});
}

TEST_CASE("the gates of an LSTM are one step") {
  for (const auto& [batch, units] : {std::pair<Index, Index>{1, 128}, {1, 3}, {9, 5}, {70, 200}}) {
    const std::vector<Feed> feeds{{"z", random_floats({batch, 4 * units}, 1)}, {"c", random_floats({batch, units}, 2)}};
    CHECK(check_clusters(lstm_gates(units), feeds, {"h", "cell"}) == NodeNames{"biased"});
    CHECK(check_clusters(lstm_gates(units), feeds, {"h", "gates:2", "biased"}) == NodeNames{"biased"});
  }
}

TEST_CASE("the gates of a GRU are one step, however they are sliced") {
  const Graph graph =
      graph_of({placeholder("a"),
                placeholder("b"),
                integers("sizes", {40, -1}),
                constant("axis", Tensor::scalar(-1)),
                integers("from", {0, 40}),
                integers("to", {0, 80}),
                integers("ones", {1, 1}),
                {"parts", "SplitV", {"a", "sizes", "axis"}, {{"num_split", 2}}},
                {"part", "StridedSlice", {"b", "from", "to", "ones"}, {{"begin_mask", 1}, {"end_mask", 1}}},
                {"sum", "AddN", {"parts:0", "part", "part"}},
                {"gate", "Sigmoid", {"sum"}},
                {"y", "ClipByValue", {"parts:1", "part", "gate"}}});
  CHECK(check_clusters(graph, {{"a", random_floats({3, 80}, 1)}, {"b", random_floats({3, 120}, 2)}}, {"y"}).size() ==
        1);
}

TEST_CASE("a layer norm is one step, in both of Keras's forms") {
  const Graph graph = graph_of(
      {placeholder("x", {unknown_dim, 5, 37}),
       constant("gamma", random_floats({37}, 2)),
       constant("epsilon", Tensor::scalar(1e-3F)),
       integers("last", {-1}),
       {"mean", "Mean", {"x", "last"}, {{"keep_dims", true}}},
       {"stopped", "StopGradient", {"mean"}},
       {"squares", "SquaredDifference", {"x", "stopped"}},
       {"variance", "Mean", {"squares", "last"}, {{"keep_dims", true}}},
       {"guarded", "AddV2", {"variance", "epsilon"}},
       {"inverse", "Rsqrt", {"guarded"}},
       {"gain", "Mul", {"inverse", "gamma"}},
       {"scaled", "Mul", {"x", "gain"}},
       {"shift", "Mul", {"mean", "gain"}},
       {"y", "Sub", {"scaled", "shift"}},

       integers("as_image", {1, -1, 37, 1}),
       constant("scale", random_floats({15}, 3)),
       constant("nothing", Tensor(DType::float32, {0})),
       {"image", "Reshape", {"x", "as_image"}},
       {"normal", "FusedBatchNormV3", {"image", "scale", "scale", "nothing", "nothing"}, {{"data_format", "NCHW"}}},
       {"shape", "Shape", {"x"}},
       {"back", "Reshape", {"normal", "shape"}},
       {"z", "Mul", {"back", "gamma"}}});
  const std::vector<Feed> feeds{{"x", random_floats({3, 5, 37})}};
  CHECK(check_clusters(graph, feeds, {"y"}) == NodeNames{"mean"});
  CHECK(check_clusters(graph, feeds, {"z"}, {1e-6, 1e-6}) == NodeNames{"image"});
  CHECK(check_clusters(graph, feeds, {"z", "normal:1"}, {1e-6, 1e-6}).size() == 2);
}

TEST_CASE("a batch norm and its activation are one step") {
  for (const char* format : {"NHWC", "NCHW"}) {
    const Graph graph = graph_of({placeholder("x"),
                                  constant("b", random_floats({5}, 2)),
                                  constant("variance", Tensor::of<float>({5}, {1, 2, 3, 4, 5})),
                                  {"normal",
                                   "FusedBatchNormV3",
                                   {"x", "b", "b", "b", "variance"},
                                   {{"is_training", false}, {"data_format", format}}},
                                  {"y", "Relu", {"normal"}}});
    CHECK(check_clusters(graph, {{"x", random_floats({2, 5, 9, 5})}}, {"y"}, {1e-6, 1e-6}) == NodeNames{"normal"});
  }
}

TEST_CASE("a cluster is the epilogue of a product, with operands of any shape") {
  for (const auto& [rows, depth, columns] : {std::array<Index, 3>{1, 3, 5}, {14, 600, 300}, {40, 7, 33}}) {
    for (const Shape& other :
         {Shape{}, Shape{columns}, Shape{2, rows, 1}, Shape{2, rows, columns}, Shape{2, 1, columns}}) {
      CAPTURE(rows, other);
      const Graph graph = graph_of({placeholder("x", {unknown_dim, depth}),
                                    placeholder("other"),
                                    constant("w", random_floats({depth, columns}, 2)),
                                    integers("dims", {2, -1, columns}),
                                    {"product", "MatMul", {"x", "w"}},
                                    {"tokens", "Reshape", {"product", "dims"}},
                                    {"sum", "Sub", {"other", "tokens"}},
                                    {"erf", "Erf", {"sum"}},
                                    {"angle", "Atan2", {"erf", "tokens"}},
                                    {"y", "Mul", {"angle", "sum"}}});
      const std::vector<Feed> feeds{{"x", random_floats({2 * rows, depth})}, {"other", random_floats(other, 3)}};
      const NodeNames steps = check_clusters(graph, feeds, {"y"});
      if (rows > 1) CHECK(steps == NodeNames{"product"});
      CHECK(check_clusters(graph, feeds, {"y", "tokens"}).size() > 1);
    }
  }
}

TEST_CASE("a swish is the epilogue of a depthwise convolution") {
  const Graph graph =
      graph_of({placeholder("x", {unknown_dim, 6, 7, 19}),
                constant("w", random_floats({3, 3, 19, 1}, 2)),
                constant("slope", random_floats({19}, 3)),
                {"conv", "DepthwiseConv2dNative", {"x", "w"}, {{"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"}}},
                {"steep", "Mul", {"conv", "slope"}},
                {"gate", "Sigmoid", {"steep"}},
                {"y", "Mul", {"conv", "gate"}}});
  CHECK(check_clusters(graph, {{"x", random_floats({2, 6, 7, 19})}}, {"y"}) == NodeNames{"conv"});
}

TEST_CASE("a cluster ends where another step needs one of its values, and stays in its branch") {
  const Graph graph = graph_of({placeholder("x"),
                                placeholder("go", {}, DType::boolean),
                                {"a", "Neg", {"x"}},
                                {"b", "Exp", {"a"}},
                                {"product", "MatMul", {"b", "b"}},
                                {"c", "Mul", {"product", "a"}},
                                {"switch", "Switch", {"c", "go"}},
                                {"d", "Tanh", {"switch:1"}},
                                {"e", "Sub", {"d", "c"}},
                                {"y", "Merge", {"switch:0", "e"}}});
  for (const bool go : {false, true}) {
    const NodeNames steps = check_clusters(graph, {{"x", random_floats({3, 3})}, {"go", Tensor::scalar(go)}}, {"y"});
    CHECK(std::ranges::count(steps, "a") == 1);
    CHECK(std::ranges::count(steps, "b") + std::ranges::count(steps, "e") == 0);
  }
}

TEST_CASE("clusters form in a loop's body, also if its shapes come of the data") {
  const Arguments state{{"i", DType::int32}, {"h", DType::float32}, {"c", DType::float32}};
  Graph graph = graph_of({placeholder("x", {unknown_dim, 6}),
                          placeholder("dims", {2}, DType::int32),
                          constant("0", Tensor::scalar(0)),
                          {"late", "Reshape", {"x", "dims"}}});
  const Attributes functions{{"cond", FunctionName{"more"}}, {"body", FunctionName{"trip"}}};
  graph.add({"loop", "While", {"0", "x", "x"}, functions});
  graph.add({"late_loop", "While", {"0", "late", "late"}, functions});
  graph.add_function(function_of("more", state, {{"more", DType::boolean}}, {"less:z:0"},
                                 {constant("n", Tensor::scalar(3)), {"less", "Less", {"i", "n:output:0"}}}));
  graph.add_function(function_of("trip", state, state, {"next:z:0", "state:z:0", "cell:z:0"},
                                 {constant("1", Tensor::scalar(1)),
                                  constant("w", random_floats({6, 6}, 2)),
                                  {"next", "AddV2", {"i", "1:output:0"}},
                                  {"product", "MatMul", {"h", "w:output:0"}},
                                  {"sum", "AddV2", {"product:product:0", "c"}},
                                  {"cell", "Sub", {"sum:z:0", "h"}},
                                  {"gate", "Tanh", {"cell:z:0"}},
                                  {"state", "Mul", {"gate:y:0", "c"}}}));
  const std::vector<Feed> feeds{{"x", random_floats({5, 6})}, {"dims", Tensor::of<int>({2}, {5, 6})}};
  check_clusters(graph, feeds, {"loop:1", "loop:2", "late_loop:1", "late_loop:2"});
}

TEST_CASE("large ops that stay alone give the same bits however their loops are cut") {
  const Tensor x = random_floats({7, 11, 5, 131});
  for (const Shape& other : {Shape{}, Shape{131}, Shape{11, 1, 131}, Shape{7, 1, 5, 1}, x.shape()}) {
    const Graph graph = graph_of({placeholder("x"), placeholder("other"), {"y", "Sub", {"other", "x"}}});
    check_clusters(graph, {{"x", x}, {"other", random_floats(other, 2)}}, {"y"});
  }
  for (const char* op : {"Mean", "Max", "Prod"}) {
    for (const Dims& axes : {Dims{3}, Dims{1, 2}, Dims{1, 3}, Dims{0}}) {
      check_clusters(graph_of({placeholder("x"), integers("axes", axes), {"y", op, {"x", "axes"}}}), {{"x", x}}, {"y"});
    }
  }
}

TEST_CASE("an error inside a run of elementwise ops names its node") {
  const Model model(graph_of(
      {placeholder("x"), placeholder("z"), {"a", "Neg", {"x"}}, {"b", "Mul", {"a", "z"}}, {"y", "Tanh", {"b"}}}));
  check_error([&] { Session(model).run({{"x", random_floats({2})}, {"z", random_floats({3})}}, {"y"}); },
              Code::invalid_argument, {"\"b\"", "Mul", "broadcast"});
}

}  // namespace runnel::test

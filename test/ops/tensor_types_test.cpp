// What a tensor's type carries through a graph: quantised dtypes, scales and zero points, and symbols for sizes.

#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/builder.hpp>
#include <runnel/runnel.hpp>
#include <runnel/train.hpp>

#include <algorithm>
#include <array>

namespace runnel::test {
namespace {

/// Gives bytes a scale: one for all, or with `per_column` that times 1, 2, 3 and so on.
struct WithScale {
  static constexpr std::string_view name = "WithScale";
  static constexpr std::string_view signature = "x: quint8 -> y: quint8";
  static Attributes defaults() { return {{"scale", 0.5F}, {"per_column", false}}; }
  static void infer(Inference& op) {
    const auto scale = op.attribute<float>("scale");
    op.set_output(op.shape(0));
    op.set_quantization(0, op.attribute<bool>("per_column") ? Quantization::per_axis(1, {scale, 2 * scale}, {0, 0})
                                                            : Quantization::per_tensor(scale, 3));
  }
};

/// Its result is the text of the quantisation that its kernel saw.
struct ShowScale {
  static constexpr std::string_view name = "ShowScale";
  static constexpr std::string_view signature = "x: quint8 -> text: string";
  static void infer(Inference& op) { op.set_output({}); }
};

/// Its result's length is 1 if the shapes of its inputs are proven equal, and else 0.
struct ProvenEqual {
  static constexpr std::string_view name = "ProvenEqual";
  static constexpr std::string_view signature = "a: float32, b: float32 -> proof: float32";
  static void infer(Inference& op) { op.set_output({op.shape(0).has_rank() && op.shape(0) == op.shape(1) ? 1 : 0}); }
};

/// Notes the two shapes that its rule was last given before their sizes were known.
struct NoteShapes {
  static constexpr std::string_view name = "NoteShapes";
  static constexpr std::string_view signature = "a: float32, b: float32 -> y: float32";
  static inline std::array<PartialShape, 2> seen;
  static void infer(Inference& op) {
    if (!op.shape(0).is_complete()) seen = {op.shape(0), op.shape(1)};
    op.set_output(op.shape(0));
  }
};

}  // namespace
}  // namespace runnel::test

template <class Op>
  requires std::same_as<Op, runnel::test::WithScale> || std::same_as<Op, runnel::test::ProvenEqual> ||
           std::same_as<Op, runnel::test::NoteShapes>
struct runnel::Kernel<Op, runnel::Cpu> {
  static Launch bind(Binding& op) {
    return [bytes = op.output_shape().size() * size_of(op.dtype(0))](const Call& call) {
      std::copy_n(call.input<std::byte>(0), bytes, call.output<std::byte>());
    };
  }
};

template <>
struct runnel::Kernel<runnel::test::ShowScale, runnel::Cpu> {
  static Launch bind(Binding& op) {
    return [text = to_string(op.quantization(0))](const Call& call) { *call.output<std::string>() = text; };
  }
};

namespace runnel::test {
namespace {

using TypeProbes = KernelSet<StandardKernels, WithScale, ShowScale, ProvenEqual, NoteShapes>;
using ProbingSession = Session<SingleThreadedCpu, InlineExecutor, TypeProbes>;
using Codes = std::vector<std::uint8_t>;

Tensor four_codes() { return Tensor::of<std::uint8_t>({2, 2}, {0, 51, 102, 255}); }

Value with_scale(const Value& codes, float scale = 0.5F, bool per_column = false) {
  return apply_op("WithScale", {codes}, {{"scale", scale}, {"per_column", per_column}});
}

bool is_proven_equal(const Value& a, const Value& b) { return apply_op("ProvenEqual", {a, b}).shape()[0] == 1; }

Value size_along(const Value& x, int axis) {
  return apply_op("StridedSlice", {shape_of(x), Dims{axis}, Dims{axis + 1}, Dims{1}}, {{"shrink_axis_mask", 1}});
}

Graph dequantizing(DType declared, DType attribute) {
  return graph_of({placeholder("codes", {2, 2}, declared),
                   constant("low", Tensor::scalar(0.0F)),
                   constant("high", Tensor::scalar(510.0F)),
                   {"real", "Dequantize", {"codes", "low", "high"}, {{"T", attribute}}}});
}

}  // namespace

TEST_CASE("ops that only move data keep a quantised dtype, which is fed and fetched as plain integers too") {
  GraphBuilder g;
  const Value x = g.input("x", DType::quint8, {2, 2});
  const Value y = gather(concat({transpose(x, Dims{1, 0}), x}, 0), 1);
  const Session session(g.model(), {.optimize = GENERATE(true, false)});
  for (const Tensor& feed : {four_codes(), four_codes().reinterpreted(DType::quint8)}) {
    const std::vector<Tensor> results = session.run({{x, feed}}, {y, x});
    CHECK(results[0].dtype() == DType::quint8);
    CHECK(results[1].dtype() == DType::quint8);
    CHECK(elements<std::uint8_t>(results[0]) == Codes{51, 255});
  }
  Codes row(2);
  session.prepare({{{x}}, {y}}).run({Codes{1, 2, 3, 4}}, {row});
  CHECK(row == Codes{2, 4});

  check_error([&] { session.run({{x, Tensor(DType::int8, {2, 2})}}, {y}); }, Code::invalid_argument,
              {"must be quint8", "int8"});
  check_error([&] { apply_op("AddV2", {x, x}); }, Code::invalid_argument, {"cannot take quint8"});
}

TEST_CASE("a quantised tensor is written to .npy as plain integers") {
  const ScratchFolder folder;
  write_npy(folder / "codes.npy", Tensor::of<std::int16_t>({2}, {-5, 6}).reinterpreted(DType::qint16));
  CHECK(difference(read_npy(folder / "codes.npy"), Tensor::of<std::int16_t>({2}, {-5, 6})).empty());
}

TEST_CASE("an optimised graph has Dequantize as TensorFlow takes it, even from one that mixes in plain integers") {
  const DType declared = GENERATE(DType::quint8, DType::uint8);
  const DType attribute = GENERATE(DType::quint8, DType::uint8);
  const Graph optimized = Session(Model(dequantizing(declared, attribute))).optimized_graph({{"codes"}, {"real"}});
  const Graph written = parse_graph_def(serialize_graph_def(optimized));
  const auto node = std::ranges::find(written.nodes(), "Dequantize", &Node::op);
  REQUIRE(node != written.nodes().end());
  CHECK(node->attributes.get<DType>("T") == DType::quint8);
  CHECK(std::ranges::count(written.nodes(), "Bitcast", &Node::op) == (declared == DType::uint8 ? 1 : 0));
  CHECK(elements<float>(Session(Model(written)).run({{"codes", four_codes()}}, {"real"})[0]) ==
        std::vector<float>{0, 102, 204, 510});
}

TEST_CASE("a checkpoint keeps a quantised dtype, and one of plain integers restores as quantised") {
  const ScratchFolder folder;
  const DType saved = GENERATE(DType::quint8, DType::uint8);
  const Graph graph =
      graph_of({constant("prefix", Tensor::scalar((folder / "checkpoint").string())),
                constant("names", Tensor::of<std::string>({1}, {"codes"})),
                constant("slices", Tensor(DType::string, {1})),
                constant("codes", four_codes().reinterpreted(saved)),
                {"save", "SaveV2", {"prefix", "names", "slices", "codes"}},
                {"restore", "RestoreV2", {"prefix", "names", "slices"}, {{"dtypes", std::vector{DType::quint8}}}},
                {"wrong", "RestoreV2", {"prefix", "names", "slices"}, {{"dtypes", std::vector{DType::qint8}}}}});
  write_graph_def(folder / "graph.pb", graph);
  const Session session(load_model(folder / "graph.pb", {.allow_write = {folder.path()}}));
  session.run({}, {}, {"save"});
  CHECK(difference(session.run({}, {"restore"})[0], four_codes().reinterpreted(DType::quint8)).empty());
  check_error([&] { session.run({}, {"wrong"}); }, Code::invalid_argument, {"as " + to_string(saved), "not qint8"});
}

TEST_CASE("a quantised variable is restored from a checkpoint of plain integers") {
  const ScratchFolder folder;
  GraphBuilder plain;
  plain.variable("codes", four_codes());
  save_checkpoint(Session(plain.model()), folder / "plain");

  GraphBuilder g;
  const Value codes = g.variable("codes", Tensor(DType::quint8, {2, 2}));
  const Session session(g.model());
  restore_checkpoint(session, folder / "plain");
  CHECK(difference(session.run({}, {codes})[0], four_codes().reinterpreted(DType::quint8)).empty());
}

TEST_CASE("scales reach a kernel through views, folding, late binding, branches and loops") {
  GraphBuilder g(TypeProbes{});
  const Value x = g.input("x", DType::quint8, {-1, 2});
  const Value flag = g.input("flag", DType::boolean, {});
  const Value fixed = g.constant(four_codes().reinterpreted(DType::quint8));
  const auto giving = [&](float scale) { return [&, scale] { return GraphBuilder::Values{with_scale(x, scale)}; }; };
  const auto looping = [&](float scale) {
    return g.while_loop(
        {0, with_scale(x)}, [](const auto& values) { return values[0] < 2; },
        [&](const auto& values) { return GraphBuilder::Values{values[0] + 1, with_scale(values[1], scale)}; })[1];
  };
  const std::string half = "scale 0.5, zero point 3";
  const std::vector<std::pair<Value, std::string>> cases = {
      {x, "none"},
      {reshape(with_scale(x), Dims{-1}), half},
      {apply_op("ExpandDims", {with_scale(x, 1, true), 0}), "2 scales along axis 2"},
      {reshape(with_scale(x, 1, true), Dims{-1}), "none"},
      {reshape(with_scale(fixed), Dims{-1}), half},
      {reshape(with_scale(fixed, 2), Dims{-1}), "scale 2, zero point 3"},
      {reshape(with_scale(x), g.input("target", DType::int32, {1})), half},
      {g.cond(flag, giving(0.5F), giving(0.5F))[0], half},
      {g.cond(flag, giving(0.5F), giving(2))[0], "none"},
      {looping(0.5F), half},
      {looping(2), "none"}};
  std::vector<std::string> fetches;
  fetches.reserve(cases.size());
  for (const auto& [value, expected] : cases) fetches.push_back(apply_op("ShowScale", {value}));

  const ProbingSession session(g.model(), {.optimize = GENERATE(true, false)});
  const std::vector<Tensor> shown =
      session.run({{x, four_codes()}, {flag, Tensor::scalar(true)}, {"target", Tensor::of<int>({1}, {4})}}, fetches);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    CAPTURE(i);
    CHECK(shown[i].item<std::string>() == cases[i].second);
  }
  check_error([&] { with_scale(g.input("wide", DType::quint8, {1, 3}), 1, true); }, Code::invalid_argument,
              {"[1, 3]", "2 scales"});
}

TEST_CASE("the symbol of an unknown size survives arithmetic on shapes") {
  GraphBuilder g(TypeProbes{});
  const Value x = g.input("x", DType::float32, {-1, -1, 4});
  const Value other = g.input("other", DType::float32, {-1, -1, 4});
  const Value packed = apply_op("Pack", {size_along(x, 0), size_along(x, 1), 4});
  const Value front = apply_op("StridedSlice", {shape_of(x), Dims{0}, Dims{2}, Dims{1}});
  const Value parts = apply_op("Unpack", {shape_of(x)}, {{"num", 3}});
  for (const Value& shape : {shape_of(x), packed, concat({front, Dims{4}}, 0), cast(packed, DType::int64),
                             apply_op("Pack", {parts.output(0), parts.output(1), parts.output(2)})}) {
    CHECK(is_proven_equal(x, reshape(other, shape)));
    CHECK(is_proven_equal(x, apply_op("Fill", {shape, 1.0F})));
    CHECK(is_proven_equal(x, apply_op("BroadcastTo", {1.0F, shape})));
  }
  CHECK_FALSE(is_proven_equal(x, other));
  CHECK_FALSE(is_proven_equal(x, reshape(x, apply_op("Pack", {size_along(x, 1), size_along(x, 0), 4}))));
  CHECK_FALSE(is_proven_equal(x, reshape(x, cast(shape_of(x, DType::int64), DType::int32))));
}

TEST_CASE("Reshape's -1 is no symbol, and is worked out where the symbols cancel") {
  GraphBuilder g(TypeProbes{});
  const Value x = g.input("x", DType::float32, {-1, 3, 4});
  const Value flat = reshape(x, apply_op("Pack", {size_along(x, 0), -1}));
  CHECK(flat.shape() == PartialShape{unknown_dim, 12});
  CHECK(is_proven_equal(flat, reshape(x, Dims{-1, 12})));
  CHECK(is_proven_equal(x, reshape(flat, Dims{-1, 3, 4})));
  CHECK_FALSE(is_proven_equal(reshape(x, Dims{-1, 6}), reshape(flat, apply_op("Pack", {size_along(x, 0), 6}))));

  const Value pairs = g.input("pairs", DType::float32, {-1, -1});
  const Value again = reshape(pairs, apply_op("Pack", {size_along(pairs, 0), -1}));
  CHECK_FALSE(is_proven_equal(pairs, again));
  const ProbingSession session(g.model());
  CHECK(session.run({{pairs, Tensor(DType::float32, {0, 0})}}, {again})[0].shape() == Shape{0, 1});
  CHECK(session.run({{x, Tensor(DType::float32, {0, 3, 4})}}, {flat})[0].shape() == Shape{0, 12});
}

TEST_CASE("a shape that enters a loop does not bring symbols that name other sizes there") {
  GraphBuilder g(TypeProbes{});
  const Value x = g.input("x", DType::float32, {-1});
  const Value y = g.input("y", DType::float32, {-1});
  const Value outside = apply_op("Shape", {x});
  const auto body = [&](const GraphBuilder::Values& values) {
    return GraphBuilder::Values{values[0] + 1, apply_op("NoteShapes", {values[1], apply_op("Fill", {outside, 1.0F})})};
  };
  const Value result = g.while_loop({0, y}, [](const auto& values) { return values[0] < 2; }, body)[1];
  NoteShapes::seen = {};
  ProbingSession(g.model()).run({{x, random_floats({2})}, {y, random_floats({3})}}, {result});
  REQUIRE(NoteShapes::seen[0].rank() == 1);
  CHECK(NoteShapes::seen[0] != NoteShapes::seen[1]);
}

}  // namespace runnel::test

// Weights behind a cast, a dequantisation, a transpose, a slice or a concatenation: their values, and their memory.

#include "passes.hpp"
#include "support/allocations.hpp"
#include "support/chopping_cpu.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <limits>

namespace runnel::test {
namespace {

/// Bytes that are moderate numbers in each dtype.
Tensor stored_numbers(DType dtype, const Shape& shape) {
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  const bool is_byte = size_of(dtype) == 1;
  std::ranges::generate(std::span(static_cast<std::uint8_t*>(tensor.mutable_data()), tensor.byte_size()),
                        [is_byte, i = 0U]() mutable { return is_byte ? i++ * 37 % 257 : 40 + i++ * 7 % 23; });
  return tensor;
}

/// Only a constant that was read from bytes gives way to another form.
Model loaded(std::vector<Node> nodes, const std::vector<Node>& more = {}) {
  nodes.insert(nodes.end(), more.begin(), more.end());
  Graph graph;
  for (Node& node : nodes) graph.add(std::move(node));
  return load_model_from_memory(serialize_graph_def(graph));
}

/// The ways in which a graph makes float32 weights "w" of narrow ones "q". Their channels are along `axis`.
std::vector<std::vector<Node>> narrow_forms(const Shape& shape, int axis) {
  const Shape channels = detail::with_dim(Dims(shape.rank() - axis, 1), 0, shape[axis]);
  const auto cast = [](const char* name) { return Node{name, "Cast", {"q"}, {{"DstT", DType::float32}}}; };
  const auto q = [&](DType dtype) { return constant("q", stored_numbers(dtype, shape)); };
  const Node scales = constant("s", random_floats(channels, 2));
  Tensor highest = random_floats({shape[axis]}, 3);
  for (float& value : highest.mutable_values<float>()) value += 2;
  return {{q(DType::float16), cast("w")},
          {q(DType::bfloat16), cast("w")},
          {q(DType::int8), cast("f"), scales, {"w", "Mul", {"s", "f"}}},
          {q(DType::uint8),
           cast("f"),
           scales,
           constant("zero", Tensor::scalar(131.0F)),
           {"centred", "Sub", {"f", "zero"}},
           {"w", "RealDiv", {"centred", "s"}}},
          {q(DType::qint8),
           constant("low", random_floats({shape[axis]}, 2)),
           constant("high", highest),
           {"w", "Dequantize", {"q", "low", "high"}, {{"axis", axis}, {"mode", "MIN_COMBINED"}}}}};
}

/// Checks "y" against the graph as it is written, to within rounding of its largest element.
void check_folded(const Model& model, const std::vector<Feed>& feeds) {
  const Tensor expected =
      Session(Model(parse_graph_def(serialize_graph_def(model.graph()))), Options{.optimize = false})
          .run(feeds, {"y"})[0];
  const auto [least, most] = std::ranges::minmax(expected.values<float>());
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(to_string(instructions));
    const Tensor y = Session(model, ChoppingCpu{instructions}).run(feeds, {"y"})[0];
    CHECK(difference(y, expected, {0, 1e-5 * std::max(most, -least)}) == "");
  }
}

/// What a first run adds to the memory that the model holds.
std::ptrdiff_t kept_by_first_run(const Session<>& session, const std::vector<Feed>& feeds) {
  return allocations_in([&] { session.run(feeds, {"y"}); }).kept;
}

bool has_narrow_microkernels() {
  const InstructionSet set = SingleThreadedCpu().instruction_set();
  return set == InstructionSet::avx2 || set == InstructionSet::avx512;
}

}  // namespace

TEST_CASE("products by narrow weights give what the graph says, along whichever axis the channels lie") {
  const auto check = [](const Shape& x, const Shape& w, int axis, const std::vector<Node>& product) {
    for (std::vector<Node>& nodes : narrow_forms(w, axis)) {
      CAPTURE(x, w, axis, nodes.back().op, nodes.size());
      nodes.push_back(placeholder("x", x));
      check_folded(loaded(nodes, product), {{"x", random_floats(x)}});
    }
  };
  const std::vector<Node> dense{
      constant("b", random_floats({155})), {"p", "MatMul", {"x", "w"}}, {"y", "BiasAdd", {"p", "b"}}};
  check({11, 530}, {530, 155}, 1, dense);
  check({1, 130}, {130, 155}, 0, dense);
  check({4, 130}, {128, 130}, 0, {{"y", "MatMul", {"x", "w"}, {{"transpose_b", true}}}});
  check({3, 180}, {180, 3, 32}, 1, {{"y", "Einsum", {"x", "w"}, {{"equation", "bd,dhk->bhk"}}}});
  check({1, 3, 2, 30}, {64, 30, 3, 3}, 0,
        {integers("order", {4}, {2, 3, 1, 0}),
         {"filter", "Transpose", {"w", "order"}},
         {"y", "Conv2D", {"x", "filter"}, {{"strides", Dims(4, 1)}, {"padding", "SAME"}}}});
  for (const int axis : {0, 1}) {
    check({2, 130}, {130, 256}, axis,
          {integers("one", {}, {1}),
           {"halves", "Split", {"one", "w"}, {{"num_split", 2}}},
           {"swapped", "ConcatV2", {"halves:1", "halves:0", "one"}},
           {"y", "MatMul", {"x", "swapped"}}});
    check({}, {130, 128}, axis,
          {integers("rows", {3}, {129, 0, 7}), {"picked", "Gather", {"w", "rows"}}, {"y", "Mul", {"picked", "x"}}});
  }
}

TEST_CASE("a tied embedding is held once, in its own dtype") {
  const Shape shape{1000, 1024};
  std::vector<std::vector<Node>> forms = narrow_forms(shape, 0);
  forms.push_back({constant("w", random_floats(shape))});
  const std::vector<Feed> feeds{{"x", Tensor::of<std::int32_t>({2}, {999, 70})}};
  for (const std::vector<Node>& nodes : forms) {
    CAPTURE(nodes.back().op, nodes.size());
    const Model model = loaded(nodes, {placeholder("x", {unknown_dim}, DType::int32),
                                       integers("order", {2}, {1, 0}),
                                       {"rows", "Gather", {"w", "x"}},
                                       {"columns", "Transpose", {"w", "order"}},
                                       {"y", "MatMul", {"rows", "columns"}}});
    const Session session(model);
    const bool stays_as_it_is = nodes.size() == 1 || has_narrow_microkernels();
    CHECK((kept_by_first_run(session, feeds) < shape.size() / 4) == stays_as_it_is);
    const Tensor expected = Session(model, Options{.optimize = false}).run(feeds, {"y"})[0];
    const auto [least, most] = std::ranges::minmax(expected.values<float>());
    CHECK(difference(session.run(feeds, {"y"})[0], expected, {0, 1e-5 * std::max(most, -least)}) == "");
  }
}

TEST_CASE("weights that are transposed, cut or joined are held once, and come back bit for bit") {
  const Tensor w = random_floats({512, 512});
  const std::vector<Node> sum{{"p", "MatMul", {"x", "a"}}, {"q", "MatMul", {"x", "b"}}, {"y", "AddV2", {"p", "q"}}};
  const std::vector<Node> nodes =
      GENERATE_COPY(std::vector<Node>{integers("order", {2}, {1, 0}),
                                      {"t", "Transpose", {"w", "order"}},
                                      {"y", "Einsum", {"x", "t"}, {{"equation", "ab,bc->ac"}}}},
                    std::vector<Node>{integers("begin", {2}, {0, 256}),
                                      integers("size", {2}, {512, 256}),
                                      integers("ones", {2}, {1, 1}),
                                      {"a", "Slice", {"w", "begin", "size"}},
                                      {"b", "StridedSlice", {"w", "begin", "size", "ones"}, {{"begin_mask", 3}}},
                                      sum[0],
                                      sum[1],
                                      sum[2]},
                    std::vector<Node>{integers("one", {}, {1}),
                                      constant("v", random_floats({512, 64}, 2)),
                                      {"both", "ConcatV2", {"v", "w", "one"}},
                                      {"y", "MatMul", {"x", "both"}}});
  CAPTURE(nodes[nodes.size() - 2].op);
  const Model model = loaded({placeholder("x", {1, 512}), constant("w", w)}, nodes);
  const std::vector<Feed> feeds{{"x", random_floats({1, 512})}};
  const Session first(model);
  const Session second(model);
  CHECK(std::cmp_less(kept_by_first_run(first, feeds), w.byte_size() / 8));
  CHECK(std::cmp_less(kept_by_first_run(second, feeds), w.byte_size() / 8));
  CHECK(difference(first.run({}, {"w"})[0], w) == "");
  check_folded(model, feeds);
}

TEST_CASE("weights behind a FakeQuant are held as bytes, with the same bits") {
  const Shape shape{512, 256};
  Tensor w = random_floats(shape);
  const bool has_nan = GENERATE(false, true);  // which no byte can stand for
  if (has_nan) w.mutable_values<float>()[77] = std::numeric_limits<float>::quiet_NaN();
  Tensor highest = random_floats({256}, 3);
  for (float& value : highest.mutable_values<float>()) value += 1.5F;
  const std::vector<Node> nodes = GENERATE_COPY(
      std::vector<Node>{
          {"q", "FakeQuantWithMinMaxArgs", {"w"}, {{"min", -0.9F}, {"max", 0.9F}, {"narrow_range", true}}}},
      std::vector<Node>{constant("low", Tensor::scalar(-0.3F)),
                        constant("high", Tensor::scalar(0.8F)),
                        {"q", "FakeQuantWithMinMaxVars", {"w", "low", "high"}, {{"num_bits", 4}}}},
      std::vector<Node>{constant("low", random_floats({256}, 2)),
                        constant("high", highest),
                        {"q", "FakeQuantWithMinMaxVarsPerChannel", {"w", "low", "high"}}});
  CAPTURE(has_nan, nodes.back().op);
  const Model model = loaded({placeholder("x", {1, 512}), constant("w", w), {"y", "MatMul", {"x", "q"}}}, nodes);
  const std::vector<Feed> feeds{{"x", random_floats({1, 512})}};
  const Session session(model);
  CHECK((kept_by_first_run(session, feeds) < 2 * shape.size()) == (!has_nan && has_narrow_microkernels()));
  if (!has_nan) check_folded(model, feeds);
  CHECK(difference(session.run({}, {"q"})[0], Session(model, Options{.optimize = false}).run({}, {"q"})[0]) == "");
}

TEST_CASE("a scale of weights moves behind their product, so that they are held once") {
  const Shape shape{1, 1, 512, 256};
  const auto [scaling, scales] = GENERATE(std::pair(Node{"scaled", "Mul", {"s", "w"}}, Shape{1, 1, 1, 256}),
                                          std::pair(Node{"scaled", "RealDiv", {"w", "s"}}, Shape{}));
  const Model model = loaded({placeholder("x", {1, 2, 2, 512}),
                              constant("w", random_floats(shape)),
                              constant("s", random_floats(scales, 2)),
                              constant("b", random_floats({256}, 3)),
                              scaling,
                              {"p", "Conv2D", {"x", "scaled"}, {{"strides", Dims(4, 1)}, {"padding", "SAME"}}},
                              {"y", "BiasAdd", {"p", "b"}}});
  const std::vector<Feed> feeds{{"x", random_floats({1, 2, 2, 512})}};
  const Session session(model);
  CHECK(kept_by_first_run(session, feeds) < shape.size());
  check_folded(model, feeds);
  const Graph exported = session.optimized_graph({.feeds = {"x"}, .fetches = {"p"}});
  CHECK(difference(Session(Model(exported)).run(feeds, {"p"})[0], session.run(feeds, {"p"})[0], {1e-5, 1e-5}) == "");
}

TEST_CASE("dequantising keeps infinities and NaNs") {
  Tensor scales = random_floats({128});
  scales.mutable_values<float>()[3] = GENERATE(0.0F, 1e-42F, std::numeric_limits<float>::infinity());
  Tensor x = random_floats({2, 128});
  x.mutable_values<float>()[0] = std::numeric_limits<float>::infinity();
  check_optimized(graph_of({placeholder("x", {2, 128}),
                            constant("q", stored_numbers(DType::int8, {128, 128})),
                            constant("s", scales),
                            {"f", "Cast", {"q"}, {{"DstT", DType::float32}}},
                            {"w", GENERATE("Mul", "RealDiv"), {"f", "s"}},
                            {"y", "MatMul", {"x", "w"}}}),
                  {{"x", x}}, {1e-3, 1e-2});
}

TEST_CASE("what is computed from large weights alone is folded, unless it is much larger than they are") {
  const auto steps_to_repeat = [](std::int32_t times) {
    const Graph graph = graph_of({constant("w", Tensor(DType::float32, {3 << 19})),
                                  integers("times", {1}, {times}),
                                  {"y", "Tile", {"w", "times"}}});
    return Session(Model(graph)).to_ir(request_for_y(graph));
  };
  CHECK_THAT(steps_to_repeat(2), !has_text("Tile"));
  CHECK_THAT(steps_to_repeat(3), has_text("Tile"));
}

}  // namespace runnel::test

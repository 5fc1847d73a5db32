#include "passes.hpp"
#include "support/chopping_cpu.hpp"

#include <cmath>
#include <limits>

namespace runnel::test {
namespace {

using detail::FuseAttention;

Node any_size(std::string name, int rank, DType dtype = DType::float32) {
  return placeholder(std::move(name), PartialShape::of_rank(rank), dtype);
}

Node contraction(std::string name, std::string a, std::string b, const char* equation) {
  return {std::move(name), "Einsum", {std::move(a), std::move(b)}, {{"equation", equation}, {"N", 2}}};
}

/// As Keras writes it, with a mask before the softmax and after it.
Graph keras_attention(float fill) {
  return graph_of({any_size("q", 4),
                   any_size("k", 4),
                   any_size("v", 4),
                   any_size("mask", 4, DType::boolean),
                   constant("fill", Tensor::scalar(fill)),
                   constant("zero", Tensor::scalar(0.0F)),
                   contraction("scores", "k", "q", "aecd,abcd->acbe"),
                   {"masked", "SelectV2", {"mask", "scores", "fill"}},
                   {"softmax", "Softmax", {"masked"}},
                   {"weights", "SelectV2", {"mask", "softmax", "zero"}},
                   contraction("y", "weights", "v", "acbe,aecd->abcd")});
}

/// As BERT writes it, with transposes around the products, a scale and an additive mask.
Graph bert_attention() {
  return graph_of({any_size("q", 4),
                   any_size("k", 4),
                   any_size("v", 4),
                   any_size("mask", 4),
                   integers("heads_first", {4}, {0, 2, 1, 3}),
                   integers("keys_last", {4}, {0, 2, 3, 1}),
                   constant("scale", Tensor::scalar(3.0F)),
                   {"qt", "Transpose", {"q", "heads_first"}},
                   {"kt", "Transpose", {"k", "keys_last"}},
                   {"vt", "Transpose", {"v", "heads_first"}},
                   {"scores", "BatchMatMulV2", {"qt", "kt"}},
                   {"scaled", "RealDiv", {"scores", "scale"}},
                   {"masked", "AddV2", {"mask", "scaled"}},
                   {"weights", "Softmax", {"masked"}},
                   {"context", "BatchMatMulV2", {"weights", "vt"}},
                   {"y", "Transpose", {"context", "heads_first"}}});
}

/// The first query, if the mask tells queries apart, sees no key at all.
Tensor random_mask(const Shape& shape) {
  Tensor mask(DType::boolean, shape);
  std::ranges::transform(random_floats(shape, 7).values<float>(), mask.mutable_values<bool>().begin(),
                         [](float x) { return x > -0.5F; });
  if (shape[2] > 1) std::fill_n(mask.mutable_values<bool>().begin(), shape.back(), false);
  return mask;
}

void check_attention(const Model& model, const std::vector<Feed>& feeds) {
  const Tensor expected = Session(model, Options{.optimize = false}).run(feeds, {"y"})[0];
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(to_string(instructions));
    const Tensor got = Session(model, SingleThreadedCpu(instructions)).run(feeds, {"y"})[0];
    CHECK(difference(got, expected, {1e-5, 1e-5}) == "");
    CHECK(difference(Session(model, ChoppingCpu{instructions}).run(feeds, {"y"})[0], got) == "");
  }
}

struct AttentionSizes {
  Index queries;
  Index keys;
  Index depth;
  Index value_depth;
};

constexpr std::array attention_sizes = {AttentionSizes{1, 1, 1, 1},      AttentionSizes{1, 101, 37, 83},
                                        AttentionSizes{3, 5, 8, 2},      AttentionSizes{17, 8, 5, 8},
                                        AttentionSizes{70, 197, 16, 11}, AttentionSizes{9, 0, 4, 4},
                                        AttentionSizes{1, 0, 4, 4},      AttentionSizes{9, 7, 0, 4}};

}  // namespace

TEST_CASE("attention becomes one step, with its masks and transposes") {
  CHECK(after<FuseAttention>(bert_attention()) == R"(
program(%0: float32[?0, ?1, ?2, ?3] "q", %1: float32[?4, ?5, ?6, ?7] "k", %2: float32[?8, ?9, ?10, ?11] "v", %3: float32[?12, ?13, ?14, ?15] "mask") {
  %4: float32[?16, ?17, ?18, ?11] = _Attention<BatchMatMulV2+Transpose+Transpose+RealDiv+AddV2+Softmax+Transpose+BatchMatMulV2+Transpose>(%0, %1, %2, 3, %3) {functions = "/+s", keys = "AdBy", output = "acbz", queries = "AcBy", scores = "abcd", values = "AdBz"} "scores"
  return %4
}
)");
  CHECK(after<FuseAttention>(keras_attention(-1e9F)) == R"(
program(%0: float32[?0, ?1, ?2, ?3] "q", %1: float32[?4, ?5, ?6, ?7] "k", %2: float32[?8, ?9, ?10, ?11] "v", %3: bool[?12, ?13, ?14, ?15] "mask") {
  %4: float32[?16, ?17, ?18, ?11] = _Attention<Einsum+SelectV2+Softmax+SelectV2+Einsum>(%0, %1, %2, %3, -1000000000, %3, 0) {functions = "?s?", keys = "adby", output = "acbz", queries = "acby", scores = "abcd", values = "adbz"} "scores"
  return %4
}
)");
}

TEST_CASE("fused attention gives the results of its ops") {
  // With minus infinity, a query that sees no key has weights of NaN, which the second mask makes 0.
  const Model keras(keras_attention(-std::numeric_limits<float>::infinity()));
  const Model bert(bert_attention());
  for (const auto [queries, keys, depth, value_depth] : attention_sizes) {
    for (const Shape& mask : {Shape{2, 1, 1, keys}, Shape{1, 3, queries, keys}, Shape{2, 1, queries, 1}}) {
      CAPTURE(queries, keys, depth, value_depth, mask);
      std::vector<Feed> feeds = {{"q", random_floats({2, queries, 3, depth}, 1)},
                                 {"k", random_floats({2, keys, 3, depth}, 2)},
                                 {"v", random_floats({2, keys, 3, value_depth}, 3)},
                                 {"mask", random_mask(mask)}};
      check_attention(keras, feeds);
      feeds.back() = {"mask", random_floats(mask, 4)};
      check_attention(bert, feeds);
    }
  }
}

TEST_CASE("attention takes scores that are transposed, as TFLite's converter writes them") {
  const Graph graph = graph_of({any_size("q", 3),
                                any_size("k", 3),
                                any_size("v", 3),
                                integers("swap", {3}, {0, 2, 1}),
                                {"by_keys", "BatchMatMulV2", {"k", "q"}, {{"adj_y", true}}},
                                {"scores", "Transpose", {"by_keys", "swap"}},
                                {"weights", "Softmax", {"scores"}},
                                {"y", "BatchMatMulV2", {"weights", "v"}}});
  CHECK(changes<FuseAttention>(graph));
  check_attention(
      Model(graph),
      {{"q", random_floats({2, 9, 4}, 1)}, {"k", random_floats({2, 11, 4}, 2)}, {"v", random_floats({2, 11, 5}, 3)}});
}

TEST_CASE("heads can share their keys and values") {
  for (const Index queries : {1, 6}) {
    check_attention(Model(bert_attention()), {{"q", random_floats({2, queries, 8, 20}, 1)},
                                              {"k", random_floats({2, 30, 1, 20}, 2)},
                                              {"v", random_floats({1, 30, 1, 20}, 3)},
                                              {"mask", random_floats({2, 8, 1, 30}, 4)}});
  }
}

TEST_CASE("attention reads keys and values that lie transposed") {
  const Model model(graph_of({any_size("q", 2),
                              any_size("k", 2),
                              any_size("v", 2),
                              {"scores", "MatMul", {"q", "k"}, {{"transpose_a", true}}},
                              {"weights", "Softmax", {"scores"}},
                              {"y", "MatMul", {"v", "weights"}, {{"transpose_b", true}}}}));
  for (const Index queries : {1, 21}) {
    check_attention(model, {{"q", random_floats({19, queries}, 1)},
                            {"k", random_floats({19, 115}, 2)},
                            {"v", random_floats({7, 115}, 3)}});
  }
}

TEST_CASE("a NaN or an infinity in attention reaches only the results that it would without fusion") {
  const Model model(bert_attention());
  for (const Index queries : {2, 20}) {
    for (const float special :
         {std::nanf(""), std::numeric_limits<float>::infinity(), -std::numeric_limits<float>::max()}) {
      for (std::size_t spoilt = 0; spoilt < 4; ++spoilt) {
        CAPTURE(queries, special, spoilt);
        std::array tensors = {random_floats({1, queries, 2, 4}, 1), random_floats({1, 9, 2, 4}, 2),
                              random_floats({1, 9, 2, 4}, 3), random_floats({1, 1, queries, 9}, 4)};
        tensors[spoilt].mutable_values<float>()[5] = special;
        check_attention(model, {{"q", tensors[0]}, {"k", tensors[1]}, {"v", tensors[2]}, {"mask", tensors[3]}});
      }
    }
  }
}

TEST_CASE("fused attention refuses the sizes that its ops would") {
  const Session session{Model(keras_attention(-1e9F))};
  const auto run = [&](const Shape& keys, const Shape& values, const Shape& mask) {
    session.run({{"q", random_floats({2, 4, 3, 8})},
                 {"k", random_floats(keys)},
                 {"v", random_floats(values)},
                 {"mask", random_mask(mask)}},
                {"y"});
  };
  check_error([&] { run({1, 5, 3, 8}, {2, 5, 3, 8}, {1, 1, 1, 5}); }, Code::invalid_argument,
              {"scores", "keys", "axis 0"});
  check_error([&] { run({2, 5, 3, 8}, {2, 6, 3, 8}, {1, 1, 1, 5}); }, Code::invalid_argument, {"values", "axis 1"});
  check_error([&] { run({2, 5, 3, 8}, {2, 5, 3, 8}, {1, 1, 1, 6}); }, Code::invalid_argument, {"broadcast"});
}

TEST_CASE("attention stays as it is if its weights are needed, or its products are of another kind") {
  const auto with = [](const char* first, const char* second, const std::string& result) {
    return graph_of({any_size("q", 3),
                     any_size("k", 3),
                     any_size("v", 3),
                     contraction("scores", "q", "k", first),
                     {"weights", "Softmax", {"scores"}},
                     contraction("context", "weights", "v", second),
                     {"y", "AddV2", {"context", result}}});
  };
  CHECK(changes<FuseAttention>(with("bqd,bkd->bqk", "bqk,bkd->bqd", "q")));
  CHECK_FALSE(changes<FuseAttention>(with("bqd,bkd->bqk", "bqk,bkd->bqd", "weights")));
  CHECK_FALSE(changes<FuseAttention>(with("bqd,bkd->bqk", "bqk,bqd->bkd", "q")));
  CHECK_FALSE(changes<FuseAttention>(with("bqd,bkd->qkb", "qkb,bkd->bqd", "q")));
}

}  // namespace runnel::test

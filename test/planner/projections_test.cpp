// One product for the queries, the keys and the values of attention.

#include "passes.hpp"
#include "support/allocations.hpp"

namespace runnel::test {
namespace {

constexpr Index projected_heads = 2;

enum class ProjectionForm : std::uint8_t { einsum, batched, transposed, flattened };

/// Attention of "x" to `memory`, with `width` channels in all, in one of the forms that exporters write. The keys have
/// no bias.
Graph projected_attention(ProjectionForm form, Index width, const std::string& memory = "x",
                          const char* result = "attended") {
  using enum ProjectionForm;
  constexpr Index tokens = 7;
  const Index depth = width / projected_heads;
  Graph graph = graph_of({placeholder("x", {unknown_dim, tokens, width}),
                          constant("scale", Tensor::scalar(0.25F)),
                          integers("rows", {2}, {-1, static_cast<int>(width)}),
                          integers("heads", {4}, {-1, tokens, projected_heads, static_cast<int>(depth)}),
                          {"flat_x", "Reshape", {"x", "rows"}},
                          {"other", "Tanh", {"x"}},
                          {"flat_other", "Reshape", {"other", "rows"}}});
  for (int seed = 2; const std::string name : {"q", "k", "v"}) {
    const std::string input = name == "q" ? "x" : memory;
    const Dims columns = form == einsum ? Dims{projected_heads, depth} : Dims{width};
    graph.add(constant("w" + name, random_floats(detail::join_dims({width}, columns), seed++)));
    graph.add(constant("b" + name, random_floats(columns, seed++)));
    if (form == einsum) {
      graph.add({"p" + name, "Einsum", {input, "w" + name}, {{"equation", "abc,cde->abde"}}});
    } else if (form == flattened) {
      graph.add({"p" + name, "MatMul", {"flat_" + input, "w" + name}});
    } else {
      graph.add({"p" + name, "BatchMatMulV2", {input, "w" + name}, {{"adj_y", form == transposed}}});
    }
    graph.add({"s" + name, "AddV2", {"b" + name, "p" + name}});
    graph.add({name, "Reshape", {(name == "k" ? "p" : "s") + name, "heads"}});
  }
  graph.add({"scaled", "Mul", {"q", "scale"}});
  graph.add({"scores", "Einsum", {"k", "scaled"}, {{"equation", "aecd,abcd->acbe"}}});
  graph.add({"weights", "Softmax", {"scores"}});
  graph.add({"attended", "Einsum", {"weights", "v"}, {{"equation", "acbe,aecd->abcd"}}});
  graph.add({"y", "AddV2", {"attended", result}});
  return graph;
}

std::string joined_projections(const Graph& graph) {
  return Session(Model(graph)).to_ir(request_for_y(graph), {.after = "join-projections"});
}

}  // namespace

TEST_CASE("the queries, keys and values of one input become one product") {
  using enum ProjectionForm;
  const ProjectionForm form = GENERATE(einsum, batched, transposed, flattened);
  CAPTURE(form);
  const auto check = [](const Graph& graph, std::string_view columns) {
    const std::string steps = joined_projections(graph);
    CAPTURE(steps);
    CHECK(steps.find(columns) != std::string::npos);
    for (const Index batch : {0, 1, 3}) check_optimized(graph, {{"x", random_floats({batch, 7, 12})}});
  };
  check(projected_attention(form, 12), "value_columns = [24, 2, 6]");
  // Of attention to another sequence, the keys and the values are joined.
  check(projected_attention(form, 12, "other"), "value_columns = [12, 2, 6]");
  // Keys that something else reads keep their own product.
  check(projected_attention(form, 12, "x", "k"), "value_columns = [12, 2, 6]");
}

TEST_CASE("joined projections hold their weights once, and give them back bit for bit") {
  constexpr Index width = 256;
  const Graph graph = projected_attention(ProjectionForm::einsum, width);
  const Model model = load_model_from_memory(serialize_graph_def(graph));
  const Session session(model);
  const std::vector<Feed> feeds{{"x", random_floats({1, 7, width})}};
  CHECK(allocations_in([&] { session.run(feeds, {"y"}); }).kept < width * width * Index{sizeof(float)});
  CHECK(difference(session.run({}, {"wk"})[0], Session(Model(graph)).run({}, {"wk"})[0]) == "");
}

}  // namespace runnel::test

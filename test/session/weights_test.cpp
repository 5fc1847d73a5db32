// A model holds a weight once, raw or packed, and nobody can tell which.

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"
#include "support/scratch_folder.hpp"

#include <limits>
#include <optional>
#include <thread>

namespace runnel::test {
namespace {

constexpr Index layer_width = 203;  // no multiple of a vector
constexpr int layer_count = 8;
constexpr std::ptrdiff_t layer_bytes = layer_width * layer_width * sizeof(float);

std::string weight_name(int layer) { return "w" + std::to_string(layer); }
Tensor weight_value(int layer) { return random_floats({layer_width, layer_width}, layer); }

/// From "x" to "y", through products with what `add_weight` adds.
Graph dense_layers(FunctionRef<void(Graph&, int)> add_weight) {
  Graph graph = graph_of({placeholder("x", {unknown_dim, layer_width})});
  std::string last = "x";
  for (int layer = 0; layer < layer_count; ++layer) {
    add_weight(graph, layer);
    const std::string name = layer + 1 < layer_count ? "h" + std::to_string(layer) : "y";
    graph.add({name, "MatMul", {std::exchange(last, name), weight_name(layer)}, {{"transpose_b", layer % 2 == 1}}});
  }
  return graph;
}

Graph frozen_layers() {
  return dense_layers([](Graph& graph, int layer) { graph.add(constant(weight_name(layer), weight_value(layer))); });
}

/// Writes the layers as a graph with a checkpoint, and returns how to load them.
LoadOptions save_layers(const ScratchFolder& folder) {
  std::vector<std::string> names;
  Graph saver = graph_of({constant("prefix", Tensor::scalar<std::string>(folder / "saved"))});
  Node save{"save", "SaveV2", {"prefix", "names", "slices"}};
  write_graph_def(folder / "g.pb", dense_layers([&](Graph& graph, int layer) {
                    const std::string& name = names.emplace_back("v" + std::to_string(layer));
                    const Attributes attributes{{"dtype", DType::float32},
                                                {"shape", PartialShape{layer_width, layer_width}}};
                    graph.add({name, "VarHandleOp", {}, attributes});
                    graph.add({weight_name(layer), "ReadVariableOp", {name}, {{"dtype", DType::float32}}});
                    saver.add(constant(save.inputs.emplace_back(name), weight_value(layer)));
                  }));
  saver.add(constant("names", Tensor::of<std::string>({layer_count}, names)));
  saver.add(constant("slices", Tensor(DType::string, {layer_count})));
  saver.add(save);
  SmallSession(load_model_from_memory(serialize_graph_def(saver), {.allow_write = {folder.path()}}))
      .run({}, {}, {"save"});
  return {.checkpoint = folder / "saved"};
}

Tensor run_layers(const SmallSession& session, Index batch = 3) {
  return session.run({{"x", random_floats({batch, layer_width})}}, {"y"})[0];
}

Tensor constant_of(const Model& model, const std::string& name) {
  return model.graph().find(name)->attributes.get<Tensor>("value");
}

std::string bits_of(const Tensor& tensor) { return {static_cast<const char*>(tensor.data()), tensor.byte_size()}; }

}  // namespace

TEST_CASE("weights are held once, and outlast their files") {
  const ScratchFolder folder;
  const bool has_checkpoint = GENERATE(false, true);
  if (!has_checkpoint) write_graph_def(folder / "g.pb", frozen_layers());
  const LoadOptions options = has_checkpoint ? save_layers(folder) : LoadOptions();

  std::optional<Model> model;
  std::optional<SmallSession> first;
  const Allocations loading = allocations_in([&] {
    model = load_model(folder / "g.pb", options);
    run_layers(first.emplace(*model));
  });
  CHECK(loading.peak < layer_bytes * layer_count * 3 / 2);
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder.path())) {
    folder.write(file.filename().string(), "");
  }

  const auto another_session = [&] { run_layers(SmallSession(*model)); };
  CHECK(allocations_in(another_session).peak < layer_bytes);
  first.reset();
  CHECK(allocations_in(another_session).peak < layer_bytes);

  for (const InstructionSet instructions : supported_instruction_sets()) {
    const SingleThreadedCpu device(instructions);
    const Tensor expected = run_layers(SmallSession(Model(frozen_layers()), device));
    CHECK(difference(run_layers(SmallSession(*model, device)), expected).empty());
  }
  for (int layer = 0; layer < layer_count; ++layer) {
    CHECK(difference(SmallSession(*model).run({}, {weight_name(layer)})[0], weight_value(layer)).empty());
  }
}

TEST_CASE("a packed weight comes back bit for bit") {
  const Index columns = GENERATE(1, 37, 256);
  const Index window = GENERATE(1, 2, 3);
  const Index groups = GENERATE(1, 2);
  const Index channels = 4200 / columns + 3;
  Tensor filter = random_floats({window, window, channels, groups * columns});
  std::ranges::copy(
      std::array{-0.0F, std::numeric_limits<float>::signaling_NaN(), std::numeric_limits<float>::denorm_min()},
      filter.mutable_values<float>().begin());
  const Model model = load_model_from_memory(serialize_graph_def(
      graph_of({placeholder("x"),
                constant("w", filter),
                {"y", "Conv2D", {"x", "w"}, {{"strides", Dims{1, 1, 1, 1}}, {"padding", std::string("SAME")}}}})));
  const SmallSession session(model);
  const std::vector<Feed> feeds{{"x", random_floats({1, GENERATE(1, 5), 5, groups * channels})}};
  const Tensor before = session.run(feeds, {"y"})[0];
  CHECK((bits_of(constant_of(model, "w")) == bits_of(filter)));
  CHECK(difference(session.run(feeds, {"y"})[0], before).empty());
}

TEST_CASE("a filter is kept beside its Winograd form, which all sessions share") {
  const Index image = GENERATE(8, 28);  // for both sizes of tile
  const Tensor filter = random_floats({3, 3, 67, 125});
  const Model model = load_model_from_memory(serialize_graph_def(
      graph_of({placeholder("x"),
                constant("w", filter),
                {"y", "Conv2D", {"x", "w"}, {{"strides", Dims{1, 1, 1, 1}}, {"padding", std::string("SAME")}}}})));
  const auto kept_by_a_run = [&](const SmallSession& session) {
    return allocations_in([&] { session.run({{"x", Tensor(DType::float32, {1, image, image, 67})}}, {"y"}); }).kept;
  };
  const SmallSession first(model);
  const std::ptrdiff_t with_packing = kept_by_a_run(first);
  const Index points = image == 8 ? 16 : 36;
  CHECK(std::cmp_greater_equal(with_packing - kept_by_a_run(SmallSession(model)), filter.byte_size() / 9 * points));
  CHECK(allocations_in([&] { constant_of(model, "w").data(); }).bytes < filter.byte_size() / 10);
  CHECK((bits_of(constant_of(model, "w")) == bits_of(filter)));
}

TEST_CASE("integer and half-precision weights are held once, in their own dtype") {
  const DType dtype = GENERATE(DType::int32, DType::float16, DType::bfloat16);
  CAPTURE(to_string(dtype));
  Tensor w(dtype, {512, 512});
  std::ranges::generate(std::span(static_cast<std::uint8_t*>(w.mutable_data()), w.byte_size()),
                        [i = 0]() mutable { return i++ % 59; });
  const Model model = load_model_from_memory(serialize_graph_def(
      graph_of({placeholder("x", {1, 512}, dtype), constant("w", w), {"y", "MatMul", {"x", "w"}}})));
  const SmallSession session(model);
  const Allocations run = allocations_in([&] { session.run({{"x", Tensor(dtype, {1, 512})}}, {"y"}); });
  // Other instruction sets convert half-precision weights to float32 in each run.
  const InstructionSet set = SingleThreadedCpu().instruction_set();
  const bool is_packed = dtype == DType::int32 || set == InstructionSet::avx2 || set == InstructionSet::avx512;
  CHECK(std::cmp_less(run.kept, w.byte_size() / 4) == is_packed);
  CHECK((bits_of(constant_of(model, "w")) == bits_of(w)));
}

TEST_CASE("the address of a weight stays good when it is packed") {
  const Model model = load_model_from_memory(serialize_graph_def(frozen_layers()));
  const Tensor early = Tensor::borrow({layer_width, layer_width}, constant_of(model, "w0").values<float>());
  run_layers(SmallSession(model));
  CHECK(difference(early, weight_value(0)).empty());
}

TEST_CASE("a graph whose weight is changed after it was packed gives a new model the new values") {
  const Graph graph = parse_graph_def(serialize_graph_def(frozen_layers()));
  run_layers(SmallSession(Model(graph)));
  std::ranges::fill(graph.find("w2")->attributes.get<Tensor>("value").mutable_values<float>(), 0.0F);
  CHECK(difference(run_layers(SmallSession(Model(graph))), Tensor(DType::float32, {3, layer_width})).empty());
}

TEST_CASE("one thread may read the weights while another packs them") {
  const Tensor expected = run_layers(SmallSession(Model(frozen_layers())));
  const Model model = load_model_from_memory(serialize_graph_def(frozen_layers()));
  Tensor result;
  std::thread packer([&] { result = run_layers(SmallSession(model)); });
  for (int layer = 0; layer < layer_count; ++layer) {
    CHECK(difference(constant_of(model, weight_name(layer)), weight_value(layer)).empty());
  }
  packer.join();
  CHECK(difference(result, expected).empty());
}

TEST_CASE("a batch size that changes at every call neither repacks weights nor grows memory") {
  const SmallSession session{Model(frozen_layers())};
  constexpr Index largest = 150;
  const Tensor rows = random_floats({largest, layer_width});
  const auto run = [&](Index batch) {
    session.run({{"x", Tensor::borrow(DType::float32, {batch, layer_width}, rows.data())}}, {"y"});
  };
  for (Index batch = largest; batch > 100; --batch) run(batch);
  std::ptrdiff_t growth = 0;
  for (Index batch = 100; batch > 0; --batch) {
    const Allocations call = allocations_in([&] { run(batch); });
    CHECK(std::cmp_less(call.bytes, layer_bytes));
    growth += call.kept;
  }
  CHECK(growth < layer_bytes / 10);
}

TEST_CASE("large values whose shapes depend on data reuse their memory") {
  const SmallSession session(Model(graph_of({placeholder("dims", {1}, DType::int32),
                                             placeholder("value", {}),
                                             {"full", "Fill", {"dims", "value"}},
                                             {"twice", "AddV2", {"full", "full"}},
                                             {"negative", "Neg", {"twice"}},
                                             {"y", "Mul", {"negative", "full"}}})));
  const auto run = [&](std::int32_t size) {
    return session.run({{"dims", Tensor::of<std::int32_t>({1}, {size})}, {"value", Tensor::scalar(3.0F)}}, {"y"})[0];
  };
  const Tensor first = run(100'000);
  for (const std::int32_t size : {100'000, 60'000, 99'999}) {
    Tensor result;
    CHECK(allocations_in([&] { result = run(size); }).bytes < first.byte_size() * 3 / 2);
    CHECK(std::ranges::count(result.values<float>(), -18.0F) == size);
  }
  CHECK(allocations_in([&] {
          for (std::int32_t size = 100'000; size < 200'000; size += 1000) run(size);
        }).kept < static_cast<std::ptrdiff_t>(first.byte_size() * 4));
}

}  // namespace runnel::test

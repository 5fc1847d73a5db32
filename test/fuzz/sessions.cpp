// The targets that load a model, and then run it.

#include "session.hpp"
#include "support/op_setup.hpp"
#include "target.hpp"

#include <runnel/graph/endpoints.hpp>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace runnel::fuzz {
namespace {

Tensor made_up_feed(const Node& node) {
  const auto* declared = std::get_if<PartialShape>(node.attributes.find("shape"));
  Dims dims = declared != nullptr ? declared->dims() : Dims();
  for (Index& dim : dims) dim = is_known(dim) ? dim : 3;
  const auto dtype = node.attributes.get<DType>("dtype");
  require(dtypes::all.contains(dtype), "it cannot be fed");
  Tensor feed = detail::MemoryBudget(limits).zeros(dtype, dims);
  if (dtype == DType::int32) std::ranges::fill(feed.mutable_values<int>(), 2);
  if (dtype == DType::float32) std::ranges::fill(feed.mutable_values<float>(), 0.5F);
  return feed;
}

/// A SavedModel gets the checkpoint of the fixture that it came from.
Model load_with_variables(std::string_view input) {
  static const Seeds files = {
      fixture("files/tf1/variables/variables.index"), fixture("files/tf1/variables/variables.data-00000-of-00001"),
      fixture("files/tf2/variables/variables.index"), fixture("files/tf2/variables/variables.data-00000-of-00001")};
  const std::size_t first = input.find("_CHECKPOINTABLE") == std::string_view::npos ? 0 : 2;
  return load_model_from_memory({{"saved_model.pb", input},
                                 {"assets/note.txt", "note"},
                                 {"variables/variables.index", files[first]},
                                 {"variables/variables.data-00000-of-00001", files[first + 1]}},
                                {.limits = limits});
}

void load_and_run(std::string_view input) {
  constexpr std::size_t most_ends = 4;
  const Model model = load_with_variables(input);
  std::vector<Feed> feeds;
  Request request;
  for (const Node& node : model.graph().nodes()) {
    if (!must_be_fed(node)) continue;
    if (attempt([&] { feeds.push_back({node.name, made_up_feed(node)}); })) request.feeds.push_back(node.name);
  }
  std::vector<std::string> ends = output_names(model.graph());
  ends.resize(std::min(ends.size(), most_ends));
  const std::size_t choice = std::hash<std::string_view>()(input);
  const FuzzedSession session(model, {.optimize = choice % 4 != 0, .timeout = timeout});
  for (const std::string& end : ends) {
    if (!attempt([&] { session.run(feeds, {end}); })) attempt([&] { session.run(feeds, {}, {end}); });
  }
  if (ends.empty()) return;
  request.fetches = {ends.back()};
  switch (choice / 4 % 8) {
    case 0: serialize_graph_def(session.optimized_graph(request)); break;
    case 1: session.to_dot(request); break;
    case 3: session.to_ir(request); break;
    case 2: ShapeRefiner<Kernels>(model.graph()).constant(ends.back()); break;
    default: session.run(feeds, request.fetches);
  }
}

void add_functions_of(const Node& node, const Graph& whole, Graph& part) {  // NOLINT(misc-no-recursion)
  std::vector<FunctionName> named{{node.op}};
  for (const auto& [key, attribute] : node.attributes) {
    if (const auto* one = std::get_if<FunctionName>(&attribute)) named.push_back(*one);
    if (const auto* some = std::get_if<std::vector<FunctionName>>(&attribute))
      named.insert(named.end(), some->begin(), some->end());
  }
  for (const FunctionName& callee : named) {
    const Function* function = whole.find_function(callee.name);
    if (function == nullptr || part.find_function(callee.name) != nullptr) continue;
    part.add_function(*function);
    for (const Node& inner : function->body.nodes()) add_functions_of(inner, whole, part);
  }
}

/// The nodes and functions that lead to these ends.
Graph part_of(const Graph& whole, std::vector<std::string> pending) {
  std::set<const Node*> needed;
  while (!pending.empty()) {
    const Node* node = whole.find(detail::TensorName::parse(pending.back()).node);
    pending.pop_back();
    if (node != nullptr && needed.insert(node).second)
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
  }
  Graph part;
  part.set_producer_version(whole.producer_version());
  for (const Node* node : needed) {
    part.add(*node);
    add_functions_of(*node, whole, part);
  }
  return part;
}

Seeds model_seeds() {
  Seeds seeds = {fixture("files/tf1/saved_model.pb"), fixture("files/tf2/saved_model.pb"), fixture("files/dense.pb"),
                 fixture("files/functions.pb"), fixture("files/training/graph.pb")};
  for (const char* file :
       {"programs/v1.pb", "programs/v2.pb", "datasets/pipelines.pb", "gradients/v1.pb", "gradients/v2.pb"}) {
    const Graph whole = read_graph_def(fixture_path(file));
    for (const std::string& end : output_names(whole)) {
      seeds.push_back(serialize_graph_def(part_of(whole, {end, end.substr(0, end.find('/') + 1) + "init"})));
    }
  }
  return seeds;
}

std::string mutate_model(std::string_view input, Dice& dice) {
  static const std::vector<std::string_view> ops = supported_ops<Kernels>();
  std::string changed;
  if (!dice.one_in(8))
    attempt([&] { changed = serialize_graph_def(test::mutated(parse_graph_def(input, limits), ops, dice)); });
  return changed.empty() ? mutate_message(input, dice) : changed;
}

Seeds tflite_seeds() {
  Seeds seeds = fixtures_ending_in(".tflite");
  const Graph cases = read_graph_def(fixture_path("tflite/cases.pb"));
  for (const Node& node : cases.nodes()) seeds.push_back(node.attributes.get<std::string>("file"));
  return seeds;
}

/// A FlatBuffer is full of offsets, so a change that moved its bytes would break them all.
std::string mutate_in_place(std::string_view input, Dice& dice) {
  if (input.empty() || dice.one_in(10)) return mutate_bytes(input, dice);
  std::string changed(input);
  std::size_t position = dice.below(changed.size());
  if (!dice.one_in(4)) position -= position % 4;  // the lowest byte of most numbers
  char& byte = changed[position];
  byte = static_cast<char>(dice.one_in(2) ? dice.below(256) : byte + dice.below(5) - 2);
  return changed;
}

/// The input is a graph of one recorded case.
void run_op(std::string_view input) {
  const Graph recording = parse_graph_def(input, limits);
  const std::size_t choice = std::hash<std::string_view>()(input);
  const test::OpSetup setup =
      test::set_up_op(recording.nodes()[0], test::all_inputs.at(choice % test::all_inputs.size()));
  const std::vector<InstructionSet> sets = supported_instruction_sets();
  const FuzzedSession session(Model(setup.graph, limits), {.optimize = choice / 8 % 2 == 0, .timeout = timeout},
                              SingleThreadedCpu(sets[choice / 16 % sets.size()]));
  session.run(setup.feeds, setup.fetches, {"tested"});
}

std::string case_as_bytes(const Node& node) {
  Graph graph;
  graph.add(node);
  return serialize_graph_def(graph);
}

Seeds recorded_cases(bool modules) {
  const std::vector<std::string_view> ops = supported_ops<Kernels>();
  Seeds seeds;
  for (Node node : test::recorded_in(fixture_path("ops"))) {
    if (node.attributes.find("_error") != nullptr || !std::ranges::binary_search(ops, node.op)) continue;
    if ((node.op == "XlaCallModule") != modules) continue;
    for (std::size_t i = test::numbered_tensors(node, "_out").size(); i-- > 0;) {
      node.attributes.set("_out" + std::to_string(i), Tensor::scalar(true));  // only their number matters
    }
    attempt([&] { seeds.push_back(case_as_bytes(node)); });
  }
  return seeds;
}

std::string mutate_op(std::string_view input, Dice& dice) {
  std::string changed;
  const auto change = [&] {
    Node node = parse_graph_def(input, limits).nodes()[0];
    test::mutate_attributes(node, dice);
    changed = case_as_bytes(node);
  };
  return !dice.one_in(10) && attempt(change) ? changed : mutate_message(input, dice);
}

/// Like a FlatBuffer, bytecode has the lengths of its parts in it.
std::string mutate_module(std::string_view input, Dice& dice) {
  std::string changed;
  const auto change = [&] {
    const Graph graph = parse_graph_def(input, limits);
    require(!graph.nodes().empty(), "it has no node");
    Node node = graph.nodes()[0];
    auto module = node.attributes.get<std::string>("module");
    // The lowest bit of most numbers marks their length, and the numbers are mostly small.
    require(!module.empty(), "it has no module");
    char& byte = module[dice.below(module.size())];
    byte = static_cast<char>(dice.one_in(4) ? dice.below(256) : byte + 2 * (dice.below(7) - 3));
    node.attributes.set("module", module);
    changed = case_as_bytes(node);
  };
  return !dice.one_in(20) && attempt(change) ? changed : mutate_op(input, dice);
}

/// The input's hash picks the op and its attributes, so that a mutation of the file tries others too.
void decode_image(std::string_view input) {
  auto dice = [choice = std::hash<std::string_view>()(input)](Index count) mutable {
    return static_cast<Index>(std::exchange(choice, choice / count) % count);
  };
  Node image{"image", "DecodeImage", {"file"}, {}};
  if (input.starts_with("\xff\xd8")) {
    image.op = dice(2) == 0 ? "DecodeJpeg" : "DecodeAndCropJpeg";
    if (image.op != "DecodeJpeg") image.inputs.emplace_back("window");
    image.attributes = {{"channels", std::array<Index, 3>{0, 1, 3}.at(dice(3))},
                        {"ratio", Index{1} << dice(4)},
                        {"fancy_upscaling", dice(2) == 0},
                        {"try_recover_truncated", dice(2) == 0},
                        {"acceptable_fraction", 0.5F},
                        {"dct_method", dice(2) == 0 ? "" : "INTEGER_ACCURATE"}};
  } else {
    image.attributes = {{"channels", std::array<Index, 4>{0, 1, 3, 4}.at(dice(4))},
                        {"dtype", std::array{DType::uint8, DType::uint16, DType::float32}.at(dice(3))},
                        {"expand_animations", dice(2) == 0}};
  }
  Tensor window(DType::int32, {4});
  for (std::int32_t& bound : window.mutable_values<std::int32_t>()) bound = static_cast<std::int32_t>(dice(18));

  Graph graph;
  graph.add({"file", "Const", {}, {{"value", Tensor::scalar(std::string(input))}}});
  graph.add({"window", "Const", {}, {{"value", window}}});
  graph.add(image);
  FuzzedSession(Model(graph, limits), {.optimize = false}).run({}, {"image"});
}

Seeds image_seeds() {
  Seeds seeds = fixtures_ending_in(".jpg");
  for (const Node& node : test::recorded_in(fixture_path("ops"))) {
    if (node.op != "DecodeJpeg" && node.op != "DecodePng" && node.op != "DecodeGif" && node.op != "DecodeBmp") continue;
    const Tensor file = test::numbered_tensors(node, "_in")[0];
    if (file.size() == 1) seeds.push_back(file.item<std::string>());
  }
  return seeds;
}

}  // namespace

void add_session_targets(std::vector<Target>& targets) {
  targets.insert(targets.end(), {{"run", &load_and_run, &model_seeds, &mutate_model},
                                 {"ops", &run_op, [] { return recorded_cases(false); }, &mutate_op},
                                 {"tflite", &load_and_run, &tflite_seeds, &mutate_in_place}});
  if (RUNNEL_FUZZ_STANDARD_KERNELS == 0) return;
  targets.push_back({"images", &decode_image, &image_seeds});
  targets.push_back({"stablehlo", &run_op, [] { return recorded_cases(true); }, &mutate_module});
}

}  // namespace runnel::fuzz

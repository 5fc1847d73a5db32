// The ops that change variables on the GPU.

#include "op_cases.hpp"

#include <runnel/ops/update.hpp>

namespace runnel::test {
namespace {

/// Variables of one shape, and a step that changes them.
struct UpdateCase : OpCases {
  DType dtype;
  std::vector<std::string> initializers{};

  /// Its values are positive, as an accumulator's must be.
  std::string variable() {
    const Shape shape{5, 7};
    const std::string name = step("VarHandleOp", {}, {{"dtype", dtype}, {"shape", PartialShape(shape)}});
    Tensor floats = random_floats(shape, graph.nodes().size());
    for (float& value : floats.mutable_values<float>()) value = fetches.size() == 1 ? 0.3F + value / 9 : 2 + value;
    initializers.push_back(step("AssignVariableOp", {name, fixed(floats_as(dtype, floats))}, {{"dtype", dtype}}));
    result("ReadVariableOp", {name}, {{"dtype", dtype}});
    return name;
  }

  AnySession started(AnySession session) const {
    session.run({}, {}, initializers);
    return session;
  }

  /// Takes the step several times, so that it is also recorded and replayed.
  void check_steps(const cuda::Gpu& gpu, const std::string& update) const {
    CAPTURE(update, to_string(dtype));
    const Model model(graph);
    const AnySession on_cpu = started(Session(model));
    const AnySession on_gpu = started(Session(model, Devices(gpu)));
    RunMetadata metadata;
    on_gpu.run(feeds, {}, {update}, {.metadata = &metadata, .trace_level = TraceLevel::none, .output_placement = true});
    CHECK(computed_on_host(graph, metadata.placement) == std::vector<std::string>{});
    for (int run = 0; run < 3; ++run) on_gpu.run(feeds, {}, {update});
    for (int run = 0; run < 4; ++run) on_cpu.run(feeds, {}, {update});
    const std::vector<Tensor> expected = on_cpu.run({}, fetches);
    const std::vector<Tensor> got = on_gpu.run({}, fetches);
    const double rounding = 10 * rounding_of(dtype).relative;
    for (std::size_t i = 0; i < got.size(); ++i) CHECK(difference(got[i], expected[i], {rounding, rounding}) == "");
  }
};

struct RuleCase {
  std::string_view op;
  detail::UpdateInputs inputs;
  std::string_view operands;
  std::string_view flag;
};

template <class... Ops>
std::vector<RuleCase> cases_of(detail::OpList<Ops...> /*list*/) {
  return {{Ops::name, Ops::inputs, Ops::Rule::operands, Ops::Rule::flag}...};
}

void check_rule(const cuda::Gpu& gpu, const RuleCase& rule, DType dtype, bool flag) {
  UpdateCase update{{}, dtype};
  std::vector<std::string> inputs(rule.inputs.variables);
  std::ranges::generate(inputs, [&] { return update.variable(); });
  detail::for_each_word(rule.operands, [&](std::string_view word) {
    if (word == "global_step") return inputs.push_back(update.fed(Tensor::scalar(Index{3})));
    if (word != "grad") {
      const float value = word == "lr_power" ? -0.5F : 0.1F + 0.05F * static_cast<float>(inputs.size());
      return inputs.push_back(update.fed(floats_as(dtype, Tensor::scalar(value))));
    }
    inputs.push_back(update.fed(random_numbers(dtype, {rule.inputs.has_indices ? 4 : 5, 7}, 9, 1)));
    if (rule.inputs.has_indices) inputs.push_back(update.fed(Tensor::of<int>({4}, {3, 0, 3, 4})));
  });
  Attributes attributes;
  if (!rule.flag.empty()) attributes.set(std::string(rule.flag), flag);
  update.check_steps(gpu, update.step(std::string(rule.op), inputs, attributes));
}

}  // namespace

TEST_CASE("every optimiser's op runs on the GPU, on a whole variable and on rows that repeat") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const RuleCase& rule : cases_of(detail::UpdateOps{})) {
    if (!rule.op.starts_with("Resource")) continue;
    check_rule(gpu, rule, DType::float32, true);
    check_rule(gpu, rule, DType::bfloat16, false);
  }
}

TEST_CASE("the GPU scatters into rows in the order of the indices") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const std::string rule : {"Update", "Add", "Sub", "Mul", "Div", "Min", "Max"}) {
    for (const Shape& shape : {Shape{2, 3, 7}, Shape{}}) {
      UpdateCase update{{}, DType::float32};
      const std::string table = update.variable();
      const std::string indices = update.fed(Tensor::of<Index>({2, 3}, {4, 1, 4, 0, 4, 1}));
      update.check_steps(gpu,
                         update.step("ResourceScatter" + rule, {table, indices, update.fed(random_floats(shape))}));
    }
  }
}

TEST_CASE("a bad index or label fails a run on the GPU before it changes a variable") {
  const cuda::Gpu gpu = gpu_or_skip();
  UpdateCase update{{}, DType::float32};
  const std::string table = update.variable();
  const std::string bad = update.fed(Tensor::of<int>({5}, {0, 1, 7, 2, 3}));
  const std::string rows = update.fed(random_floats({5, 7}));
  const std::string scatter = update.step("ResourceScatterAdd", {table, bad, rows});
  // No control edge puts these before the update, which only takes their results.
  const auto subtracting = [&](const std::string& change) {
    return update.step("AssignSubVariableOp", {table, change}, {{"dtype", DType::float32}});
  };
  const std::string learn = subtracting(update.step("SparseSoftmaxCrossEntropyWithLogits", {rows, bad}) + ":1");
  const std::string gather = subtracting(update.step("GatherV2", {rows, bad, update.integer(0)}));

  const AnySession session = update.started(Session(Model(update.graph), Devices(gpu)));
  const Tensor before = session.run({}, update.fetches)[0];
  for (const auto& [target, message] : {std::pair(scatter, "the index 7 is outside [0, 5)"),
                                        {learn, "the label 7 is outside [0, 7)"},
                                        {gather, "the index 7 is outside [0, 5)"}}) {
    for (int run = 0; run < 3; ++run)
      check_error([&, &target = target] { session.run(update.feeds, {}, {target}); }, Code::invalid_argument,
                  {message});
    CHECK(difference(session.run({}, update.fetches)[0], before) == "");
  }
}

}  // namespace runnel::test

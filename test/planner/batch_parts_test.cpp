// A prepared call with too many sizes runs its batch in parts, if that can be proved to give the same results.

#include "../../detail/ir/batch_independence.hpp"
#include "passes.hpp"
#include "support/allocations.hpp"

#include <runnel/builder.hpp>

#include <functional>

namespace runnel::test {
namespace {

/// A model of "x", which is [batch, time, 4].
using BatchModel = std::function<Value(const Value& x)>;
using BatchCases = std::vector<std::pair<std::string, BatchModel>>;

Model model_of_batch(const BatchModel& function) {
  GraphBuilder g;
  named("y", function(g.input("x", DType::float32, {unknown_dim, unknown_dim, 4})));
  return g.model();
}

bool is_proved_independent(const Model& model) {
  const detail::Program program = typed_program(model.graph());
  const std::vector<detail::Fact> feeds{{DType::float32, {unknown_dim, unknown_dim, 4}}};
  return !find_batch_coupling(program, feeds, {true});
}

Value size_along(const Value& x, int axis) { return gather(shape_of(x), axis); }

Value strided(const Value& x, const Dims& begin, const Dims& strides, Index open_begin, Index shrink = 0) {
  return apply_op("StridedSlice", {x, begin, begin, strides},
                  {{"begin_mask", open_begin}, {"end_mask", Index{7}}, {"shrink_axis_mask", shrink}});
}

Value self_attention(const Value& x) {
  const Value keys = apply_op("BatchMatMulV2", {x, random_floats({4, 4})}) + random_floats({4});
  return einsum("bts,bsc->btc", {softmax(einsum("btc,bsc->bts", {x, keys})), x});
}

/// A recurrent layer as Keras writes it, whose next state is `step` of the last one and of an input.
Value recurrent(const Value& x, const std::function<Value(const Value&)>& step) {
  const Attributes floats{{"element_dtype", DType::float32}};
  const Value inputs = apply_op("TensorListFromTensor", {transpose(x, {1, 0, 2}), {-1, 4}});
  const Value length = size_along(x, 1);
  const std::vector<Value> end = GraphBuilder::of(x).while_loop(
      {0, apply_op("Fill", {stack({size_along(x, 0), 4}), 0.5F}),
       apply_op("TensorListReserve", {{-1, 4}, length}, floats)},
      [&](const std::vector<Value>& state) { return state[0] < length; },
      [&](const std::vector<Value>& state) {
        const Value next = step(state[1]) + apply_op("TensorListGetItem", {inputs, state[0], {-1, 4}}, floats);
        return std::vector{state[0] + 1, next, apply_op("TensorListSetItem", {state[2], state[0], next})};
      });
  return transpose(apply_op("TensorListStack", {end[2], {-1, 4}}, floats), {1, 0, 2});
}

Value in_blocks(const Value& x) {
  return apply_op("SpaceToBatchND", {x, Dims{2}, Tensor::of<std::int32_t>({1, 2}, {0, 0})});
}

BatchCases independent_models() {
  return {
      {"attention", self_attention},
      {"a norm over time", [](const Value& x) { return x - reduce_mean(x, 1, true); }},
      {"time first",
       [](const Value& x) { return reduce_sum(apply_op("Cumsum", {transpose(x, {1, 2, 0}), 0}), {0, 1}); }},
      {"tensordot",
       [](const Value& x) {
         const Value rows = apply_op("Prod", {gather(shape_of(x), {0, 1}), 0});
         const Value y = matmul(reshape(x, stack({rows, 4})), random_floats({4, 3}));
         return reshape(y, concat({slice(shape_of(x), Dims{0}, Dims{2}), Dims{3}}, 0));
       }},
      {"flattened rows", [](const Value& x) { return reshape(x, {-1, 2}); }},
      {"a convolution", [](const Value& x) { return conv2d(expand_dims(x, 1), random_floats({1, 3, 4, 2})); }},
      {"blocks",
       [](const Value& x) {
         return apply_op("BatchToSpaceND", {tanh(in_blocks(x)), Dims{2}, Tensor::of<std::int32_t>({1, 2}, {0, 0})});
       }},
      {"a class token",
       [](const Value& x) {
         return concat({apply_op("Tile", {random_floats({1, 1, 4}), stack({size_along(x, 0), 1, 1})}), x}, 1);
       }},
      {"a broadcast", [](const Value& x) { return broadcast_to(random_floats({4}), shape_of(x)); }},
      {"an embedding", [](const Value& x) { return gather(random_floats({4, 3}), argmax(x)); }},
      {"positions",
       [](const Value& x) { return x + slice(random_floats({9, 4}), {0, 0}, stack({size_along(x, 1), 4})); }},
      {"the last step", [](const Value& x) { return strided(x, {0, -1}, {1, 1}, 1, 2); }},
      {"parts", [](const Value& x) { return stack(split(x, 2, -1), 1); }},
      {"a branch on the length",
       [](const Value& x) {
         return GraphBuilder::of(x).cond(
             size_along(x, 1) > 2, [&] { return std::vector{-x}; }, [&] { return std::vector{tanh(x)}; })[0];
       }},
      {"a recurrent layer",
       [](const Value& x) {
         return recurrent(x, [](const Value& h) { return tanh(matmul(h, random_floats({4, 4}))); });
       }},
  };
}

BatchCases coupled_models() {
  const auto rows = [](const Value& x) { return reduce_sum(x, 1); };
  return {
      {"a norm over the batch", [](const Value& x) { return x - reduce_mean(x, 0, true); }},
      {"a running sum", [](const Value& x) { return apply_op("Cumsum", {x, 0}); }},
      {"a softmax", [=](const Value& x) { return transpose(softmax(transpose(rows(x), {1, 0})), {1, 0}); }},
      {"similarities", [=](const Value& x) { return matmul(rows(x), transpose(rows(x), {1, 0})); }},
      {"a contraction", [](const Value& x) { return einsum("atc,btc->at", {x, x}); }},
      {"an outer sum", [=](const Value& x) { return expand_dims(rows(x), 0) + expand_dims(rows(x), 1); }},
      {"a reversal", [](const Value& x) { return strided(x, {0}, {-1}, 1); }},
      {"all but the first", [](const Value& x) { return strided(x, {1}, {1}, 0); }},
      {"a longer batch", [](const Value& x) { return concat({x, x}, 0); }},
      {"a repeated batch", [](const Value& x) { return apply_op("Tile", {x, {2, 1, 1}}); }},
      {"padding", [](const Value& x) { return apply_op("Pad", {x, Tensor::of<int>({3, 2}, {1, 0, 0, 0, 0, 0})}); }},
      {"other examples", [](const Value& x) { return gather(x, argmax(x) * 0); }},
      {"its size as a number", [](const Value& x) { return x / cast(size_along(x, 0), DType::float32); }},
      {"its size squared",
       [](const Value& x) { return apply_op("Fill", {stack({size_along(x, 0) * size_along(x, 0)}), 1.0F}); }},
      {"a row for each example",
       [=](const Value& x) { return rows(x) + slice(random_floats({9, 4}), {0, 0}, stack({size_along(x, 0), 4})); }},
      {"time against the batch",
       [=](const Value& x) { return rows(x) + slice(random_floats({9, 4}), {0, 0}, stack({size_along(x, 1), 4})); }},
      {"a reshape across examples", [](const Value& x) { return reshape(transpose(x, {1, 0, 2}), shape_of(x)); }},
      {"a fixed batch", [](const Value& x) { return reshape(x, {1, -1}); }},
      {"blocks that stay apart", in_blocks},
      {"the batch second", [](const Value& x) { return transpose(x, {1, 0, 2}); }},
      {"noise", [](const Value& x) { return x + GraphBuilder::of(x).random_uniform(Dims{4}); }},
      {"a branch on its size",
       [](const Value& x) {
         return GraphBuilder::of(x).cond(
             size_along(x, 0) > 2, [&] { return std::vector{-x}; }, [&] { return std::vector{tanh(x)}; })[0];
       }},
      {"a recurrent norm",
       [](const Value& x) { return recurrent(x, [](const Value& h) { return h - reduce_mean(h, 0, true); }); }},
  };
}

/// More combinations than can be bound.
CallSpec many_sizes() { return {{{"x", {up_to(1000, "batch"), up_to(24, "time"), 4}}}, {"y"}}; }

}  // namespace

TEST_CASE("what is proved independent gives on a whole batch what it gives on each example") {
  for (const auto& [name, function] : independent_models()) {
    CAPTURE(name);
    const Model model = model_of_batch(function);
    CHECK(is_proved_independent(model));
    const Session session(model);
    const Tensor x = random_floats({3, 6, 4});
    const Tensor whole = session.run({{"x", x}}, {"y"})[0];
    for (Index i = 0; i < 3; ++i) {
      const Tensor one =
          session.run({{"x", Tensor::borrow({1, 6, 4}, x.values<float>().subspan(i * 24, 24))}}, {"y"})[0];
      REQUIRE(3 * one.shape()[0] == whole.shape()[0]);
      const Tensor expected = Tensor::borrow(one.shape(), whole.values<float>().subspan(i * one.size(), one.size()));
      CHECK(difference(one, expected, {1e-5, 1e-5}) == "");
    }
  }
}

TEST_CASE("nothing that mixes the examples of a batch, or depends on their number, is proved independent") {
  for (const auto& [name, function] : coupled_models()) {
    CAPTURE(name);
    CHECK_FALSE(is_proved_independent(model_of_batch(function)));
  }
}

TEST_CASE("a batch that runs in parts allocates nothing, at any size and on any buffers") {
  const BatchModel with_loop = [](const Value& x) { return recurrent(x, [](const Value& h) { return tanh(h); }); };
  const Session session(model_of_batch(GENERATE_COPY(BatchModel(self_attention), with_loop)));
  const PreparedCall call = session.prepare(many_sizes());
  CHECK(call.allocating_nodes().empty());
  for (const Shape& shape : {Shape{7, 5, 4}, {1, 24, 4}, {999, 2, 4}, {1000, 1, 4}, {22, 24, 4}}) {
    CAPTURE(shape);
    const Tensor x = random_floats(shape);
    const Tensor expected = session.run({{"x", x}}, {"y"})[0];
    Tensor y(DType::float32, shape);
    CHECK(allocations_in([&] { call.run({x}, {y}); }).calls == 0);
    CHECK(difference(y, expected, {1e-5, 1e-5}) == "");
    CHECK(call.output_shape(0, {shape[0], shape[1]}) == shape);

    Tensor replaced;
    call.run({x}, {replaced});
    CHECK(difference(replaced, y) == "");

    // The first part's result lands on the input of a later one.
    std::vector<float> memory = elements<float>(x);
    memory.resize(2 * memory.size());
    const std::span<float> late = std::span(memory).subspan(x.size() / 2, x.size());
    const InputBuffer early(std::span<float>(memory).first(x.size()), shape.dims());
    CHECK(allocations_in([&] { call.run({early}, {late}); }).calls == 0);
    CHECK(std::ranges::equal(late, y.values<float>()));
  }
  Tensor empty;
  call.run({Tensor(DType::float32, {0, 3, 4})}, {empty});
  CHECK(empty.shape() == Shape{0, 3, 4});
}

TEST_CASE("each part gets its own examples of the feeds that have a batch, and the whole of the others") {
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {unknown_dim, unknown_dim});
  const Value y =
      x * g.input("gains", DType::float32, {unknown_dim, 1}) + g.input("ramp", DType::float32, {unknown_dim});
  const std::vector<std::string> fetches{y, "x", reduce_max(y, 1)};
  const Session session(g.model());
  const Dimension batch = up_to(1000, "batch");
  const Dimension time = up_to(24, "time");
  const PreparedCall call = session.prepare({{{"ramp", {time}}, {"x", {batch, time}}, {"gains", {batch, 1}}}, fetches});
  const std::vector<Feed> feeds{
      {"ramp", random_floats({9})}, {"x", random_floats({23, 9})}, {"gains", random_floats({23, 1})}};
  std::vector<Tensor> results(3);
  call.run({feeds[0].value, feeds[1].value, feeds[2].value}, {results[0], results[1], results[2]});
  const std::vector<Tensor> expected = session.run(feeds, fetches);
  for (std::size_t i = 0; i < results.size(); ++i) CHECK(difference(results[i], expected[i]) == "");
}

TEST_CASE("a length that one example cannot have is bound for every batch") {
  const Session session(model_of_batch([](const Value& x) { return reshape(x, {-1, 8}); }));
  const PreparedCall call = session.prepare({{{"x", {up_to(3, "batch"), up_to(1600, "time"), 4}}}, {"y"}});
  Tensor y;
  call.run({random_floats({2, 3, 4})}, {y});
  CHECK(difference(y, random_floats({3, 8})) == "");
  CHECK_FALSE(call.try_run({random_floats({3, 3, 4})}, {y}).ok());
}

TEST_CASE("the schedules of a prepared call count against the limit, and an error says why there are so many") {
  const Model coupled = model_of_batch([](const Value& x) { return x - named("mean", reduce_mean(x, 0, true)); });
  check_error([&] { Session(coupled).prepare(many_sizes()); }, Code::resource_exhausted, {"20000", "(Mean)"});
  const Session limited(coupled, Options{.limits = Limits{.total_bytes = 1 << 20}});
  check_error([&] { limited.prepare({{{"x", {up_to(100, "batch"), up_to(100, "time"), 4}}}, {"y"}}); },
              Code::resource_exhausted, {"total_bytes", "(Mean)", "lower the bounds"});

  // All that a call keeps is counted, so a limit of just that much leaves no room to prepare it.
  const Model model = model_of_batch(self_attention);
  const Session session(model);
  session.run({{"x", random_floats({1, 1, 4})}}, {"y"});
  PreparedCall call;
  const auto kept = static_cast<std::size_t>(allocations_in([&] { call = session.prepare(many_sizes()); }).kept);
  const auto prepare_within = [&](std::size_t bytes) {
    Session(model, Options{.limits = Limits{.total_bytes = bytes}}).prepare(many_sizes());
  };
  check_error([&] { prepare_within(kept); }, Code::resource_exhausted, {"total_bytes"});
  CHECK_NOTHROW(prepare_within(3 * kept));
}

}  // namespace runnel::test

// Steps share their bound kernels with their twins in other layers, and with later schedules.

#include "../../detail/ir/twins.hpp"
#include "passes.hpp"
#include "support/allocations.hpp"

#include <runnel/builder.hpp>

#include <functional>

namespace runnel::test {
namespace {

/// Layers that differ only in their weights. Each has a product with a whole epilogue, an einsum, a norm and a softmax.
Value twin_layers(Value x, unsigned count, Index width = 8) {
  unsigned seed = 0;
  for (unsigned layer = 0; layer < count; ++layer) {
    const auto weights = [&](const Shape& shape) { return random_floats(shape, ++seed); };
    const Value scaled =
        (apply_op("BatchMatMulV2", {x, weights({width, width})}) + weights({width})) * weights({width}) +
        weights({width});
    const Value heads =
        tanh(einsum("abc,cde->abde", {scaled + x, weights({width, 2, width / 2})}) + weights({2, width / 2}));
    const Value y = einsum("abcd,cde->abe", {softmax(heads), weights({2, width / 2, width})});
    x = (y - reduce_mean(y, -1, true)) * weights({width}) + weights({width});
  }
  return x;
}

/// Runs each length twice in one session, and compares with a session that shares no kernels since it does not
/// optimise.
void check_lengths(const GraphBuilder& g, const Value& y, const std::function<std::vector<Feed>(Index)>& feeds_for) {
  const Session session(g.model());
  const Session as_written(g.model(), Options{.optimize = false});
  for (const Index length : {3, 1, 3, 0, 40, 2, 7, 9, 3}) {
    CAPTURE(length);
    const std::vector<Feed> feeds = feeds_for(length);
    const Tensor first = session.run(feeds, {y})[0];
    CHECK(difference(first, as_written.run(feeds, {y})[0], {1e-4, 1e-4}) == "");
    CHECK(difference(session.run(feeds, {y})[0], first) == "");
    CHECK(difference(Session(g.model()).run(feeds, {y})[0], first) == "");
  }
}

std::vector<Feed> sequence_of(Index length) { return {{"x", random_floats({2, length, 8})}}; }

Value sequence_input(GraphBuilder& g) { return g.input("x", DType::float32, {2, unknown_dim, 8}); }

}  // namespace

TEST_CASE("twins run on their own weights at every length") {
  GraphBuilder g;
  check_lengths(g, twin_layers(sequence_input(g), 3), sequence_of);
}

TEST_CASE("twins after a Where run on their own weights, and see values that change under the same shapes") {
  GraphBuilder g;
  const Value kept = reshape(apply_op("Where", {g.input("mask", DType::boolean, {50})}), {-1});
  const Value x = apply_op("GatherV2", {g.input("x", DType::float32, {2, 50, 8}), kept, 1});
  const Value y = apply_op("Cumsum", {twin_layers(x, 3), g.input("axis", DType::int32, {})});
  int calls = 0;
  check_lengths(g, y, [&](Index length) {
    Tensor mask(DType::boolean, {50});
    std::fill_n(mask.mutable_values<bool>().begin() + ++calls, length, true);
    return std::vector<Feed>{{"x", random_floats({2, 50, 8})}, {"mask", mask}, {"axis", Tensor::scalar(calls % 3)}};
  });
}

TEST_CASE("twins in a loop whose values grow run on their own weights") {
  GraphBuilder g;
  const std::vector<Value> end = g.while_loop(
      {0, sequence_input(g)}, [](const std::vector<Value>& state) { return state[0] < 3; },
      [](const std::vector<Value>& state) {
        const Value token = reduce_sum(tanh(twin_layers(state[1], 2)), 1, true) * 0.05;
        return std::vector{state[0] + 1, concat({state[1], token}, 1)};
      });
  check_lengths(g, end[1], sequence_of);
}

TEST_CASE("steps that differ in a constant which their kernels read do not share them") {
  GraphBuilder g;
  Value x = sequence_input(g);
  for (unsigned layer = 1; layer <= 3; ++layer) {
    const Value image = expand_dims(apply_op("Cumsum", {x, 2 - 2 * (layer % 2)}), 1);
    const Value y = reduce_sum(conv2d(image, random_floats({1, 1, 8, 8}, layer)) + random_floats({8}, layer + 9), 1);
    x = tanh(y * random_floats({8}, layer + 20) + 0.1 * layer) * (1.0 / layer);
  }
  check_lengths(g, x, sequence_of);
}

TEST_CASE("a product whose weights a branch on the length picks runs on the right ones") {
  GraphBuilder g;
  const Value x = sequence_input(g);
  const auto weights = [&](unsigned seed) {
    return [&g, seed] { return std::vector{g.constant(random_floats({8, 8}, seed))}; };
  };
  const Value picked = g.cond(gather(shape_of(x), 1) < 5, weights(1), weights(2))[0];
  check_lengths(g, apply_op("BatchMatMulV2", {reduce_sum(x, 1, true), picked}), sequence_of);
}

TEST_CASE("a further layer costs a new length far less than the first") {
  // The vectors of a narrower layer would become part of its clusters, which then serve no other layer.
  static constexpr Index width = 256;
  const auto allocations_with = [](unsigned layers) {
    GraphBuilder g;
    const std::vector<std::string> y{twin_layers(g.input("x", DType::float32, {2, unknown_dim, width}), layers, width)};
    const Session session(g.model());
    session.run({{"x", random_floats({2, 9, width})}}, y);
    const std::vector<Feed> feeds{{"x", random_floats({2, 5, width})}};
    return allocations_in([&] { session.run(feeds, y); }).calls;
  };
  const std::size_t one = allocations_with(1);
  CHECK((allocations_with(5) - one) / 4 < one / 4);
}

TEST_CASE("only a program that may be bound again gets caches, and an edit drops a step's") {
  const auto program_for = [](PartialShape shape) {
    detail::Program program = typed_program(graph_of(
        {placeholder("x", std::move(shape)), {"a", "Tanh", {"x"}}, {"b", "Exp", {"a"}}, {"y", "Tanh", {"b"}}}));
    program.drop_unused_values();
    find_twins(program);
    return program;
  };
  CHECK(program_for({3}).steps[0].operation.kernel_cache() == nullptr);
  const detail::Program program = program_for({unknown_dim});
  const auto twins_of = [&](int step) { return program.steps[step].operation.kernel_cache()->twins(); };
  CHECK((program.values.size() == 4 && twins_of(0) == twins_of(2) && twins_of(0) != twins_of(1)));
  detail::Step copy = program.steps[0];
  copy.operation.edit();
  CHECK((copy.operation.kernel_cache() == nullptr && twins_of(0) != nullptr));
}

}  // namespace runnel::test

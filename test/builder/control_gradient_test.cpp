#include "differences.hpp"

namespace runnel::test {
namespace {

/// Applies `step(i, state)` so many times.
Values times(const Input& count, const Values& start, const std::function<Values(const Value&, const Values&)>& step) {
  std::vector<Input> initial{0};
  initial.insert(initial.end(), start.begin(), start.end());
  Values last = GraphBuilder::of(start[0]).while_loop(
      initial, [&](const Values& v) { return v[0] < count; },
      [&](const Values& v) {
        Values next = step(v[0], {v.begin() + 1, v.end()});
        next.insert(next.begin(), v[0] + 1);
        return next;
      });
  last.erase(last.begin());
  return last;
}

Values branches(const Values& x) {
  GraphBuilder g = GraphBuilder::of(x[0]);
  return g.cond(
      reduce_sum(x[1]) > 0, [&] { return Values{tanh(x[0] * x[1]), x[1]}; },
      [&] {
        const auto first_row = [&] { return Values{exp(slice(x[0], {0, 0}, {1, -1}))}; };
        const Value inner = g.cond(reduce_sum(x[1]) < -3, first_row, [&] { return Values{sin(x[0])}; })[0];
        return Values{square(inner), zeros_like(x[1])};
      });
}

Formula recurrence(int trips) {
  return [=](const Values& x) {
    return times(trips, {x[0], x[0] * 2}, [&](const Value& i, const Values& state) {
      return Values{tanh(matmul(state[1], x[1]) + gather(x[2], i)), state[0] * state[1]};
    });
  };
}

Values nested(const Values& x) {
  GraphBuilder g = GraphBuilder::of(x[0]);
  return times(3, {x[0]}, [&](const Value& i, const Values& outer) {
    const Value scale = cos(outer[0]) * x[1];
    const auto inner_loop = [&] {
      return times(i + 1, outer,
                   [&](const Value& /*j*/, const Values& inner) { return Values{sin(inner[0] * scale)}; });
    };
    return g.cond(equal(i, 1), [&] { return Values{outer[0] * scale}; }, inner_loop);
  });
}

}  // namespace

TEST_CASE("a gradient goes through the branch that is taken") {
  for (const double centre : {1.0, -0.7, -2.0}) {
    CAPTURE(centre);
    const std::vector<Tensor> at{doubles({2, 3}), doubles({3}, centre - 0.1, centre + 0.1)};
    check_gradients(branches, at);
    check_gradients(derivative_of(branches), at);
  }
}

TEST_CASE("a branch that is not taken cannot spoil a gradient") {
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {});
  const Value y = g.cond(x > 0, [&] { return Values{sqrt(x)}; }, [&] { return Values{x * 3}; })[0];
  const Value slope = gradients(y, {x})[0];
  CHECK(Session(g.model()).run({{x, Tensor::scalar(-4.0F)}}, {slope})[0].item<float>() == 3);
}

TEST_CASE("a gradient goes back through each trip of a loop") {
  const std::vector<Tensor> at{doubles({2, 3}), doubles({3, 3}), doubles({4, 3})};
  for (const int trips : {0, 1, 4}) {
    CAPTURE(trips);
    check_gradients(recurrence(trips), at);
  }
  check_gradients(derivative_of(recurrence(3)), at);
}

TEST_CASE("a gradient goes through loops in branches in loops") {
  check_gradients(nested, {doubles({2, 2}), doubles({2}, 0.5, 1.5)});
  check_gradients(derivative_of(nested), {doubles({2, 2}), doubles({2}, 0.5, 1.5)});
}

TEST_CASE("a gradient goes through a loop whose values change their shapes") {
  const Formula growing = [](const Values& x) {
    return times(3, {x[0]}, [&](const Value& /*i*/, const Values& rows) {
      return Values{concat({sin(rows[0]) * x[1], reduce_mean(rows[0], 0, true)}, 0)};
    });
  };
  check_gradients(growing, {doubles({1, 2}), doubles({2})});
}

TEST_CASE("a gradient goes through a loop that ends when its data says so") {
  const Formula root = [](const Values& x) {
    return GraphBuilder::of(x[0]).while_loop(
        {x[0]}, [&](const Values& v) { return abs(square(v[0]) - x[0]) > 1e-13; },
        [&](const Values& v) { return Values{(v[0] + x[0] / v[0]) / 2}; });
  };
  check_gradients(root, {Tensor::scalar(7.0)});
}

TEST_CASE("a gradient uses the random numbers that the branch or the loop drew") {
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {-1});
  const Value w = g.variable("w", Tensor::scalar(2.0F));
  const Value looped = times(3, {x}, [&](const Value& /*i*/, const Values& v) {
    return g.cond(w > 0, [&] { return Values{v[0] * w * g.random_uniform(shape_of(x))}; }, [&] { return v; });
  })[0];
  const Values slopes = gradients(looped, {x, w});
  const Value expected = reduce_sum(looped) * 3 / w;
  const Session session(g.model());
  const std::vector<Tensor> got =
      session.run({{x, Tensor::of<float>({3}, {1, 1, 1})}}, {looped, slopes[0], expected, slopes[1]});
  CHECK(difference(got[1], got[0], {1e-6, 0}) == "");
  CHECK(difference(got[3], got[2], {1e-6, 0}) == "");
}

TEST_CASE("a gradient can be taken inside a loop") {
  GraphBuilder g;
  const Value end = times(3, {g.constant(8.0)}, [](const Value& /*i*/, const Values& v) {
    return Values{v[0] - 0.25 * gradients(square(v[0]), v)[0]};
  })[0];
  CHECK(Session(g.model()).run({}, {end})[0].item<float>() == 1);
}

}  // namespace runnel::test

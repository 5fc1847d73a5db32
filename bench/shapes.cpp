// What a new shape costs: the first run of each length over the next, in a six-layer transformer of width 384.

#include <runnel/builder.hpp>
#include <runnel/runnel.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <random>
#include <string>
#include <vector>

namespace runnel::bench {
namespace {

constexpr int layer_count = 6;
constexpr Index heads = 12;
constexpr Index head_width = 32;
constexpr Index width = heads * head_width;
/// There are more lengths than a plan keeps schedules, so each is new again in the next round.
constexpr Index longest = 50;
constexpr int rounds = 5;

using Values = std::vector<Value>;

Tensor random_tensor(const Shape& shape, std::mt19937& bits) {
  std::uniform_real_distribution<float> uniform(-0.05F, 0.05F);
  Tensor tensor = Tensor::uninitialized(DType::float32, shape);
  for (float& value : tensor.mutable_values<float>()) value = uniform(bits);
  return tensor;
}

/// Builds the layers with the ops that Keras uses. Each has weights of its own.
class Transformer {
 public:
  Value encode(Value x) {
    for (int layer = 0; layer < layer_count; ++layer) x = finish_layer(x, project(x), project(x));
    return x;
  }

  /// `state` is one token, then the keys and the values of each layer so far. The result is the next state.
  Values decode(Values state) {
    for (std::size_t keys = 1; keys < state.size(); keys += 2) {
      state[keys] = concat({state[keys], project(state[0])}, 1);
      state[keys + 1] = concat({state[keys + 1], project(state[0])}, 1);
      state[0] = finish_layer(state[0], state[keys], state[keys + 1]);
    }
    return state;
  }

 private:
  Tensor weights(const Shape& shape) { return random_tensor(shape, bits_); }

  Value project(const Value& x) {
    return einsum("abc,cde->abde", {x, weights({width, heads, head_width})}) + weights({heads, head_width});
  }
  Value dense(const Value& x, Index from, Index to) {
    return apply_op("BatchMatMulV2", {x, weights({from, to})}) + weights({to});
  }
  Value normalize(const Value& x) {
    const Value centred = x - reduce_mean(x, -1, true);
    return centred * rsqrt(reduce_mean(square(centred), -1, true) + 1e-3) * weights({width}) + weights({width});
  }

  Value finish_layer(const Value& x, const Value& keys, const Value& values) {
    const Value scores = softmax(einsum("BTNH,BSNH->BNTS", {project(x), keys}) * 0.17677669);
    const Value mixed = einsum("BNTS,BSNH->BTNH", {scores, values});
    const Value y =
        normalize(einsum("abcd,cde->abe", {mixed, weights({heads, head_width, width})}) + weights({width}) + x);
    const Value hidden = dense(y, width, 4 * width);
    return normalize(dense(hidden * 0.5 * apply_op("Erfc", {hidden * -0.70710677}), 4 * width, width) + y);
  }

  std::mt19937 bits_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run is to time the same model
};

template <class Action>
double microseconds(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Times the first and the second run of each length, and prints the medians for some. Returns those of the second.
template <class MakeFeeds>
std::vector<double> time_lengths(const char* name, const Model& model, const std::vector<std::string>& fetches,
                                 const MakeFeeds& feeds_for) {
  const Session session(model);
  session.run(feeds_for(longest + 1), fetches);
  std::vector<std::vector<double>> first(longest + 1);
  std::vector<std::vector<double>> second(longest + 1);
  for (int round = 0; round < rounds; ++round) {
    for (Index length = 2; length <= longest; ++length) {
      const std::vector<Feed> feeds = feeds_for(length);
      first[length].push_back(microseconds([&] { session.run(feeds, fetches); }));
      second[length].push_back(microseconds([&] { session.run(feeds, fetches); }));
    }
  }
  std::vector<double> known;
  std::vector<double> ratios;
  for (Index length = 2; length <= longest; ++length) {
    known.push_back(median(second[length]));
    ratios.push_back(median(first[length]) / known.back());
    if (length == 2 || length == 10 || length == longest)
      std::printf("%s, length %ld: known %.0f us, new over known %.2f\n", name, length, known.back(), ratios.back());
  }
  std::printf("%s, all lengths: median %.2f, worst %.2f\n", name, median(ratios), std::ranges::max(ratios));
  return known;
}

Tensor zeros(const Shape& shape) { return {DType::float32, shape}; }

std::vector<double> time_encoder() {
  GraphBuilder g;
  const Value y = Transformer().encode(g.input("x", DType::float32, {unknown_dim, unknown_dim, width}));
  std::vector<double> known = time_lengths(
      "encoder", g.model(), {y}, [](Index length) { return std::vector<Feed>{{"x", zeros({1, length, width})}}; });
  const Session session(g.model());
  PreparedCall call;
  const double time =
      microseconds([&] { call = session.prepare({{{"x", {up_to(32, "batch"), up_to(512, "time"), width}}}, {y}}); });
  std::printf("encoder, prepared for 32 x 512: %.0f ms, workspace %zu MB\n", time / 1000, call.workspace_size() >> 20U);
  return known;
}

/// The feeds keep their shapes, and only the data tells the length.
void time_after_where(const std::vector<double>& plain) {
  GraphBuilder g;
  const Value kept = reshape(apply_op("Where", {g.input("mask", DType::boolean, {longest + 1})}), {-1});
  const Value tokens = gather(g.input("x", DType::float32, {longest + 1, width}), kept);
  const Value y = Transformer().encode(expand_dims(tokens, 0));
  std::vector<double> ratios = time_lengths("after Where", g.model(), {y}, [](Index length) {
    Tensor mask(DType::boolean, {longest + 1});
    std::fill_n(mask.mutable_values<bool>().begin(), length, true);
    return std::vector<Feed>{{"x", zeros({longest + 1, width})}, {"mask", mask}};
  });
  std::ranges::transform(ratios, plain, ratios.begin(), std::divides());
  std::printf("after Where, known over the plain encoder: median %.2f\n", median(ratios));
}

/// The caller feeds the cache of keys and values to each run, which adds one token. Returns the time of all the runs.
double time_fed_cache() {
  GraphBuilder g;
  Values state{g.input("x", DType::float32, {1, 1, width})};
  for (int i = 0; i < 2 * layer_count; ++i)
    state.push_back(g.input("past" + std::to_string(i), DType::float32, {1, unknown_dim, heads, head_width}));
  const Values next = Transformer().decode(state);
  double total = 0;
  for (const double time : time_lengths("fed cache", g.model(), {next.begin(), next.end()}, [&](Index length) {
         std::vector<Feed> feeds{{"x", zeros({1, 1, width})}};
         for (std::size_t i = 1; i < state.size(); ++i)
           feeds.push_back({state[i].name(), zeros({1, length - 1, heads, head_width})});
         return feeds;
       }))
    total += time;
  return total;
}

/// The same tokens in one run of a loop that carries the cache, so that each trip meets a new length.
void time_cache_in_loop(double known_runs) {
  GraphBuilder g;
  const Value past = g.input("past", DType::float32, {1, unknown_dim, heads, head_width});
  Values start{g.input("x", DType::float32, {1, 1, width})};
  start.resize(2 * layer_count + 1, past);
  start.push_back(g.constant(1));
  const Values end = g.while_loop(
      start, [](const Values& state) { return state.back() < longest; },
      [](const Values& state) {
        Values next = Transformer().decode({state.begin(), state.end() - 1});
        next.push_back(state.back() + 1);
        return next;
      });
  const Session session(g.model());
  const std::vector<Feed> feeds{{"x", zeros({1, 1, width})}, {"past", zeros({1, 1, heads, head_width})}};
  std::vector<double> times(rounds);
  for (double& time : times) time = microseconds([&] { session.run(feeds, {end[0]}); });
  std::printf("cache in a loop, over runs of known lengths: %.2f\n", median(times) / known_runs);
}

}  // namespace
}  // namespace runnel::bench

int main() try {
  using namespace runnel::bench;
  time_after_where(time_encoder());
  time_cache_in_loop(time_fed_cache());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

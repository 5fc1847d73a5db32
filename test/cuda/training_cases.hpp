#pragma once

// Whole training steps, built as users build them.

#include "../../examples/train/network.hpp"
#include "op_cases.hpp"

#include <runnel/builder.hpp>
#include <runnel/train/optimizers.hpp>

#include <cmath>
#include <vector>

namespace runnel::test {

struct TrainingCase {
  GraphBuilder g;
  Value loss;
  std::vector<Feed> batch;

  /// Its first value is fixed, so that two sessions start alike.
  Value weights(const std::string& name, const Shape& shape) {
    const float scale = 1 / std::sqrt(static_cast<float>(shape.size(0, shape.rank() - 1)));
    return g.variable(name, random_numbers(DType::float32, shape, name.size() + shape.size(), scale));
  }

  /// The first `free_axes` of its sizes are left unknown.
  Value input(const std::string& name, const Tensor& value, int free_axes = 1) {
    Dims dims = value.shape().dims();
    std::fill_n(dims.begin(), free_axes, unknown_dim);
    batch.emplace_back(name, value);
    return g.input(name, value.dtype(), dims);
  }
};

/// Whole numbers from 0 up to `limit`.
inline Tensor random_classes(DType dtype, const Shape& shape, int limit) {
  Tensor floats = random_floats(shape, 5);
  for (float& value : floats.mutable_values<float>()) value = (value + 1) / 2 * static_cast<float>(limit);
  return floats_as(dtype, floats);
}

/// The network of examples/train, with fixed first weights.
inline TrainingCase example_training(Index images) {
  const fashion::Network net;
  return {net.g,
          net.loss,
          {{net.pixels, random_classes(DType::uint8, {images, 28, 28}, 255)},
           {net.labels, random_classes(DType::uint8, {images}, 10)}}};
}

/// A bottleneck block whose batch norms keep moving statistics, between a stem and a head.
inline TrainingCase resnet_training() {
  TrainingCase net;
  std::vector<Value> moves;
  const auto layer = [&](const std::string& name, const Value& x, const Shape& filter, Index stride) {
    const Shape channels{filter.back()};
    const Tensor ones = Tensor::of<float>(channels, std::vector<float>(filter.back(), 1));
    const Value mean = net.g.variable(name + "/mean", Tensor(DType::float32, channels), false);
    const Value variance = net.g.variable(name + "/variance", ones, false);
    const Value normal =
        apply_op("FusedBatchNormV3",
                 {conv2d(x, net.weights(name + "/filter", filter), stride), net.g.variable(name + "/scale", ones),
                  net.weights(name + "/offset", channels), mean, variance},
                 {{"exponential_avg_factor", 0.1F}});
    moves.insert(moves.end(), {assign(mean, normal.output(1)), assign(variance, normal.output(2))});
    return normal;
  };
  const Value images = net.input("images", random_floats({3, 16, 16, 3}));
  const Value stem = max_pool(relu(layer("stem", images, {3, 3, 3, 8}, 1)), 2);
  Value x = relu(layer("reduce", stem, {1, 1, 8, 4}, 1));
  x = relu(layer("middle", x, {3, 3, 4, 4}, 2));
  x = relu(layer("expand", x, {1, 1, 4, 16}, 1) + layer("shortcut", stem, {1, 1, 8, 16}, 2));
  const Value features = reduce_mean(average_pool(x, 2), Dims{1, 2});
  const Value logits = apply_op("BiasAdd", {matmul(features, net.weights("head", {16, 5})), net.weights("bias", {5})});
  const Value labels = net.input("labels", random_numbers(DType::float32, {3, 5}, 2, 0.2F));
  const BuildScope after_moves = net.g.control_dependencies(moves);
  net.loss = reduce_mean(softmax_cross_entropy(logits, labels + 0.2));
  return net;
}

/// An embedding, attention with a causal mask, a GELU, layer norms and dropout. The length of the sequences is free.
inline TrainingCase transformer_training(Index length) {
  constexpr Index words = 20;
  constexpr Index width = 40;
  constexpr Index heads = 2;
  constexpr Index depth = 6;
  TrainingCase net;
  net.g.set_seed(1);
  const auto einsum = [](const char* equation, const Value& x, const Value& y) {
    return apply_op("Einsum", {x, y}, {{"equation", equation}});
  };
  const auto normalized = [&](const std::string& name, const Value& x) {
    const Value centred = x - reduce_mean(x, -1, true);
    return centred * rsqrt(reduce_mean(square(centred), -1, true) + 1e-5) * net.weights(name + "/scale", {width}) +
           net.weights(name + "/offset", {width});
  };
  const Value tokens = net.input("tokens", random_classes(DType::int32, {2, length}, words), 2);
  const Value targets = net.input("targets", random_classes(DType::int64, {2, length}, words), 2);
  Tensor causal(DType::boolean, {length, length});
  for (Index i = 0; i < causal.size(); ++i) causal.mutable_values<bool>()[i] = i % length <= i / length;
  const Value mask = net.input("mask", causal, 2);

  Value x = gather(net.weights("embedding", {words, width}), tokens);
  const auto projected = [&](const char* name) {
    return einsum("btc,chd->bthd", x, net.weights(name, {width, heads, depth}));
  };
  const Value scores = einsum("bqhd,bkhd->bhqk", projected("query") * 0.4, projected("keys"));
  const Value mixed = einsum("bhqk,bkhd->bqhd", dropout(softmax(where(mask, scores, -1e9)), 0.1), projected("values"));
  x = normalized("first",
                 x + dropout(einsum("bthd,hdc->btc", mixed, net.weights("output", {heads, depth, width})), 0.1));
  const Value wide =
      einsum("btc,cw->btw", x, net.weights("widen", {width, 2 * width})) + net.weights("bias", {2 * width});
  const Value gelu = 0.5 * wide * (1 + apply_op("Erf", {wide * 0.70710678}));
  x = normalized("second", x + einsum("btw,wc->btc", gelu, net.weights("narrow", {2 * width, width})));
  const Value logits = matmul(reshape(x, {-1, width}), net.weights("head", {width, words}));
  net.loss = reduce_mean(softmax_cross_entropy(logits, reshape(targets, {-1})));
  return net;
}

}  // namespace runnel::test

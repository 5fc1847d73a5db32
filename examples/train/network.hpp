#pragma once

#include <runnel/builder.hpp>

namespace fashion {

using namespace runnel;

struct Network {
  GraphBuilder g;
  Value pixels = g.input("pixels", DType::uint8, {-1, 28, 28});
  Value labels = g.input("labels", DType::uint8, {-1});
  Value rate = g.input("rate", DType::float32, {});
  Value images = named("images", expand_dims(cast(pixels, DType::float32) / 255, -1));
  Value logits = layers(images);
  Value loss = reduce_mean(softmax_cross_entropy(logits, labels));
  Value hits = reduce_sum(cast(equal(argmax(logits), cast(labels, DType::int64)), DType::int64));

  Network() { g.add_signature("serving_default", {{"images", images}}, {{"probabilities", softmax(logits)}}); }

  Value layer(std::string_view name, const Value& x, const Shape& shape) {
    const BuildScope scope = g.name_scope(name);
    const Value w = g.variable("kernel", g.glorot_uniform(shape));
    const Value b = g.variable("bias", Tensor(DType::float32, {shape.back()}));
    return (shape.rank() == 4 ? conv2d(x, w) : matmul(x, w)) + b;
  }

  Value layers(Value x) {
    constexpr Index features = 3136;  // 7 x 7 x 64
    x = max_pool(relu(layer("conv1", x, {3, 3, 1, 32})), 2);
    x = max_pool(relu(layer("conv2", x, {3, 3, 32, 64})), 2);
    x = relu(layer("dense1", reshape(x, {-1, features}), {features, 128}));
    return layer("dense2", x, {128, 10});
  }
};

}  // namespace fashion

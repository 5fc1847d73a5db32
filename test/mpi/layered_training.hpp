#pragma once

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/builder.hpp>
#include <runnel/mpi/training.hpp>

#include <string>

namespace runnel::test {

/// Dense layers whose gradients are averaged one by one, on a batch that is each rank's own.
struct LayeredTraining {
  static constexpr int layers = 4;
  static constexpr Index width = 40;

  GraphBuilder g;
  Value x = g.input("x", DType::float32, {-1, width});
  Value loss;
  Value update;
  Tensor batch;

  explicit LayeredTraining(const mpi::Communicator& ranks) : batch(random_floats({6, width}, 9 + ranks.rank())) {
    std::vector<Value> weights;
    Value y = x;
    for (int layer = 0; layer < layers; ++layer) {
      weights.push_back(g.variable("w" + std::to_string(layer), random_floats({width, width}, layer + 1)));
      y = tanh(matmul(y, weights.back()) * 0.2);
    }
    loss = reduce_mean(square(y));
    const std::size_t bucket_bytes = width * width * sizeof(float);
    update = apply_gradients(mpi::average(ranks, gradients(loss, weights), bucket_bytes), Momentum{.learning_rate = 1},
                             weights);
  }

  Tensor step(const AnySession& session) const { return session.run({{x, batch}}, {loss}, {update})[0]; }
};

}  // namespace runnel::test

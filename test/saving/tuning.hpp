#pragma once

// A new head on a loaded model, trained with dropout and Adam. Files of test/fixtures/saved were written from it, so
// it must stay as it is.

#include <runnel/runnel.hpp>
#include <runnel/train.hpp>

#include <filesystem>
#include <string>

namespace runnel::test {

struct Tuning {
  /// `base` is test/fixtures/files/tf2.
  explicit Tuning(const std::filesystem::path& base) : g(load_model(base)) {
    const Value x = g.input("batch", DType::float32, {-1, 2});
    const Value features = g.call({{"x", x}}, {"y"})[0];
    const Value w = g.variable("head/w", g.glorot_uniform({2, 3}));
    step = minimize(reduce_mean(square(matmul(dropout(features, 0.5), w) - 1)), Adam{0.1}).name();
    g.add_signature("scores", {{"x", x}}, {{"scores", matmul(features, w)}});
  }

  static Tensor batch() { return Tensor::of<float>({4, 2}, {1, 2, -3, 4, 0.5, -1, 2, 2}); }

  void train(const AnySession& session, int steps) const {
    for (int i = 0; i < steps; ++i) session.run({{"batch", batch()}}, {}, {step});
  }
  static Tensor scores(const AnySession& session) { return session.call("scores", {{"x", batch()}}).at("scores"); }

  GraphBuilder g;
  std::string step;
};

}  // namespace runnel::test

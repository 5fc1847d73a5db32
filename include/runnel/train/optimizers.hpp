#pragma once

// The defaults are Keras's, and the arithmetic is that of TensorFlow's Apply ops. Any setting may be a value of the
// graph, such as a learning rate that is fed.

#include <runnel/builder/value.hpp>

#include <source_location>
#include <variant>
#include <vector>

namespace runnel {

struct Sgd {
  Input learning_rate = 0.01;
};

struct Momentum {
  Input learning_rate = 0.01;
  Input momentum = 0.9;
  bool nesterov = false;
};

struct Adagrad {
  Input learning_rate = 0.001;
  double initial_accumulator = 0.1;
  Input epsilon = 1e-7;
};

struct RmsProp {
  Input learning_rate = 0.001;
  Input rho = 0.9;
  Input momentum = 0;
  Input epsilon = 1e-7;
};

struct Adam {
  Input learning_rate = 0.001;
  Input beta1 = 0.9;
  Input beta2 = 0.999;
  Input epsilon = 1e-7;
};

/// Adam, after each weight has shrunk by `learning_rate * weight_decay` of itself.
struct AdamW {
  Input learning_rate = 0.001;
  Input weight_decay = 0.004;
  Input beta1 = 0.9;
  Input beta2 = 0.999;
  Input epsilon = 1e-7;
};

using Optimizer = std::variant<Sgd, Momentum, Adagrad, RmsProp, Adam, AdamW>;

/// The target that takes one step down the loss, with every trainable variable that the loss depends on. Nothing is
/// written until the loss and all the gradients are computed. The optimiser's state is variables of the graph.
Value minimize(const Value& loss, const Optimizer& optimizer,
               std::source_location where = std::source_location::current());
/// The same with these variables alone.
Value minimize(const Value& loss, const Optimizer& optimizer, const std::vector<Value>& variables,
               std::source_location where = std::source_location::current());

/// The step for gradients of your own. A variable whose gradient is no value stays as it is.
Value apply_gradients(const std::vector<Value>& gradients, const Optimizer& optimizer,
                      const std::vector<Value>& variables,
                      std::source_location where = std::source_location::current());

/// The gradients, all scaled by one factor so that their joint norm is at most `limit`.
std::vector<Value> clip_by_global_norm(const std::vector<Value>& gradients, const Input& limit);

}  // namespace runnel

#pragma once

#include <runnel/builder/backward.hpp>
#include <runnel/builder/value.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/session/model.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace runnel {

/// A name scope, a device scope or control dependencies. It applies to the nodes that are made until it is destroyed.
class [[nodiscard]] BuildScope {
 public:
  BuildScope(BuildScope&&) noexcept = default;
  BuildScope& operator=(BuildScope&&) = delete;
  ~BuildScope();

 private:
  friend struct detail::BuilderAccess;

  explicit BuildScope(std::shared_ptr<detail::BuilderGraph> graph);

  std::shared_ptr<detail::BuilderGraph> graph_;
  std::size_t depth_;
};

/// Makes a model, or adds to a loaded one. Each node is checked as it is made, and an error names the line that made
/// it. Copies share the graph, which one thread at a time may build.
///
///     GraphBuilder g;
///     const Value x = g.input("x", DType::float32, {-1, 784});
///     const Value y = relu(matmul(x, g.variable("w", g.glorot_uniform({784, 10}))));
///     const Session session(g.model());
class GraphBuilder {
 public:
  using Where = std::source_location;
  using Values = std::vector<Value>;

  /// `Kernels` has the ops that can be used, as a session's does.
  template <KernelSetPolicy Kernels = StandardKernels>
  explicit GraphBuilder(Kernels kernels = {}) : GraphBuilder(Model(Graph()), kernels) {}
  template <KernelSetPolicy Kernels = StandardKernels>
  explicit GraphBuilder(Model model, Kernels /*kernels*/ = {})
      : GraphBuilder(std::move(model), detail::table_of<Kernels>(), detail::gradients_of<Kernels>()) {}
  /// The builder that made a value, for a function that is given only values and needs a scope, a loop or a variable.
  /// It fails for an empty value.
  static GraphBuilder of(const Value& value);

  /// All that has been built so far, beside the loaded model. Its sessions start with the variables initialised.
  Model model() const;
  /// Names inputs and outputs for the model's users, in place of a signature with the same key.
  void add_signature(const std::string& key, const std::map<std::string, Value>& inputs,
                     const std::map<std::string, Value>& outputs);

  /// A tensor that runs are fed. An unknown dimension is -1.
  Value input(std::string_view name, DType dtype, const PartialShape& shape, Where where = Where::current());
  /// Without a dtype, numbers are float32 or int32.
  Value constant(const Input& x, DType dtype = DType::invalid);
  /// Like the free function `apply_op`, but none of the inputs need be a value.
  Value apply_op(std::string_view op, const Inputs& inputs, const Attributes& attributes = {},
                 Where where = Where::current());
  /// A target that runs all of these.
  Value group(const Values& nodes, Where where = Where::current());

  /// Its name, with the scopes around it, is its key in a checkpoint.
  Value variable(std::string_view name, const Input& initial, bool trainable = true);
  /// Those that the loaded model marks as trainable, then those made here. Only floats are trained.
  Values trainable_variables();

  /// Each draw follows from the seed and from the number of draws before it, which is a variable. So a checkpoint
  /// carries the random state.
  void set_seed(std::int64_t seed);
  /// The numbers lie in [0, 1).
  Value random_uniform(const Input& shape, DType dtype = DType::float32);
  Value random_normal(const Input& shape, DType dtype = DType::float32);
  /// Keras's first weights for a matrix or a filter.
  Value glorot_uniform(const Shape& shape, DType dtype = DType::float32, Where where = Where::current());

  /// The names of new nodes begin with "name/".
  BuildScope name_scope(std::string_view name, Where where = Where::current());
  /// Nodes ask for this device, such as "/device:GPU:0".
  BuildScope device_scope(std::string_view device, Where where = Where::current());
  /// Nodes run after these, and read variables anew.
  BuildScope control_dependencies(const Values& nodes, Where where = Where::current());

  /// A run computes only the branch that a scalar bool picks. If the branches give no tensors, the one result is the
  /// target that runs their effects.
  Values cond(const Input& condition, const std::function<Values()>& if_true, const std::function<Values()>& if_false);
  /// The values after the last trip. The functions are called again if a trip changes a shape.
  Values while_loop(const Inputs& initial, const std::function<Value(const Values&)>& condition,
                    const std::function<Values(const Values&)>& body, Where where = Where::current());

  /// A tensor or a variable by its name, or by its key in the loaded model's default signature.
  Value tensor(std::string_view name, Where where = Where::current());
  /// The loaded model as a function: what it would fetch if it were fed these values. The names are those of
  /// `Session::call`. All calls share the model's variables.
  Values call(const std::map<std::string, Value>& feeds, const std::vector<std::string>& fetches,
              std::string_view signature = {}, Where where = Where::current());

 private:
  GraphBuilder(Model model, detail::KernelTable kernels, detail::GradientTable gradients);
  explicit GraphBuilder(std::shared_ptr<detail::BuilderGraph> graph) : graph_(std::move(graph)) {}

  std::shared_ptr<detail::BuilderGraph> graph_;
};

}  // namespace runnel

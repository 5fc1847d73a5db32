#include "optimizers.hpp"

#include <runnel/builder.hpp>
#include <runnel/train/optimizers.hpp>

#include "../builder/inputs.hpp"
#include "../builder/variables.hpp"

#include <algorithm>
#include <array>

namespace runnel {
namespace detail {
namespace {

/// Makes the ops that change one variable, as each optimiser does.
class VariableUpdater {
 public:
  /// `step` counts from 1.
  VariableUpdater(std::string_view optimizer, Value variable, Value gradient, Value step)
      : graph_(ref_of(variable).graph.get()),
        optimizer_(optimizer),
        variable_(std::move(variable)),
        gradient_(std::move(gradient)),
        step_(std::move(step)),
        is_resource_(graph_->is_resource_variable(graph_->slot_of(variable_))) {}

  Value operator()(const Sgd& sgd) const {
    const Value rate = number(sgd.learning_rate);
    if (const std::optional<SparseRows> sparse = sparse_rows(gradient_)) {
      return apply("ScatterSub", {variable_, sparse->indices, sparse->rows * rate});
    }
    return apply("ApplyGradientDescent", {variable_, rate, gradient_});
  }

  Value operator()(const Momentum& it) const {
    return apply("ApplyMomentum",
                 {variable_, slot("velocity"), number(it.learning_rate), gradient_, number(it.momentum)},
                 {{"use_nesterov", it.nesterov}});
  }

  Value operator()(const Adagrad& it) const {
    std::vector<Input> inputs{variable_, slot("squares", it.initial_accumulator), number(it.learning_rate),
                              number(it.epsilon), gradient_};
    const std::optional<SparseRows> sparse = sparse_rows(gradient_);
    if (!sparse) return apply("ApplyAdagradV2", inputs);
    // Adagrad squares the whole gradient of a row, so the parts for one index are summed first.
    const Value distinct = apply_op("Unique", {sparse->indices});
    inputs.back() = apply_op("UnsortedSegmentSum", {sparse->rows, distinct.output(1), element_count(distinct)});
    inputs.emplace_back(distinct);
    return apply("SparseApplyAdagradV2", inputs);
  }

  Value operator()(const RmsProp& it) const {
    return apply("ApplyRMSProp", {variable_, slot("squares"), slot("velocity"), number(it.learning_rate),
                                  number(it.rho), number(it.momentum), number(it.epsilon), gradient_});
  }

  Value operator()(const Adam& it) const {
    const Value step = number(step_);
    return apply("ApplyAdam",
                 {variable_, slot("m"), slot("v"), pow(number(it.beta1), step), pow(number(it.beta2), step),
                  number(it.learning_rate), number(it.beta1), number(it.beta2), number(it.epsilon), gradient_});
  }

  Value operator()(const AdamW& it) const {
    const Value decay = number(it.learning_rate) * number(it.weight_decay);
    const Value shrunk = apply("ApplyGradientDescent", {variable_, decay, variable_});
    const BuildScope after = GraphBuilder::of(variable_).control_dependencies({shrunk});
    return (*this)(Adam{it.learning_rate, it.beta1, it.beta2, it.epsilon});
  }

 private:
  Value number(const Input& setting) const {
    return cast(as_value(*graph_, setting, variable_.dtype()), variable_.dtype());
  }

  Value slot(std::string_view name, double initial = 0) const {
    const BuildScope scope = graph_->enter(root_block);
    const std::string whole = detail::format("{}/{}/{}", variable_.name(), optimizer_, name);
    return add_variable(*graph_, graph_->free_name(whole), apply_op("Fill", {shape_of(variable_), number(initial)}),
                        !is_resource_);
  }

  Value apply(const std::string& op, const std::vector<Input>& inputs, const Attributes& attributes = {}) const {
    return apply_op(is_resource_ ? "Resource" + op : op, inputs, attributes);
  }

  BuilderGraph* graph_;
  std::string_view optimizer_;
  Value variable_;
  Value gradient_;
  Value step_;
  bool is_resource_;
};

void check_trained(BuilderGraph& graph, const std::vector<Value>& gradients, const std::vector<Value>& variables) {
  require(gradients.size() == variables.size(), "there are {} gradients for {} variables", gradients.size(),
          variables.size());
  std::set<OpId> seen;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const OpId op = graph.op_of(variables[i]);
    const std::string name = quote(variables[i].name());
    require(op != none && graph.ops[op].role() == Role::resource, "{} is not a variable", name);
    require(seen.insert(op).second, "the variable {} is named twice", name);
    if (!gradients[i].has_value()) continue;
    require(gradients[i].dtype() == variables[i].dtype() && compatible(gradients[i].shape(), variables[i].shape()),
            "the variable {} is {} {}, but its gradient is {} {}", name, variables[i].dtype(), variables[i].shape(),
            gradients[i].dtype(), gradients[i].shape());
  }
  require(std::ranges::any_of(gradients, &Value::has_value), "none of the {} variables has a gradient",
          variables.size());
}

Value training_step(BuilderGraph& graph, std::vector<Value> gradients, const Optimizer& optimizer,
                    const std::vector<Value>& variables, std::vector<Value> before) {
  constexpr std::array<std::string_view, std::variant_size_v<Optimizer>> names{"Sgd",     "Momentum", "Adagrad",
                                                                               "RmsProp", "Adam",     "AdamW"};
  check_trained(graph, gradients, variables);
  const std::string_view name = names[optimizer.index()];
  GraphBuilder builder = GraphBuilder::of(variables[0]);
  const BuildScope scope = builder.name_scope(name);
  const bool has_loss = !before.empty();
  const bool keeps_squares = !std::holds_alternative<Sgd>(optimizer) && !std::holds_alternative<Momentum>(optimizer);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (!gradients[i].has_value()) continue;
    require(!keeps_squares || !dtypes::halves.contains(variables[i].dtype()),
            "{} is {}, which is too coarse for {}; keep it in float32, and cast it", quote(variables[i].name()),
            variables[i].dtype(), name);
    gradients[i] = graph.value(tensor_slot(graph, gradients[i]));  // this reads a gradient that is a variable
    const std::optional<SparseRows> sparse = sparse_rows(gradients[i]);
    before.push_back(sparse ? sparse->rows : gradients[i]);
    // so a bad index fails before any write
    if (sparse && !has_loss) before.push_back(gather(variables[i], sparse->indices));
  }
  const BuildScope after_gradients = builder.control_dependencies({builder.group(before)});

  Value step;
  if (std::holds_alternative<Adam>(optimizer) || std::holds_alternative<AdamW>(optimizer)) {
    const std::string counter = graph.free_name(graph.checked_name("steps"));
    step = count_up(add_variable(graph, counter, Tensor::scalar(Index{0}))) + 1;
  }
  std::vector<Value> updates;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (!gradients[i].has_value()) continue;
    const BuildScope beside = builder.device_scope(graph.ops[ref_of(variables[i]).op].device);
    updates.push_back(std::visit(VariableUpdater(name, variables[i], gradients[i], step), optimizer));
  }
  return builder.group(updates);
}

}  // namespace

std::vector<Value> variables_to_train(const Value& loss) {
  std::vector<Value> variables = GraphBuilder::of(loss).trainable_variables();
  require(
      !variables.empty(),
      "no variable is marked as trainable: the model's layers are all frozen, or it is a GraphDef, which marks none; "
      "name the variables to train, as in minimize(loss, optimizer, {{g.tensor(\"dense/kernel\")}})");
  return variables;
}

}  // namespace detail

Value minimize(const Value& loss, const Optimizer& optimizer, std::source_location where) {
  return detail::build_from({Input(loss, where)}, [&](detail::BuilderGraph& /*graph*/) {
    return minimize(loss, optimizer, detail::variables_to_train(loss));
  });
}

Value minimize(const Value& loss, const Optimizer& optimizer, const std::vector<Value>& variables,
               std::source_location where) {
  return detail::build_from({Input(loss, where)}, [&](detail::BuilderGraph& graph) {
    return detail::training_step(graph, gradients(loss, variables), optimizer, variables, {loss});
  });
}

Value apply_gradients(const std::vector<Value>& gradients, const Optimizer& optimizer,
                      const std::vector<Value>& variables, std::source_location where) {
  return detail::build_from(
      {Input(variables.empty() ? Value() : variables[0], where)},
      [&](detail::BuilderGraph& graph) { return detail::training_step(graph, gradients, optimizer, variables, {}); });
}

std::vector<Value> clip_by_global_norm(const std::vector<Value>& gradients, const Input& limit) {
  std::vector<Input> inputs{limit};
  inputs.insert(inputs.end(), gradients.begin(), gradients.end());
  return detail::build_from(inputs, [&](detail::BuilderGraph& graph) {
    std::vector<Input> squares;
    for (const Value& gradient : gradients) {
      if (!gradient.has_value()) continue;
      // The square of a 16-bit float soon overflows, so it is taken in float32.
      const Value wide = dtypes::halves.contains(gradient.dtype()) ? cast(gradient, DType::float32) : gradient;
      squares.emplace_back(cast(reduce_sum(square(wide)), DType::float64));
    }
    std::vector<Value> clipped = gradients;
    if (squares.empty()) return clipped;
    const Value most = cast(as_value(graph, limit, DType::float64), DType::float64);
    const Value factor = most / maximum(sqrt(apply_op("AddN", squares)), most);
    for (Value& gradient : clipped) {
      if (gradient.has_value()) gradient = gradient * cast(factor, gradient.dtype());
    }
    return clipped;
  });
}

}  // namespace runnel

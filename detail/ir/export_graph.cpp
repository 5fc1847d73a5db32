#include "../graph/custom_gradient.hpp"
#include "export.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <map>

namespace runnel::detail {
namespace {

using Names = std::vector<std::string>;

/// Hands on one output of a node that has a custom gradient. The node's inputs are inputs of this too, since that
/// gradient can reach them even where the output's own cannot, as through a Round.
struct GradientMark : KeepsShape {
  static constexpr std::string_view name = "IdentityN";
  static constexpr std::string_view signature = "input: T... -> output: dtype";
  static Launch bind(Binding& op) { return op.view(); }
};

/// Adds nodes under names that are free, and that TensorFlow accepts.
class NodeWriter {
 public:
  std::string reserve(std::string name) {
    const auto is_plain = [](char c) {
      return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    };
    if (name.ends_with(":0")) name.resize(name.size() - 2);
    std::ranges::replace(name, ':', '.');
    std::ranges::replace_if(name, [&](char c) { return !is_plain(c) && c != '.' && c != '/' && c != '-'; }, '_');
    if (name.empty() || !is_plain(name[0])) name.insert(0, "node");
    std::string free = name;
    for (int& uses = uses_[name]; uses++ > 0;) {
      free = name + '_' + std::to_string(uses);
      if (uses_.try_emplace(free, 1).second) break;
    }
    return free;
  }

  std::string add(Node node) {
    graph.add(std::move(node));
    return graph.nodes().back().name;
  }

  Graph graph;

 private:
  std::map<std::string, int> uses_;
};

/// Writes one program, or the body of one loop.
class ProgramWriter {
 public:
  ProgramWriter(NodeWriter& writer, const Program& program)
      : writer_(&writer), program_(&program), tensors_(program.values.size()) {}

  void write_request(const Request& names) {
    for (std::size_t i = 0; i < names.feeds.size(); ++i) {
      const Program::Input& feed = program_->feeds[i];
      const Attributes attributes{{"dtype", dtype(feed.value)}, {"shape", plain(feed.declared_shape)}};
      tensors_[feed.value] = add(names.feeds[i], "Placeholder", {}, attributes);
    }
    Names outputs;
    for (const std::string& name : names.fetches) outputs.push_back(writer_->reserve(name));
    for (const std::string& name : names.targets) outputs.push_back(writer_->reserve(name));
    const Names effects = write_steps();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (i >= program_->fetches.size()) {
        writer_->add({outputs[i], "NoOp", effects});
        continue;
      }
      const ValueId fetch = program_->fetches[i];
      writer_->add({outputs[i], "Identity", with(tensor(fetch), effects), {{"T", dtype(fetch)}}});
    }
  }

 private:
  DType dtype(ValueId value) const { return program_->values[value].dtype; }

  static Names with(const std::string& input, Names controls) {
    controls.insert(controls.begin(), input);
    return controls;
  }

  std::string add(const std::string& name, std::string op, Names inputs, Attributes attributes = {}) {
    return writer_->add({writer_->reserve(name), std::move(op), std::move(inputs), std::move(attributes)});
  }

  std::string constant(const std::string& name, const Tensor& value) {
    return add(name, "Const", each_trip_, {{"dtype", value.dtype()}, {"value", value}});
  }

  const std::string& tensor(ValueId value) {
    const Tensor& known = program_->values[value].value;
    if (tensors_[value].empty()) {
      require(bool(known), "it needs a value of a branch that is never taken");
      if (known.dtype() == DType::resource) {
        fail(Code::unimplemented, "it needs {}, whose contents a GraphDef cannot hold",
             handle_of(known)->what() == Variable::kind ? "a variable that is not constant" : handle_of(known)->what());
      }
      tensors_[value] = constant("constant", known);
    }
    return tensors_[value];
  }

  /// Returns a Switch node whose output 1 is live when the flag is set, and whose output 0 is live when it is not.
  const std::string& fork(ValueId flag) {
    std::string& node = forks_[flag];
    if (node.empty()) node = add("flag", "Switch", {tensor(flag), tensor(flag)}, {{"T", DType::boolean}});
    return node;
  }

  /// Returns the control inputs that make a node dead unless the flag is set.
  Names only_if(ValueId flag) {
    if (flag == none) return each_trip_;
    std::string& pivot = pivots_[flag];
    if (pivot.empty()) pivot = '^' + add("pivot", "Identity", {fork(flag) + ":1"}, {{"T", DType::boolean}});
    return {pivot};
  }

  /// Returns the control inputs that wait for the steps which must run, whether or not their branches are taken.
  Names write_steps() {
    Names effects;
    for (const Step& step : program_->steps) {
      try {
        const std::string node = write_step(step);
        if (step.pinned && !node.empty()) effects.push_back('^' + node);
      } catch (const Error&) {
        rethrow_in(step.operation->description());
      }
    }
    return effects.empty() ? effects : Names{'^' + add("effects", "ControlTrigger", effects)};
  }

  std::string write_step(const Step& step) {
    if (step.is<Step::Compute>()) return write_kernel(step);
    if (step.is<Step::Loop>()) return write_loop(step);
    if (step.is<Step::Branch>()) write_branch(step);
    if (step.is<Step::Merge>()) write_merge(step);
    if (step.is<Step::Recursion>()) fail(Code::unimplemented, "a recursive call cannot be written");
    // A dead fetch needs no node, since TensorFlow refuses one by itself.
    if (step.is<Step::Fail>() && step.failure()->cause != Failure::Cause::dead_value) {
      fail(Code::unimplemented, "it cannot run, so it cannot be written");
    }
    return "";
  }

  std::string write_kernel(const Step& step) {
    const Operation& operation = *step.operation;
    Node node{writer_->reserve(operation.name), std::string(operation.definition().name), {}, operation.attributes};
    if (operation.function) fail(Code::unimplemented, "the function of a dataset cannot be written");
    for (const ValueId input : step.inputs) node.inputs.push_back(tensor(input));
    if (node.op == "Dequantize") quantize_input(step, node);
    if (node.op == "ResourceGather" || node.op == "ResourceGatherNd") gather_from_constant(step, node);
    for (std::string& control : only_if(step.guard)) node.inputs.push_back(std::move(control));
    for (int i = 0; i < step.output_count(); ++i)
      tensors_[step.first_output + i] = detail::format("{}:{}", node.name, i);
    return writer_->add(std::move(node));
  }

  /// Runnel's Dequantize takes plain integers too, but TensorFlow's does not.
  void quantize_input(const Step& step, Node& node) {
    const DType given = dtype(step.inputs[0]);
    const DType quantized = quantized_dtype_of(storage_dtype(given));
    node.attributes.set("T", quantized);
    if (given == quantized) return;
    node.inputs[0] = add(node.name + "/Bitcast", "Bitcast", {node.inputs[0]}, {{"T", given}, {"type", quantized}});
  }

  /// The variable has become a constant, which TensorFlow's resource ops cannot take.
  void gather_from_constant(const Step& step, Node& node) {
    Attributes attributes{{"Tparams", dtype(step.inputs[0])}, {"Tindices", dtype(step.inputs[1])}};
    if (node.op == "ResourceGather") {
      const auto batch_dims = node.attributes.get<Index>("batch_dims");
      require(batch_dims >= 0, "a negative batch_dims cannot be written");
      attributes.set("batch_dims", batch_dims);
      attributes.set("Taxis", DType::int64);
      node.inputs.push_back(constant(node.name + "/axis", Tensor::scalar(batch_dims)));
    }
    node.op = node.op == "ResourceGather" ? "GatherV2" : "GatherNd";
    node.attributes = std::move(attributes);
  }

  /// Writes the nodes that compute whether the branch step's input selects flag `i`, and returns their result.
  std::string selects(const Step& step, int i) {
    const std::string& name = step.operation->name;
    const ValueId input = step.inputs[0];
    if (std::get<Step::Branch>(step.kind).selector == Selector::index) {
      const auto compare = [&](const char* op, int number) {
        return add(name, op, {tensor(input), constant(name, Tensor::scalar(number))}, {{"T", DType::int32}});
      };
      if (i + 1 < step.output_count()) return compare("Equal", i);
      return add(name, "LogicalOr", {compare("Less", 0), compare("GreaterEqual", i)});
    }
    std::string truth = tensor(input);
    const int rank = program_->values[input].shape.rank();
    if (rank > 0 || dtype(input) != DType::boolean) {
      if (rank != 0 || dtype(input) == DType::string) fail(Code::unimplemented, "its condition is not a scalar number");
      truth = add(name, "Cast", {truth}, {{"SrcT", dtype(input)}, {"DstT", DType::boolean}});
    }
    return i == 1 ? truth : add(name, "LogicalNot", {truth});
  }

  std::string merge(const std::string& name, const Names& inputs, DType merged) {
    return add(name, "Merge", inputs, {{"T", merged}, {"N", std::ssize(inputs)}});
  }

  void write_branch(const Step& step) {
    const std::string& name = step.operation->name;
    for (int i = 0; i < step.output_count(); ++i) {
      std::string flag = selects(step, i);
      if (step.guard != none) {
        const std::string inside = add(name, "Identity", with(flag, only_if(step.guard)), {{"T", DType::boolean}});
        flag = merge(name, {fork(step.guard), inside}, DType::boolean);
      }
      const bool goes_on = !each_trip_.empty() && step.first_output + i == program_->goes_on();
      tensors_[step.first_output + i] = goes_on ? add(name, "LoopCond", {flag}) : flag;
    }
  }

  void write_merge(const Step& step) {
    const std::string& name = step.operation->name;
    const DType merged = dtype(step.first_output);
    Names values;
    Names positions;
    std::string& any = tensors_[step.first_output + 2];
    for (int i = 0; i < std::ssize(step.merged_values()); ++i) {
      const ValueId flag = step.merged_flags()[i];
      if (is_flag(program_->values, flag, false)) continue;
      values.push_back(add(name, "Identity", with(tensor(step.merged_values()[i]), only_if(flag)), {{"T", merged}}));
      positions.push_back(add(name, "Const", only_if(flag), {{"dtype", DType::int32}, {"value", Tensor::scalar(i)}}));
      any = any.empty() ? tensor(flag) : add(name, "LogicalOr", {any, tensor(flag)});
    }
    if (values.empty()) return;
    tensors_[step.first_output] = merge(name, values, merged);
    tensors_[step.first_output + 1] = merge(name, positions, DType::int32);
  }

  /// Writes a loop as a TensorFlow 1 frame. Every loop gets one extra variable, so that there is always an Exit for
  /// control edges to wait for, and that Exit is returned.
  std::string write_loop(const Step& step) {
    const Program& body = *step.body();
    const std::string name = writer_->reserve(step.operation->name);
    ProgramWriter inner(*writer_, body);
    const auto enter = [&](const std::string& input, DType type, bool is_constant) {
      return add(name + "/Enter", "Enter", with(input, only_if(step.guard)),
                 {{"T", type}, {"frame_name", name}, {"is_constant", is_constant}, {"parallel_iterations", Index{1}}});
    };
    Names nexts;
    const auto carry = [&](const std::string& input, DType type) {
      return merge(name + "/Merge", {enter(input, type, false), nexts.emplace_back(writer_->reserve(name + "/Next"))},
                   type);
    };
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      const ValueId argument = body.feeds[i].value;
      if (body.values[argument].value) continue;
      inner.tensors_[argument] = i < body.carried ? carry(tensor(step.inputs[i]), inner.dtype(argument))
                                                  : enter(tensor(step.inputs[i]), inner.dtype(argument), true);
    }
    const std::string trip = carry(constant(name + "/trip", Tensor::scalar(true)), DType::boolean);
    inner.each_trip_ = {'^' + trip};
    if (body.values[body.goes_on()].value) {
      inner.tensors_[body.goes_on()] = add(name + "/LoopCond", "LoopCond", {inner.tensor(body.goes_on())});
    }

    Names going_on = inner.write_steps();
    going_on.push_back(inner.only_if(body.goes_on())[0]);
    const bool never_runs = is_flag(body.values, body.goes_on(), false);
    for (std::size_t i = 0; i < body.carried; ++i) {
      const ValueId next = never_runs ? body.feeds[i].value : body.next_values()[i];
      writer_->add({nexts[i], "NextIteration", with(inner.tensor(next), going_on), {{"T", inner.dtype(next)}}});
    }
    writer_->add({nexts.back(), "NextIteration", with(trip, going_on), {{"T", DType::boolean}}});

    const auto exit = [&](const std::string& input, DType type) {
      const std::string last = add(name + "/Switch", "Switch", {input, inner.tensor(body.goes_on())}, {{"T", type}});
      return add(name + "/Exit", "Exit", {last}, {{"T", type}});
    };
    for (int i = 0; i < step.output_count(); ++i) {
      tensors_[step.first_output + i] = exit(inner.tensor(body.exits()[i]), inner.dtype(body.exits()[i]));
    }
    return exit(trip, DType::boolean);
  }

  NodeWriter* writer_;
  const Program* program_;
  Names tensors_;  // the tensor name of each value that has been written
  std::map<ValueId, std::string> forks_;
  std::map<ValueId, std::string> pivots_;
  Names each_trip_;  // in a loop, the control input that ties a node to the loop's frame
};

}  // namespace

void mark_custom_gradient(const LoweredSite& site) {
  std::string type = gradient_type_of(site.node);
  // The mark does not have the node's op, so it must not name a rule that it would seem to follow.
  if (!type.empty() && site.node.op != "IdentityN") type = detail::format("{} of {}", type, site.node.op);
  const Function* callee = called_function(site.library, site.node);
  if (type.empty() && callee != nullptr) type = callee->gradient;
  if (type.empty()) return;
  ProgramBuilder& builder = site.builder;
  const auto is_float = [&](const Operand& operand) {
    return !operand.failed && operand.variable == nullptr && dtypes::inexact.contains(builder.dtype(operand));
  };
  for (Operand& output : site.outputs) {
    if (!is_float(output)) continue;
    std::vector<Operand> inputs{output};
    const bool inputs_may_be_dead = site.node.op.ends_with("Merge");
    if (!inputs_may_be_dead) std::ranges::copy_if(site.inputs, std::back_inserter(inputs), is_float);
    std::vector<DType> dtypes(inputs.size());
    std::ranges::transform(inputs, dtypes.begin(), [&](const Operand& input) { return builder.dtype(input); });
    const Operation mark{
        &own_kernel<GradientMark>, site.name, {{"T", dtypes}, {gradient_type_attribute, type}}, {dtypes[0]}};
    output = builder.add({.operation = mark}, inputs, output.guard)[0];
  }
}

Graph export_graph(const Program& program, const Request& names) {
  NodeWriter writer;
  try {
    ProgramWriter(writer, program).write_request(names);
  } catch (...) {
    rethrow_in("cannot write the optimised graph");
  }
  return std::move(writer.graph);
}

}  // namespace runnel::detail

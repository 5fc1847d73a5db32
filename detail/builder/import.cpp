#include "import.hpp"

#include "../ir/lowering.hpp"
#include "../session/model_parts.hpp"
#include "control_flow.hpp"
#include "custom_gradients.hpp"

#include <runnel/graph/endpoints.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

/// What the importers of one request share.
struct ImportJob {
  BuilderGraph* graph;
  std::vector<const Function*> inlining{};
  std::size_t inlined_nodes = 0;
  std::vector<OpId> reading_gradients{};  // the ops so far whose custom gradients may read variables
};

/// Whether a loop's body returns an argument as it got it.
bool is_loop_invariant(const Function& body, std::size_t position) {
  if (position >= std::min(body.arguments.size(), body.results.size())) return false;
  std::string_view source = body.results[position].source;
  for (std::size_t hops = 0; hops <= body.body.nodes().size(); ++hops) {
    if (source == body.arguments[position].name) return true;
    const Node* node = body.body.find(source.substr(0, source.find(':')));
    if (node == nullptr || node->op != "Identity" || node->inputs.empty() || !gradient_type_of(*node).empty()) break;
    source = node->inputs[0];
  }
  return false;
}

/// The model's own nodes owe nothing to the scopes in which they are first asked for.
BuildScope plain_scope(BuilderGraph& graph) {
  BuildScope scope = graph.open_scope();
  graph.context() = {.caller = graph.context().caller};
  return scope;
}

/// Imports the nodes of the model's graph, or of one call of a function.
class Importer {
 public:
  using Done = std::map<const Node*, LoadedNode>;

  /// With the builder graph's own `done`, nodes stay the model's where they can.
  Importer(ImportJob& job, Done& done) : job_(&job), nodes_(&job.graph->base.graph()), done_(&done) {}

  void feed(std::string_view tensor, SlotId slot) {
    const TensorName name = TensorName::parse(tensor);
    const Node& node = node_named(name.node);
    if (is_input(node)) {
      const Fact declared{node.attributes.get<DType>("dtype"), declared_shape(node.attributes, *nodes_)};
      const Fact& given = graph().fact(slot);
      require(given.dtype == declared.dtype && compatible(given.shape, declared.shape),
              "the model's input {} is {} {}, but the value is {} {}", quote(node.name), declared.dtype, declared.shape,
              given.dtype, given.shape);
    }
    feeds_[{&node, name.port}] = slot;
  }

  const LoadedNode& import(std::string_view name) {
    const Node* wanted = &node_named(name);
    std::set<const Node*> on_path;
    for (std::vector<const Node*> pending{wanted}; !pending.empty();) {
      const Node* node = pending.back();
      if (done_->contains(node)) {
        pending.pop_back();
      } else if (on_path.insert(node).second) {
        for (const std::string& input : sources_of(*node)) {
          const Node* source = needed_for(input);
          if (source == nullptr || done_->contains(source)) continue;
          require(!on_path.contains(source), "the graph has a cycle through {}", describe_node(node->name, node->op));
          pending.push_back(source);
        }
      } else {
        const bool is_fed = depends_on_feed(*node);
        LoadedNode loaded = is_shared(*node, is_fed) ? shared_node(*node) : build(*node);
        loaded.depends_on_feed = is_fed;
        done_->emplace(node, std::move(loaded));
      }
    }
    return done_->at(wanted);
  }

  /// The slots of an input, which may stand for a whole list.
  Slots slots_of(std::string_view input) {
    const TensorName name = TensorName::parse(input);
    const bool is_whole_list = function_ != nullptr && name.node.size() == input.size();
    std::span<const SlotId> all;
    if (const auto argument = arguments_.find(name.node); argument != arguments_.end()) {
      all = argument->second;
    } else if (needed_for(input) == nullptr) {
      return {feeds_.at({&node_named(name.node), name.port})};
    } else {
      const LoadedNode& source = import(node_part(input));
      const std::size_t colon = name.node.find(':');
      all = source.outputs;
      if (colon != std::string_view::npos) all = source.output_names.select(all, name.node.substr(colon + 1));
    }
    if (is_whole_list) return {all.begin(), all.end()};
    require(name.port >= 0 && std::cmp_less(name.port, all.size()), "there is no tensor {}", quote(input));
    return {all[name.port]};
  }

  Slots results_of_call(const FunctionName& callee, const Slots& arguments, const std::string& name) {
    return inline_call(callee, arguments, name).outputs;
  }

 private:
  /// A tensor of this call that the custom gradient of an op uses: which op, and which of its captures.
  struct AwaitedCapture {
    OpId op;
    std::size_t position;
  };

  BuilderGraph& graph() const { return *job_->graph; }
  bool keeps_nodes() const { return done_ == &graph().loaded_nodes; }

  static std::string_view node_part(std::string_view input) {
    const std::string_view name = TensorName::parse(input).node;
    return name.substr(0, name.find(':'));
  }

  const Node& node_named(std::string_view name) const {
    if (const Node* node = nodes_->find(name)) return *node;
    fail(Code::invalid_argument, "{} names no node of the graph{}", quote(name), suggest_names(*nodes_, name));
  }

  Role role_of(const Node& node) const {
    if (const KernelEntry* kernel = graph().kernels.find(node.op)) return kernel->op.role;
    return graph().base.graph().find_function(node.op) != nullptr ? Role::call : Role::computed;
  }

  /// Null if the input is an argument or is fed.
  const Node* needed_for(std::string_view input) const {
    const TensorName name = TensorName::parse(input);
    if (arguments_.contains(name.node) && (name.port != TensorName::control || nodes_->find(name.node) == nullptr)) {
      return nullptr;
    }
    const Node* node = &node_named(node_part(input));
    return feeds_.contains({node, name.port == TensorName::control && is_input(*node) ? 0 : name.port}) ? nullptr
                                                                                                        : node;
  }

  /// A loop of TensorFlow 1 counts as one node, its Exit, whose inputs are all that enters it.
  std::vector<std::string> sources_of(const Node& node) const {
    if (role_of(node) != Role::exit) return node.inputs;
    std::vector<std::string> entering;
    std::set<const Node*> seen{&node};
    for (std::vector<std::pair<const Node*, int>> pending{{&node, 1}}; !pending.empty();) {
      const auto [inner, depth] = pending.back();
      pending.pop_back();
      const int source_depth = role_of(*inner) == Role::enter ? depth - 1 : depth;
      for (const std::string& input : inner->inputs) {
        const Node& source = node_named(node_part(input));
        if (source_depth == 0) {
          entering.push_back(input);
        } else if (seen.insert(&source).second) {
          pending.emplace_back(&source, source_depth + (role_of(source) == Role::exit ? 1 : 0));
        }
      }
    }
    return entering;
  }

  /// Those that start with "_" are TensorFlow's own notes.
  Attributes substituted(const Attributes& attributes) const {
    Attributes own;
    for (const auto& [name, value] : attributes) {
      const auto* placeholder = std::get_if<AttributePlaceholder>(&value);
      const Attribute* given = placeholder != nullptr ? call_attributes_.find(placeholder->name) : &value;
      if (given != nullptr && !name.starts_with('_')) own.set(name, *given);
    }
    return own;
  }

  bool depends_on_feed(const Node& node) const {
    return !feeds_.empty() && std::ranges::any_of(sources_of(node), [this](const std::string& input) {
      const Node* source = needed_for(input);
      return source == nullptr || done_->at(source).depends_on_feed;
    });
  }

  /// Whether all copies of the graph use the model's own node: a variable, a constant, or an input that is not fed.
  bool is_shared(const Node& node, bool depends_on_feed) const {
    const bool is_source = node.inputs.empty() && role_of(node) != Role::call;
    return function_ == nullptr && !keeps_nodes() && (is_source || (is_input(node) && !depends_on_feed));
  }

  LoadedNode build(const Node& node) {
    const Role role = role_of(node);
    BuiltOp op{.type = node.op, .attributes = substituted(node.attributes), .device = node.device};
    op.name = keeps_nodes() ? node.name : prefix_ + node.name;
    op.is_loaded = keeps_nodes();
    for (const std::string& input : sources_of(node)) {
      const Node* source = needed_for(input);
      if (source != nullptr && !done_->at(source).is_unchanged) op.is_loaded = false;
      if (!input.starts_with('^')) {
        std::ranges::copy(slots_of(input), std::back_inserter(op.inputs));
      } else if (source != nullptr) {
        std::ranges::copy(done_->at(source).ops, std::back_inserter(op.controls));
      }
    }
    if (role == Role::call || role == Role::conditional || role == Role::loop) {
      return with_gradient_of(node, op, build_functional(role, op));
    }
    if (role == Role::exit) return build_old_loop(std::move(op));
    // A handle stays the variable's own slot, which is what its gradient is asked for by.
    if (role == Role::identity && !op.is_loaded && op.inputs.size() == 1 && op.controls.empty() &&
        graph().fact(op.inputs[0]).dtype == DType::resource) {
      return {op.inputs};
    }
    const OpId id = graph().add(std::move(op), true);
    if (const std::string type = gradient_type_of(node); !type.empty()) set_custom_gradient(id, node, type);
    return loaded_as(id);
  }

  void set_custom_gradient(OpId id, const Node& node, const std::string& type) {
    const CustomGradient& gradient = graph().ops[id].custom_gradient.emplace(custom_gradient_named(graph(), type));
    const auto is_of_graph = [](const CustomGradient::Capture& capture) { return capture.source.function.empty(); };
    if (std::ranges::any_of(gradient.captures, is_of_graph)) job_->reading_gradients.push_back(id);
    if (take_captures_from_inputs(graph(), id)) return;
    for (std::size_t i = 0; i < gradient.captures.size(); ++i) {
      if (Importer* call = call_of(gradient.captures[i].source.function, node)) call->awaited_.push_back({id, i});
    }
  }

  /// The call around a node whose tensors the node's gradient means by those of this function. Null if there is none.
  Importer* call_of(const std::string& function, const Node& node) {
    for (Importer* call = this; call != nullptr && call->function_ != nullptr; call = call->caller_) {
      if (call->function_->name == function) return call;
    }
    // TensorFlow copies a function that it differentiates, and names only one of the copies.
    const Function* named = graph().base.graph().find_function(function);
    const Node* twin = named != nullptr && function_ != nullptr ? named->body.find(node.name) : nullptr;
    return twin != nullptr && gradient_type_of(*twin) == gradient_type_of(node) ? this : nullptr;
  }

  /// In a copy of a function the nodes keep their names, but the arguments only their order.
  std::string own_name_of(const SavedGradient::Capture& capture) const {
    const std::vector<Function::Argument>& original = function_named({capture.function}).arguments;
    const auto argument = std::ranges::find(original, node_part(capture.tensor), &Function::Argument::name);
    const std::size_t position = argument - original.begin();
    const bool is_argument = position < std::min(original.size(), function_->arguments.size());
    return is_argument ? function_->arguments[position].name : capture.tensor;
  }

  /// It waits until the rest of the call is imported, since a gradient may use a tensor that comes after its own node.
  void import_captures() {
    while (!awaited_.empty()) {
      const auto [op, position] = awaited_.back();
      awaited_.pop_back();
      CustomGradient::Capture& capture = graph().ops[op].custom_gradient.value().captures[position];
      try {
        capture.slot = slots_of(own_name_of(capture.source)).at(0);
      } catch (const Error& error) {
        capture.failure = std::make_shared<const Error>(error);
      }
      pass_captures_as_inputs(graph(), op);
    }
  }

  /// An inlined node leaves no op that could carry a gradient of its own. So an IdentityN of its results and its
  /// inputs does, as with `tf.custom_gradient`.
  LoadedNode with_gradient_of(const Node& node, const BuiltOp& op, LoadedNode inlined) const {
    const Function* callee = called_function(graph().base.graph(), node);
    const std::string type = gradient_type_of(node);
    if (inlined.outputs.empty() || (type.empty() && (callee == nullptr || callee->gradient.empty()))) return inlined;
    BuiltOp identity{.type = "IdentityN", .inputs = inlined.outputs, .name = op.name + "/results"};
    std::ranges::copy(op.inputs, std::back_inserter(identity.inputs));
    if (type.empty()) {
      const auto attributes = callee->name == op.type ? std::make_shared<const Attributes>(op.attributes)
                                                      : op.attributes.get<FunctionName>("f").attributes;
      identity.custom_gradient = gradient_of_call({callee->gradient, attributes}, inlined.outputs.size(), op.inputs);
    } else {
      identity.custom_gradient = {detail::format("{} of {}", type, node.op)};  // no rule fits the IdentityN
    }
    const Slots& outputs = graph().ops[graph().add(std::move(identity))].outputs;
    for (std::size_t i = 0; i < inlined.outputs.size(); ++i) {
      if (graph().fact(outputs[i]).dtype != DType::resource) inlined.outputs[i] = outputs[i];
    }
    return inlined;
  }

  LoadedNode shared_node(const Node& node) const {
    const BuildScope scope = plain_scope(graph());
    return Importer(*job_, graph().loaded_nodes).import(node.name);
  }

  LoadedNode loaded_as(OpId id) const {
    const BuiltOp& op = graph().ops[id];
    return {op.outputs, graph().signature_of(*op.kernel).output_names(with_defaults(op)), {id}, op.is_loaded};
  }

  /// It stays the model's own. Its inputs only tell a gradient that the way leads through it.
  LoadedNode build_old_loop(BuiltOp op) const {
    if (!keeps_nodes()) {
      fail(Code::unimplemented, "{} ends a loop of TensorFlow 1, which cannot be copied",
           describe_node(op.name, op.type));
    }
    const auto* dtype = std::get_if<DType>(op.attributes.find("T"));
    const Fact fact = unknown_fact(dtype != nullptr ? *dtype : DType::invalid);
    op.is_loaded = true;
    op.kernel = &graph().kernel_of(op.type);
    const OpId id = graph().append(std::move(op));
    graph().add_output(id, fact);
    return loaded_as(id);
  }

  LoadedNode build_functional(Role role, const BuiltOp& op) {
    const BuildScope scope = graph().open_scope();
    BuildContext& context = graph().context();
    std::ranges::copy(op.controls, std::back_inserter(context.controls));
    if (!op.device.empty()) context.device = op.device;
    try {
      if (role == Role::conditional) return build_conditional(op);
      if (role == Role::loop) return build_loop(op);
      if (graph().kernels.find(op.type) == nullptr) {
        return inline_call({op.type, std::make_shared<const Attributes>(op.attributes)}, op.inputs, op.name);
      }
      LoadedNode call = inline_call(op.attributes.get<FunctionName>("f"), op.inputs, op.name);
      call.output_names = {};  // the op has one list
      return call;
    } catch (...) {
      rethrow_in(describe_node(op.name, op.type));
    }
  }

  LoadedNode build_conditional(const BuiltOp& op) {
    const bool by_index = op.attributes.find("branches") != nullptr;
    const auto functions = by_index ? op.attributes.get<std::vector<FunctionName>>("branches")
                                    : std::vector{op.attributes.get<FunctionName>("else_branch"),
                                                  op.attributes.get<FunctionName>("then_branch")};
    require(!functions.empty() && !op.inputs.empty(), "it needs a branch and an input");
    std::vector<BlockId> branches;
    for (const FunctionName& function : functions) {
      const BuildScope scope = graph().enter(branches.emplace_back(open_block(graph())));
      graph().blocks[branches.back()].results =
          inline_call(function, {op.inputs.begin() + 1, op.inputs.end()}, op.name).outputs;
    }
    const Slots outputs = close_conditional(graph(), by_index ? "Case" : "If", op.inputs[0], branches);
    return {outputs, {}, {graph().blocks[branches[0]].owner}};
  }

  /// What a trip hands on unchanged, such as weights and handles, is used from outside instead of being carried.
  LoadedNode build_loop(const BuiltOp& op) {
    const auto body = op.attributes.get<FunctionName>("body");
    std::vector<std::size_t> carried;
    for (std::size_t i = 0; i < op.inputs.size(); ++i) {
      if (!is_loop_invariant(function_named(body), i)) carried.push_back(i);
    }
    const auto picked = [&](const Slots& all) {
      require(all.size() == op.inputs.size(), "its body gives {} results for {} inputs", all.size(), op.inputs.size());
      Slots some;
      for (const std::size_t i : carried) some.push_back(all[i]);
      return some;
    };
    const auto completed = [&](const Slots& some) {
      Slots all = op.inputs;
      for (std::size_t i = 0; i < carried.size(); ++i) all[carried[i]] = some[i];
      return all;
    };
    const Slots outputs = trace_loop(
        graph(), picked(op.inputs),
        [&](const Slots& values) {
          return inline_call(op.attributes.get<FunctionName>("cond"), completed(values), op.name + "/cond").outputs;
        },
        [&](const Slots& values) { return picked(inline_call(body, completed(values), op.name + "/body").outputs); });
    return {completed(outputs), {}, {graph().blocks[graph().context().block].ops.back()}};
  }

  const Function& function_named(const FunctionName& callee) const {
    if (const Function* function = graph().base.graph().find_function(callee.name)) return *function;
    fail(Code::not_found, "the graph's library has no function {}", quote(callee.name));
  }

  LoadedNode inline_call(const FunctionName& callee, const Slots& arguments, const std::string& name) {
    const Function& function = function_named(callee);
    if (std::ranges::find(job_->inlining, &function) != job_->inlining.end()) {
      fail(Code::unimplemented, "the function {} calls itself, so it cannot be built upon", quote(callee.name));
    }
    job_->inlined_nodes += function.body.nodes().size() + 1;
    const Limits& limits = parts_of(job_->graph->base).limits;
    if (job_->inlined_nodes > limits.nodes) refuse_past("nodes", limits.nodes, "the size of the inlined graph");
    if (std::ssize(job_->inlining) == limits.nested_calls) {
      refuse_past("nested_calls", limits.nested_calls, "the depth of the call of " + quote(callee.name));
    }
    Done done;
    Importer inner(*job_, done);
    inner.caller_ = this;
    inner.function_ = &function;
    inner.nodes_ = &function.body;
    inner.prefix_ = name + '/';
    inner.call_attributes_ = function.defaults;
    for (const auto& [key, value] : callee.attributes ? substituted(*callee.attributes) : Attributes()) {
      inner.call_attributes_.set(key, value);
    }
    inner.take_arguments(arguments);
    job_->inlining.push_back(&function);
    LoadedNode call = inner.import_body();
    job_->inlining.pop_back();
    return call;
  }

  void take_arguments(std::span<const SlotId> given) {
    for (const Function::Argument& argument : function_->arguments) {
      const std::size_t count = dtypes_of(argument, call_attributes_).size();
      require(count <= given.size(), "the function {} gets too few arguments", quote(function_->name));
      arguments_[argument.name] = {given.begin(), given.begin() + static_cast<Index>(count)};
      given = given.subspan(count);
    }
    require(given.empty(), "the function {} gets {} arguments too many", quote(function_->name), given.size());
  }

  /// As in TensorFlow, whatever has an effect runs with the call, needed or not.
  LoadedNode import_body() {
    const std::size_t earlier_gradients = job_->reading_gradients.size();
    LoadedNode call;
    for (const Node& node : nodes_->nodes()) {
      const KernelEntry* kernel = graph().kernels.find(node.op);
      const Role role = role_of(node);
      const bool is_target = std::ranges::find(function_->targets, node.name) != function_->targets.end();
      const bool may_act = role == Role::call || role == Role::conditional || role == Role::loop ||
                           (kernel != nullptr && kernel->op.stateful);
      for (const OpId op : is_target || may_act ? import(node.name).ops : std::vector<OpId>()) {
        if (is_target || role == Role::call || has_effects(graph(), op)) call.ops.push_back(op);
      }
    }
    for (const Function::Result& result : function_->results) {
      const Slots sources = slots_of(result.source);
      call.output_names.add(result.argument.name, sources.size());
      for (const SlotId source : sources) call.outputs.push_back(after(call.ops, source, result.argument.name));
    }
    import_captures();
    if (graph().context().block == root_block) {
      read_after(call.ops, std::span(job_->reading_gradients).subspan(earlier_gradients));
    }
    return call;
  }

  /// Makes the custom gradients of some ops read variables only after these effects.
  void read_after(std::vector<OpId> effects, std::span<const OpId> readers) const {
    std::erase_if(effects, [this](OpId effect) { return graph().ops[effect].kernel->op.only_reads; });
    for (const OpId reader : readers) graph().ops[reader].custom_gradient.value().forward_writes = effects;
  }

  /// In a block, all effects run anyway.
  SlotId after(const std::vector<OpId>& effects, SlotId slot, const std::string& name) const {
    if (graph().context().block != root_block || graph().fact(slot).dtype == DType::resource) return slot;
    const OpId identity = graph().add({"Identity", {slot}, {}, prefix_ + name, effects});
    return graph().ops[identity].outputs[0];
  }

  ImportJob* job_;
  const Graph* nodes_;
  Done* done_;
  std::map<std::pair<const Node*, int>, SlotId> feeds_;
  Importer* caller_ = nullptr;
  std::vector<AwaitedCapture> awaited_;
  const Function* function_ = nullptr;
  std::map<std::string, Slots, std::less<>> arguments_;
  Attributes call_attributes_;
  std::string prefix_ = graph().context().prefix;
};

}  // namespace

Value import_value(BuilderGraph& graph, std::string_view name) {
  const BuildScope scope = plain_scope(graph);
  ImportJob job{&graph};
  Importer importer(job, graph.loaded_nodes);
  const LoadedNode& node = importer.import(TensorName::parse(name).node);
  if (!node.outputs.empty() || name.find(':') != std::string_view::npos) {
    return graph.value(importer.slots_of(name).at(0));
  }
  return graph.value_of_op(node.ops.size() == 1 ? node.ops[0] : graph.add({.type = "NoOp", .controls = node.ops}));
}

Slots import_between(BuilderGraph& graph, const std::map<std::string, SlotId>& feeds,
                     const std::vector<std::string>& fetches) {
  ImportJob job{&graph};
  Importer::Done done;
  Importer importer(job, done);
  for (const auto& [tensor, slot] : feeds) importer.feed(tensor, slot);
  Slots results;
  results.reserve(fetches.size());
  for (const std::string& fetch : fetches) results.push_back(importer.slots_of(fetch).at(0));
  return results;
}

Slots import_call(BuilderGraph& graph, const FunctionName& callee, const Slots& arguments, const std::string& name) {
  ImportJob job{&graph};
  Importer::Done done;
  return Importer(job, done).results_of_call(callee, arguments, name);
}

}  // namespace runnel::detail

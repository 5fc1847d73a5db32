// What is known of a graph's tensors before it runs. An imported node is inferred when it is first asked about.

#include "graph.hpp"
#include "tensor.hpp"

#include <algorithm>

namespace runnel::libtensorflow {
namespace {

using Progress = TF_Operation::Inference;

ShapeRefiner<>& refiner_of(TF_Graph& graph) {
  return graph.refiner ? *graph.refiner : graph.refiner.emplace(graph.core);
}

/// What is known, and where that has gaps, what a note says.
PartialShape filled_in(const PartialShape& known, const PartialShape& note) {
  if (!known.has_rank()) return note;
  if (!note.has_rank() || !compatible(known, note)) return known;
  Dims dims = known.dims();
  std::ranges::transform(dims, note.dims(), dims.begin(), [](Index a, Index b) { return std::max(a, b); });
  return dims;
}

const PartialShape& shape_so_far(TF_Output output) { return output.oper->outputs[output.index].shape; }

/// What TensorFlow knows of an op's first output, where Runnel's own rule leaves that to the run or there is none.
PartialShape promised_shape(const TF_Operation& operation, const Node& node) {
  const bool is_summary = node.op.ends_with("Summary") || node.op.ends_with("SummaryV2");
  if (is_summary && operation.outputs[0].type == TF_STRING) return {};
  // A node that is still being added has no inputs yet. It is asked again if its rank is still unknown.
  if (node.op == "Assign" && !operation.inputs.empty()) return shape_so_far(operation.inputs[1]);
  const auto* layout = std::get_if<std::string>(node.attributes.find("data_format"));
  if (node.op.starts_with("FusedBatchNorm")) return PartialShape::of_rank(layout != nullptr ? std::ssize(*layout) : 4);
  return PartialShape::unknown();
}

/// Adds that, what the exporter has noted in `_output_shapes`, and the shapes that TensorFlow gives to handles.
void add_known_shapes(TF_Operation& operation) {
  const Node& node = operation.graph->node_of(operation);
  const auto* noted = std::get_if<std::vector<PartialShape>>(node.attributes.find("_output_shapes"));
  for (std::size_t i = 0; i < operation.outputs.size(); ++i) {
    TF_Operation::Output& output = operation.outputs[i];
    if (noted != nullptr && i < noted->size()) output.shape = filled_in(output.shape, (*noted)[i]);
    if (i == 0) output.shape = filled_in(output.shape, promised_shape(operation, node));
    if (output.type != TF_RESOURCE || !operation.schema->is_stateful ||
        operation.schema->outputs[0].dtype != DType::resource)
      continue;
    const bool is_pair = node.op.starts_with("TensorArray") || node.op == "StackV2";
    output.shape = is_pair ? PartialShape{2} : filled_in(output.shape, {});
  }
}

void infer_shapes(TF_Operation& operation) {
  operation.inference = Progress::failed;
  ShapeRefiner<>& refiner = refiner_of(*operation.graph);
  if (operation.outputs.empty()) refiner.check('^' + operation.name);
  for (int i = 0; TF_Operation::Output & output : operation.outputs)
    output.shape = refiner.shape(tensor_name({&operation, i++}));
  add_known_shapes(operation);
  operation.inference = Progress::done;
}

/// Whether the refiner accepts the node with all that leads to it. If not, a run that needs it tells why.
bool is_inferred(TF_Operation& operation) {
  if (operation.inference != Progress::pending) return operation.inference == Progress::done;
  try {
    infer_shapes(operation);
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// The node that has made a resource, from beyond the loops and branches that its handle has entered.
const TF_Operation& maker_of(TF_Output handle) {
  const auto passes_on = [](const std::string& op) { return op == "Enter" || op == "Switch" || op == "Identity"; };
  while (passes_on(handle.oper->graph->node_of(*handle.oper).op) && !handle.oper->inputs.empty() &&
         handle.oper->inputs[0].oper->position < handle.oper->position)
    handle = handle.oper->inputs[0];
  return *handle.oper;
}

/// Adds a node whose inputs are placeholders of their shapes, unless they are constants, or the handles of variables
/// and TensorArrays, whose own nodes declare what they hold.
void add_with_inputs_cut(Graph& graph, const TF_Operation& operation, const std::string& name) {
  Node node = operation.graph->node_of(operation);
  node.name = name;
  node.inputs.clear();
  for (const TF_Output input : operation.inputs) {
    const TF_Operation& maker = TF_OperationOutputType(input) == TF_RESOURCE ? maker_of(input) : *input.oper;
    const Node& source = operation.graph->node_of(maker);
    const std::string& own = node.inputs.emplace_back(name + '/' + std::to_string(node.inputs.size()));
    const Attributes declared{{"dtype", value_dtype(TF_OperationOutputType(input))}, {"shape", shape_so_far(input)}};
    if (TF_OperationOutputType(input) == TF_RESOURCE && (source.op == "VarHandleOp" || source.op == "TensorArrayV3")) {
      add_with_inputs_cut(graph, maker, own);
    } else {
      graph.add(source.op == "Const" ? Node{own, "Const", {}, source.attributes}
                                     : Node{own, "Placeholder", {}, declared});
    }
  }
  graph.add(std::move(node));
}

/// The refiner knows only what a run could compute, and nothing of `_output_shapes`. So a node inside a loop of
/// TensorFlow 1, in a branch that is never taken, or after an op with no kernel, is inferred from its inputs' shapes.
void infer_alone(TF_Operation& operation) {
  operation.was_inferred_alone = true;
  const Node& node = operation.graph->node_of(operation);
  if (node.op.ends_with("Enter")) {
    // A value that the loop carries may change its shape.
    const auto* is_constant = std::get_if<bool>(node.attributes.find("is_constant"));
    if (is_constant != nullptr && *is_constant) operation.outputs[0].shape = shape_so_far(operation.inputs[0]);
  } else if (node.op.ends_with("NextIteration") || node.op.ends_with("Exit")) {
    operation.outputs[0].shape = shape_so_far(operation.inputs[0]);
  } else if (node.op == "LoopCond") {
    operation.outputs[0].shape = {};
  } else {
    try {
      Graph graph;
      for (const auto& entry : operation.graph->core.functions()) graph.share_function(entry.second);
      add_with_inputs_cut(graph, operation, "node");
      ShapeRefiner refiner(graph);
      for (int i = 0; TF_Operation::Output & output : operation.outputs)
        output.shape = filled_in(output.shape, refiner.shape("node:" + std::to_string(i++)));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the shapes stay unknown
    }
  }
  add_known_shapes(operation);
}

const PartialShape& known_shape(TF_Graph& graph, TF_Output output) {
  checked(graph, output);
  // By their positions, which puts each after its inputs.
  std::map<std::size_t, TF_Operation*> unsettled;
  for (std::vector pending{output.oper}; !pending.empty();) {
    TF_Operation& next = *pending.back();
    pending.pop_back();
    const auto has_rank = [](const TF_Operation::Output& each) { return each.shape.has_rank(); };
    const bool is_settled =
        next.was_inferred_alone || (is_inferred(next) && std::ranges::all_of(next.outputs, has_rank));
    if (is_settled || !unsettled.emplace(next.position, &next).second) continue;
    for (const TF_Output input : next.inputs) pending.push_back(input.oper);
  }
  for (const auto& entry : unsettled) infer_alone(*entry.second);
  return shape_so_far(output);
}

}  // namespace

void check_shapes(TF_Operation& operation) {
  const Node& node = operation.graph->node_of(operation);
  // The functions that a node names may be added after it, and a loop of TensorFlow 1 has shapes only once it is whole.
  const auto names_function = [](const auto& entry) { return kind_of(entry.second).type == TF_ATTR_FUNC; };
  if (std::ranges::any_of(node.attributes, names_function) || node.op.ends_with("Enter")) return;
  for (const std::string& input : node.inputs) {
    if (is_inferred(*operation.graph->find(InputName::parse(input).node))) continue;
    operation.inference = Progress::failed;
    return;
  }
  try {
    infer_shapes(operation);
  } catch (const Error& error) {
    if (error.code() == Code::invalid_argument) throw;
  }
}

}  // namespace runnel::libtensorflow

using namespace runnel;
using namespace runnel::libtensorflow;

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  return guarded(status, -1, [&] {
    const std::scoped_lock lock(given(graph, "the graph").mutex);
    return known_shape(*graph, output).rank();
  });
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims, TF_Status* status) {
  guarded(status, [&] {
    const std::scoped_lock lock(given(graph, "the graph").mutex);
    const PartialShape& shape = known_shape(*graph, output);
    require(num_dims == shape.rank(), "the rank of {} is {}, not {}", quote(tensor_name(output)), shape.rank(),
            num_dims);
    if (shape.has_rank()) std::ranges::copy(shape.dims(), given(dims, num_dims).begin());
  });
}

unsigned char TF_TryEvaluateConstant(TF_Graph* graph, TF_Output output, TF_Tensor** result, TF_Status* status) {
  return guarded(status, [&] {
    given(result, "the place for the result") = nullptr;
    const std::scoped_lock lock(given(graph, "the graph").mutex);
    const DType dtype = value_dtype(checked(*graph, output).type);
    if (dtypes::handles.contains(dtype) || !is_inferred(*output.oper)) return 0;
    const std::optional<Tensor> value = refiner_of(*graph).constant(tensor_name(output));
    if (value) *result = c_tensor(*value).release();
    return value ? 1 : 0;
  });
}

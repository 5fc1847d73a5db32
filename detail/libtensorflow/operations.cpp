// Reading a node: its names and its edges.

#include "graph.hpp"
#include "protos.hpp"

#include <algorithm>

using namespace runnel;
using namespace runnel::libtensorflow;

namespace {

template <class T>
bool has_item(const std::vector<T>& items, int index) {
  return index >= 0 && index < std::ssize(items);
}

/// Copies as many as there is room for, and returns how many there are.
template <class T>
int copy_items(const TF_Operation* operation, const std::vector<T>& items, T* to, int room) {
  const std::scoped_lock lock(operation->graph->mutex);
  std::copy_n(items.begin(), std::clamp<Index>(room, 0, std::ssize(items)), to);
  return static_cast<int>(items.size());
}

int argument_length(const TF_Operation* operation, std::vector<OpSchema::Argument> OpSchema::* side, const char* name,
                    TF_Status* status) {
  return guarded(status, -1, [&] {
    const std::scoped_lock lock(given(operation, "the operation").graph->mutex);
    return length_of(operation->schema->*side, given_text(name), operation->graph->node_of(*operation).attributes);
  });
}

}  // namespace

const char* TF_OperationName(TF_Operation* oper) { return oper->name.c_str(); }
const char* TF_OperationOpType(TF_Operation* oper) { return oper->schema->name.c_str(); }
const char* TF_OperationDevice(TF_Operation* oper) { return oper->device.c_str(); }

void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* output_node_def, TF_Status* status) {
  guarded(status, [&] {
    const std::scoped_lock lock(given(oper, "the operation").graph->mutex);
    fill_buffer(output_node_def, node_proto(oper->graph->node_of(*oper)));
  });
}

int TF_OperationNumInputs(TF_Operation* oper) { return static_cast<int>(oper->inputs.size()); }

TF_DataType TF_OperationInputType(TF_Input oper_in) {
  return has_item(oper_in.oper->inputs, oper_in.index) ? oper_in.oper->input_types[oper_in.index] : TF_DataType{};
}

TF_Output TF_OperationInput(TF_Input oper_in) {
  return has_item(oper_in.oper->inputs, oper_in.index) ? oper_in.oper->inputs[oper_in.index] : TF_Output{nullptr, -1};
}

void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int max_inputs) {
  copy_items(oper, oper->inputs, inputs, max_inputs);
}

int TF_OperationInputListLength(TF_Operation* oper, const char* arg_name, TF_Status* status) {
  return argument_length(oper, &OpSchema::inputs, arg_name, status);
}

int TF_OperationNumOutputs(TF_Operation* oper) { return static_cast<int>(oper->outputs.size()); }

TF_DataType TF_OperationOutputType(TF_Output oper_out) {
  return has_item(oper_out.oper->outputs, oper_out.index) ? oper_out.oper->outputs[oper_out.index].type : TF_DataType{};
}

int TF_OperationOutputListLength(TF_Operation* oper, const char* arg_name, TF_Status* status) {
  return argument_length(oper, &OpSchema::outputs, arg_name, status);
}

int TF_OperationOutputNumConsumers(TF_Output oper_out) { return TF_OperationOutputConsumers(oper_out, nullptr, 0); }

int TF_OperationOutputConsumers(TF_Output oper_out, TF_Input* consumers, int max_consumers) {
  if (!has_item(oper_out.oper->outputs, oper_out.index)) return 0;
  return copy_items(oper_out.oper, oper_out.oper->outputs[oper_out.index].consumers, consumers, max_consumers);
}

int TF_OperationNumControlInputs(TF_Operation* oper) { return TF_OperationGetControlInputs(oper, nullptr, 0); }
int TF_OperationNumControlOutputs(TF_Operation* oper) { return TF_OperationGetControlOutputs(oper, nullptr, 0); }

int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** control_inputs, int max_control_inputs) {
  return copy_items(oper, oper->control_inputs, control_inputs, max_control_inputs);
}

int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** control_outputs, int max_control_outputs) {
  return copy_items(oper, oper->control_outputs, control_outputs, max_control_outputs);
}

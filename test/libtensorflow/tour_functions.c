#include "tour.h"

/* It gives the sum of its two arguments, and their product. */
static TF_Function* sum_and_product(TF_Status* s) {
  TF_Graph* body = TF_NewGraph();
  const TF_Output inputs[] = {placeholder(body, "A/x", TF_FLOAT, -1, NULL, s),
                              placeholder(body, "y", TF_FLOAT, -1, NULL, s)};
  const TF_Output outputs[] = {finish(binary(body, "AddV2", "sum", inputs[0], inputs[1]), s),
                               finish(binary(body, "Mul", "product", inputs[0], inputs[1]), s)};
  const TF_Operation* listed = outputs[0].oper;
  TF_GraphToFunction(body, "f", 0, 1, &listed, 1, inputs, 1, outputs, NULL, NULL, NULL, s);
  show_status("a function that lacks an input", s);
  TF_GraphToFunction(body, "f", 0, -1, NULL, 2, (TF_Output[]){inputs[0], inputs[0]}, 1, outputs, NULL, NULL, NULL, s);
  show_status("one input twice", s);
  TF_Function* function =
      TF_GraphToFunction(body, "both", 0, -1, NULL, 2, inputs, 2, outputs, NULL, NULL, "It is a test.", s);
  require_ok(s, "making a function");
  TF_DeleteGraph(body);
  return function;
}

static TF_Function* through_bytes(TF_Function* function, TF_Status* s) {
  TF_FunctionSetAttrValueProto(function, "_note", "\x18\x07", 2, s);
  TF_Buffer* bytes = TF_NewBuffer();
  TF_FunctionToFunctionDef(function, bytes, s);
  TF_DeleteFunction(function);
  function = TF_FunctionImportFunctionDef(bytes->data, bytes->length, s);
  require_ok(s, "importing a function");
  TF_DeleteBuffer(bytes);
  bytes = TF_NewBuffer();
  TF_FunctionGetAttrValueProto(function, "_absent", bytes, s);
  show_status("a function's absent attribute", s);
  TF_FunctionGetAttrValueProto(function, "_note", bytes, s);
  printf("%s has the note %d\n", TF_FunctionName(function), ((const char*)bytes->data)[1]);
  TF_DeleteBuffer(bytes);
  TF_FunctionImportFunctionDef("junk", 4, s);
  show_status("a damaged function", s);
  return function;
}

static void try_calls(TF_Status* s) {
  TF_Function* function = through_bytes(sum_and_product(s), s);
  TF_Graph* graph = TF_NewGraph();
  for (int i = 0; i < 2; ++i) TF_GraphCopyFunction(graph, function, NULL, s);
  show_status("copying a function twice", s);
  TF_DeleteFunction(function);
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, 2, (int64_t[]){1, 2}, s);
  const TF_Output call = finish(binary(graph, "both", "call", x, x), s);
  printf("the call has %d outputs\n", TF_OperationNumOutputs(call.oper));
  TF_Graph* copy = reimported(graph, s);
  TF_Session* session = new_session(copy, "", s);
  show_tensor("a call", run(session, named(copy, "x"), float_pair(3, 4), output_of(named(copy, "call").oper, 1), s));
  printf("the graph gives %d function\n", TF_GraphGetFunctions(copy, &function, 1, s));

  TFE_Context* context = new_context("", s);
  printf("the context has it: %d\n", TFE_ContextHasFunction(context, "both"));
  TFE_ContextAddFunction(context, function, s);
  printf("and now: %d\n", TFE_ContextHasFunction(context, "both"));
  TFE_TensorHandle* pair = handle_of(float_pair(3, 4), s);
  show_handle("an eager call", execute(eager_op(context, "both", pair, pair, s), s), s);
  TFE_DeleteTensorHandle(pair);
  TFE_DeleteContext(context);
  TF_DeleteFunction(function);
  end_session(session, s);
  TF_DeleteGraph(copy);
  TF_DeleteGraph(graph);
}

/* Squares a number so many times. With `is_nested`, each trip does that in a loop of its own. */
static TF_Output squaring_loop(TF_Graph* graph, TF_Output x, int trips, int is_nested,
                               TF_Status* s) {  // NOLINT(misc-no-recursion)
  TF_Output values[] = {constant(graph, "zero", int_scalar(0), s), x};
  TF_WhileParams loop = TF_NewWhile(graph, values, 2, s);
  require_ok(s, "a new loop");
  const TF_Output limit = constant(loop.cond_graph, "limit", int_scalar(trips), s);
  loop.cond_output = finish(binary(loop.cond_graph, "Less", "less", loop.cond_inputs[0], limit), s);
  const TF_Output one = constant(loop.body_graph, "one", int_scalar(1), s);
  loop.body_outputs[0] = finish(binary(loop.body_graph, "Add", "next", loop.body_inputs[0], one), s);
  loop.body_outputs[1] = is_nested ? squaring_loop(loop.body_graph, loop.body_inputs[1], trips, 0, s)
                                   : finish(unary(loop.body_graph, "Square", "square", loop.body_inputs[1]), s);
  loop.name = is_nested ? "outer" : "loop";
  TF_FinishWhile(&loop, s, values);
  require_ok(s, "finishing a loop");
  return values[1];
}

static void try_loops(TF_Status* s) {
  for (int is_nested = 0; is_nested < 2; ++is_nested) {
    TF_Graph* graph = TF_NewGraph();
    TF_Output x = placeholder(graph, "x", TF_FLOAT, 0, NULL, s);
    const TF_Output y = squaring_loop(graph, x, 2, is_nested, s);
    TF_Session* session = new_session(graph, "", s);
    show_tensor("a loop", run(session, x, float_scalar(1.5F), y, s));
    end_session(session, s);
    if (!is_nested) {
      TF_NewWhile(graph, NULL, 0, s);
      show_status("a loop with no input", s);
      const TF_WhileParams unfinished = TF_NewWhile(graph, &x, 1, s);
      TF_FinishWhile(&unfinished, s, &x);
      show_status("a loop with no condition", s);
      const TF_WhileParams abandoned = TF_NewWhile(graph, &x, 1, s);
      TF_AbortWhile(&abandoned);
    }
    TF_DeleteGraph(graph);
  }
}

static void show_gradient(TF_Session* session, TF_Output x, TF_Output gradient, TF_Status* s) {
  require_ok(s, "adding gradients");
  const char* name = TF_OperationName(gradient.oper);
  printf("a gradient under %.*s\n", (int)strcspn(name, "/"), name);
  show_tensor("its value", run(session, x, float_pair(2, 3), gradient, s));
}

static void try_gradients(TF_Status* s) {
  TF_Graph* graph = TF_NewGraph();
  TF_Output x = placeholder(graph, "x", TF_FLOAT, 2, (int64_t[]){1, 2}, s);
  TF_Output w = constant(graph, "w", numbers(TF_FLOAT, 2, (int64_t[]){2, 2}, (float[]){1, 2, 3, 4}), s);
  TF_Output ys[] = {finish(binary(graph, "MatMul", "product", x, w), s),
                    finish(unary(graph, "Square", "square", x), s)};
  TF_Output weights = constant(graph, "weights", float_pair(10, 100), s);
  TF_Session* session = new_session(graph, "", s);
  TF_Output dys[2];
  TF_AddGradients(graph, ys, 2, (TF_Output[]){x, w}, 2, NULL, s, dys);
  show_gradient(session, x, dys[0], s);
  show_gradient(session, x, dys[1], s);
  TF_AddGradients(graph, &ys[1], 1, &x, 1, &weights, s, dys);
  show_gradient(session, x, dys[0], s);
  TF_Output first = dys[0];
  TF_AddGradientsWithPrefix(graph, "second", &first, 1, &x, 1, NULL, s, dys);
  show_gradient(session, x, dys[0], s);
  TF_AddGradientsWithPrefix(graph, "second", ys, 1, &x, 1, NULL, s, dys);
  show_status("a prefix in use", s);
  TF_AddGradients(graph, &ys[1], 1, &w, 1, NULL, s, dys);
  show_status("an x that is not reached", s);
  end_session(session, s);
  TF_DeleteGraph(graph);
}

void tour_functions(TF_Status* s) {
  try_calls(s);
  try_loops(s);
  try_gradients(s);
}

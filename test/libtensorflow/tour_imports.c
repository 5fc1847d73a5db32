#include "tour.h"

/* y = -x * two, after "first". */
static TF_Buffer* small_graph_def(TF_Status* s) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, 2, (int64_t[]){-1, 2}, s);
  const TF_Output two = constant(graph, "two", float_scalar(2), s);
  const TF_Output first = finish(TF_NewOperation(graph, "NoOp", "first"), s);
  TF_OperationDescription* y = binary(graph, "Mul", "y", finish(unary(graph, "Neg", "minus", x), s), two);
  TF_AddControlInput(y, first.oper);
  finish(y, s);
  TF_Buffer* bytes = TF_NewBuffer();
  TF_GraphToGraphDef(graph, bytes, s);
  TF_DeleteGraph(graph);
  return bytes;
}

static void import_bytes(const char* what, TF_Graph* graph, const char* bytes, TF_Status* s) {
  const TF_Buffer buffer = {bytes, strlen(bytes), NULL};
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_GraphImportGraphDef(graph, &buffer, options, s);
  TF_DeleteImportGraphDefOptions(options);
  size_t position = 0;
  printf("%s: code %d, %s\n", what, TF_GetCode(s),
         TF_GraphNextOperation(graph, &position) != NULL ? "nodes" : "no node");
}

static void try_bad_files(TF_Status* s) {
  TF_Graph* graph = TF_NewGraph();
  import_bytes("no bytes", graph, "", s);
  import_bytes("junk", graph, "this is no graph", s);
  import_bytes("a cut file", graph, "\n\11\n\1a\22\4No", s);
  import_bytes("an unknown op", graph, "\n\11\n\1a\22\4NoOp\n\11\n\1b\22\4Nope", s);
  import_bytes("an unknown input", graph, "\n\15\n\1a\22\4NoOp\32\2^b", s);
  import_bytes("a cycle", graph, "\n\15\n\1a\22\4NoOp\32\2^b\n\15\n\1b\22\4NoOp\32\2^a", s);
  import_bytes("a node before its input", graph, "\n\15\n\1a\22\4NoOp\32\2^b\n\11\n\1b\22\4NoOp", s);
  size_t position = 0;
  printf("the first node is %s\n", TF_OperationName(TF_GraphNextOperation(graph, &position)));
  TF_DeleteGraph(graph);
}

static void try_mappings(TF_Graph* graph, const TF_Buffer* bytes, TF_Status* s) {
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, "again");
  TF_ImportGraphDefOptionsSetDefaultDevice(options, "/device:CPU:0");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, named(graph, "y"));
  TF_ImportGraphDefOptionsAddInputMapping(options, "absent", 3, named(graph, "y"));
  TF_ImportGraphDefOptionsRemapControlDependency(options, "first", named(graph, "two").oper);
  TF_ImportGraphDefOptionsAddControlDependency(options, named(graph, "first").oper);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "x", 0);
  TF_ImportGraphDefOptionsAddReturnOperation(options, "two");
  printf("it asks for %d and %d\n", TF_ImportGraphDefOptionsNumReturnOutputs(options),
         TF_ImportGraphDefOptionsNumReturnOperations(options));
  TF_ImportGraphDefResults* results = TF_GraphImportGraphDefWithResults(graph, bytes, options, s);
  require_ok(s, "importing with mappings");
  TF_DeleteImportGraphDefOptions(options);

  int counts[3];
  TF_Output* outputs;
  TF_Operation** operations;
  const char** names;
  int* indices;
  TF_ImportGraphDefResultsReturnOutputs(results, &counts[0], &outputs);
  TF_ImportGraphDefResultsReturnOperations(results, &counts[1], &operations);
  TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &counts[2], &names, &indices);
  printf("%d outputs: %s and %s\n", counts[0], TF_OperationName(outputs[0].oper), TF_OperationName(outputs[1].oper));
  printf("%d node: %s on %s\n", counts[1], TF_OperationName(operations[0]), TF_OperationDevice(operations[0]));
  printf("%d missing: %s:%d\n", counts[2], names[0], indices[0]);
  TF_Operation* waited[2];
  TF_OperationGetControlInputs(outputs[0].oper, &waited[0], 1);
  TF_OperationGetControlInputs(operations[0], &waited[1], 1);
  printf("they wait for %s and %s\n", TF_OperationName(waited[0]), TF_OperationName(waited[1]));
  show_shape(graph, outputs[0], s);
  TF_DeleteImportGraphDefResults(results);
}

static void import_for_y(const char* what, TF_Graph* graph, const TF_Buffer* bytes, const char* prefix, int uniquifies,
                         TF_Status* s) {
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, prefix);
  TF_ImportGraphDefOptionsSetUniquifyNames(options, (unsigned char)uniquifies);
  TF_ImportGraphDefOptionsSetUniquifyPrefix(options, (unsigned char)uniquifies);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
  TF_Output y = {NULL, 0};
  TF_GraphImportGraphDefWithReturnOutputs(graph, bytes, options, &y, 1, s);
  printf("%s: code %d, %s\n", what, TF_GetCode(s), y.oper != NULL ? TF_OperationName(y.oper) : "nothing");
  TF_DeleteImportGraphDefOptions(options);
}

void tour_imports(TF_Status* s) {
  try_bad_files(s);
  TF_Buffer* bytes = small_graph_def(s);
  TF_Graph* graph = TF_NewGraph();
  TF_Session* session = new_session(graph, "", s); /* before the import, as cppflow makes it */
  import_for_y("the first import", graph, bytes, "", 0, s);
  import_for_y("the same names", graph, bytes, "", 0, s);
  import_for_y("numbered names", graph, bytes, "", 1, s);
  try_mappings(graph, bytes, s);
  import_for_y("a numbered prefix", graph, bytes, "again", 1, s);
  show_tensor("both imports", run(session, named(graph, "x"), float_pair(1, 2), named(graph, "again/y"), s));
  end_session(session, s);
  TF_DeleteGraph(graph);
  TF_DeleteBuffer(bytes);
}

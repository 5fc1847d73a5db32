#include "tour.h"

static void try_runs(TF_Status* s) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, 2, (int64_t[]){1, 2}, s);
  const TF_Output y = finish(unary(graph, "Neg", "y", x), s);
  const TF_Output shape = finish(unary(graph, "Shape", "shape", y), s);
  const TF_Output seven = constant(graph, "seven", int_scalar(7), s);
  TF_Session* session = new_session(graph, "", s);
  show_tensor("a run", run(session, x, float_pair(1, 2), y, s));
  show_tensor("another batch",
              run(session, x, numbers(TF_FLOAT, 2, (int64_t[]){2, 2}, (float[]){1, 2, 3, 4}), shape, s));
  show_tensor("the declared batch", run(session, x, float_pair(1, 2), shape, s));
  show_tensor("another rank", run(session, x, float_scalar(3), y, s));
  show_tensor("no rows", run(session, x, numbers(TF_FLOAT, 2, (int64_t[]){0, 2}, NULL), y, s));
  show_tensor("no feed", fetch(session, y, s));
  show_status("no feed", s);
  show_tensor("another dtype", run(session, x, int_scalar(3), y, s));
  printf("another dtype fails: %d\n", TF_GetCode(s) != TF_OK);

  TF_Tensor* twice[2];
  TF_SessionRun(session, NULL, NULL, NULL, 0, (TF_Output[]){seven, seven}, twice, 2, NULL, 0, NULL, s);
  show_status("a success after a failure", s);
  printf("a tensor that is fetched twice is two objects: %d\n", twice[0] != twice[1]);
  show_tensor("the first", twice[0]);
  const TF_Buffer junk = {"junk", 4, NULL};
  TF_SessionRun(session, &junk, NULL, NULL, 0, &seven, twice, 1, NULL, 0, NULL, s);
  show_status("damaged options", s);

  const TF_Output text = placeholder(graph, "text", TF_STRING, 0, NULL, s);
  const TF_Output longer = finish(binary(graph, "Add", "longer", text, text), s);
  TF_DeleteGraph(graph); /* the session keeps it */
  show_tensor("a node that came later", run(session, text, string_scalar("fourteen bytes"), longer, s));
  TF_CloseSession(session, s);
  fetch(session, seven, s);
  show_status("a closed session", s);
  TF_DeleteSession(session, s);
  show_tensor("an output after its session", twice[1]);
}

static void try_variables(TF_Status* s) {
  TF_Graph* graph = TF_NewGraph();
  TF_OperationDescription* description = TF_NewOperation(graph, "VarHandleOp", "v");
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", (int64_t[]){1, 2}, 2);
  const TF_Output variable = finish(description, s);
  description = unary(graph, "ReadVariableOp", "read", variable);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  const TF_Output read = finish(description, s);
  show_shape(graph, read, s);
  const TF_Output start = constant(graph, "start", float_pair(1, 2), s);
  const TF_Output assign = finish(binary(graph, "AssignVariableOp", "assign", variable, start), s);
  const TF_Output add = finish(binary(graph, "AssignAddVariableOp", "add", variable, start), s);
  for (int i = 0; i < 2; ++i) {
    TF_Session* session = new_session(graph, "", s);
    fetch(session, read, s);
    show_status("an uninitialised variable", s);
    run_target(session, assign, s);
    show_tensor("assigned", fetch(session, read, s));
    run_target(session, add, s);
    show_tensor("added to", fetch(session, read, s));
    end_session(session, s);
  }
  TF_DeleteGraph(graph);
}

static void try_partial_run(TF_Status* s) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output inputs[] = {placeholder(graph, "a", TF_FLOAT, 0, NULL, s),
                              placeholder(graph, "b", TF_FLOAT, 0, NULL, s)};
  TF_Output outputs[2] = {finish(unary(graph, "Square", "square", inputs[0]), s)};
  outputs[1] = finish(binary(graph, "AddV2", "sum", outputs[0], inputs[1]), s);
  TF_Session* session = new_session(graph, "", s);
  const char* handle = NULL;
  TF_SessionPRunSetup(session, inputs, 2, outputs, 2, NULL, 0, &handle, s);
  require_ok(s, "setting up a partial run");
  for (int stage = 0; stage < 3; ++stage) {
    TF_Tensor* value = stage == 0 ? float_scalar(3) : float_pair(1, 2);
    TF_Tensor* result = NULL;
    TF_SessionPRun(session, handle, &inputs[stage % 2], &value, 1, &outputs[stage % 2], &result, 1, NULL, 0, s);
    show_status("a stage", s);
    show_tensor("its result", result);
    TF_DeleteTensor(value);
  }
  TF_DeletePRunHandle(handle);
  end_session(session, s);
  TF_DeleteGraph(graph);
}

static void try_configuration(TF_Status* s) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output one = constant(graph, "one", float_scalar(1), s);
  const char* devices[] = {"/device:CPU:1", "/device:GPU:0"};
  /* The first has two CPUs, and options for a GPU. The second has soft placement. */
  const char* configs[] = {"\n\7\n\3CPU\20\2\62\2\40\1", "\20\1\50\1\70\1"};
  for (int i = 0; i < 2; ++i) {
    TF_OperationDescription* description = unary(graph, "Neg", i == 0 ? "second_cpu" : "gpu", one);
    TF_SetDevice(description, devices[i]);
    const TF_Output placed = finish(description, s);
    TF_Session* session = new_session(graph, configs[i], s);
    show_tensor(devices[i], fetch(session, placed, s));
    TF_DeviceList* list = TF_SessionListDevices(session, s);
    for (int device = 0; device < TF_DeviceListCount(list); ++device) {
      printf("%s is a %s of %ld bytes; it has an incarnation: %d\n", TF_DeviceListName(list, device, s),
             TF_DeviceListType(list, device, s), (long)TF_DeviceListMemoryBytes(list, device, s),
             TF_DeviceListIncarnation(list, device, s) != 0);
    }
    TF_DeviceListName(list, 9, s);
    show_status("a device that is not in the list", s);
    TF_DeleteDeviceList(list);
    end_session(session, s);
  }
  TF_Session* strict = new_session(graph, "", s);
  fetch(strict, named(graph, "gpu"), s);
  show_status("a GPU without soft placement", s);
  end_session(strict, s);

  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_SetConfig(options, "junk", 4, s);
  show_status("a damaged configuration", s);
  TF_SetTarget(options, "nowhere");
  printf("a session on an unknown target: %d\n", TF_NewSession(graph, options, s) != NULL);
  show_status("that target", s);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(graph);
}

static TF_Session* load(const char* what, const char* folder, const char* tag, TF_Graph* graph, TF_Status* s) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Buffer* meta_graph = TF_NewBuffer();
  TF_Session* session = TF_LoadSessionFromSavedModel(options, NULL, folder, &tag, tag != NULL, graph, meta_graph, s);
  printf("%s: code %d, a MetaGraphDef: %d\n", what, TF_GetCode(s), meta_graph->length > 1000);
  TF_SetStatus(s, TF_OK, "");
  TF_DeleteBuffer(meta_graph);
  TF_DeleteSessionOptions(options);
  return session;
}

static void try_saved_model(const char* fixtures, const char* scratch, TF_Status* s) {
  char path[4096];
  snprintf(path, sizeof path, "%s/tf2", fixtures);
  TF_Graph* graph = TF_NewGraph();
  load("a missing model", scratch, "serve", graph, s);
  load("a missing tag", path, "absent", graph, s);
  load("no tag", path, NULL, graph, s);
  TF_Session* session = load("a SavedModel", path, "serve", graph, s);
  load("a graph that is not empty", path, "serve", graph, s);
  const TF_Output x = named(graph, "serving_default_x");
  const TF_Output y = named(graph, "StatefulPartitionedCall");
  printf("it has %d functions\n", TF_GraphNumFunctions(graph));
  show_shape(graph, y, s);
  show_tensor("its result", run(session, x, float_pair(1, 2), y, s));
  show_tensor("a node that the program adds",
              run(session, x, float_pair(1, 2), finish(unary(graph, "Neg", "added", y), s), s));

  /* The model's saver writes where the program tells it to, and its restore op reads there. */
  snprintf(path, sizeof path, "%s/checkpoint", scratch);
  for (int i = 2; i <= 3; ++i) {
    char name[64];
    snprintf(name, sizeof name, "StatefulPartitionedCall_%d", i);
    TF_DeleteTensor(run(session, named(graph, "saver_filename"), string_scalar(path), named(graph, name), s));
    show_status(i == 2 ? "saving" : "restoring", s);
  }
  end_session(session, s);
  TF_DeleteGraph(graph);

  snprintf(path, sizeof path, "%s/tf1_text", fixtures);
  graph = TF_NewGraph();
  end_session(load("a SavedModel in text", path, "serve", graph, s), s);
  TF_DeleteGraph(graph);
}

void tour_sessions(const char* fixtures, const char* scratch, TF_Status* s) {
  try_runs(s);
  try_variables(s);
  try_partial_run(s);
  try_configuration(s);
  try_saved_model(fixtures, scratch, s);
}

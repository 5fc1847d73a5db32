/* What Runnel's libtensorflow promises beyond TensorFlow's: about threads, files and mistakes. own_rules.txt is what it
 * must print.
 *
 *     own_rules FIXTURES SCRATCH_FOLDER */
#define _GNU_SOURCE
#include "support.h"

#include <dirent.h>
#include <sched.h>
#include <unistd.h>

/* NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads a folder or the environment meanwhile */

/* qemu-user has a thread of its own in the process, and whoever runs the tests in it says so. */
static int thread_count(void) {
  DIR* folder = opendir("/proc/self/task");
  int count = 0;
  for (const struct dirent* entry; (entry = readdir(folder)) != NULL;) count += entry->d_name[0] != '.';
  closedir(folder);
  return getenv("RUNNEL_TESTS_IN_QEMU") != NULL ? count - 1 : count;
}

/* The sessions all stay open, so each count is that of the threads which the newest has added. */
static void try_threads(TF_Status* s) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output y = finish(unary(graph, "Neg", "y", constant(graph, "x", float_pair(1, 2), s)), s);
  show_shape(graph, y, s);
  TF_Session* sessions[5] = {new_session(graph, "\20\1\50\1", s)};
  TFE_Context* context = new_context("\20\1\50\1", s);
  TF_DeleteTensor(fetch(sessions[0], y, s));
  printf("with a graph, and a session and a context of 1 and 1: %d thread\n", thread_count());
  sessions[1] = new_session(graph, "\20\2\50\2", s); /* a sanitizer may start a thread with the first of ours */
  int before = thread_count();
  sessions[2] = new_session(graph, "\20\3\50\1", s);
  printf("3 and 1 add %d\n", thread_count() - before);
  before = thread_count();
  sessions[3] = new_session(graph, "", s);
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  printf("no setting uses all cores: %d\n", thread_count() - before + 1 == CPU_COUNT(&cores));
  before = thread_count();
  setenv("TF_NUM_INTRAOP_THREADS", "5", 1);
  setenv("TF_NUM_INTEROP_THREADS", "5", 1);
  sessions[4] = new_session(graph, "", s);
  printf("5 and 5 in the environment add %d\n", thread_count() - before);
  for (int i = 0; i < COUNT(sessions); ++i) end_session(sessions[i], s);
  TFE_DeleteContext(context);
  TF_DeleteGraph(graph);
}

static void show_verdict(const char* what, TF_Tensor* result, TF_Status* s) {
  const char* variable = strstr(TF_Message(s), "RUNNEL_ALLOW_");
  printf("%s: code %d %s\n", what, TF_GetCode(s), variable != NULL ? variable : "");
  TF_DeleteTensor(result);
}

/* It reads and writes "own/note" by a constant, and reads a path that is fed, also with an ending of its own. */
static TF_Graph* graph_with_files(TF_Status* s) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output path = constant(graph, "path", string_scalar("own/note"), s);
  const TF_Output fed = placeholder(graph, "fed", TF_STRING, 0, NULL, s);
  finish(binary(graph, "WriteFile", "write", path, path), s);
  finish(unary(graph, "ReadFile", "read", path), s);
  finish(unary(graph, "ReadFile", "read_fed", fed), s);
  const char* endings[][3] = {
      {"below", "/note", "read_below"}, {"above", "/../own/note", "read_above"}, {"longer", "te", "read_longer"}};
  for (int i = 0; i < COUNT(endings); ++i) {
    const TF_Output ending = constant(graph, endings[i][0], string_scalar(endings[i][1]), s);
    char name[32];
    snprintf(name, sizeof name, "%s_path", endings[i][0]);
    finish(unary(graph, "ReadFile", endings[i][2], finish(binary(graph, "Add", name, fed, ending), s)), s);
  }
  return graph;
}

static void try_fixed_paths(const char* what, TF_Graph* graph, TF_Status* s) {
  printf("%s\n", what);
  TF_Session* session = new_session(graph, "", s);
  run_target(session, named(graph, "write"), s);
  show_verdict("  writing", NULL, s);
  show_verdict("  reading", fetch(session, named(graph, "read"), s), s);
  end_session(session, s);
}

static void try_fed_path(TF_Graph* graph, const char* path, const char* reader, TF_Status* s) {
  TF_Session* session = new_session(graph, "", s);
  printf("fed %s, ", path);
  show_verdict(reader, run(session, named(graph, "fed"), string_scalar(path), named(graph, reader), s), s);
  end_session(session, s);
}

static void try_function_with_file(const char* what, TF_Graph* graph, TF_Status* s) {
  const TF_Operation* nodes[] = {named(graph, "path").oper, named(graph, "read").oper};
  const TF_Output result = named(graph, "read");
  TF_Function* function = TF_GraphToFunction(graph, "reader", 0, 2, nodes, 0, NULL, 1, &result, NULL, NULL, NULL, s);
  TFE_Context* context = new_context("", s);
  TFE_ContextAddFunction(context, function, s);
  TFE_DeleteTensorHandle(execute(eager_op(context, "reader", NULL, NULL, s), s));
  show_verdict(what, NULL, s);
  TFE_DeleteContext(context);
  TF_DeleteFunction(function);
}

static void try_files(TF_Status* s) {
  TF_Graph* built = graph_with_files(s);
  TF_Graph* imported = reimported(built, s);
  try_fixed_paths("a graph that the program has built", built, s);
  try_fixed_paths("an imported graph", imported, s);
  try_fed_path(imported, "own/note", "read_fed", s);
  try_fed_path(imported, "own", "read_below", s);
  try_fed_path(imported, "other", "read_above", s);
  try_fed_path(imported, "own/no", "read_longer", s);
  try_function_with_file("a function of built nodes", built, s);
  try_function_with_file("a function of imported nodes", imported, s);

  TF_Session* session = new_session(imported, "", s);
  const TF_Output added = finish(unary(imported, "ReadFile", "added", named(imported, "path")), s);
  show_verdict("a node that the program adds to that", fetch(session, added, s), s);
  show_verdict("an imported node beside it", fetch(session, named(imported, "read"), s), s);
  end_session(session, s);
  setenv("RUNNEL_ALLOW_READ", "missing:own", 1);
  try_fixed_paths("with a folder to read", imported, s);
  setenv("RUNNEL_ALLOW_WRITE", "own", 1);
  try_fixed_paths("with a folder to write", imported, s);
  TF_DeleteGraph(imported);
  TF_DeleteGraph(built);
}

/* NOLINTEND(concurrency-mt-unsafe) */

/* TensorFlow's library crashes on most of these. */
static void try_mistakes(TF_Status* s) {
  TF_Graph* graph = TF_NewGraph();
  TF_Graph* other = TF_NewGraph();
  const TF_Output x = placeholder(graph, "x", TF_FLOAT, 0, NULL, s);
  const TF_Output foreign = placeholder(other, "x", TF_FLOAT, 0, NULL, s);
  TF_Session* session = new_session(graph, "", s);
  fetch(session, named(graph, "misspelt"), s);
  show_status("fetching a node that was not found", s);
  fetch(session, foreign, s);
  show_status("fetching from another graph", s);
  TF_Tensor* none = NULL;
  TF_SessionRun(session, NULL, &x, &none, 1, &x, &none, 1, NULL, 0, NULL, s);
  show_status("feeding null", s);
  TF_SessionRun(session, NULL, NULL, NULL, -1, &x, &none, 1, NULL, 0, NULL, s);
  show_status("a negative count", s);
  TF_GraphGetTensorNumDims(graph, output_of(x.oper, 5), s);
  show_status("the rank of an output that is not there", s);
  TF_FinishOperation(unary(graph, "Neg", "y", foreign), s);
  show_status("an input from another graph", s);
  TF_GraphImportGraphDef(graph, NULL, NULL, s);
  show_status("importing null", s);
  show_tensor("a negative size", TF_AllocateTensor(TF_FLOAT, (int64_t[]){-1}, 1, 4));
  show_tensor("sizes that overflow", TF_AllocateTensor(TF_FLOAT, (int64_t[]){INT64_MAX / 2, 4}, 2, 4));
  show_tensor("too few strings", TF_AllocateTensor(TF_STRING, (int64_t[]){2}, 1, sizeof(TF_TString)));

  TF_GraphSetTensorShape(graph, x, NULL, 0, s);
  printf("%d: %s\n", TF_GetCode(s), TF_Message(s));
  printf("a library: %d\n", TF_LoadLibrary("ops.so", s) != NULL);
  printf("%d: %s\n", TF_GetCode(s), TF_Message(s));
  end_session(session, s);
  TF_DeleteGraph(other);
  TF_DeleteGraph(graph);
}

/* Each cut and each changed byte of a GraphDef gives a status. */
static void try_damage(TF_Status* s) {
  TF_Graph* sound = graph_with_files(s);
  TF_Buffer* bytes = TF_NewBuffer();
  TF_GraphToGraphDef(sound, bytes, s);
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  int refused = 0;
  int left_nodes = 0;
  for (size_t i = 0; i < 2 * bytes->length; ++i) {
    TF_Buffer* damaged = TF_NewBufferFromString(bytes->data, i < bytes->length ? i : bytes->length);
    if (i >= bytes->length) ((char*)damaged->data)[i - bytes->length] ^= 0x15;
    TF_Graph* graph = TF_NewGraph();
    TF_GraphImportGraphDef(graph, damaged, options, s);
    size_t position = 0;
    refused += TF_GetCode(s) != TF_OK;
    left_nodes += TF_GetCode(s) != TF_OK && TF_GraphNextOperation(graph, &position) != NULL;
    TF_DeleteGraph(graph);
    TF_DeleteBuffer(damaged);
  }
  printf("most damaged graphs are refused: %d; %d of those leave nodes\n", (size_t)refused > bytes->length, left_nodes);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(bytes);
  TF_DeleteGraph(sound);
}

static void try_gradient_of_loop(TF_Status* s) {
  TF_Graph* graph = TF_NewGraph();
  TF_Output x = placeholder(graph, "x", TF_FLOAT, 0, NULL, s);
  TF_WhileParams loop = TF_NewWhile(graph, &x, 1, s);
  const TF_Output limit = constant(loop.cond_graph, "limit", float_scalar(10), s);
  loop.cond_output = finish(binary(loop.cond_graph, "Less", "less", loop.cond_inputs[0], limit), s);
  loop.body_outputs[0] = finish(unary(loop.body_graph, "Square", "square", loop.body_inputs[0]), s);
  loop.name = "loop";
  TF_Output y;
  TF_Output gradient;
  TF_FinishWhile(&loop, s, &y);
  TF_AddGradients(graph, &y, 1, &x, 1, NULL, s, &gradient);
  require_ok(s, "the gradient of a loop");
  TF_Session* session = new_session(graph, "", s);
  show_tensor("the gradient of x to the fourth at 2", run(session, x, float_scalar(2), gradient, s));
  end_session(session, s);
  TF_DeleteGraph(graph);
}

int main(int argc, char** argv) {
  if (argc != 3 || chdir(argv[2]) != 0) return 2;
  TF_Status* s = TF_NewStatus();
  printf("the version names Runnel: %d\n", strstr(TF_Version(), "runnel") != NULL);
  try_threads(s);
  try_files(s);
  try_mistakes(s);
  try_damage(s);
  try_gradient_of_loop(s);
  TF_DeleteStatus(s);
  return 0;
}

/* Times a tiny model, a tiny eager op or a model of any size through TensorFlow's C API. One binary runs on both
 * libraries; compare_libtensorflow.py says how.
 *
 *     runnel_libtensorflow_timer THREADS SECONDS eager
 *     runnel_libtensorflow_timer THREADS SECONDS GRAPH INPUT OUTPUT SIZE...
 *
 * It prints the microseconds of a call, a weighted sum of its result's squares, and the peak memory in MB. */
#include <tensorflow/c/c_api.h>
#include <tensorflow/c/eager/c_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
  TF_Status* status;
  TF_Tensor* input;
  TF_Session* session;
  TF_Output ends[2];
  TFE_Context* context;
  TFE_TensorHandle* handle;
} Job;

static void require_ok(const Job* job) {
  if (TF_GetCode(job->status) == TF_OK) return;
  fprintf(stderr, "%s\n", TF_Message(job->status));
  _Exit(1);
}

static double seconds_now(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static TF_Tensor* sample(const int64_t* dims, int rank) {
  size_t count = 1;
  for (int axis = 0; axis < rank; ++axis) count *= (size_t)dims[axis];
  TF_Tensor* tensor = TF_AllocateTensor(TF_FLOAT, dims, rank, count * sizeof(float));
  for (size_t i = 0; i < count; ++i) ((float*)TF_TensorData(tensor))[i] = (float)(i % 17) / 17;
  return tensor;
}

static void open_context(Job* job, const char* config, size_t length) {
  TFE_ContextOptions* options = TFE_NewContextOptions();
  TFE_ContextOptionsSetConfig(options, config, length, job->status);
  job->context = TFE_NewContext(options, job->status);
  job->handle = TFE_NewTensorHandle(sample((int64_t[]){4}, 1), job->status);
}

static void open_session(Job* job, const char* config, size_t length, char** arguments, int count) {
  FILE* file = fopen(arguments[0], "rb");
  if (file == NULL || fseek(file, 0, SEEK_END) != 0 || count > 3 + 8) _Exit(2);
  const size_t size = (size_t)ftell(file);
  char* bytes = malloc(size);
  if (fseek(file, 0, SEEK_SET) != 0 || fread(bytes, 1, size, file) != size) _Exit(2);
  TF_Graph* graph = TF_NewGraph();
  TF_GraphImportGraphDef(graph, &(TF_Buffer){bytes, size, NULL}, TF_NewImportGraphDefOptions(), job->status);
  require_ok(job);
  free(bytes);
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_SetConfig(options, config, length, job->status);
  job->session = TF_NewSession(graph, options, job->status);
  for (int i = 0; i < 2; ++i) job->ends[i] = (TF_Output){TF_GraphOperationByName(graph, arguments[1 + i]), 0};
  int64_t dims[8];
  for (int axis = 3; axis < count; ++axis) dims[axis - 3] = strtol(arguments[axis], NULL, 10);
  job->input = sample(dims, count - 3);
}

/* All that a program does for one result. It resolves an eager one only if `is_read`. */
static TF_Tensor* call(Job* job, int is_read) {
  TF_Tensor* result = NULL;
  if (job->session != NULL) {
    TF_SessionRun(job->session, NULL, &job->ends[0], &job->input, 1, &job->ends[1], &result, 1, NULL, 0, NULL,
                  job->status);
    return result;
  }
  TFE_Op* op = TFE_NewOp(job->context, "AddV2", job->status);
  for (int i = 0; i < 2; ++i) TFE_OpAddInput(op, job->handle, job->status);
  TFE_TensorHandle* sum = NULL;
  int count = 1;
  TFE_Execute(op, &sum, &count, job->status);
  if (is_read) result = TFE_TensorHandleResolve(sum, job->status);
  TFE_DeleteTensorHandle(sum);
  TFE_DeleteOp(op);
  return result;
}

/* The least time of a call, over batches that are long enough for the clock. */
static double best_seconds(Job* job, double budget) {
  double best = 1e9;
  long calls = 1;
  for (const double end = seconds_now() + budget; seconds_now() < end;) {
    const double start = seconds_now();
    for (long i = 0; i < calls; ++i) TF_DeleteTensor(call(job, 0));
    const double taken = seconds_now() - start;
    if (taken / (double)calls < best) best = taken / (double)calls;
    if (taken < 0.005) calls *= 2;
  }
  return best;
}

/* getrusage would count the memory of the process that started this one. */
static double peak_megabytes(void) {
  FILE* file = fopen("/proc/self/status", "r");
  char line[256];
  do {
    if (file == NULL || fgets(line, sizeof line, file) == NULL) _Exit(2);
  } while (strncmp(line, "VmHWM:", 6) != 0);
  fclose(file);
  return strtod(line + 6, NULL) / 1024;
}

int main(int argc, char** argv) {
  if (argc != 4 && argc < 6) return 2;
  Job job = {.status = TF_NewStatus()};
  /* The two thread counts of a ConfigProto. */
  const char threads = (char)strtol(argv[1], NULL, 10);
  const char config[] = {0x10, threads, 0x28, threads};
  if (argc == 4) {
    open_context(&job, config, sizeof config);
  } else {
    open_session(&job, config, sizeof config, argv + 3, argc - 3);
  }
  require_ok(&job);
  const TF_Tensor* result = call(&job, 1);
  require_ok(&job);
  double sum = 0;
  for (int64_t i = 0; i < TF_TensorElementCount(result); ++i) {
    const double element = ((const float*)TF_TensorData(result))[i];
    sum += (double)(1 + i % 7) * element * element;
  }
  const double best = best_seconds(&job, strtod(argv[2], NULL));
  require_ok(&job);
  printf("%g %.9g %g\n", best * 1e6, sum, peak_megabytes());
  fflush(stdout);
  _Exit(0); /* so that a start-up is timed without the time that ending takes */
}

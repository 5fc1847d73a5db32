// Runs an MLP, a CNN and a stateful LSTM 1,000 times each, in one workspace, at sizes that keep changing. From the
// first run on, the system kills the process at any system call, and the linker counts each call of the heap or a lock.

#include <runnel/runnel.hpp>

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>
#include <vector>

namespace {
int heap_calls = 0;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): the wrappers have nowhere else
int locks = 0;       // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming): the linker's
extern "C" {
void* __real_malloc(std::size_t bytes);
void __real_free(void* block);
int __real_pthread_mutex_lock(void* mutex);

void* __wrap_malloc(std::size_t bytes) { return ++heap_calls, __real_malloc(bytes); }
void __wrap_free(void* block) { ++heap_calls, __real_free(block); }
int __wrap_pthread_mutex_lock(void* mutex) { return ++locks, __real_pthread_mutex_lock(mutex); }
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

namespace {

using namespace runnel;

/// A model with one input, which has one varying dimension.
struct Subject {
  PreparedCall call;
  State state;
  Index most;
  Index elements_each;
};

Subject prepare(const char* path, const CallSpec& spec, Workspace& workspace) {
  const PreparedCall call = Session(load_model(path)).prepare(spec, workspace);
  Subject subject{call, call.make_state(), 0, 1};
  for (const Dimension& dimension : spec.feeds[0].shape) {
    dimension.varies ? subject.most = dimension.size : subject.elements_each *= dimension.size;
  }
  return subject;
}

/// The strict mode allows only this way out.
[[noreturn]] void leave(int status, std::string_view message) {
  syscall(SYS_write, STDERR_FILENO, message.data(), message.size());
  syscall(SYS_exit, status);
  std::abort();
}

}  // namespace

int main() {
  Workspace workspace;
  std::vector<Subject> subjects;
  subjects.push_back(prepare(RUNNEL_EXAMPLES "/first/model", {{{"x", {up_to(64), 32}}}, {"y"}}, workspace));
  subjects.push_back(
      prepare(RUNNEL_EXAMPLES "/fashion/model", {{{"images", {up_to(3), 28, 28, 1}}}, {"probabilities"}}, workspace));
  subjects.push_back(
      prepare(RUNNEL_EXAMPLES "/stream/model", {{{"samples", {1, up_to(100), 1}}}, {"filtered"}}, workspace));
  State snapshot = subjects.back().state;
  const std::vector<float> input(4096, 0.5F);
  std::vector<float> output(4096);
  if (heap_calls == 0 || locks == 0) leave(1, "the wrappers count nothing\n");
  for (const Subject& subject : subjects) {
    if (!subject.call.allocating_nodes().empty()) leave(1, "a call says that it allocates\n");
  }

  heap_calls = locks = 0;
  constexpr int skipped = 77;
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0) leave(skipped, "this system has no strict seccomp mode\n");
  for (Index run = 0; run < 1000; ++run) {
    for (Subject& subject : subjects) {
      const Index size = 1 + run * 7 % subject.most;
      const Status status = subject.call.try_run({std::span(input).first(size * subject.elements_each)}, {output},
                                                 {.state = &subject.state, .flush_denormals = run % 2 == 0});
      if (!status.ok()) leave(1, status.error()->what());
    }
    if (run % 10 == 0) snapshot = subjects.back().state;
    if (run % 30 == 0) subjects.back().state.reset();
  }
  if (heap_calls > 0) leave(1, "a run has called the heap\n");
  if (locks > 0) leave(1, "a run has taken a lock\n");
  leave(0, "");
}

// Saves that are killed, and saves that fill the disk. Each happens in a child process.

#include "../../detail/files/model_files.hpp"
#include "event_file.hpp"
#include "support.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sched.h>
#include <sys/mount.h>
#endif

#include <atomic>
#include <chrono>
#include <csignal>
#include <functional>
#include <iostream>
#include <random>
#include <thread>

namespace runnel::test {
namespace {

constexpr int child_cannot_test = 77;

/// The child exits with 1 if `body` throws.
pid_t start_child(FunctionRef<void()> body) {
  const pid_t child = fork();
  require(child >= 0, "cannot fork");
  if (child > 0) return child;
  try {
    body();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    _exit(1);
  }
  _exit(0);
}

bool is_running(pid_t child) {
  siginfo_t end{};
  return waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == 0;
}

/// Its exit code, or minus the signal that ended it.
int end_of_child(pid_t child) {
  int status = 0;
  require(waitpid(child, &status, 0) == child, "cannot wait");
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

/// One of the ways to save. Every element of its variables is the step, so that a mix of two saves shows.
class StepSaver {
 public:
  enum class Way : std::uint8_t { folder, prefix, model };
  static constexpr Index elements_in_each = 8192;
  static constexpr Index bytes = 2 * elements_in_each * sizeof(float);

  StepSaver(Way way, std::filesystem::path folder) : way_(way), folder_(std::move(folder)) {}

  void save(int step) const {
    session_.run({{"step", Tensor::scalar(static_cast<float>(step))}}, {}, {"set_a", "set_b"});
    switch (way_) {
      case Way::folder: CheckpointFolder(folder_, 1).save(session_, step); break;
      case Way::prefix: save_checkpoint(session_, folder_ / "model"); break;
      case Way::model: save_model(session_, folder_ / "model", {{"all", {}, {{"a", "read_a"}, {"b", "read_b"}}}});
    }
  }

  /// Fails unless it is whole.
  int saved_step() const {
    const SmallSession session(way_ == Way::model ? load_model(folder_ / "model") : Model(graph()));
    std::optional<std::int64_t> named;
    if (way_ == Way::folder) named = CheckpointFolder(folder_).restore_latest(session).value();
    if (way_ == Way::prefix) restore_checkpoint(session, folder_ / "model");
    std::set<float> values;
    for (const Tensor& variable : session.run({}, {"read_a", "read_b"})) {
      values.insert(variable.values<float>().begin(), variable.values<float>().end());
    }
    const int step = static_cast<int>(*values.begin());
    require(values.size() == 1 && named.value_or(step) == step, "the save is a mix of the steps {}", values);
    return step;
  }

  void require_nothing_but(int step) const {
    const std::string name = way_ == Way::folder ? "step-" + std::to_string(step) : "model";
    FileNames expected =
        way_ == Way::model ? FileNames{name} : FileNames{name + ".index", name + ".data-00000-of-00001"};
    if (way_ == Way::folder) expected.insert("checkpoint");
    require(files_in(folder_) == expected, "the folder holds {}, not {}", files_in(folder_), expected);
  }

  /// Returns whether there was room for the next step. If not, the last one must be as it was.
  bool try_after(int step) const {
    try {
      save(step + 1);
      ++step;
    } catch (const Error& error) {
      if (error.code() != Code::resource_exhausted) throw;
      require(saved_step() == step, "a save that failed has taken effect");
      require_nothing_but(step);
      return false;
    }
    require(saved_step() == step, "a save has had no effect");
    return true;
  }

 private:
  static Graph graph() {
    return graph_of({placeholder("step", {}),
                     constant("shape", Tensor::of<Index>({1}, {elements_in_each})),
                     {"filled", "Fill", {"shape", "step"}},
                     variable_node("a", {elements_in_each}),
                     variable_node("b", {elements_in_each}),
                     {"set_a", "AssignVariableOp", {"a", "filled"}},
                     {"set_b", "AssignVariableOp", {"b", "filled"}},
                     read_node("read_a", "a"),
                     read_node("read_b", "b")});
  }

  Way way_;
  std::filesystem::path folder_;
  SmallSession session_{Model(graph())};
};

StepSaver::Way each_way_to_save() {
  return GENERATE(StepSaver::Way::folder, StepSaver::Way::prefix, StepSaver::Way::model);
}

void limit_file_size(rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  require(std::signal(SIGXFSZ, SIG_IGN) != SIG_ERR && setrlimit(RLIMIT_FSIZE, &limit) == 0, "cannot limit files");
}

/// Puts a small file system over the folder, for this process alone.
bool mount_small_disk([[maybe_unused]] const std::filesystem::path& folder, [[maybe_unused]] Index bytes) {
#ifdef __linux__
  const uid_t user = getuid();
  const gid_t group = getgid();
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return false;
  std::ofstream("/proc/self/setgroups") << "deny";
  std::ofstream("/proc/self/uid_map") << detail::format("0 {} 1", user);
  std::ofstream("/proc/self/gid_map") << detail::format("0 {} 1", group);
  return mount("tmpfs", folder.c_str(), "tmpfs", 0, detail::format("size={}", bytes).c_str()) == 0;
#else
  return false;
#endif
}

}  // namespace

TEST_CASE("killing a process at 100 random moments of its saves leaves the last good one whole") {
  using Clock = std::chrono::steady_clock;
  const ScratchFolder folder;
  const StepSaver saver(each_way_to_save(), folder.path());
  void* shared = mmap(nullptr, sizeof(std::atomic<int>), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  REQUIRE(shared != MAP_FAILED);
  std::atomic<int>& finished = *new (shared) std::atomic<int>;
  std::mt19937 random(std::random_device{}());
  Clock::duration time_of_a_save{};
  int step = 0;
  saver.save(step);
  for (int kill_number = 0; kill_number < 100; ++kill_number) {
    finished = step;
    const Clock::time_point start = Clock::now();
    const pid_t child = start_child([&] {
      for (const pid_t parent = getppid(); getppid() == parent; ++finished) saver.save(finished + 1);
    });
    // Every other child is left to finish one save, which gives the span of the moments. The others may be killed while
    // they clear away what their predecessor left.
    if (kill_number % 2 == 0) {
      while (finished == step && is_running(child)) std::this_thread::sleep_for(std::chrono::microseconds(50));
      time_of_a_save = Clock::now() - start;
    }
    std::this_thread::sleep_for(time_of_a_save * std::uniform_real_distribution(0.0, 1.0)(random));
    kill(child, SIGKILL);
    REQUIRE(end_of_child(child) == -SIGKILL);
    step = saver.saved_step();
    REQUIRE((step == finished || step == finished + 1));
  }
  saver.save(step + 2);
  saver.require_nothing_but(step + 2);
  munmap(shared, sizeof(std::atomic<int>));
}

TEST_CASE("a save that meets a limit on the size of files leaves the last good one whole") {
  const ScratchFolder folder;
  const StepSaver saver(each_way_to_save(), folder.path());
  saver.save(1);
  CHECK(end_of_child(start_child([&] {
          for (const Index bytes : {Index{0}, Index{20}, Index{200}, StepSaver::bytes / 2, StepSaver::bytes - 1}) {
            limit_file_size(bytes);
            const bool fitted = saver.try_after(1);
            limit_file_size(RLIM_INFINITY);
            require(!fitted, "a save fitted in {} bytes", bytes);
          }
          require(saver.try_after(1), "a save failed with no limit");
        })) == 0);
}

TEST_CASE("a save that fills the disk leaves the last good one whole") {
  const ScratchFolder folder;
  const StepSaver saver(each_way_to_save(), folder / "run");
  const int result = end_of_child(start_child([&] {
    constexpr Index disk = 4 * StepSaver::bytes;
    if (!mount_small_disk(folder.path(), disk)) _exit(child_cannot_test);
    saver.save(1);
    // The disk gets one page emptier for each try, so that each of the save's files fails in turn.
    const std::filesystem::path ballast = folder.write("ballast", std::string(disk, 'x'));
    int refusals = 0;
    for (; !saver.try_after(1); ++refusals) std::filesystem::resize_file(ballast, file_size(ballast) - 4096);
    require(refusals >= StepSaver::bytes / 4096, "only {} saves were refused", refusals);
  }));
  if (result == child_cannot_test) {
    WARN("This system lets no unprivileged process mount a file system.");
  } else {
    CHECK(result == 0);
  }
}

TEST_CASE("a file that does not fit leaves the old one, and nothing else") {
  const ScratchFolder folder;
  detail::Files files;
  files.writable = detail::real_folders({folder.path()});
  const std::string old = (folder / "old").string();
  const auto save = [&](const std::string& prefix, const Tensor& tensor) {
    detail::save_tensors(&files, prefix, std::vector<std::string>{"t"}, std::vector<std::string>{""}, {&tensor, 1});
  };
  const std::string part = (folder / "part").string();
  save(old, Tensor::scalar(1));
  save(part, Tensor::scalar(2));
  folder.write("old", "old");
  const FileNames names = files_in(folder.path());
  const std::vector<std::function<void()>> writes = {
      [&] { write_npy(old, Tensor::scalar(1)); },
      [&] { write_npy(folder / "new", Tensor::scalar(1)); },
      [&] { write_graph_def(old, network_to_save()); },
      [&] { write_chrome_trace(old, Trace()); },
      [&] { detail::write_model_file(&files, old, "more than fits"); },
      [&] { save(old, Tensor::scalar(3)); },  // whose data fits, and whose index does not
      [&] { detail::merge_checkpoints(&files, {&part, 1}, old, {}); }};
  CHECK(end_of_child(start_child([&] {
          limit_file_size(8);
          for (const std::function<void()>& write : writes) {
            const Status status = detail::status_of(write);
            require(!status.ok() && status.error()->code() == Code::resource_exhausted, "a write fitted");
          }
        })) == 0);
  CHECK(files_in(folder.path()) == names);
  CHECK(bytes_of(old) == "old");
  const std::vector<Tensor> kept =
      detail::restore_tensors(&files, old, std::vector<std::string>{"t"}, std::vector<std::string>{""});
  CHECK(kept[0].item<int>() == 1);
}

TEST_CASE("an event that did not fit is finished by the next") {
  const ScratchFolder folder;
  EventWriter events(folder.path());
  CHECK(end_of_child(start_child([&] {
          limit_file_size(file_size(events.file()) + 10);
          try {
            events.scalar("loss", 1, 0.5);
          } catch (const Error& error) {
            limit_file_size(RLIM_INFINITY);
            if (error.code() == Code::resource_exhausted) events.scalar("loss", 2, 0.25);
          }
          events.sync();
        })) == 0);
  CHECK(scalars_in(events.file()) == std::vector<std::string>{"1 loss 0.5", "2 loss 0.25"});
}

}  // namespace runnel::test

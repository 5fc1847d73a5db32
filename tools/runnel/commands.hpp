#pragma once

#include <runnel/devices/instruction_set.hpp>
#include <runnel/devices/thread_pool.hpp>
#include <runnel/remote/server.hpp>
#include <runnel/session/session.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace runnel::cli {

struct RunFlags;

struct SessionParts {
  const RunFlags& flags;
  const Model& model;
  ThreadPool& pool;
  Options options;
};

/// What sets `runnel`, `runnel-sim` and `runnel-cuda` apart.
struct Program {
  enum class Kind : std::uint8_t { cpu, simulated, cuda };

  const char* name;
  Kind kind;
  AnySession (*make_session)(const SessionParts&);
};

/// The flags of the programs that have accelerators.
struct DeviceFlags {
  std::size_t memory_limit = Accelerator::no_limit;
  unsigned seed = 1;
  bool scatter = false;
  std::vector<int> gpus{0};
  bool allow_tf32 = false;
};

/// The flags that the commands share.
struct RunFlags {
  Program program{};
  DeviceFlags devices;
  std::string model;
  LoadOptions load;
  std::string signature;            // empty for the default one
  std::vector<std::string> feeds;   // each NAME=VALUE, or for `inspect` and `kernels` NAME
  std::vector<std::string> shapes;  // each NAME=N,N,..., for an input that the program makes
  std::vector<std::string> fetches;
  std::vector<std::string> targets;
  std::vector<std::string> inits;
  std::string out;
  int repeat = 1;
  int threads = 1;
  std::string executor = "inline";
  double timeout = 0;  // in seconds
  std::string trace;
  TraceLevel trace_level = TraceLevel::software;
  bool print_placement = false;
  bool strict_placement = false;
  bool flush_denormals = false;
  bool no_optimize = false;
  Precision precision = Precision::float32;
  InstructionSet instructions = supported_instruction_sets().front();
  std::string remote;  // the target of a server, or empty
  std::optional<bool> isolate;
};

struct PrintFlags {
  bool json = false;
  int top = 0;  // 0 for the whole tensors
  std::string labels;
};

struct ServeFlags {
  remote::ServerOptions options;
  int calls = 16;
  std::optional<std::size_t> max_memory;
};

struct BenchFlags {
  bool json = false;
  bool profile = false;
  bool rounds = false;
  double seconds = 1;
};

struct CompareFlags {
  RunFlags reference;                 // the same run in the other setting, which is always on the CPU
  std::vector<std::string> expected;  // each NAME=FILE; if there are any, they take the place of that run
  std::optional<double> tolerance;
};

struct InspectFlags {
  std::string dot;
  std::string graph;
  bool prints_ir = false;
  std::string last_pass;
  std::vector<std::vector<Index>> shapes;
};

struct KernelsFlags {
  std::string header;  // empty for standard output
  std::string source;
  std::string embedding;
  std::string dependencies;
  std::string name_space = "model";
};

void run(const RunFlags& flags, const PrintFlags& printing);
void bench(const RunFlags& flags, const BenchFlags& timing);
void compare(RunFlags flags, const CompareFlags& comparing);
void inspect(const RunFlags& flags, const InspectFlags& outputs);
void serve(const RunFlags& flags, const ServeFlags& serving);
void write_kernels(const RunFlags& flags, const KernelsFlags& outputs);
void list_ops();

/// All of `main`.
int run_program(const Program& program, int argc, char** argv);

}  // namespace runnel::cli

#pragma once

#include <runnel/devices/instruction_set.hpp>
#include <runnel/session/model.hpp>

#include <string>
#include <vector>

namespace runnel::cli {

/// The flags that `run`, `bench` and `inspect` share.
struct RunFlags {
  std::string model;
  LoadOptions load;
  std::string signature;           // empty for the default one
  std::vector<std::string> feeds;  // each NAME=FILE, or for `inspect` NAME
  std::vector<std::string> fetches;
  std::vector<std::string> targets;
  std::vector<std::string> inits;
  std::string out;
  int repeat = 1;
  int threads = 1;
  std::string executor = "inline";
  double timeout = 0;  // in seconds
  std::string trace;
  bool flush_denormals = false;
  bool no_optimize = false;
  InstructionSet instructions = supported_instruction_sets().front();
};

struct BenchFlags {
  bool json = false;
  bool profile = false;
  double seconds = 1;
};

struct InspectFlags {
  std::string dot;
  std::string graph;
};

void run(const RunFlags& flags);
void bench(const RunFlags& flags, const BenchFlags& timing);
void inspect(const RunFlags& flags, const InspectFlags& outputs);
void list_ops();

}  // namespace runnel::cli

#pragma once

#include <runnel/devices/instruction_set.hpp>
#include <runnel/session/model.hpp>

#include <string>
#include <vector>

namespace runnel::cli {

/// The flags that `run` and `bench` share.
struct RunFlags {
  std::string model;
  LoadOptions load;
  std::string signature;           // empty for the default one
  std::vector<std::string> feeds;  // each NAME=FILE
  std::vector<std::string> fetches;
  std::vector<std::string> targets;
  std::vector<std::string> inits;
  std::string out;
  int repeat = 1;
  int threads = 1;
  std::string executor = "inline";
  bool no_optimize = false;
  InstructionSet instructions = supported_instruction_sets().front();
};

struct BenchFlags {
  bool json = false;
  double seconds = 1;
};

void run(const RunFlags& flags);
void bench(const RunFlags& flags, const BenchFlags& timing);
void inspect(const std::string& model);

}  // namespace runnel::cli

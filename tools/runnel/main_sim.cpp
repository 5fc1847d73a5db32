// `runnel-sim`: on two simulated GPUs and the CPU.

#include "sessions.hpp"

#include <runnel/testing/host_const.hpp>
#include <runnel/testing/simulated_gpu.hpp>

#include <array>
#include <functional>

namespace runnel::cli {
namespace {

AnySession simulated_session(const SessionParts& given) {
  SessionParts parts = given;
  const DeviceFlags& flags = parts.flags.devices;
  if (flags.scatter) {
    parts.options.device_for = [seed = flags.seed](const Node& node) {
      constexpr std::array names = {"/gpu:0", "/gpu:1", "/cpu:0"};
      return names.at(std::hash<std::string>()(std::to_string(seed) + ' ' + node.name) % names.size());
    };
  }
  return session_on<testing::Kernels<>>(
      parts, testing::SimulatedGpu::several(2, {.seed = flags.seed, .memory_limit = flags.memory_limit}));
}

}  // namespace
}  // namespace runnel::cli

int main(int argc, char** argv) {
  using namespace runnel::cli;
  return run_program({"runnel-sim", Program::Kind::simulated, simulated_session}, argc, argv);
}

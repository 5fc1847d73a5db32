// `runnel-cuda`: on NVIDIA's GPUs and the CPU.

#include "sessions.hpp"

#include <runnel/cuda/gpu.hpp>

namespace runnel::cli {
namespace {

AnySession cuda_session(const SessionParts& parts) {
  const DeviceFlags& flags = parts.flags.devices;
  std::vector<cuda::Gpu> gpus;
  for (const int ordinal : flags.gpus) {
    gpus.emplace_back(ordinal, cuda::GpuOptions{.memory_limit = flags.memory_limit, .allow_tf32 = flags.allow_tf32});
  }
  return session_on(parts, gpus);
}

}  // namespace
}  // namespace runnel::cli

int main(int argc, char** argv) {
  using namespace runnel::cli;
  return run_program({"runnel-cuda", Program::Kind::cuda, cuda_session}, argc, argv);
}

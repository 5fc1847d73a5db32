#include "cluster_compiler.hpp"

#include <runnel/core/error.hpp>

#include <nvrtc.h>

#include <array>
#include <memory>
#include <type_traits>

namespace runnel::detail::nvidia {
namespace {

void check_nvrtc(nvrtcResult status, std::string_view call, std::string_view details = {}) {
  if (status == NVRTC_SUCCESS) return;
  fail(status == NVRTC_ERROR_OUT_OF_MEMORY ? Code::resource_exhausted : Code::internal, "{} failed: {}{}", call,
       nvrtcGetErrorString(status), details);
}

struct DestroyProgram {
  // It can fail only for a program that is not one.
  void operator()(nvrtcProgram program) const noexcept { static_cast<void>(nvrtcDestroyProgram(&program)); }
};

std::string log_of(nvrtcProgram program) {
  std::size_t size = 0;  // with the terminator
  check_nvrtc(nvrtcGetProgramLogSize(program, &size), "nvrtcGetProgramLogSize");
  std::vector<char> log(size + 1);
  check_nvrtc(nvrtcGetProgramLog(program, log.data()), "nvrtcGetProgramLog");
  return log.data();
}

}  // namespace

std::vector<char> compile_to_cubin(const std::string& source, int architecture) {
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, source.c_str(), "cluster.cu", 0, nullptr, nullptr), "nvrtcCreateProgram");
  const std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, DestroyProgram> owner(program);

  const std::string target = format("--gpu-architecture=sm_{}", architecture);
  const std::array options{target.c_str(), "--std=c++17", "--fmad=false"};
  const nvrtcResult status = nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  if (status != NVRTC_SUCCESS) check_nvrtc(status, "nvrtcCompileProgram", '\n' + log_of(program));

  std::size_t size = 0;
  check_nvrtc(nvrtcGetCUBINSize(program, &size), "nvrtcGetCUBINSize");
  std::vector<char> cubin(size);
  check_nvrtc(nvrtcGetCUBIN(program, cubin.data()), "nvrtcGetCUBIN");
  return cubin;
}

}  // namespace runnel::detail::nvidia

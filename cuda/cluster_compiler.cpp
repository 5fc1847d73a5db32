#include "cluster_compiler.hpp"

#include <runnel/core/error.hpp>

#include <nvrtc.h>

#include <algorithm>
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

/// The newest architecture that NVRTC knows and whose code this one can run.
int nearest_known(int architecture) {
  int count = 0;
  check_nvrtc(nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> known(count);
  check_nvrtc(nvrtcGetSupportedArchs(known.data()), "nvrtcGetSupportedArchs");
  std::erase_if(known, [&](int each) { return each > architecture; });
  return known.empty() ? architecture : std::ranges::max(known);
}

}  // namespace

std::vector<char> compile_for(const std::string& source, int architecture) {
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, source.c_str(), "cluster.cu", 0, nullptr, nullptr), "nvrtcCreateProgram");
  const std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, DestroyProgram> owner(program);

  const int nearest = nearest_known(architecture);
  const bool is_known = nearest == architecture;
  const std::string target = format("--gpu-architecture={}_{}", is_known ? "sm" : "compute", nearest);
  const std::array options{target.c_str(), "--std=c++17", "--fmad=false"};
  const nvrtcResult status = nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  if (status != NVRTC_SUCCESS) check_nvrtc(status, "nvrtcCompileProgram", '\n' + log_of(program));

  std::size_t size = 0;
  check_nvrtc((is_known ? nvrtcGetCUBINSize : nvrtcGetPTXSize)(program, &size), "asking NVRTC for its code's size");
  std::vector<char> code(size);
  check_nvrtc((is_known ? nvrtcGetCUBIN : nvrtcGetPTX)(program, code.data()), "asking NVRTC for its code");
  return code;
}

}  // namespace runnel::detail::nvidia

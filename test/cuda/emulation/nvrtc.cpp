// Stands in for NVRTC, and for the calls that load and launch what it makes. The "cubin" is the source, which the
// host's compiler turns into a shared library when it is loaded.

#include "counts.hpp"
#include "emulated_block.hpp"
#include "faults.hpp"

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

struct _nvrtcProgram {
  std::string source;
};

struct CUkern_st {
  int arguments;
  const unsigned* bytes;  // of each, which is at most eight
  void (*run)(const runnel::emulation::Position*, void (*barrier)(), const void* const* arguments);
};

struct CUlib_st {
  void* handle;
};

namespace {

constexpr const char* before_source = R"(
#include <math.h>
#define __device__
#define __global__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(threads)
struct Position { struct { unsigned x; } thread, block, blocks, threads; };
static const Position* position;
static void (*__syncthreads)();
#define threadIdx position->thread
#define blockIdx position->block
#define gridDim position->blocks
#define blockDim position->threads
static float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
static unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
static float from_half_bits(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
static unsigned short half_bits(float x) { return __builtin_bit_cast(unsigned short, static_cast<_Float16>(x)); }
template <class T>
T __shfl_xor_sync(unsigned, T value, int lanes) {
  // With two sets in turn, one barrier is enough.
  static T values[2][1024];
  static unsigned calls[1024];
  T* const set = values[calls[threadIdx.x]++ % 2];
  set[threadIdx.x] = value;
  __syncthreads();
  return set[threadIdx.x ^ lanes];
}
)";

constexpr const char* after_source = R"(
template <class... Parameters>
constexpr int count(void (*)(Parameters...)) { return sizeof...(Parameters); }
template <class... Parameters>
constexpr unsigned bytes[] = {sizeof(Parameters)...};
template <class... Parameters>
constexpr const unsigned* bytes_of(void (*)(Parameters...)) { return bytes<Parameters...>; }
template <class T>
T argument(const void* const* word) { T value; __builtin_memcpy(&value, word, sizeof(T)); return value; }
template <class... Parameters>
void call(void (*kernel)(Parameters...), const void* const* next) {
  struct InOrder { InOrder(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); } };
  InOrder{kernel, argument<Parameters>(next++)...};
}
static void run(const Position* own, void (*barrier)(), const void* const* arguments) {
  position = own;
  __syncthreads = barrier;
  call(runnel_cluster, arguments);
}
struct Kernel { int arguments; const unsigned* bytes; decltype(&::run) run; };
extern "C" const Kernel emulated_runnel_cluster = {count(runnel_cluster), bytes_of(runnel_cluster), run};
)";

/// Null if it does not compile; the compiler has then said why.
void* compile_and_open(const char* source) {
  std::string folder = std::filesystem::temp_directory_path() / "runnel-nvrtc-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return nullptr;
  std::ofstream(folder + "/kernel.cpp") << before_source << source << after_source;
  const std::string command =
      "cd '" + folder +
      "' && c++ -std=c++17 -nostdinc++ -ffp-contract=off -fPIC -shared -nostdlib kernel.cpp -lm -lgcc -o kernel.so";
  const bool is_built = std::system(command.c_str()) == 0;  // NOLINT(concurrency-mt-unsafe): glibc's is safe
  void* const handle = is_built ? dlopen((folder + "/kernel.so").c_str(), RTLD_NOW) : nullptr;
  std::filesystem::remove_all(folder);
  return handle;
}

}  // namespace

const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "an error of the emulated NVRTC"; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* prog, const char* src, const char* /*name*/, int /*numHeaders*/,
                               const char* const* /*headers*/, const char* const* /*includeNames*/) {
  *prog = new _nvrtcProgram{src};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* prog) {
  delete *prog;
  *prog = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram /*prog*/, int /*numOptions*/, const char* const* /*options*/) {
  ++runnel::emulation::counts().compilations;
  return runnel::emulation::faults().nvrtc_fails ? NVRTC_ERROR_BUILTIN_OPERATION_FAILURE : NVRTC_SUCCESS;
}

// It is older than the emulated GPUs, so they get "PTX". The tests on the real NVRTC cover both kinds of code.
nvrtcResult nvrtcGetNumSupportedArchs(int* numArchs) {
  *numArchs = 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* supportedArchs) {
  *supportedArchs = 75;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t* ptxSizeRet) { return nvrtcGetCUBINSize(prog, ptxSizeRet); }
nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char* ptx) { return nvrtcGetCUBIN(prog, ptx); }

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram /*prog*/, size_t* logSizeRet) {
  *logSizeRet = 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram /*prog*/, char* log) {
  *log = '\0';
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t* cubinSizeRet) {
  *cubinSizeRet = prog->source.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char* cubin) {
  std::memcpy(cubin, prog->source.c_str(), prog->source.size() + 1);
  return NVRTC_SUCCESS;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption* /*jitOptions*/,
                                void** /*jitOptionsValues*/, unsigned /*numJitOptions*/,
                                cudaLibraryOption* /*libraryOptions*/, void** /*libraryOptionValues*/,
                                unsigned /*numLibraryOptions*/) {
  void* const handle = compile_and_open(static_cast<const char*>(code));
  if (handle == nullptr) return cudaErrorInvalidPtx;
  *library = new CUlib_st{handle};
  return cudaSuccess;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  const int status = dlclose(library->handle);
  delete library;
  return status == 0 ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* pKernel, cudaLibrary_t library, const char* name) {
  *pKernel = static_cast<cudaKernel_t>(dlsym(library->handle, (std::string("emulated_") + name).c_str()));
  return *pKernel != nullptr ? cudaSuccess : cudaErrorSymbolNotFound;
}

#undef gridDim  // which is a parameter's name here

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args, size_t /*sharedMem*/,
                             cudaStream_t stream) {
  namespace emulation = runnel::emulation;
  const auto* kernel = static_cast<const CUkern_st*>(func);
  std::vector<const void*> values(kernel->arguments);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&values[i], args[i], kernel->bytes[i]);
  emulation::launch(stream, gridDim.x, blockDim.x,
                    [kernel, values] { kernel->run(&emulation::position(), emulation::barrier, values.data()); });
  return cudaGetLastError();
}

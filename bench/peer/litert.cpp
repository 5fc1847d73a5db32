// LiteRT with XNNPACK, on a .tflite model with one float32 input and one output.

#include "peer.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>

// Its wheel has the library but no headers, so this is as much of the C API of version 2.4 as is needed.
namespace litert {

using Handle = void*;
using Status = int;

struct Layout {
  unsigned rank : 7;
  unsigned has_strides : 1;
  std::array<std::int32_t, 8> dimensions;
  std::array<std::uint32_t, 8> strides;
};

struct TensorType {
  int element;
  Layout layout;
};

constexpr int float32 = 1;
constexpr int cpu_accelerator = 1;
constexpr int lock_to_read_and_write = 2;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
Status LiteRtCreateEnvironment(int option_count, const void* options, Handle* environment);
Status LiteRtCreateModelFromFile(Handle environment, const char* path, Handle* model);
Status LiteRtCreateOptions(Handle* options);
Status LiteRtSetOptionsHardwareAccelerators(Handle options, int accelerators);
Status LiteRtCreateOpaqueOptions(const char* name, void* payload, void (*release)(void*), Handle* opaque);
Status LiteRtAddOpaqueOptions(Handle options, Handle opaque);
Status LiteRtCreateCompiledModel(Handle environment, Handle model, Handle options, Handle* compiled);
Status LiteRtGetCompiledModelInputTensorLayout(Handle compiled, std::size_t signature, std::size_t input, Layout*);
Status LiteRtGetCompiledModelOutputTensorLayouts(Handle compiled, std::size_t signature, std::size_t count, Layout*,
                                                 bool allocate);
Status LiteRtGetCompiledModelInputBufferRequirements(Handle compiled, std::size_t signature, std::size_t input,
                                                     Handle* requirements);
Status LiteRtGetCompiledModelOutputBufferRequirements(Handle compiled, std::size_t signature, std::size_t output,
                                                      Handle* requirements);
Status LiteRtCreateManagedTensorBufferFromRequirements(Handle environment, const TensorType*, Handle requirements,
                                                       Handle* buffer);
Status LiteRtLockTensorBuffer(Handle buffer, void** data, int mode);
Status LiteRtUnlockTensorBuffer(Handle buffer);
Status LiteRtRunCompiledModel(Handle compiled, std::size_t signature, std::size_t input_count, Handle* inputs,
                              std::size_t output_count, Handle* outputs);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace litert

namespace peer {
namespace {

using namespace litert;

void check(Status status) {
  if (status != 0) throw std::runtime_error("LiteRT gave the status " + std::to_string(status));
}

/// The options of the CPU's accelerator are TOML.
Handle make_options(int threads) {
  const std::string text = "num_threads = " + std::to_string(threads) + "\n";
  Handle options = nullptr;
  Handle cpu = nullptr;
  check(LiteRtCreateOptions(&options));
  check(LiteRtSetOptionsHardwareAccelerators(options, cpu_accelerator));
  check(LiteRtCreateOpaqueOptions("cpu_options", strdup(text.c_str()), std::free, &cpu));
  check(LiteRtAddOpaqueOptions(options, cpu));
  return options;
}

/// LiteRT has renamed the CPU's options before, and ignores a name that it does not know.
void check_threads(int threads) {
  if (std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")) < threads) {
    throw std::runtime_error("LiteRT ignored the number of threads; see how this version names the CPU's options");
  }
}

template <class Use>
void with_data(Handle buffer, const Use& use) {
  void* data = nullptr;
  check(LiteRtLockTensorBuffer(buffer, &data, lock_to_read_and_write));
  use(static_cast<char*>(data));
  check(LiteRtUnlockTensorBuffer(buffer));
}

class LiteRt : public Runtime {
 public:
  explicit LiteRt(const Job& job) {
    Handle environment = nullptr;
    Handle model = nullptr;
    check(LiteRtCreateEnvironment(0, nullptr, &environment));
    check(LiteRtCreateModelFromFile(environment, job.model.c_str(), &model));
    check(LiteRtCreateCompiledModel(environment, model, make_options(job.threads), &compiled_));
    check_threads(job.threads);

    Handle requirements = nullptr;
    TensorType input_type{float32, {}};
    check(LiteRtGetCompiledModelInputTensorLayout(compiled_, 0, 0, &input_type.layout));
    check(LiteRtGetCompiledModelInputBufferRequirements(compiled_, 0, 0, &requirements));
    check(LiteRtCreateManagedTensorBufferFromRequirements(environment, &input_type, requirements, &input_));
    check(LiteRtGetCompiledModelOutputTensorLayouts(compiled_, 0, 1, &output_type_.layout, true));
    check(LiteRtGetCompiledModelOutputBufferRequirements(compiled_, 0, 0, &requirements));
    check(LiteRtCreateManagedTensorBufferFromRequirements(environment, &output_type_, requirements, &output_));
    const std::string& bytes = job.feeds.at(0).value.bytes;
    with_data(input_, [&](char* data) { bytes.copy(data, bytes.size()); });
  }

  void run() override { check(LiteRtRunCompiledModel(compiled_, 0, 1, &input_, 1, &output_)); }

  std::vector<Array> results() override {
    const Layout& layout = output_type_.layout;
    Array array{"<f4", {layout.dimensions.begin(), layout.dimensions.begin() + layout.rank}, {}};
    std::size_t size = sizeof(float);
    for (const std::int64_t dimension : array.shape) size *= dimension;
    with_data(output_, [&](const char* data) { array.bytes.assign(data, size); });
    return {array};
  }

 private:
  Handle compiled_ = nullptr;
  Handle input_ = nullptr;
  Handle output_ = nullptr;
  TensorType output_type_{float32, {}};
};

}  // namespace

std::unique_ptr<Runtime> load(Job& job) { return std::make_unique<LiteRt>(job); }

}  // namespace peer

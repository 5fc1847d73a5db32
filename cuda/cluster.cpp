#include "cluster_compiler.hpp"
#include "cluster_formula.hpp"
#include "cluster_source.hpp"
#include "families.hpp"
#include "gpu_stream.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace runnel {
namespace detail::nvidia {
namespace {

/// The clusters that a stream has compiled. They stay loaded, since queued work and recordings may refer to them.
class CompiledClusters {
 public:
  explicit CompiledClusters(const GpuStream& stream) : architecture_(stream.architecture()) {}

  cudaKernel_t kernel_for(const std::string& source) {
    auto found = by_source_.find(source);
    if (found == by_source_.end()) found = by_source_.emplace(source, load(source)).first;
    return found->second.kernel;
  }

 private:
  struct Loaded {
    Unique<cudaLibrary_t, cudaLibraryUnload> library;
    cudaKernel_t kernel = nullptr;
  };

  Loaded load(const std::string& source) const {
    const std::vector<char> code = compile_for(source, architecture_);  // the driver keeps its own copy
    cudaLibrary_t library = nullptr;
    check(cudaLibraryLoadData(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0), "cudaLibraryLoadData");
    Loaded loaded;
    loaded.library.reset(library);
    check(cudaLibraryGetKernel(&loaded.kernel, library, ClusterSource::kernel_name), "cudaLibraryGetKernel");
    return loaded;
  }

  int architecture_;
  std::unordered_map<std::string, Loaded> by_source_;
};

class ClusterLaunch {
 public:
  ClusterLaunch(Binding& op, ClusterSource source)
      : stream_(op.stream<GpuStream>().handle()),
        kernel_(op.stream<GpuStream>().shared<CompiledClusters>().kernel_for(source.text)),
        source_(std::move(source)),
        outputs_(op.output_count()) {
    source_.text = std::string();
    for (Tensor& constant : source_.constants) constant = op.upload(constant);
    for (int input = 0; input < op.input_count(); ++input) {
      if (std::ranges::count(source_.inputs, input) == 0) op.leave_unread(input);
    }
    op.count_operations(source_.operations);
  }

  void operator()(const Call& call) const {
    std::vector<const void*> pointers;
    pointers.reserve(source_.inputs.size() + source_.constants.size() + outputs_);
    for (const int input : source_.inputs) pointers.push_back(call.input(input));
    for (const Tensor& constant : source_.constants) pointers.push_back(constant.device_data());
    for (int output = 0; output < outputs_; ++output) pointers.push_back(call.output(output));

    // The casts are safe, since CUDA only reads the arguments.
    std::vector<void*> arguments;
    arguments.reserve(source_.sizes.size() + source_.scalars.size() + pointers.size());
    for (const std::int64_t& size : source_.sizes) arguments.push_back(const_cast<std::int64_t*>(&size));
    for (const float& scalar : source_.scalars) arguments.push_back(const_cast<float*>(&scalar));
    for (const void*& pointer : pointers) arguments.push_back(static_cast<void*>(&pointer));
    check(cudaLaunchKernel(kernel_, dim3(source_.blocks), dim3(source_.threads), arguments.data(), 0, stream_),
          "cudaLaunchKernel");
  }

 private:
  cudaStream_t stream_;
  cudaKernel_t kernel_;
  ClusterSource source_;  // with its constants on the GPU
  int outputs_;
};

}  // namespace
}  // namespace detail::nvidia

template <>
struct Kernel<detail::ClusterOp, cuda::Gpu> : detail::CompilesFormulas {
  static detail::Formula device_formula(const Stream& stream, const detail::KernelEntry& cpu_kernel,
                                        const detail::Operands& operands, InstructionSet instructions) {
    if (!static_cast<const detail::nvidia::GpuStream&>(stream).can_compile_kernels()) return {};
    return detail::nvidia::formula_on_gpu(cpu_kernel, operands, instructions);
  }

  static Launch bind(Binding& op) {
    try {
      return detail::nvidia::ClusterLaunch(op, detail::nvidia::source_of(op));
    } catch (const Error& error) {
      // NVRTC or the driver has refused this one cluster, and it is too late to leave its ops unfused.
      if (error.code() != Code::internal && error.code() != Code::unavailable) throw;
      return op.decline();
    }
  }
};

void detail::nvidia::add_cluster_kernels(KernelTable& table) { table.add<cuda::Gpu>(OpList<ClusterOp>{}); }

}  // namespace runnel

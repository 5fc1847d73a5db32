// A stream's recordings are CUDA graphs.

#include "gpu_stream.hpp"

#include <exception>
#include <utility>

namespace runnel::detail::nvidia {
namespace {

class CudaGraph final : public Stream::Recording {
 public:
  CudaGraph(const GpuStream& stream, cudaGraph_t graph) : stream_(stream) {
    cudaGraphExec_t executable = nullptr;
    if (succeeded(cudaGraphInstantiate(&executable, graph, 0))) executable_.reset(executable);
  }

  bool is_ready() const { return executable_ != nullptr; }

  void replay() override {
    const CurrentGpu current(stream_.ordinal());
    check(cudaGraphLaunch(executable_.get(), stream_.handle()), "cudaGraphLaunch");
  }

 private:
  const GpuStream& stream_;
  Unique<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
};

}  // namespace

// Whatever keeps CUDA from recording, such as another thread that synchronises the whole GPU meanwhile, is no error:
// the steps are then launched one by one.
std::unique_ptr<Stream::Recording> GpuStream::record(FunctionRef<void()> launch) {
  const CurrentGpu current(ordinal_);
  // In this mode other threads may go on allocating.
  if (!can_record_ || !succeeded(cudaStreamBeginCapture(handle_, cudaStreamCaptureModeThreadLocal))) return nullptr;

  // An observer's own calls must not become part of the graph.
  std::weak_ptr<StepObserver> observer = std::exchange(observer_, {});
  std::exception_ptr error;
  try {
    launch();
  } catch (...) {
    error = std::current_exception();
  }
  observer_ = std::move(observer);

  cudaGraph_t captured = nullptr;
  if (!succeeded(cudaStreamEndCapture(handle_, &captured))) return nullptr;
  const Unique<cudaGraph_t, cudaGraphDestroy> graph(captured);
  if (error) std::rethrow_exception(error);

  auto recording = std::make_unique<CudaGraph>(*this, graph.get());
  return recording->is_ready() ? std::move(recording) : nullptr;
}

}  // namespace runnel::detail::nvidia

// Stands in for the calls of CUDA's runtime that concern streams, events and graphs.

#include "machine.hpp"

#include <utility>

using namespace runnel::emulation;
using SharedStream = std::shared_ptr<CUstream_st>;

struct CUevent_st {
  int gpu;
  SharedStream stream{};  // null until it is recorded
  std::uint64_t position = 0;

  void reach() const {
    if (stream) stream->work_until(position);
  }
};

struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;
};

namespace {

/// Events within a capture, by which CUDA forks and joins its streams, are not emulated.
cudaError_t spoil_capture(CUstream_st& stream) {
  stream.capture_failed = true;
  return cudaErrorStreamCaptureUnsupported;
}

}  // namespace

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned flags) {
  return runtime_call([&] {
    const auto stream = std::make_shared<CUstream_st>(CUstream_st{.gpu = this_thread().gpu, .flags = flags});
    *pStream = stream.get();
    machine().streams.emplace(stream.get(), stream);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return stream_call(stream, [&](const SharedStream& queue) {
    queue->work_until(queue->given);
    return machine().streams.erase(stream) == 1 ? cudaSuccess : cudaErrorInvalidResourceHandle;
  });
}

cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int* device) {
  return stream_call(hStream, [&](const SharedStream& queue) {
    *device = queue->gpu;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned* flags) {
  return stream_call(hStream, [&](const SharedStream& queue) {
    *flags = queue->flags;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return stream_call(stream, [](const SharedStream& queue) {
    if (queue->capture) return spoil_capture(*queue);
    queue->work_until(queue->given);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return stream_call(stream, [&](const SharedStream& queue) {
    if (queue->capture) return spoil_capture(*queue);
    if (event->stream) {
      event->stream->has_exchange = false;
      if (event->stream->is_stalled()) queue->stall = event->stream->stall;
    }
    machine().give(*queue, [as_it_is_now = *event] { as_it_is_now.reach(); });
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st{this_thread().gpu};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return stream_call(stream, [&](const SharedStream& queue) {
    if (queue->gpu != event->gpu) return cudaErrorInvalidResourceHandle;
    if (queue->capture) return spoil_capture(*queue);
    *event = {queue->gpu, queue, queue->given};
    return cudaSuccess;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return uncapturable_call([&] {
    event->reach();
    return cudaSuccess;
  });
}

// The work is done between one query and the next.
cudaError_t cudaEventQuery(cudaEvent_t event) {
  return uncapturable_call([&] {
    if (event->stream && event->stream->is_stalled()) return cudaErrorNotReady;
    if (!event->stream || event->stream->done >= event->position) return cudaSuccess;
    event->reach();
    return cudaErrorNotReady;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return stream_call(stream, [&](const SharedStream& queue) {
    if (queue.get() != stream) return cudaErrorStreamCaptureUnsupported;  // the default stream
    if (queue->capture) return cudaErrorIllegalState;
    queue->capture = std::make_unique<CUgraph_st>();
    queue->capture_failed = false;
    this_thread().capturing = stream;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  return stream_call(stream, [&](const SharedStream& queue) {
    *pGraph = nullptr;
    if (!queue->capture) return cudaErrorIllegalState;
    if (this_thread().capturing != stream) return cudaErrorStreamCaptureWrongThread;
    this_thread().capturing = nullptr;
    std::unique_ptr<CUgraph_st> graph = std::move(queue->capture);
    if (queue->capture_failed) return cudaErrorStreamCaptureInvalidated;
    *pGraph = graph.release();
    return cudaSuccess;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph, unsigned long long /*flags*/) {
  *pGraphExec = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)};
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  delete graphExec;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return stream_call(stream, [&](const SharedStream& queue) {
    if (queue->capture) return spoil_capture(*queue);
    machine().launch(*queue, [graph = graphExec->graph] {
      for (const Work& step : graph->steps) step();
    });
    return cudaSuccess;
  });
}

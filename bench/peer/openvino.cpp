// OpenVINO, on a GraphDef or an ONNX model with one float32 input and one output.

#include "peer.hpp"

#include <openvino/c/openvino.h>

#include <span>

namespace peer {
namespace {

void check(ov_status_e status) {
  if (status == OK) return;
  const char* message = ov_get_last_err_msg();
  throw std::runtime_error(message != nullptr ? message : ov_get_error_info(status));
}

std::span<char> bytes_of(const ov_tensor_t* tensor) {
  void* data = nullptr;
  std::size_t size = 0;
  check(ov_tensor_data(tensor, &data));
  check(ov_tensor_get_byte_size(tensor, &size));
  return {static_cast<char*>(data), size};
}

class OpenVino : public Runtime {
 public:
  explicit OpenVino(const Job& job) {
    ov_core_t* core = nullptr;
    check(ov_core_create(&core));
    // Unless it is held to float32, it computes in 16 bits where the processor can.
    const char* precision = std::getenv("PEER_PRECISION");  // NOLINT(concurrency-mt-unsafe): there is one thread yet
    ov_compiled_model_t* model = nullptr;
    check(ov_core_compile_model_from_file(core, job.model.c_str(), "CPU", 6, &model, "INFERENCE_NUM_THREADS",
                                          std::to_string(job.threads).c_str(), "INFERENCE_PRECISION_HINT",
                                          precision != nullptr ? precision : "f32", "PERFORMANCE_HINT", "LATENCY"));
    check(ov_compiled_model_create_infer_request(model, &request_));
    ov_tensor_t* input = nullptr;
    check(ov_infer_request_get_input_tensor(request_, &input));
    const std::span<char> bytes = bytes_of(input);
    job.feeds.at(0).value.bytes.copy(bytes.data(), bytes.size());
  }

  void run() override { check(ov_infer_request_infer(request_)); }

  std::vector<Array> results() override {
    ov_tensor_t* output = nullptr;
    check(ov_infer_request_get_output_tensor(request_, &output));
    ov_shape_t shape{};
    check(ov_tensor_get_shape(output, &shape));
    const std::span<char> bytes = bytes_of(output);
    const Array array{"<f4", {shape.dims, shape.dims + shape.rank}, {bytes.begin(), bytes.end()}};
    ov_shape_free(&shape);
    ov_tensor_free(output);
    return {array};
  }

 private:
  ov_infer_request_t* request_ = nullptr;
};

}  // namespace

std::unique_ptr<Runtime> load(Job& job) { return std::make_unique<OpenVino>(job); }

}  // namespace peer

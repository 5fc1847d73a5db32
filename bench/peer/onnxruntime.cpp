// ONNX Runtime, on an ONNX model with one float32 input and one output. Its C++ header is inline calls of the C API.

#include "peer.hpp"

#include <onnxruntime_cxx_api.h>

namespace peer {
namespace {

class OnnxRuntime : public Runtime {
 public:
  explicit OnnxRuntime(Job& job) {
    environment_.DisableTelemetryEvents();
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(job.threads);
    session_ = Ort::Session(environment_, job.model.c_str(), options);
    input_name_ = session_.GetInputNames().at(0);
    output_name_ = session_.GetOutputNames().at(0);
    Array& input = job.feeds.at(0).value;
    input_ = Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault),
                                      input.bytes.data(), input.bytes.size(), input.shape.data(), input.shape.size(),
                                      ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
  }

  void run() override {
    const char* input_name = input_name_.c_str();
    const char* output_name = output_name_.c_str();
    session_.Run(run_options_, &input_name, &input_, 1, &output_name, &output_, 1);
  }

  std::vector<Array> results() override {
    const auto layout = output_.GetTensorTypeAndShapeInfo();
    const std::string bytes(output_.GetTensorData<char>(), layout.GetElementCount() * sizeof(float));
    return {{"<f4", layout.GetShape(), bytes}};
  }

 private:
  Ort::Env environment_{ORT_LOGGING_LEVEL_ERROR};
  Ort::Session session_{nullptr};
  Ort::RunOptions run_options_;
  std::string input_name_;
  std::string output_name_;
  Ort::Value input_{nullptr};
  Ort::Value output_{nullptr};  // each run writes into the first one's
};

}  // namespace

std::unique_ptr<Runtime> load(Job& job) { return std::make_unique<OnnxRuntime>(job); }

}  // namespace peer

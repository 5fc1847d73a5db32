// Times TensorFlow on one model through its C API, so that Python adds nothing. It reports as `runnel bench --json`
// does, and leaves the last result for compare.py to check.
//
// usage: tensorflow_peer MODEL.pb INPUT.npy OUTPUT.npy

#include <runnel/core/tensor.hpp>
#include <runnel/io/npy.hpp>

#include <sys/resource.h>
#include <tensorflow/c/c_api.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <fstream>
#include <iostream>
#include <memory>
#include <sstream>

namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// A session that computes `y` from `x` on the calling thread. It lasts as long as the process.
class TensorFlow {
 public:
  TensorFlow(const char* path, const runnel::Tensor& input)
      : input_(TF_AllocateTensor(TF_FLOAT, input.shape().dims().data(), input.shape().rank(), input.byte_size())) {
    std::memcpy(TF_TensorData(input_), input.data(), input.byte_size());
    std::ostringstream file;
    file << std::ifstream(path, std::ios::binary).rdbuf();
    const TF_Buffer bytes{file.view().data(), file.view().size(), nullptr};
    TF_Graph* graph = TF_NewGraph();
    TF_GraphImportGraphDef(graph, &bytes, TF_NewImportGraphDefOptions(), status_);
    check();

    // A ConfigProto with intra_op_parallelism_threads = 1 and inter_op_parallelism_threads = -1, its fastest setting.
    constexpr std::array<std::uint8_t, 13> config = {0x10, 1, 0x28, 255, 255, 255, 255, 255, 255, 255, 255, 255, 1};
    TF_SessionOptions* options = TF_NewSessionOptions();
    TF_SetConfig(options, config.data(), config.size(), status_);
    session_ = TF_NewSession(graph, options, status_);
    check();
    x_ = {TF_GraphOperationByName(graph, "x"), 0};
    y_ = {TF_GraphOperationByName(graph, "y"), 0};
  }

  Owned<TF_Tensor> run() {
    TF_Tensor* output = nullptr;
    TF_SessionRun(session_, nullptr, &x_, &input_, 1, &y_, &output, 1, nullptr, 0, nullptr, status_);
    check();
    return {output, &TF_DeleteTensor};
  }

 private:
  void check() const { runnel::require(TF_GetCode(status_) == TF_OK, "{}", TF_Message(status_)); }

  TF_Status* status_ = TF_NewStatus();
  TF_Tensor* input_;
  TF_Session* session_ = nullptr;
  TF_Output x_{};
  TF_Output y_{};
};

void save(const char* path, const TF_Tensor* tensor) {
  runnel::Dims dims(TF_NumDims(tensor));
  for (int axis = 0; axis < std::ssize(dims); ++axis) dims[axis] = TF_Dim(tensor, axis);
  runnel::write_npy(path, runnel::Tensor::borrow(runnel::DType::float32, dims, TF_TensorData(tensor)));
}

using Clock = std::chrono::steady_clock;

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) try {
  runnel::require(argc == 4, "usage: tensorflow_peer MODEL.pb INPUT.npy OUTPUT.npy");
  const runnel::Tensor input = runnel::read_npy(argv[2]);
  const Clock::time_point opened = Clock::now();
  TensorFlow peer(argv[1], input);
  Owned<TF_Tensor> result = peer.run();
  const double first = microseconds_since(opened);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);

  std::vector<double> times;
  for (const Clock::time_point began = Clock::now(); microseconds_since(began) < 1e6;) {
    const Clock::time_point start = Clock::now();
    result = peer.run();
    times.push_back(microseconds_since(start));
  }
  save(argv[3], result.get());
  std::ranges::sort(times);
  std::cout << nlohmann::json{{"median_us", times[times.size() / 2]},
                              {"first_ms", first / 1000},
                              {"peak_mb", usage.ru_maxrss / 1024}}
            << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

// TensorFlow, on a GraphDef or a SavedModel.

#include "peer.hpp"

#include <tensorflow/c/c_api.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>
#include <utility>

namespace peer {
namespace {

constexpr std::array<std::pair<std::string_view, TF_DataType>, 5> dtypes = {
    {{"<f4", TF_FLOAT}, {"<f8", TF_DOUBLE}, {"<i4", TF_INT32}, {"<i8", TF_INT64}, {"|b1", TF_BOOL}}};

TF_Tensor* allocate(TF_DataType dtype, const std::vector<std::int64_t>& shape, std::size_t bytes) {
  return TF_AllocateTensor(dtype, shape.data(), static_cast<int>(shape.size()), bytes);
}

TF_Tensor* to_string_tensor(const Array& array) {
  const std::size_t width = std::stoul(array.dtype.substr(2));
  const std::size_t count = array.bytes.size() / width;
  TF_Tensor* tensor = allocate(TF_STRING, array.shape, count * sizeof(TF_TString));
  auto* strings = static_cast<TF_TString*>(TF_TensorData(tensor));
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view padded = std::string_view(array.bytes).substr(i * width, width);
    TF_TString_Init(&strings[i]);
    TF_TString_Copy(&strings[i], padded.data(), padded.find_last_not_of('\0') + 1);
  }
  return tensor;
}

TF_Tensor* to_tensor(const Array& array) {
  if (array.dtype.starts_with("|S")) return to_string_tensor(array);
  for (const auto& [name, dtype] : dtypes) {
    if (name != array.dtype) continue;
    TF_Tensor* tensor = allocate(dtype, array.shape, array.bytes.size());
    std::memcpy(TF_TensorData(tensor), array.bytes.data(), array.bytes.size());
    return tensor;
  }
  throw std::runtime_error("cannot feed the dtype " + array.dtype);
}

std::vector<std::int64_t> shape_of(const TF_Tensor* tensor) {
  std::vector<std::int64_t> shape(TF_NumDims(tensor));
  for (int axis = 0; axis < std::ssize(shape); ++axis) shape[axis] = TF_Dim(tensor, axis);
  return shape;
}

Array to_string_array(const TF_Tensor* tensor) {
  const auto* strings = static_cast<const TF_TString*>(TF_TensorData(tensor));
  const std::size_t count = TF_TensorElementCount(tensor);
  std::size_t width = 1;
  for (std::size_t i = 0; i < count; ++i) width = std::max(width, TF_TString_GetSize(&strings[i]));
  std::string bytes(count * width, '\0');
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(&bytes[i * width], TF_TString_GetDataPointer(&strings[i]), TF_TString_GetSize(&strings[i]));
  }
  return {"|S" + std::to_string(width), shape_of(tensor), bytes};
}

Array to_array(const TF_Tensor* tensor) {
  if (TF_TensorType(tensor) == TF_STRING) return to_string_array(tensor);
  for (const auto& [name, dtype] : dtypes) {
    if (dtype != TF_TensorType(tensor)) continue;
    const std::string bytes(static_cast<const char*>(TF_TensorData(tensor)), TF_TensorByteSize(tensor));
    return {std::string(name), shape_of(tensor), bytes};
  }
  throw std::runtime_error("cannot fetch the dtype " + std::to_string(TF_TensorType(tensor)));
}

class TensorFlow : public Runtime {
 public:
  explicit TensorFlow(const Job& job) : session_(job.tags.empty() ? open_graph(job) : open_saved_model(job)) {
    check();
    for (const Feed& feed : job.feeds) {
      feeds_.push_back(find(feed.name));
      inputs_.push_back(to_tensor(feed.value));
    }
    for (const std::string& name : job.fetches) fetches_.push_back(find(name));
    outputs_.resize(fetches_.size());
  }

  void run() override {
    for (TF_Tensor* output : outputs_) TF_DeleteTensor(output);
    TF_SessionRun(session_, nullptr, feeds_.data(), inputs_.data(), static_cast<int>(feeds_.size()), fetches_.data(),
                  outputs_.data(), static_cast<int>(fetches_.size()), nullptr, 0, nullptr, status_);
    check();
  }

  std::vector<Array> results() override {
    std::vector<Array> arrays(outputs_.size());
    std::ranges::transform(outputs_, arrays.begin(), to_array);
    return arrays;
  }

 private:
  void check() const {
    if (TF_GetCode(status_) != TF_OK) throw std::runtime_error(TF_Message(status_));
  }

  /// A ConfigProto with intra_op_parallelism_threads = threads, and inter_op_parallelism_threads = -1, which runs the
  /// nodes on the caller's thread and so spares a hand-over at each.
  TF_SessionOptions* options(int threads) const {
    std::string config = "\x10";
    for (; threads >= 128; threads /= 128) config += static_cast<char>(threads % 128 + 128);
    config += static_cast<char>(threads);
    config += "\x28\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01";
    TF_SessionOptions* options = TF_NewSessionOptions();
    TF_SetConfig(options, config.data(), config.size(), status_);
    check();
    return options;
  }

  void import_graph(const std::string& bytes) const {
    const TF_Buffer buffer{bytes.data(), bytes.size(), nullptr};
    TF_GraphImportGraphDef(graph_, &buffer, TF_NewImportGraphDefOptions(), status_);
    check();
  }

  TF_Session* open_graph(const Job& job) const {
    import_graph(read_file(job.model));
    return TF_NewSession(graph_, options(job.threads), status_);
  }

  TF_Session* open_saved_model(const Job& job) const {
    std::vector<const char*> tags(job.tags.size());
    std::ranges::transform(job.tags, tags.begin(), [](const std::string& tag) { return tag.c_str(); });
    return TF_LoadSessionFromSavedModel(options(job.threads), nullptr, job.model.c_str(), tags.data(),
                                        static_cast<int>(tags.size()), graph_, nullptr, status_);
  }

  TF_Output find(const std::string& name) const {
    const std::size_t colon = name.find(':');
    TF_Operation* node = TF_GraphOperationByName(graph_, name.substr(0, colon).c_str());
    if (node == nullptr) throw std::runtime_error("there is no tensor " + name);
    return {node, colon == std::string::npos ? 0 : std::stoi(name.substr(colon + 1))};
  }

  TF_Status* status_ = TF_NewStatus();
  TF_Graph* graph_ = TF_NewGraph();
  TF_Session* session_;
  std::vector<TF_Output> feeds_;
  std::vector<TF_Output> fetches_;
  std::vector<TF_Tensor*> inputs_;
  std::vector<TF_Tensor*> outputs_;
};

}  // namespace

std::unique_ptr<Runtime> load(Job& job) { return std::make_unique<TensorFlow>(job); }

}  // namespace peer

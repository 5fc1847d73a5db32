#include "parsed_model.hpp"

#include "tensorflow/meta_graph.hpp"
#include "tflite/reader.hpp"

namespace runnel::detail {

ParsedModel read_model(std::string_view bytes, const ReadOptions& options) {
  if (is_tflite(bytes)) return read_tflite(bytes, options);
  // TensorFlow's files have no magic number, so their reader gets whatever no other format has claimed.
  return read_tensorflow_model(bytes, options);
}

}  // namespace runnel::detail

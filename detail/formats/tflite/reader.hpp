#pragma once

#include "../parsed_model.hpp"

#include <string_view>

namespace runnel::detail {

inline bool is_tflite(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3"; }

/// Translates a .tflite file into a graph of TensorFlow's ops, and of Runnel's own for quantised layers.
ParsedModel read_tflite(std::string_view bytes, const ReadOptions& options);

}  // namespace runnel::detail

#include "foreign_format.hpp"

#include "tensorflow/sorted_table.hpp"
#include "tflite/reader.hpp"

#include <runnel/core/error.hpp>

#include <protozero/exception.hpp>
#include <protozero/pbf_reader.hpp>

namespace runnel::detail {
namespace {

/// An ONNX model starts with a version number, as a SavedModel does, but has its graph in another field.
bool is_onnx(std::string_view bytes) {
  constexpr protozero::pbf_tag_type graph_field = 7;
  if (!bytes.starts_with('\x08')) return false;
  try {
    protozero::pbf_reader message(bytes.data(), bytes.size());
    return message.next(graph_field, protozero::pbf_wire_type::length_delimited);
  } catch (const protozero::exception&) {
    return false;
  }
}

}  // namespace

void refuse_lfs_pointer(std::string_view bytes) {
  require(!bytes.starts_with("version https://git-lfs"),
          "this is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`");
}

void refuse_foreign_format(std::string_view bytes) {
  const auto refuse = [](bool matches, std::string_view format, std::string_view advice) {
    require(!matches, "this is {}, not a TensorFlow model; {}", format, advice);
  };
  const auto near_start = [&](std::string_view text) { return bytes.substr(0, 4096).find(text) != bytes.npos; };
  constexpr std::string_view export_it = "load it in Keras and export it, as docs/models.md shows";
  constexpr std::string_view use_source = "use the TensorFlow model that it was converted from";

  require(!bytes.empty(), "the file is empty");
  refuse_lfs_pointer(bytes);
  refuse(is_tflite(bytes), "a TFLite model", "read it with load_model");
  refuse(bytes.starts_with("\x89HDF\r\n\x1a\n"), "an HDF5 file (a Keras .h5 model, perhaps)", export_it);
  if (bytes.starts_with("PK\x03\x04")) {
    refuse(near_start("metadata.json") || near_start("config.json") || near_start("model.weights.h5"),
           "a .keras archive", export_it);
    refuse(true, "a zip archive (a .keras, .npz or PyTorch file, perhaps)", "unpack or convert it first");
  }
  refuse(bytes.starts_with("\x1f\x8b"), "a gzip archive", "unpack it first");
  refuse(bytes.substr(0, 262).ends_with("ustar"), "a tar archive", "unpack it first");
  refuse(bytes.starts_with("\x93NUMPY"), "a NumPy array", "arrays are for feeds");
  refuse(bytes.ends_with(sorted_table_magic), "the index of a checkpoint",
         "it holds no graph, so give it as the checkpoint of one");
  refuse(is_onnx(bytes), "an ONNX model", use_source);
  refuse(bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"), "UTF-16 text", "save it as UTF-8");
}

}  // namespace runnel::detail

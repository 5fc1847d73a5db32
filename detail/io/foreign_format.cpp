#include "foreign_format.hpp"

#include <runnel/core/error.hpp>

#include <protozero/exception.hpp>
#include <protozero/pbf_reader.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

/// ONNX models and SavedModels both start with a version number, where a GraphDef has a node. They differ in the
/// field that holds the graph.
bool starts_with_version_then(std::string_view bytes, protozero::pbf_tag_type graph_field) {
  if (!bytes.starts_with('\x08')) return false;
  try {
    protozero::pbf_reader message(bytes.data(), bytes.size());
    return message.next(graph_field, protozero::pbf_wire_type::length_delimited);
  } catch (const protozero::exception&) {
    return false;
  }
}

bool is_text(std::string_view bytes) {
  return std::ranges::all_of(bytes.substr(0, 512),
                             [](unsigned char c) { return c >= ' ' || (c >= '\t' && c <= '\r'); });
}

}  // namespace

void refuse_lfs_pointer(std::string_view bytes) {
  require(!bytes.starts_with("version https://git-lfs"),
          "this is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`");
}

void refuse_foreign_format(std::string_view bytes) {
  const auto refuse = [](bool matches, std::string_view format, std::string_view advice) {
    require(!matches, "this is {}, not a TensorFlow GraphDef; {}", format, advice);
  };
  const auto near_start = [&](std::string_view text) { return bytes.substr(0, 4096).find(text) != bytes.npos; };
  constexpr std::string_view freeze = "load it in Keras and freeze it, as docs/models.md shows";
  constexpr std::string_view use_source = "use the TensorFlow model that it was converted from";

  require(!bytes.empty(), "the file is empty");
  refuse_lfs_pointer(bytes);
  refuse(bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3", "a TFLite model", use_source);
  refuse(bytes.starts_with("\x89HDF\r\n\x1a\n"), "an HDF5 file (a Keras .h5 model, perhaps)", freeze);
  if (bytes.starts_with("PK\x03\x04")) {
    refuse(near_start("metadata.json") || near_start("config.json") || near_start("model.weights.h5"),
           "a .keras archive", freeze);
    refuse(true, "a zip archive (a .keras, .npz or PyTorch file, perhaps)", "unpack or convert it first");
  }
  refuse(bytes.starts_with("\x1f\x8b"), "a gzip archive", "unpack it first");
  refuse(bytes.starts_with("\x93NUMPY"), "a NumPy array", "arrays are for feeds");
  refuse(bytes.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb"), "the index of a checkpoint", "it holds no graph");
  refuse(starts_with_version_then(bytes, 7), "an ONNX model", use_source);
  if (starts_with_version_then(bytes, 2)) {
    fail(Code::unimplemented, "this is a SavedModel, which Runnel cannot load yet; freeze it, as docs/models.md shows");
  }
  if (is_text(bytes)) {
    if (near_start("node {")) {
      fail(Code::unimplemented,
           "this is a graph in text format (.pbtxt), which Runnel cannot read yet; save it with "
           "as_text=False");
    }
    // A tiny GraphDef can be all printable, but starts with the tag of a node.
    refuse(!bytes.starts_with('\n') || bytes.size() > 512, "a text file", "was the download a web page?");
  }
}

}  // namespace runnel::detail

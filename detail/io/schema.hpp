#pragma once

// The fields of TensorFlow's protobuf messages that Runnel uses. The binary readers and writers take their numbers from
// here while they compile. The text parser must know every field, and goes by text_schema.hpp.

#include <array>
#include <cstdint>
#include <string_view>

namespace runnel::detail {

enum class Proto : std::uint8_t {
  // What is not a message.
  int32,
  int64,
  uint32,
  uint64,
  fixed32,
  boolean,
  float32,
  float64,
  bytes,
  data_type,
  /// A field that only writers need.
  unused,
  any,
  any_list,
  arg_def,
  asset_file,
  attr_def,
  attr_entry,
  attr_list,
  attr_value,
  bundle_entry,
  bundle_header,
  bytes_list,
  checkpoint_state,
  collection,
  collection_entry,
  composite_tensor,
  concrete_function,
  concrete_function_entry,
  coo_sparse,
  dim,
  event,
  extent,
  function,
  function_name,
  graph,
  histogram,
  library,
  meta_graph,
  meta_info,
  node,
  node_list,
  object_graph,
  op_def,
  saved_model,
  saved_object,
  saved_variable,
  saver,
  shape,
  signature,
  signature_entry,
  slice,
  string_entry,
  summary,
  summary_value,
  tensor,
  tensor_info,
  tensor_info_entry,
  variable_def,
  versions,
};

struct ProtoField {
  Proto message;
  std::string_view name;
  std::uint32_t number;
  Proto type;
};

inline constexpr auto proto_fields = [] {
  using enum Proto;
  return std::to_array<ProtoField>({
      {tensor, "float_val", 5, float32},
      {tensor, "dtype", 1, data_type},
      {tensor, "tensor_shape", 2, shape},
      {tensor, "tensor_content", 4, bytes},
      {tensor, "double_val", 6, float64},
      {tensor, "int_val", 7, int32},
      {tensor, "string_val", 8, bytes},
      {tensor, "scomplex_val", 9, float32},
      {tensor, "int64_val", 10, int64},
      {tensor, "bool_val", 11, boolean},
      {tensor, "dcomplex_val", 12, float64},
      {tensor, "half_val", 13, int32},
      {tensor, "uint32_val", 16, uint32},
      {tensor, "uint64_val", 17, uint64},
      {shape, "dim", 2, dim},
      {shape, "unknown_rank", 3, boolean},
      {dim, "size", 1, int64},

      {attr_entry, "key", 1, bytes},
      {attr_entry, "value", 2, attr_value},
      {attr_value, "list", 1, attr_list},
      {attr_value, "s", 2, bytes},
      {attr_value, "i", 3, int64},
      {attr_value, "f", 4, float32},
      {attr_value, "b", 5, boolean},
      {attr_value, "type", 6, data_type},
      {attr_value, "shape", 7, shape},
      {attr_value, "tensor", 8, tensor},
      {attr_value, "placeholder", 9, bytes},
      {attr_value, "func", 10, function_name},
      {attr_list, "s", 2, bytes},
      {attr_list, "i", 3, int64},
      {attr_list, "f", 4, float32},
      {attr_list, "b", 5, boolean},
      {attr_list, "type", 6, data_type},
      {attr_list, "shape", 7, shape},
      {attr_list, "tensor", 8, tensor},
      {attr_list, "func", 9, function_name},
      {function_name, "name", 1, bytes},
      {function_name, "attr", 2, attr_entry},

      {node, "name", 1, bytes},
      {node, "op", 2, bytes},
      {node, "input", 3, bytes},
      {node, "device", 4, bytes},
      {node, "attr", 5, attr_entry},
      {graph, "node", 1, node},
      {graph, "library", 2, library},
      {graph, "versions", 4, versions},
      {versions, "producer", 1, int32},
      {versions, "min_consumer", 2, int32},
      {versions, "bad_consumers", 3, int32},

      {library, "function", 1, function},
      {function, "signature", 1, op_def},
      {function, "node_def", 3, node},
      {function, "ret", 4, string_entry},
      {function, "control_ret", 6, string_entry},
      {string_entry, "key", 1, bytes},
      {string_entry, "value", 2, bytes},
      {op_def, "name", 1, bytes},
      {op_def, "input_arg", 2, arg_def},
      {op_def, "output_arg", 3, arg_def},
      {op_def, "attr", 4, attr_def},
      {op_def, "is_stateful", 17, boolean},
      {op_def, "control_output", 20, bytes},
      {arg_def, "name", 1, bytes},
      {arg_def, "type", 3, data_type},
      {arg_def, "type_attr", 4, bytes},
      {arg_def, "number_attr", 5, bytes},
      {arg_def, "type_list_attr", 6, bytes},
      {attr_def, "name", 1, bytes},
      {attr_def, "type", 2, bytes},
      {attr_def, "default_value", 3, attr_value},

      {saved_model, "saved_model_schema_version", 1, int64},
      {saved_model, "meta_graphs", 2, meta_graph},
      {meta_graph, "meta_info_def", 1, meta_info},
      {meta_graph, "graph_def", 2, graph},
      {meta_graph, "saver_def", 3, saver},
      {meta_graph, "collection_def", 4, collection_entry},
      {meta_graph, "signature_def", 5, signature_entry},
      {meta_graph, "asset_file_def", 6, asset_file},
      {meta_graph, "object_graph_def", 7, object_graph},
      {object_graph, "nodes", 1, saved_object},
      {object_graph, "concrete_functions", 2, concrete_function_entry},
      {concrete_function_entry, "key", 1, bytes},
      {concrete_function_entry, "value", 2, concrete_function},
      {concrete_function, "bound_inputs", 2, int32},
      {saved_object, "variable", 7, saved_variable},
      {saved_variable, "trainable", 3, boolean},
      {meta_info, "tags", 4, bytes},
      {saver, "filename_tensor_name", 1, bytes},
      {saver, "save_tensor_name", 2, unused},
      {saver, "restore_op_name", 3, bytes},
      {saver, "version", 7, unused},
      {collection_entry, "key", 1, bytes},
      {collection_entry, "value", 2, collection},
      {collection, "node_list", 1, node_list},
      {collection, "bytes_list", 2, bytes_list},
      {collection, "any_list", 5, any_list},
      {node_list, "value", 1, bytes},
      {bytes_list, "value", 1, bytes},
      {variable_def, "variable_name", 1, bytes},
      {variable_def, "initializer_name", 2, bytes},
      {variable_def, "snapshot_name", 3, bytes},
      {variable_def, "is_resource", 5, boolean},
      {variable_def, "trainable", 7, boolean},
      {any_list, "value", 1, any},
      {any, "type_url", 1, bytes},
      {any, "value", 2, bytes},
      {asset_file, "tensor_info", 1, tensor_info},
      {asset_file, "filename", 2, bytes},
      {signature_entry, "key", 1, bytes},
      {signature_entry, "value", 2, signature},
      {signature, "inputs", 1, tensor_info_entry},
      {signature, "outputs", 2, tensor_info_entry},
      {signature, "method_name", 3, unused},
      {tensor_info_entry, "key", 1, bytes},
      {tensor_info_entry, "value", 2, tensor_info},
      {tensor_info, "name", 1, bytes},
      {tensor_info, "dtype", 2, data_type},
      {tensor_info, "tensor_shape", 3, shape},
      {tensor_info, "coo_sparse", 4, coo_sparse},
      {tensor_info, "composite_tensor", 5, composite_tensor},
      {coo_sparse, "values_tensor_name", 1, bytes},
      {coo_sparse, "indices_tensor_name", 2, bytes},
      {coo_sparse, "dense_shape_tensor_name", 3, bytes},
      {composite_tensor, "components", 2, tensor_info},

      {checkpoint_state, "model_checkpoint_path", 1, bytes},
      {checkpoint_state, "all_model_checkpoint_paths", 2, bytes},
      {bundle_header, "num_shards", 1, int32},
      {bundle_header, "endianness", 2, int32},
      {bundle_header, "version", 3, versions},
      {bundle_entry, "dtype", 1, data_type},
      {bundle_entry, "shape", 2, shape},
      {bundle_entry, "shard_id", 3, int32},
      {bundle_entry, "offset", 4, int64},
      {bundle_entry, "size", 5, int64},
      {bundle_entry, "crc32c", 6, fixed32},
      {bundle_entry, "slices", 7, slice},
      {slice, "extent", 1, extent},
      {extent, "start", 1, int64},
      {extent, "length", 2, int64},

      {event, "wall_time", 1, float64},
      {event, "step", 2, int64},
      {event, "file_version", 3, bytes},
      {event, "summary", 5, summary},
      {summary, "value", 1, summary_value},
      {summary_value, "tag", 1, bytes},
      {summary_value, "simple_value", 2, float32},
      {summary_value, "histo", 5, histogram},
      {histogram, "min", 1, float64},
      {histogram, "max", 2, float64},
      {histogram, "num", 3, float64},
      {histogram, "sum", 4, float64},
      {histogram, "sum_squares", 5, float64},
      {histogram, "bucket_limit", 6, float64},
      {histogram, "bucket", 7, float64},
  });
}();

/// What the DataType of a reference adds to that of its value.
inline constexpr std::int64_t reference_type_offset = 100;

/// Its position in `proto_fields`; past the end if the message has no such field.
constexpr std::size_t find_field(Proto message, std::string_view name) {
  std::size_t at = 0;
  while (at < proto_fields.size() && (proto_fields[at].message != message || proto_fields[at].name != name)) ++at;
  return at;
}

/// The field numbers of a message: `case field("name"):`. A wrong name does not compile.
struct FieldsOf {
  Proto message;

  consteval std::uint32_t operator()(std::string_view name) const {
    return proto_fields.at(find_field(message, name)).number;
  }
};

}  // namespace runnel::detail

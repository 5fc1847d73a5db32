#include "meta_graph_writer.hpp"

#include "message_writer.hpp"
#include "tensor_proto.hpp"

#include <runnel/io/graph_def.hpp>

namespace runnel::detail {
namespace {

std::string encode_tensor_info(const TensorInfo& info) {
  constexpr FieldsOf field{Proto::tensor_info};
  return MessageWriter()
      .bytes(field("name"), info.tensor)
      .integer(field("dtype"), static_cast<int>(info.dtype))
      .bytes(field("tensor_shape"), encode_shape(info.shape))
      .finish();
}

std::string encode_signature_def(const SignatureDef& signature) {
  constexpr FieldsOf field{Proto::signature};
  MessageWriter writer;
  for (const TensorInfo& input : signature.inputs) {
    writer.bytes(field("inputs"), encode_entry(input.key, encode_tensor_info(input)));
  }
  for (const TensorInfo& output : signature.outputs) {
    writer.bytes(field("outputs"), encode_entry(output.key, encode_tensor_info(output)));
  }
  return writer.bytes(field("method_name"), "tensorflow/serving/predict").finish();
}

std::string encode_saver(const SavedModelDef::Saver& saver) {
  constexpr FieldsOf field{Proto::saver};
  constexpr int checkpoint_format = 2;
  return MessageWriter()
      .bytes(field("filename_tensor_name"), saver.prefix + ":0")
      .bytes(field("save_tensor_name"), saver.save + ":0")
      .bytes(field("restore_op_name"), saver.restore)
      .integer(field("version"), checkpoint_format)
      .finish();
}

std::string encode_variable(const SavedModelDef::Variable& variable) {
  constexpr FieldsOf field{Proto::variable_def};
  return MessageWriter()
      .bytes(field("variable_name"), variable.node + ":0")
      .bytes(field("initializer_name"), variable.initializer)
      .bytes(field("snapshot_name"), variable.reader + ":0")
      .integer(field("is_resource"), variable.is_resource ? 1 : 0)
      .integer(field("trainable"), variable.is_trainable ? 1 : 0)
      .finish();
}

std::string encode_asset(const std::string& node, const std::string& file) {
  constexpr FieldsOf field{Proto::asset_file};
  return MessageWriter()
      .bytes(field("tensor_info"), encode_tensor_info({"", node + ":0", DType::string, PartialShape{}}))
      .bytes(field("filename"), file)
      .finish();
}

/// `kind` is the field of a CollectionDef. The lists of all kinds number their values alike.
void add_collection(MessageWriter& meta_graph, std::string_view key, std::uint32_t kind,
                    const std::vector<std::string>& values) {
  if (values.empty()) return;
  MessageWriter list;
  for (const std::string& value : values) list.bytes(FieldsOf{Proto::bytes_list}("value"), value);
  meta_graph.bytes(FieldsOf{Proto::meta_graph}("collection_def"),
                   encode_entry(key, MessageWriter().bytes(kind, list.finish()).finish()));
}

void add_collections(MessageWriter& meta_graph, const SavedModelDef& model) {
  constexpr FieldsOf kind{Proto::collection};
  std::vector<std::string> all;
  std::vector<std::string> trainable;
  for (const SavedModelDef::Variable& variable : model.variables) {
    all.push_back(encode_variable(variable));
    if (variable.is_trainable) trainable.push_back(all.back());
  }
  add_collection(meta_graph, "variables", kind("bytes_list"), all);
  add_collection(meta_graph, "trainable_variables", kind("bytes_list"), trainable);
  if (!model.init_node.empty()) add_collection(meta_graph, "saved_model_main_op", kind("node_list"), {model.init_node});
}

}  // namespace

std::string SavedModelDef::serialize() const {
  constexpr FieldsOf field{Proto::meta_graph};
  MessageWriter meta;
  meta.bytes(field("meta_info_def"), MessageWriter().bytes(FieldsOf{Proto::meta_info}("tags"), "serve").finish());
  meta.bytes(field("graph_def"), serialize_graph_def(graph));
  if (saver) meta.bytes(field("saver_def"), encode_saver(*saver));
  add_collections(meta, *this);
  for (const SignatureDef& signature : signatures) {
    meta.bytes(field("signature_def"), encode_entry(signature.key, encode_signature_def(signature)));
  }
  for (const auto& [node, file] : assets) meta.bytes(field("asset_file_def"), encode_asset(node, file));

  constexpr FieldsOf outer{Proto::saved_model};
  return MessageWriter()
      .integer(outer("saved_model_schema_version"), 1)
      .bytes(outer("meta_graphs"), meta.finish())
      .finish();
}

}  // namespace runnel::detail

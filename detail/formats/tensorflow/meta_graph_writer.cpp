#include "meta_graph_writer.hpp"

#include "../protobuf/message_editor.hpp"
#include "tensor_proto.hpp"

#include <runnel/graph/function.hpp>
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
void add_to_collection(MessageEditor& meta_graph, std::string_view before, std::string_view key, std::uint32_t kind,
                       const std::vector<std::string>& values) {
  constexpr std::uint32_t collections = FieldsOf{Proto::meta_graph}("collection_def");
  if (values.empty()) return;
  MessageEditor list(bytes_field(entry_of(before, collections, key), kind));
  list.add_all(FieldsOf{Proto::bytes_list}("value"), values);
  meta_graph.set_entry(collections, key, MessageWriter().bytes(kind, list.finish()).finish());
}

/// All but the graph and the saver. `before` is what the MetaGraph held at first.
void add_descriptions(MessageEditor& meta_graph, std::string_view before, const SavedModelDef& model) {
  constexpr FieldsOf field{Proto::meta_graph};
  constexpr FieldsOf kind{Proto::collection};
  std::vector<std::string> all;
  std::vector<std::string> trainable;
  for (const SavedModelDef::Variable& variable : model.variables) {
    all.push_back(encode_variable(variable));
    if (variable.is_trainable) trainable.push_back(all.back());
  }
  add_to_collection(meta_graph, before, "variables", kind("bytes_list"), all);
  add_to_collection(meta_graph, before, "trainable_variables", kind("bytes_list"), trainable);
  if (!model.init_node.empty())
    add_to_collection(meta_graph, before, "saved_model_main_op", kind("node_list"), {model.init_node});
  add_to_collection(meta_graph, before, "table_initializer", kind("node_list"), model.table_initializers);
  for (const SignatureDef& signature : model.signatures) {
    meta_graph.add(field("signature_def"), encode_entry(signature.key, encode_signature_def(signature)));
  }
  for (const auto& [node, file] : model.assets) meta_graph.add(field("asset_file_def"), encode_asset(node, file));
}

std::string encode_meta_info() { return MessageWriter().bytes(FieldsOf{Proto::meta_info}("tags"), "serve").finish(); }

/// The GraphDef with the functions of `more`, and its nodes from `first_node` on.
std::string with_more_nodes(std::string_view graph_def, const Graph& more, std::size_t first_node) {
  constexpr FieldsOf field{Proto::graph};
  Graph added;
  for (const Node& node : more.nodes().subspan(first_node)) added.add(node);
  for (const auto& [name, function] : more.functions()) added.add_function(*function);
  const std::string encoded = serialize_graph_def(added);
  std::string library;
  for (const std::string_view graph : {graph_def, std::string_view(encoded)}) {
    for (const std::string_view part : repeated_field(graph, field("library"))) library += part;
  }
  return MessageEditor(graph_def)
      .add_all(field("node"), repeated_field(encoded, field("node")))
      .set(field("library"), library)
      .finish();
}

}  // namespace

std::string SavedModelDef::serialize() const {
  constexpr FieldsOf field{Proto::meta_graph};
  MessageEditor meta("");
  meta.add(field("meta_info_def"), encode_meta_info());
  add_descriptions(meta, "", *this);
  meta.add(field("graph_def"), serialize_graph_def(graph));
  if (saver) meta.add(field("saver_def"), encode_saver(*saver));

  constexpr FieldsOf outer{Proto::saved_model};
  return MessageWriter()
      .integer(outer("saved_model_schema_version"), 1)
      .bytes(outer("meta_graphs"), meta.finish())
      .finish();
}

std::string SavedModelDef::add_to(std::string_view meta_graph, std::size_t first_node) const {
  constexpr FieldsOf field{Proto::meta_graph};
  MessageEditor meta(meta_graph);
  meta.set(field("graph_def"), with_more_nodes(bytes_field(meta_graph, field("graph_def")), graph, first_node));
  // Of a field that is there twice, the last counts, so the old saver's other settings stay.
  if (saver)
    meta.set(field("saver_def"), std::string(bytes_field(meta_graph, field("saver_def"))) + encode_saver(*saver));
  add_descriptions(meta, meta_graph, *this);
  return meta.finish();
}

bool is_written_by_runnel(std::string_view meta_graph) {
  constexpr FieldsOf field{Proto::meta_graph};
  return bytes_field(meta_graph, field("meta_info_def")) == encode_meta_info() &&
         bytes_field(meta_graph, field("object_graph_def")).empty();
}

}  // namespace runnel::detail

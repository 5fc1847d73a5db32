#include "meta_graph.hpp"

#include "../../core/quote_each.hpp"
#include "model_message.hpp"
#include "saved_model_layout.hpp"
#include "saved_objects.hpp"
#include "tensor_proto.hpp"

#include <algorithm>
#include <set>

namespace runnel::detail {
namespace {

using TagSet = std::set<std::string_view>;

TagSet tags_of(std::string_view meta_graph) {
  const std::string_view info = bytes_field(meta_graph, FieldsOf{Proto::meta_graph}("meta_info_def"));
  const std::vector<std::string_view> tags = repeated_field(info, FieldsOf{Proto::meta_info}("tags"));
  return {tags.begin(), tags.end()};
}

std::string_view with_tags(const std::vector<std::string_view>& meta_graphs, const std::vector<std::string>& tags) {
  const TagSet wanted = tags.empty() ? TagSet{"serve"} : TagSet(tags.begin(), tags.end());
  std::vector<std::string> others;
  for (const std::string_view meta_graph : meta_graphs) {
    if (tags_of(meta_graph) == wanted || (tags.empty() && meta_graphs.size() == 1)) return meta_graph;
    others.push_back(quote_each(tags_of(meta_graph)));
  }
  fail(Code::not_found, "the model has no graph with the tags {}; it has {}", quote_each(wanted),
       others.empty() ? "no graph at all" : join(others, " and "));
}

void add_tensor_info(const std::string& key, std::string_view bytes, std::vector<TensorInfo>& infos, int depth = 0) {
  constexpr FieldsOf field{Proto::tensor_info};
  require(depth < max_message_depth / 2, "its composite tensors nest too deeply");
  const DType dtype = dtype_from_number(number_field(bytes, field("dtype")));
  PartialShape shape = PartialShape::unknown();
  for (const std::string_view given : repeated_field(bytes, field("tensor_shape"))) shape = parse_shape(Message(given));

  if (const std::string_view sparse = bytes_field(bytes, field("coo_sparse")); !sparse.empty()) {
    constexpr FieldsOf part{Proto::coo_sparse};
    const auto name = [&](std::uint32_t number) { return std::string(bytes_field(sparse, number)); };
    const Index rank = shape.has_rank() ? shape.rank() : unknown_dim;
    infos.push_back({key + "/indices", name(part("indices_tensor_name")), DType::int64, {unknown_dim, rank}});
    infos.push_back({key + "/values", name(part("values_tensor_name")), dtype, {unknown_dim}});
    infos.push_back({key + "/dense_shape", name(part("dense_shape_tensor_name")), DType::int64, {rank}});
  } else if (const std::string_view composite = bytes_field(bytes, field("composite_tensor")); !composite.empty()) {
    constexpr std::size_t longest_key = 1024;  // since each part has a copy
    require(key.size() <= longest_key, "the key of a composite tensor can have at most {} bytes", longest_key);
    int position = 0;
    for (const std::string_view part : repeated_field(composite, FieldsOf{Proto::composite_tensor}("components"))) {
      add_tensor_info(detail::format("{}/{}", key, position++), part, infos, depth + 1);
    }
  } else {
    infos.push_back({key, std::string(bytes_field(bytes, field("name"))), dtype, shape});
  }
}

/// A map whose keys are strings. As in protobuf, the last entry with a key counts.
std::map<std::string_view, std::string_view> map_field(std::string_view bytes, std::uint32_t field) {
  std::map<std::string_view, std::string_view> entries;
  for (const std::string_view encoded : repeated_field(bytes, field)) {
    const MapEntry entry(encoded);
    entries[entry.key] = entry.value;
  }
  return entries;
}

std::vector<TensorInfo> parse_tensor_infos(std::string_view signature, std::uint32_t field) {
  std::vector<TensorInfo> infos;
  for (const auto& [key, value] : map_field(signature, field)) add_tensor_info(std::string(key), value, infos);
  std::ranges::sort(infos, {}, &TensorInfo::key);
  return infos;
}

std::string node_of_tensor(std::string_view tensor) { return std::string(TensorName::parse(tensor).node); }

void read_signatures(std::string_view bytes, ParsedModel& model) {
  constexpr FieldsOf field{Proto::signature};
  for (const auto& [key, value] : map_field(bytes, FieldsOf{Proto::meta_graph}("signature_def"))) {
    SignatureDef signature{std::string(key), parse_tensor_infos(value, field("inputs")),
                           parse_tensor_infos(value, field("outputs"))};
    if (signature.key == "__saved_model_init_op") {
      if (!signature.outputs.empty()) model.init_node = node_of_tensor(signature.outputs.front().tensor);
    } else {
      model.signatures.push_back(std::move(signature));
    }
  }
}

std::optional<std::string_view> find_collection(std::string_view meta_graph, std::string_view key) {
  const auto collections = map_field(meta_graph, FieldsOf{Proto::meta_graph}("collection_def"));
  const auto found = collections.find(key);
  return found == collections.end() ? std::nullopt : std::optional(found->second);
}

std::string init_node_of_collections(std::string_view meta_graph) {
  for (const std::string_view key : {"saved_model_main_op", "legacy_init_op"}) {
    const std::optional<std::string_view> collection = find_collection(meta_graph, key);
    if (!collection) continue;
    const std::string_view list = bytes_field(*collection, FieldsOf{Proto::collection}("node_list"));
    const std::vector<std::string_view> nodes = repeated_field(list, FieldsOf{Proto::node_list}("value"));
    if (nodes.size() != 1) {
      fail(Code::failed_precondition, "the collection {} must hold one node, but holds {}", key, nodes.size());
    }
    return node_of_tensor(nodes.front());
  }
  return "";
}

void read_local_initializers(std::string_view bytes, ParsedModel& model) {
  constexpr FieldsOf kind{Proto::collection};
  const std::string_view tables =
      bytes_field(find_collection(bytes, "table_initializer").value_or(""), kind("node_list"));
  for (const std::string_view node : repeated_field(tables, FieldsOf{Proto::node_list}("value"))) {
    model.local_initializers.push_back(node_of_tensor(node));
  }
  const std::string_view locals =
      bytes_field(find_collection(bytes, "local_variables").value_or(""), kind("bytes_list"));
  for (const std::string_view variable : repeated_field(locals, FieldsOf{Proto::bytes_list}("value"))) {
    const std::string_view initializer = bytes_field(variable, FieldsOf{Proto::variable_def}("initializer_name"));
    model.local_initializers.push_back(node_of_tensor(initializer));
  }
}

void read_assets(std::string_view bytes, ParsedModel& model) {
  std::vector<std::string_view> assets = repeated_field(bytes, FieldsOf{Proto::meta_graph}("asset_file_def"));
  if (assets.empty()) {
    const std::string_view collection = find_collection(bytes, "saved_model_assets").value_or("");
    const std::string_view list = bytes_field(collection, FieldsOf{Proto::collection}("any_list"));
    for (const std::string_view any : repeated_field(list, FieldsOf{Proto::any_list}("value"))) {
      const std::string_view type = bytes_field(any, FieldsOf{Proto::any}("type_url"));
      require(type.empty() || type.ends_with("/tensorflow.AssetFileDef"),
              "the collection saved_model_assets must hold tensorflow.AssetFileDef, but holds {}", quote(type));
      assets.push_back(bytes_field(any, FieldsOf{Proto::any}("value")));
    }
  }
  constexpr FieldsOf field{Proto::asset_file};
  for (const std::string_view asset : assets) {
    const std::string_view info = bytes_field(asset, field("tensor_info"));
    model.assets[node_of_tensor(bytes_field(info, FieldsOf{Proto::tensor_info}("name")))] =
        bytes_field(asset, field("filename"));
  }
}

/// Reads all of a MetaGraphDef but the nodes of its graph. The objects can be matched only once those are read.
SavedObjects read_descriptions(std::string_view bytes, ParsedModel& model) {
  constexpr FieldsOf field{Proto::meta_graph};
  model.encoded_graph = bytes_field(bytes, field("graph_def"));
  const std::string_view saver = bytes_field(bytes, field("saver_def"));
  model.checkpoint_tensor = bytes_field(saver, FieldsOf{Proto::saver}("filename_tensor_name"));
  model.restore_node = node_of_tensor(bytes_field(saver, FieldsOf{Proto::saver}("restore_op_name")));
  read_signatures(bytes, model);
  if (model.init_node.empty()) model.init_node = init_node_of_collections(bytes);
  if (model.init_node.empty()) read_local_initializers(bytes, model);
  read_assets(bytes, model);
  model.has_objects = !bytes_field(bytes, field("object_graph_def")).empty();
  return {bytes, find_collection(bytes, "trainable_variables").value_or("")};
}

/// TensorFlow feeds the nodes of assets their paths while it loads. Here they become constants, which hold in every
/// run.
Graph parse_graph_with_assets(const ParsedModel& model, const ReadOptions& options) {
  std::map<std::string_view, std::string> paths;
  for (const auto& [node, name] : model.assets) paths[node] = asset_path(options.folder, name).string();
  return parse_graph_message(model.encoded_graph, options.budget, [&](Node& node) {
    const auto path = paths.find(node.name);
    if (path == paths.end()) return;
    node = {node.name, "Const", {}, {{"dtype", DType::string}, {"value", Tensor::scalar(path->second)}}};
  });
}

ParsedModel read_graph_def_message(std::string_view wire, const ReadOptions& options) {
  refuse_tags_of_graph_def(options.tags);
  return {.format = ModelFormat::graph_def,
          .graph = parse_graph_message(wire, options.budget, [](Node& /*node*/) {}),
          .encoded_graph = wire};
}

ParsedModel read_meta_graph_message(const ModelMessage& message, const ReadOptions& options) {
  const bool is_saved_model = message.type() == Proto::saved_model;
  ParsedModel model{is_saved_model ? ModelFormat::saved_model : ModelFormat::meta_graph};
  SavedObjects objects;
  try {
    const std::vector<std::string_view> meta_graphs =
        is_saved_model ? repeated_field(message.wire(), FieldsOf{Proto::saved_model}("meta_graphs"))
                       : std::vector{message.wire()};
    objects = read_descriptions(with_tags(meta_graphs, options.tags), model);
  } catch (const protozero::exception&) {
    rethrow_as_damage(is_saved_model ? "a SavedModel" : "a MetaGraph");
  }
  model.graph = parse_graph_with_assets(model, options);
  model.trainable = objects.trainable_nodes(model.graph);
  objects.add_gradients(model.graph);
  return model;
}

}  // namespace

void refuse_tags_of_graph_def(const std::vector<std::string>& tags) {
  if (!tags.empty()) fail(Code::not_found, "a GraphDef has no tags, so none is {}", quote_each(tags));
}

ParsedModel read_tensorflow_model(std::string_view bytes, const ReadOptions& options) {
  const ModelMessage message(bytes);
  ParsedModel model = message.type() == Proto::graph ? read_graph_def_message(message.wire(), options)
                                                     : read_meta_graph_message(message, options);
  model.is_text = message.is_text();
  if (model.is_text) model.encoded_graph = {};  // it pointed into `message`
  return model;
}

}  // namespace runnel::detail

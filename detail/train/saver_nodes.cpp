#include "saver_nodes.hpp"

#include <runnel/detail/ops/lookup_table.hpp>

namespace runnel::detail {
namespace {

/// It writes all their attributes itself, since the session's kernels need not include these ops.
class SaverBuilder {
 public:
  explicit SaverBuilder(SavedModelDef& model) : model_(model) {}

  void build(std::span<const ServingGraph::Object> objects, const std::optional<SavedModelDef::Saver>& old) {
    std::vector<std::string> keys;
    std::vector<DType> dtypes;
    for (const ServingGraph::Object& object : objects) {
      std::ranges::copy(object.state->keys(), std::back_inserter(keys));
      std::ranges::copy(dtypes_of_object(*object.state), std::back_inserter(dtypes));
    }
    const std::string prefix = old ? old->prefix : add_prefix();
    save_inputs_ = {prefix, add_strings("save/tensor_names", Tensor::of<std::string>({std::ssize(keys)}, keys)),
                    add_strings("save/shape_and_slices", Tensor(DType::string, {std::ssize(keys)}))};
    restore_ = add("save/RestoreV2", "RestoreV2", save_inputs_, {{"dtypes", dtypes}});
    for (const ServingGraph::Object& object : objects) {
      object.state->is_variable() ? add_variable(object) : add_table(object);
    }
    if (old) assignments_.push_back('^' + old->restore);
    const std::string save = old && !old->save.empty() ? add_save_after(old->save, dtypes) : add_save(dtypes);
    model_.saver = {prefix, add("save/saved_prefix", "Identity", {prefix, '^' + save}, {{"T", DType::string}}),
                    add("save/restore_all", "NoOp", assignments_, {})};
  }

 private:
  static std::vector<DType> dtypes_of_object(const SessionObject& object) {
    if (object.is_variable()) return {object_as<Variable>(object.handle).dtype()};
    const LookupTable& table = object_as<LookupTable>(object.handle);
    return {table.key_dtype(), table.value_dtype()};
  }

  std::string add(const std::string& wanted, std::string op, std::vector<std::string> inputs, Attributes attributes) {
    std::string name = unused_name(model_.graph, wanted);
    model_.graph.add({name, std::move(op), std::move(inputs), std::move(attributes)});
    return name;
  }

  std::string add_strings(const std::string& name, const Tensor& value) {
    return add(name, "Const", {}, {{"dtype", DType::string}, {"value", value}});
  }

  std::string add_prefix() {
    return add("save/prefix", "PlaceholderWithDefault",
               {add_strings("save/default", Tensor::scalar<std::string>("model"))},
               {{"dtype", DType::string}, {"shape", PartialShape{}}});
  }

  std::string add_save(const std::vector<DType>& dtypes) {
    return add("save/SaveV2", "SaveV2", save_inputs_, {{"dtypes", dtypes}});
  }

  /// A checkpoint cannot be merged into itself, so the old saver's is moved aside, and then merged with the new one.
  std::string add_save_after(const std::string& old_save, const std::vector<DType>& dtypes) {
    const std::string prefix = save_inputs_[0];
    const auto beside = [&](const std::string& ending) {
      return add("save/part", "StringJoin", {prefix, add_strings("save/ending", Tensor::scalar(ending))}, {{"N", 2}});
    };
    const auto merge = [&](const std::vector<std::string>& parts, const std::string& whole,
                           const std::vector<std::string>& after) {
      std::vector<std::string> inputs = {
          add("save/parts", "Pack", parts, {{"N", std::ssize(parts)}, {"T", DType::string}}), whole};
      for (const std::string& node : after) inputs.push_back('^' + node);
      return add("save/merge", "MergeV2Checkpoints", std::move(inputs), {{"delete_old_dirs", false}});
    };
    const std::string old_part = beside("_old_part");
    const std::string new_part = save_inputs_[0] = beside("_new_part");
    const std::string moved = merge({prefix}, old_part, {old_save});
    return merge({old_part, new_part}, prefix, {moved, add_save(dtypes)});
  }

  std::string next_restored() { return detail::format("{}:{}", restore_, restored_++); }

  void add_variable(const ServingGraph::Object& object) {
    const Variable& variable = object_as<Variable>(object.state->handle);
    const std::string& node = object.node;
    const bool is_resource = model_.graph.find(node)->op == "VarHandleOp";
    Attributes attributes{{is_resource ? "dtype" : "T", variable.dtype()}};
    const std::string read = add("save/read/" + node, is_resource ? "ReadVariableOp" : "Identity", {node}, attributes);
    if (!is_resource) attributes.set("validate_shape", variable.declared_shape().is_complete());
    const std::string assign =
        add("save/assign/" + node, is_resource ? "AssignVariableOp" : "Assign", {node, next_restored()}, attributes);
    save_inputs_.push_back(read);
    assignments_.push_back('^' + assign);
    // tf.saved_model.load gives a listed variable a new handle, which would part it from the nodes that share its name.
    if (object.has_one_node) model_.variables.push_back({node, assign, read, is_resource, object.is_trainable});
  }

  void add_table(const ServingGraph::Object& object) {
    const std::vector<DType> dtypes = dtypes_of_object(*object.state);
    const std::string& node = object.node;
    const std::string version = model_.graph.find(node)->op.ends_with("V2") ? "V2" : "";
    const std::string read =
        add("save/read/" + node, "LookupTableExport" + version, {node}, {{"Tkeys", dtypes[0]}, {"Tvalues", dtypes[1]}});
    save_inputs_.insert(save_inputs_.end(), {read + ":0", read + ":1"});
    assignments_.push_back('^' + add("save/assign/" + node, "LookupTableImport" + version,
                                     {node, next_restored(), next_restored()},
                                     {{"Tin", dtypes[0]}, {"Tout", dtypes[1]}}));
  }

  SavedModelDef& model_;
  std::string restore_;
  int restored_ = 0;
  std::vector<std::string> save_inputs_;
  std::vector<std::string> assignments_;
};

}  // namespace

void add_saver(ServingGraph& serving) { extend_saver(serving, std::nullopt); }

void extend_saver(ServingGraph& serving, const std::optional<SavedModelDef::Saver>& old) {
  if (!serving.objects.empty()) SaverBuilder(serving.model).build(serving.objects, old);
}

}  // namespace runnel::detail

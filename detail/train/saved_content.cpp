#include "saved_content.hpp"

#include "../core/weight.hpp"
#include "complete_attributes.hpp"
#include "saved_additions.hpp"
#include "saver_nodes.hpp"
#include "session_snapshot.hpp"
#include "signature_facts.hpp"

#include <runnel/detail/core/files.hpp>

#include <algorithm>
#include <cstring>
#include <set>

namespace runnel::detail {
namespace {

bool has_same_tensors(const std::vector<TensorInfo>& a, const std::vector<TensorInfo>& b) {
  return std::ranges::is_permutation(a, b, [](const TensorInfo& x, const TensorInfo& y) {
    return x.key == y.key && x.tensor == y.tensor && x.dtype == y.dtype && x.shape == y.shape;
  });
}

bool has_same_elements(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.dtype() == DType::string) return std::ranges::equal(a.values<std::string>(), b.values<std::string>());
  return a.size() == 0 || std::memcmp(a.data(), b.data(), a.byte_size()) == 0;
}

bool is_among(const SignatureDef& signature, const std::vector<SignatureDef>& others) {
  return std::ranges::any_of(others, [&](const SignatureDef& other) {
    return other.key == signature.key && has_same_tensors(other.inputs, signature.inputs) &&
           has_same_tensors(other.outputs, signature.outputs);
  });
}

class ContentMaker {
 public:
  ContentMaker(const SessionState& session, const std::vector<SignatureDef>& signatures)
      : session_(session),
        model_(session.extended_model()),
        parts_(parts_of(model_)),
        objects_(objects_of(session, model_)),
        are_given_(!signatures.empty()),
        signatures_(are_given_ ? signatures : parts_.signatures),
        snapshot_(session, SessionSnapshot::IfEmpty::allow) {}

  SavedContent make() const {
    std::optional<SavedContent> content = parts_.source ? like_source(*parts_.source) : std::nullopt;
    return content ? *std::move(content) : for_serving();
  }

 private:
  ServingGraph graph_for(std::vector<SignatureDef> signatures) const {
    const KernelTable& kernels = session_.kernels();
    if (are_given_) complete_inputs(signatures, model_, kernels);
    ServingGraph serving = prune_for_serving(model_, kernels, std::move(signatures), objects_);
    serving.model.graph = with_complete_attributes(serving.model.graph, kernels);
    if (are_given_) complete_outputs(serving.model.signatures, serving.model.graph, kernels);
    return serving;
  }

  bool has_value(const SessionObject& object) const { return snapshot_.has_value(object.name); }

  std::vector<UnrestoredObject> unrestored_objects() const {
    return unrestored_objects_of(model_, [&](const std::string& name) { return snapshot_.has_value(name); });
  }

  /// Fails if the signatures need a variable or a table that the session could not restore. The saved graph would have
  /// its node, but no value for it.
  void require_restored(const ServingGraph& serving) const {
    const auto refuse = [](const std::string& name) {
      fail(Code::failed_precondition,
           "the new model needs {}, which this session could not restore or initialise; save from a session that can "
           "run these signatures",
           quote(name));
    };
    for (const UnrestoredObject& object : unrestored_objects()) {
      if (serving.originals.contains(object.node)) refuse(object.name);
    }
    for (const ServingGraph::Object& object : serving.objects) {
      if (!object.state->is_available) refuse(object.state->name);
    }
  }

  void set_values(const SessionObject& object, const std::vector<SavedTensor>& places,
                  SavedVariables& variables) const {
    if (!has_value(object)) {
      fail(Code::failed_precondition, "the {} {} is not initialised", object.is_variable() ? "variable" : "table",
           quote(object.name));
    }
    for (std::size_t i = 0; i < places.size(); ++i) variables.set(places[i], snapshot_.values_of(object.name).at(i));
  }

  SavedContent for_serving() const {
    require(!signatures_.empty(), "the model has no signature of its own, so one must be given");
    ServingGraph serving = graph_for(signatures_);
    require_restored(serving);
    add_saver(serving);
    SavedContent content{SavedContent::Form::serving, serving.model.serialize(),
                         std::make_unique<SavedVariables>(nullptr), parts_.source};
    for (const ServingGraph::Object& object : serving.objects) {
      std::vector<SavedTensor> places;
      for (const std::string& key : object.state->keys()) {
        require(!content.variables->contains(key), "two tensors would be saved as {}", quote(key));
        places.push_back({key});
      }
      set_values(*object.state, places, *content.variables);
    }
    for (const auto& [name, path] : serving.asset_paths)
      content.assets[name] = read_model_file(parts_.files.get(), path);
    return content;
  }

  /// Where the source's saver looks for the objects that have values. Any other keeps what it was loaded with.
  SavedPlaces places_in(const ModelSource& source) const {
    std::map<const Node*, const SessionObject*> by_node;
    for (const SessionObject& object : objects_) {
      for (const Node* node : object.nodes) by_node[node] = &object;
    }
    SavedPlaces places;
    for (SaverAssignment& assignment : assignments_of(parts_.graph, source.restore_node)) {
      const auto found = by_node.find(assignment.object);
      if (found == by_node.end() || !has_value(*found->second)) continue;
      if (assignment.sources.size() == found->second->keys().size()) {
        places.emplace(found->second, std::move(assignment.sources));
      }
    }
    return places;
  }

  /// The source's weights that its saver does not restore, or that its init op then resets. What a saver leaves out on
  /// purpose, such as the sum of a metric, is not a weight.
  std::vector<const SessionObject*> unsaved_weights(const ModelSource& source, const SavedPlaces& places) const {
    std::set<const Node*> reset;
    for (const SaverAssignment& step : assignments_of(parts_.graph, source.init_node)) reset.insert(step.object);
    const std::set<std::string_view> trainable(parts_.trainable.begin(), parts_.trainable.end());
    const Node* const added = parts_.graph.nodes().data() + source.node_count;
    std::vector<const SessionObject*> unsaved;
    for (const SessionObject& object : objects_) {
      const Node* node = object.nodes.front();
      if (parts_.graph.find(node->name) != node || node >= added || !has_value(object)) continue;
      const bool is_weight = trainable.contains(node->name) || (source.restore_node.empty() && object.is_variable());
      if (is_weight && (!places.contains(&object) || reset.contains(node))) unsaved.push_back(&object);
    }
    return unsaved;
  }

  /// Whether loading the source's graph again would give each weight its present value. One that is not saved must
  /// still have the value that it has in a new session.
  bool restores_weights(const ModelSource& source, const SavedPlaces& places) const {
    const std::vector<const SessionObject*> unsaved = unsaved_weights(source, places);
    if (unsaved.empty()) return true;
    if (source.restore_node.empty() && source.checkpoint != parts_.checkpoint) return false;
    const SessionState fresh(model_, session_.kernels(),
                             Engine::of<KernelSet<>>(SingleThreadedCpu(), InlineExecutor(), {}), {});
    const SessionSnapshot first(fresh, SessionSnapshot::IfEmpty::allow);
    return std::ranges::all_of(unsaved, [&](const SessionObject* object) {
      return std::ranges::equal(first.values_of(object->name), snapshot_.values_of(object->name), has_same_elements);
    });
  }

  /// For a model that was loaded with another checkpoint than its own. The tensors that the session does not hold are
  /// taken from that one too, since the model's own are from another step of training.
  void take_rest_from_given_checkpoint(SavedVariables& variables) const {
    const Checkpoint& given = *parts_.checkpoint;
    std::set<std::string> of_objects;
    for (const UnrestoredObject& object : unrestored_objects()) {
      for (const UnrestoredObject::Part& part : object.parts) {
        of_objects.insert(part.place.key);
        if (part.value) variables.set(part.place, part.value);
      }
    }
    for (const std::string& key : variables.keys_to_copy()) {
      // These describe the source's objects, and are no part of their state.
      if (key == object_graph_key || key.ends_with("/OBJECT_CONFIG_JSON")) continue;
      if (const Tensor value = read_if_possible(given, {key})) {
        variables.set({key}, value);
        continue;
      }
      // A checkpoint that is restored by name is Runnel's, which leaves out only what no session can change.
      const bool cannot_change = !variables.can_hold(key) || !of_objects.contains(key);
      if (!parts_.restore && !given.contains(key) && cannot_change) continue;
      fail(
          Code::failed_precondition,
          "the checkpoint {} has no value that Runnel can read for the model's tensor {}, and the model's own value is "
          "of another step; load the model with its own checkpoint, or with one that has all its tensors",
          quote(given.prefix()), quote(key));
    }
  }

  /// The content for saving the model in the form in which it was loaded. Nothing if the source's graph cannot be made
  /// to compute what the session does.
  std::optional<SavedContent> like_source(const ModelSource& source) const {
    SavedPlaces places = places_in(source);
    if (!restores_weights(source, places)) return std::nullopt;
    SavedContent content{SavedContent::Form::unchanged, graph_file_of(source),
                         std::make_unique<SavedVariables>(&source), parts_.source};
    std::vector<SignatureDef> added;
    std::vector<std::string> removed;
    std::ranges::copy_if(signatures_, std::back_inserter(added),
                         [&](const SignatureDef& signature) { return !is_among(signature, source.signatures); });
    for (const SignatureDef& signature : source.signatures) {
      if (!is_among(signature, signatures_)) removed.push_back(signature.key);
    }
    if (!added.empty() || !removed.empty()) {
      if (source.graph_file.empty()) return std::nullopt;
      const ServingGraph serving = graph_for(std::move(added));
      std::optional<std::string> changed = with_changes(
          content.graph_file, {model_, session_.kernels(), serving, std::move(removed)}, places, *content.variables);
      if (!changed) return std::nullopt;
      content.form = SavedContent::Form::extended;
      content.graph_file = *std::move(changed);
    }
    for (const auto& [object, tensors] : places) set_values(*object, tensors, *content.variables);
    if (parts_.checkpoint != source.checkpoint) take_rest_from_given_checkpoint(*content.variables);
    // If the model has no checkpoint of its own, the object graph, which says which key belongs to which object, comes
    // from the checkpoint that it was given.
    const std::string objects_key(object_graph_key);
    if (!content.variables->contains(objects_key) && parts_.checkpoint && parts_.checkpoint->contains(objects_key)) {
      content.variables->set({objects_key}, parts_.checkpoint->read(objects_key));
    }
    return content;
  }

  const SessionState& session_;
  Model model_;
  const ModelParts& parts_;
  std::vector<SessionObject> objects_;
  bool are_given_;
  std::vector<SignatureDef> signatures_;
  SessionSnapshot snapshot_;
};

}  // namespace

SavedContent content_to_save(const SessionState& session, const std::vector<SignatureDef>& signatures) {
  std::set<std::string_view> keys;
  for (const SignatureDef& signature : signatures) {
    require(keys.insert(signature.key).second, "the key {} is there twice", quote(signature.key));
  }
  return ContentMaker(session, signatures).make();
}

std::string graph_file_of(const ModelSource& source) {
  std::string bytes;
  for (const ModelSource::Piece& piece : source.graph_file) {
    bytes += piece.bytes;
    if (!piece.constant) continue;
    Weight::read(piece.constant, [&](const Tensor& elements) {
      bytes.append(static_cast<const char*>(elements.data()), elements.byte_size());
    });
  }
  return bytes;
}

}  // namespace runnel::detail

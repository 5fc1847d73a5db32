#pragma once

// TensorFlow 2's Python loader takes no notice of a model's nodes, saver and SignatureDefs. It builds objects from a
// SavedObjectGraph, and restores them by matching the names of their children with a TrackableObjectGraph in the
// checkpoint. So whatever is added to such a model must be added to both.

#include <runnel/core/shape.hpp>
#include <runnel/graph/signature_def.hpp>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// An object is known by its position, which is the same in both graphs.
class ObjectGraphEditor {
 public:
  ObjectGraphEditor(std::string_view saved_objects, std::string_view trackable_objects);

  /// The objects that a function takes as its last arguments. None if no object has that function.
  Dims captures_of(std::string_view function) const;
  /// `position` counts the MetaGraph's assets.
  std::optional<Index> find_asset(Index position) const;
  /// Each by its key in the checkpoint.
  std::map<std::string, Index> variables() const;

  struct NewVariable {
    Index object;
    std::string key;
  };
  NewVariable add_variable(const std::string& name, DType dtype, const PartialShape& shape, bool is_trainable);

  /// The function takes the signature's inputs in the order of `python_name`, and then the captures. It returns the
  /// outputs in the order of their keys.
  void add_signature(const SignatureDef& signature, const std::string& function, const Dims& captures);
  void remove_signature(std::string_view key);

  std::string saved_objects() const;
  std::string trackable_objects() const;

 private:
  std::optional<Index> find_child(Index parent, std::string_view name) const;
  Index add_object(std::string saved, std::string trackable = {});
  Index add_container(const std::string& name, std::string_view identifier);
  void add_child(Index parent, std::string_view name, Index child);
  void append_to_root_list(std::string_view list, Index variable);

  std::vector<std::string> saved_;
  std::vector<std::string> trackable_;
  std::string functions_;  // all of the SavedObjectGraph but its objects
  std::optional<Index> new_variables_;
};

/// The name of the parameter that TensorFlow makes of an input's key.
std::string python_name(std::string key);

}  // namespace runnel::detail

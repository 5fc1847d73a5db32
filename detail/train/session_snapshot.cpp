#include "session_snapshot.hpp"

#include <runnel/detail/ops/lookup_table.hpp>
#include "../devices/device_set.hpp"
#include "../kernels/random_positions.hpp"
#include "../session/model_parts.hpp"
#include "iterator_positions.hpp"
#include "session_objects.hpp"

#include <algorithm>
#include <mutex>
#include <set>

namespace runnel::detail {
namespace {

// The tensors that Runnel adds to a checkpoint. Each is left out if it would be empty.
constexpr const char* unset_variables_key = "_RUNNEL/uninitialized_variables";
constexpr const char* random_nodes_key = "_RUNNEL/random_nodes";
/// For each of those nodes, its Philox key and the low and high halves of its counter.
constexpr const char* random_positions_key = "_RUNNEL/random_positions";

Tensor tensor_of_names(const std::vector<std::string>& names) {
  return Tensor::of<std::string>({std::ssize(names)}, names);
}

std::vector<std::string> names_saved_as(const Checkpoint& checkpoint, std::string_view key) {
  if (!checkpoint.contains(key)) return {};
  const Tensor names = checkpoint.read(key);
  return {names.values<std::string>().begin(), names.values<std::string>().end()};
}

/// As "4 6 0,2:0,6".
std::string slice_text_of(const TensorSlice& slice, const Shape& whole) {
  std::vector<std::string> extents;
  extents.reserve(whole.rank());
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const bool is_whole = slice.lengths[axis] == whole[axis];
    extents.push_back(is_whole ? "-" : detail::format("{},{}", slice.starts[axis], slice.lengths[axis]));
  }
  return join(whole.dims(), " ") + ' ' + join(extents, ":");
}

RandomPositions saved_random_positions(const Checkpoint& checkpoint) {
  const std::vector<std::string> nodes = names_saved_as(checkpoint, random_nodes_key);
  if (nodes.empty()) return {};
  const Tensor saved = checkpoint.read(random_positions_key);
  if (saved.dtype() != DType::uint64 || saved.shape() != Shape{std::ssize(nodes), 3}) {
    fail(Code::data_loss, "its tensor {} is {} {}, for {} nodes", quote(random_positions_key), saved.dtype(),
         saved.shape(), nodes.size());
  }
  const std::span<const std::uint64_t> numbers = saved.values<std::uint64_t>();
  RandomPositions positions;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    positions[nodes[i]] = {numbers[3 * i], numbers[3 * i + 1], numbers[3 * i + 2]};
  }
  return positions;
}

[[noreturn]] void fail_for_missing(const SessionObject& object, const Checkpoint& checkpoint) {
  fail(Code::not_found, "it has no value for the {} {}{}", object.is_variable() ? "variable" : "table",
       quote(object.name),
       checkpoint.contains(object_graph_key)
           ? "; TensorFlow 2 wrote it, so only the model's own saver can read it, through LoadOptions::checkpoint"
           : "");
}

/// Gives objects new values, all or none. Whatever needs memory, and so can fail, comes before any value is replaced.
class Restoration {
 public:
  /// Checks and notes the new values of an object. They must be frozen tensors.
  void add(const SessionObject& object, const std::vector<Tensor>& values) {
    object.check(values);
    if (object.is_variable()) {
      variables_.push_back({&object_as<Variable>(object.handle), values[0]});
    } else {
      LookupTable& table = object_as<LookupTable>(object.handle);
      tables_.emplace_back(&table, table.prepare_entries(values[0], values[1]));
    }
  }

  /// Replaces the values. The caller must keep all runs from writing meanwhile.
  void apply(const MemoryBudget& budget) {
    Reservation room(budget);
    for (NewValue& next : variables_) {
      prepare(next);
      room.add(next.bytes_to_copy);
    }
    assign_first_values();
    for (const NewValue& next : variables_) {
      room.give_back(next.bytes_to_copy);
      if (!next.is_first) assign(next);
    }
    for (auto& [table, entries] : tables_) table->take_entries(std::move(entries));
  }

 private:
  struct NewValue {
    Variable* variable;
    Tensor value;
    bool is_first = false;
    std::size_t bytes_to_copy = 0;
  };

  /// A variable whose value is frozen will share the new one. Any other is overwritten where it lies, if that fits.
  static void prepare(NewValue& next) {
    const std::scoped_lock lock(*next.variable);
    next.is_first = !next.variable->is_initialized();
    if (next.is_first || is_frozen(next.variable->value())) return;
    if (next.value.dtype() != DType::string && next.value.shape() == next.variable->value().shape()) {
      next.variable->mutable_data();  // which copies it if a run is still reading it
    } else {
      next.bytes_to_copy = bytes_held_by(next.value);
    }
  }

  static void assign(const NewValue& next) {
    const std::scoped_lock lock(*next.variable);
    next.variable->assign(next.value);
  }

  /// Assigns the variables that had no value. That may need memory too, but it can be undone, so it comes before the
  /// others.
  void assign_first_values() const try {
    for (const NewValue& next : variables_) {
      if (next.is_first) assign(next);
    }
  } catch (...) {
    for (const NewValue& next : variables_) {
      const std::scoped_lock lock(*next.variable);
      if (next.is_first) next.variable->destroy();
    }
    throw;
  }

  std::vector<NewValue> variables_;
  std::vector<std::pair<LookupTable*, TableEntries>> tables_;
};

}  // namespace

SessionSnapshot::SessionSnapshot(const SessionState& session, IfEmpty if_empty,
                                 std::span<const NamedIterator> iterators) {
  const Model model = session.extended_model();
  const Checkpoint* original = parts_of(model).checkpoint.get();
  const DeviceTurn turn(session.resources().engine.devices());
  const StepGate::Pass alone(session.limits().gate, StepGate::Mode::alone);
  std::vector<std::string> unset;
  for (const SessionObject& object : objects_of(session, model)) {
    const std::vector<Tensor>& values = values_[object.name] = object.snapshot();
    // The parts of a partitioned variable stay slices, which is how the model's own saver looks for them.
    const std::optional<SavedPart> part = original != nullptr && !original->contains(object.name)
                                              ? find_saved_part(model.graph(), *original, object.name)
                                              : std::nullopt;
    if (values.empty()) {
      unset.push_back(object.name);
    } else if (part) {
      add(part->whole, values[0], slice_text_of(part->slice, original->shape(part->whole)));
    } else {
      for (std::size_t i = 0; i < values.size(); ++i) add(object.keys()[i], values[i]);
    }
  }
  const std::set<std::string> carried = add_unrestored_objects(model);
  std::erase_if(unset, [&](const std::string& name) { return carried.contains(name); });
  if (tensors_.empty() && if_empty == IfEmpty::refuse) {
    fail(Code::failed_precondition, "{}",
         unset.empty() ? "the session has no variable" : "none of the session's variables is initialised");
  }
  if (!unset.empty()) add(unset_variables_key, tensor_of_names(unset));
  add_random_positions(*session.resources().states);
  for (const auto& [key, value] : IteratorPositions(*session.resources().states, iterators).tensors()) add(key, value);
}

void SessionSnapshot::add(const std::string& key, const Tensor& value, std::string_view slice) {
  bundle_.add(key, slice, tensors_.emplace_back(value));
}

// No run can have changed them, and a session with more kernels may resume from this checkpoint.
std::set<std::string> SessionSnapshot::add_unrestored_objects(const Model& model) {
  std::set<std::string> added;
  const auto is_read = [](const UnrestoredObject::Part& part) { return bool(part.value); };
  for (const UnrestoredObject& object :
       unrestored_objects_of(model, [&](const std::string& name) { return has_value(name); })) {
    if (object.parts.empty() || !std::ranges::all_of(object.parts, is_read)) continue;
    for (const UnrestoredObject::Part& part : object.parts) add(part.by_name.key, part.value, part.by_name.slice);
    added.insert(object.name);
  }
  return added;
}

void SessionSnapshot::add_random_positions(KernelStates& states) {
  std::vector<std::string> nodes;
  std::vector<std::uint64_t> numbers;
  for (const auto& [node, position] : random_positions_of(states)) {
    nodes.push_back(node);
    numbers.insert(numbers.end(), {position.key, position.low, position.high});
  }
  if (nodes.empty()) return;
  add(random_nodes_key, tensor_of_names(nodes));
  add(random_positions_key, Tensor::of<std::uint64_t>({std::ssize(nodes), 3}, numbers));
}

void restore_session(const SessionState& session, const Checkpoint& checkpoint,
                     std::span<const NamedIterator> iterators) {
  const Model model = session.extended_model();
  const std::vector<std::string> unset_names = names_saved_as(checkpoint, unset_variables_key);
  const std::set<std::string_view> unset(unset_names.begin(), unset_names.end());
  Restoration restoration;
  for (const SessionObject& object : objects_of(session, model)) {
    if (unset.contains(object.name)) continue;
    std::vector<Tensor> values;
    for (const std::string& key : object.keys()) values.push_back(saved_value(model.graph(), checkpoint, key));
    if (std::ranges::all_of(values, [](const Tensor& value) { return bool(value); })) {
      restoration.add(object, values);
    } else if (object.is_available) {
      fail_for_missing(object, checkpoint);
    }
  }
  const RandomPositions positions = saved_random_positions(checkpoint);
  const IteratorPositions iterator_positions(checkpoint);
  IteratorPositions::check_names(iterators);

  const DeviceTurn turn(session.resources().engine.devices());
  const StepGate::Pass alone(session.limits().gate, StepGate::Mode::alone);
  restoration.apply(session.resources().states->budget);
  move_random_supplies(*session.resources().states, positions);
  iterator_positions.apply(*session.resources().states, iterators);
}

}  // namespace runnel::detail

#include "iterator_positions.hpp"

#include "../data/pipeline_iterator.hpp"

#include <runnel/detail/ops/iterator_object.hpp>

#include <set>
#include <vector>

namespace runnel::detail {
namespace {

/// A row for each iterator, with its name and that of the node which started it.
constexpr const char* iterators_key = "_RUNNEL/iterators";

/// The position of the iterator in that row. Its own first row has the count, the errors and the rank, and each further
/// row the Philox key and the low and high halves of the counter of one stream.
std::string key_of_position(Index row) { return detail::format("_RUNNEL/iterator_positions/{}", row); }

Tensor tensor_of_position(const PipelinePosition& position) {
  std::vector<std::uint64_t> numbers;
  for (const Index number : {position.count, position.errors, position.owner.rank}) numbers.push_back(number);
  for (const RandomOrigin& seeds : position.seeds) numbers.insert(numbers.end(), {seeds.key, seeds.low, seeds.high});
  return Tensor::of<std::uint64_t>({std::ssize(position.seeds) + 1, 3}, numbers);
}

/// Fails unless the tensor is a matrix of that dtype and width, with at least one row.
Tensor saved_matrix(const Checkpoint& checkpoint, const std::string& key, DType dtype, Index width) {
  Tensor saved = checkpoint.read(key);
  if (saved.dtype() != dtype || !fits(saved.shape(), {unknown_dim, width}) || saved.size() == 0)
    fail(Code::data_loss, "its tensor {} is {} {}", quote(key), saved.dtype(), saved.shape());
  return saved;
}

PipelinePosition saved_position(const Checkpoint& checkpoint, Index row, const std::string& node) {
  const Tensor saved = saved_matrix(checkpoint, key_of_position(row), DType::uint64, 3);
  const std::span<const std::uint64_t> numbers = saved.values<std::uint64_t>();
  PipelinePosition position{
      {node, static_cast<Index>(numbers[2])}, static_cast<Index>(numbers[0]), static_cast<Index>(numbers[1])};
  if (position.count < 0 || position.errors < 0)
    fail(Code::data_loss, "its tensor {} has a negative count", quote(key_of_position(row)));
  for (std::size_t i = 3; i < numbers.size(); i += 3)
    position.seeds.push_back({numbers[i], numbers[i + 1], numbers[i + 2]});
  return position;
}

IteratorObject& as_iterator(const std::shared_ptr<void>& resource) {
  return object_as<IteratorObject>(std::static_pointer_cast<Object>(resource));
}

/// The key of a resource starts with the name of its op.
std::vector<IteratorObject*> iterators_in(KernelStates& states) {
  std::vector<IteratorObject*> iterators;
  for (const auto& [key, resource] : states.resources.all()) {
    const std::string op = key.substr(0, key.find(' '));
    if (op == "Iterator" || op == "IteratorV2" || op == "OneShotIterator") iterators.push_back(&as_iterator(resource));
  }
  return iterators;
}

}  // namespace

IteratorPositions::IteratorPositions(KernelStates& states, std::span<const NamedIterator> of_host) {
  check_names(of_host);
  for (const NamedIterator& iterator : of_host) add(iterator.name_, iterator.pipeline_->position());
  for (const IteratorObject* iterator : iterators_in(states)) {
    if (const std::shared_ptr<PipelineIterator> reading = iterator->reading()) {
      add(iterator->name(), reading->position());
    } else if (const std::shared_ptr<const PipelinePosition> first = iterator->first_position()) {
      add(iterator->name(), *first);
    }
  }
}

IteratorPositions::IteratorPositions(const Checkpoint& checkpoint) {
  if (!checkpoint.contains(iterators_key)) return;
  const Tensor saved = saved_matrix(checkpoint, iterators_key, DType::string, 2);
  const std::span<const std::string> names = saved.values<std::string>();
  for (Index row = 0; row < saved.shape()[0]; ++row)
    add(names[2 * row], saved_position(checkpoint, row, names[2 * row + 1]));
}

void IteratorPositions::check_names(std::span<const NamedIterator> of_host) {
  std::set<std::string_view> names;
  for (const NamedIterator& iterator : of_host)
    require(names.insert(iterator.name()).second, "two iterators have the name {}", quote(iterator.name()));
}

std::map<std::string, Tensor> IteratorPositions::tensors() const {
  std::map<std::string, Tensor> tensors;
  std::vector<std::string> names;
  for (const auto& [key, position] : positions_) {
    tensors[key_of_position(std::ssize(names) / 2)] = tensor_of_position(position);
    names.insert(names.end(), {key.first, key.second});
  }
  if (!names.empty()) tensors[iterators_key] = Tensor::of<std::string>({std::ssize(positions_), 2}, names);
  return tensors;
}

void IteratorPositions::apply(KernelStates& states, std::span<const NamedIterator> of_host) const {
  for (const NamedIterator& iterator : of_host) move_iterator(iterator.name_, *iterator.pipeline_);
  for (const IteratorObject* iterator : iterators_in(states)) {
    if (const std::shared_ptr<PipelineIterator> reading = iterator->reading())
      move_iterator(iterator->name(), *reading);
  }
  // A one-shot iterator starts itself, when it is first used.
  for (const auto& [key, position] : positions_) {
    const std::string& name = key.first;
    if (name != position.owner.node) continue;
    const auto make = [&]() -> std::shared_ptr<void> { return Handle(std::make_shared<IteratorObject>(name)); };
    as_iterator(states.resources.get(one_shot_iterator_key(name), make))
        .set_first_position(std::make_shared<const PipelinePosition>(position));
  }
}

void IteratorPositions::add(const std::string& name, const PipelinePosition& position) {
  positions_[{name, position.owner.node}] = position;
}

void IteratorPositions::move_iterator(const std::string& name, PipelineIterator& iterator) const {
  const auto saved = positions_.find({name, iterator.position().owner.node});
  if (saved != positions_.end()) iterator.move_to(saved->second);
}

}  // namespace runnel::detail

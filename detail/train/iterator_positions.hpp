#pragma once

#include "../data/pipeline_position.hpp"
#include "../formats/tensorflow/checkpoint.hpp"
#include "../runtime/weight_cache.hpp"

#include <runnel/train/checkpoint.hpp>

#include <map>
#include <span>
#include <string>
#include <utility>

namespace runnel::detail {

/// Where the iterators of a session and of its host are, and how a checkpoint holds that.
class IteratorPositions {
 public:
  IteratorPositions(KernelStates& states, std::span<const NamedIterator> of_host);
  explicit IteratorPositions(const Checkpoint& checkpoint);

  /// Fails if two have one name.
  static void check_names(std::span<const NamedIterator> of_host);

  /// By their keys in a checkpoint. There are none if there is no iterator.
  std::map<std::string, Tensor> tensors() const;
  /// Moves the iterators for which there is a position. Each goes there when it is next read.
  void apply(KernelStates& states, std::span<const NamedIterator> of_host) const;

 private:
  /// The name of an iterator, and that of the node which started it.
  using Key = std::pair<std::string, std::string>;

  void add(const std::string& name, const PipelinePosition& position);
  void move_iterator(const std::string& name, PipelineIterator& iterator) const;

  std::map<Key, PipelinePosition> positions_;
};

}  // namespace runnel::detail

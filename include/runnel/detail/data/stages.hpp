#pragma once

// Pipelines with their types erased: the one implementation under `data::Dataset` and TensorFlow's dataset ops.

#include <runnel/core/tensor.hpp>
#include <runnel/data/options.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace runnel::detail {

/// One element of a dataset.
using Components = std::vector<Tensor>;

struct Stage;
struct IteratorContext;
using StagePtr = std::shared_ptr<const Stage>;

/// What a stage calls on each element.
struct ElementFunction {
  /// It may be called on several threads at once.
  std::function<Components(const Components&, const IteratorContext&)> call;
  /// Whether it need not be called on an element that is skipped.
  bool may_be_skipped = false;
  /// Whether its OutOfRange ends the input. Otherwise that is an error like any other.
  bool may_end_input = false;
};

struct ShuffleSeeds {
  std::uint64_t seed = 0;
  std::uint64_t seed2 = 0;
  bool reshuffles = true;
  /// If there is one, it counts the passes of all iterators. Otherwise every iterator has the same orders.
  std::shared_ptr<std::atomic<std::uint64_t>> passes{};
};

/// What `tf.data.Dataset.shuffle(n, seed)` makes of a seed, if no global one is set.
ShuffleSeeds seeds_of(std::int64_t seed);

// For `repeat_stage`, `take_stage` and `skip_stage`, a negative count means "all", as in TensorFlow.

StagePtr range_stage(Index start, Index stop, Index step);
StagePtr tensors_stage(Components tensors);
StagePtr slices_stage(Components tensors);
StagePtr map_stage(const StagePtr& input, const ElementFunction& function);
StagePtr parallel_map_stage(const StagePtr& input, const ElementFunction& function, Index calls);
StagePtr filter_stage(const StagePtr& input, const ElementFunction& predicate);
StagePtr shuffle_stage(const StagePtr& input, Index buffer_size, const ShuffleSeeds& seeds);
StagePtr batch_stage(const StagePtr& input, Index size, data::Remainder remainder);
StagePtr map_and_batch_stage(const StagePtr& input, const ElementFunction& function, Index size,
                             data::Remainder remainder, Index calls);
StagePtr repeat_stage(const StagePtr& input, Index count);
StagePtr take_stage(const StagePtr& input, Index count);
StagePtr skip_stage(const StagePtr& input, Index count);
StagePtr shard_stage(const StagePtr& input, Index shards, Index index);
StagePtr zip_stage(const std::vector<StagePtr>& inputs);
StagePtr prefetch_stage(const StagePtr& input, Index count);
/// The elements of one dataset after another. Each element of the input stands for the dataset that `stage_of` gives.
StagePtr flatten_stage(const StagePtr& input, StagePtr (*stage_of)(const Components&));

}  // namespace runnel::detail

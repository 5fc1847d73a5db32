#pragma once

// Pipelines with their types erased: the one implementation under `data::Dataset` and TensorFlow's dataset ops.

#include <runnel/core/tensor.hpp>
#include <runnel/data/options.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace runnel::detail {

/// One element of a dataset.
using Components = std::vector<Tensor>;

struct Stage;
struct IteratorContext;
struct ShuffleStream;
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
  /// If there is one, it has the seeds instead, and counts the passes of all iterators. Otherwise every iterator has
  /// the same orders.
  std::shared_ptr<ShuffleStream> stream{};
};

/// Gives the dataset that an element stands for.
using DatasetFunction = std::function<StagePtr(const Components&, const IteratorContext&)>;

struct Interleaving {
  /// How many datasets are open at once.
  Index cycle_length = 1;
  /// How many elements each gives in its turn.
  Index block_length = 1;
  /// How many elements of each open dataset the pool keeps ready, or `data::automatic`.
  Index ahead = 0;
  /// If there is one, it seeds those shuffles of the function's datasets that have no seeds.
  std::shared_ptr<ShuffleStream> stream{};
  /// The datasets that the function has captured.
  std::vector<StagePtr> captured{};
};

/// Makes one element out of one or more.
using JoinElements = std::function<Components(std::span<const Components>, const MemoryBudget&)>;

/// Where a cache keeps its elements from one process to the next.
struct CacheFile {
  /// Nothing if there is no such file yet.
  std::function<std::optional<std::vector<Components>>(const MemoryBudget&)> read;
  std::function<void(std::span<const Components>)> write;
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
StagePtr concatenate_stage(const StagePtr& first, const StagePtr& second);
StagePtr interleave_stage(const StagePtr& input, const DatasetFunction& function, const Interleaving& how);
/// There is a padding for each component.
StagePtr padded_batch_stage(const StagePtr& input, Index size, std::vector<data::Padding> paddings,
                            data::Remainder remainder);
/// `rows` is the size of every batch, or `unknown_dim`.
StagePtr unbatch_stage(const StagePtr& input, Index rows = unknown_dim);
StagePtr window_stage(const StagePtr& input, const data::Windows& windows, const JoinElements& join);
StagePtr cache_stage(const StagePtr& input, std::optional<CacheFile> file = std::nullopt);
/// The function takes the state and then an element, and gives the next state and then an element.
StagePtr scan_stage(const StagePtr& input, const Components& first_state, const ElementFunction& function);
StagePtr take_while_stage(const StagePtr& input, const ElementFunction& predicate);
/// One component of these elements.
StagePtr column_stage(std::span<const Components> elements, std::size_t component, const MemoryBudget& budget);

/// A batch of elements, which must agree in their dtypes and shapes.
Components stacked_batch(std::span<const Components> elements, const MemoryBudget& budget);

}  // namespace runnel::detail

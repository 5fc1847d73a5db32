#pragma once

// The ops of tf.data that describe a pipeline. A dataset is a variant that never changes; ops/iterator.hpp reads it.

#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {

/// An op that gives a dataset, and whose last `scalars` inputs are scalars.
template <int scalars>
struct MakesDataset {
  static void infer(Inference& op) {
    for (int input = op.input_count() - scalars; input < op.input_count(); ++input) op.shape(input, 0);
    op.set_output({});
  }
};

/// An op that gives a dataset and names a function, which takes an element and then the `other_arguments`.
template <int scalars>
struct MakesDatasetWithFunction : MakesDataset<scalars> {
  static constexpr DTypeSet types = dtypes::all | dtypes::handles;
  static Attributes defaults() { return {{"preserve_cardinality", false}}; }
};

/// An op that only tunes the speed of TensorFlow's own pipelines. Here it passes its first input on.
struct TunesDataset : MakesDataset<0> {
  static constexpr std::string_view signature = "input_dataset: variant -> handle: variant";
};

}  // namespace detail

namespace ops {

struct RangeDataset : detail::MakesDataset<3> {
  static constexpr std::string_view name = "RangeDataset";
  static constexpr std::string_view signature = "start: int64, stop: int64, step: int64 -> handle: variant";
};

struct TensorDataset : detail::MakesDataset<0> {
  static constexpr std::string_view name = "TensorDataset";
  static constexpr std::string_view signature = "components: Toutput_types... -> handle: variant";
};

struct TensorSliceDataset : detail::MakesDataset<0> {
  static constexpr std::string_view name = "TensorSliceDataset";
  static constexpr std::string_view signature = TensorDataset::signature;
};

struct TFRecordDataset : detail::MakesDataset<2> {
  static constexpr std::string_view name = "TFRecordDataset";
  static constexpr std::string_view signature =
      "filenames: string, compression_type: string, buffer_size: int64 -> handle: variant";
};

struct TextLineDataset : detail::MakesDataset<2> {
  static constexpr std::string_view name = "TextLineDataset";
  static constexpr std::string_view signature = TFRecordDataset::signature;
};

struct MapDataset : detail::MakesDatasetWithFunction<0> {
  static constexpr std::string_view name = "MapDataset";
  static constexpr std::string_view signature =
      "input_dataset: variant, other_arguments: Targuments... -> handle: variant";
};

struct ParallelMapDataset : detail::MakesDatasetWithFunction<1> {
  static constexpr std::string_view name = "ParallelMapDataset";
  static constexpr std::string_view signature =
      "input_dataset: variant, other_arguments: Targuments..., num_parallel_calls: int32 -> handle: variant";
};

struct ParallelMapDatasetV2 : ParallelMapDataset {
  static constexpr std::string_view name = "ParallelMapDatasetV2";
  static constexpr std::string_view signature =
      "input_dataset: variant, other_arguments: Targuments..., num_parallel_calls: int64 -> handle: variant";
};

struct MapAndBatchDataset : detail::MakesDatasetWithFunction<3> {
  static constexpr std::string_view name = "MapAndBatchDataset";
  static constexpr std::string_view signature =
      "input_dataset: variant, other_arguments: Targuments..., batch_size: int64, num_parallel_calls: int64, "
      "drop_remainder: bool -> handle: variant";
};

struct FilterDataset : detail::MakesDataset<0> {
  static constexpr std::string_view name = "FilterDataset";
  static constexpr std::string_view signature = MapDataset::signature;
  static constexpr DTypeSet types = MapDataset::types;
};

/// TensorFlow's Python makes one of these for each `tf.data.TFRecordDataset`, to go through the files.
struct FlatMapDataset : detail::MakesDataset<0> {
  static constexpr std::string_view name = "FlatMapDataset";
  static constexpr std::string_view signature = MapDataset::signature;
  static constexpr DTypeSet types = MapDataset::types;
};

struct InterleaveDataset : detail::MakesDataset<2> {
  static constexpr std::string_view name = "InterleaveDataset";
  static constexpr std::string_view signature =
      "input_dataset: variant, other_arguments: Targuments..., cycle_length: int64, block_length: int64 -> "
      "handle: variant";
  static constexpr DTypeSet types = MapDataset::types;
};

struct LegacyParallelInterleaveDatasetV2 : detail::MakesDataset<4> {
  static constexpr std::string_view name = "LegacyParallelInterleaveDatasetV2";
  static constexpr std::string_view signature =
      "input_dataset: variant, other_arguments: Targuments..., cycle_length: int64, block_length: int64, "
      "buffer_output_elements: int64, prefetch_input_elements: int64 -> handle: variant";
  static constexpr DTypeSet types = MapDataset::types;
};

struct ParallelInterleaveDatasetV4 : detail::MakesDataset<5> {
  static constexpr std::string_view name = "ParallelInterleaveDatasetV4";
  static constexpr std::string_view signature =
      "input_dataset: variant, other_arguments: Targuments..., cycle_length: int64, block_length: int64, "
      "buffer_output_elements: int64, prefetch_input_elements: int64, num_parallel_calls: int64 -> handle: variant";
  static constexpr DTypeSet types = MapDataset::types;
};

/// A map with a state. AutoGraph makes the body of a `for` loop its function.
struct ScanDataset : detail::MakesDatasetWithFunction<0> {
  static constexpr std::string_view name = "ScanDataset";
  static constexpr std::string_view signature =
      "input_dataset: variant, initial_state: Tstate..., other_arguments: Targuments... -> handle: variant";
};

struct TakeWhileDataset : detail::MakesDataset<0> {
  static constexpr std::string_view name = "TakeWhileDataset";
  static constexpr std::string_view signature = MapDataset::signature;
  static constexpr DTypeSet types = MapDataset::types;
};

struct ShuffleDataset : detail::MakesDataset<3> {
  static constexpr std::string_view name = "ShuffleDataset";
  static constexpr std::string_view signature =
      "input_dataset: variant, buffer_size: int64, seed: int64, seed2: int64 -> handle: variant";
  static Attributes defaults() { return {{"reshuffle_each_iteration", true}}; }
};

struct ShuffleDatasetV3 : ShuffleDataset {
  static constexpr std::string_view name = "ShuffleDatasetV3";
  static constexpr std::string_view signature =
      "input_dataset: variant, buffer_size: int64, seed: int64, seed2: int64, seed_generator: resource -> "
      "handle: variant";
};

/// A placeholder for a seed generator, which tells ShuffleDatasetV3 to use its own seed inputs.
struct DummySeedGenerator : detail::MakesDataset<0> {
  static constexpr std::string_view name = "DummySeedGenerator";
  static constexpr std::string_view signature = "-> handle: resource";
};

struct BatchDataset : detail::MakesDataset<1> {
  static constexpr std::string_view name = "BatchDataset";
  static constexpr std::string_view signature = "input_dataset: variant, batch_size: int64 -> handle: variant";
};

struct BatchDatasetV2 : BatchDataset {
  static constexpr std::string_view name = "BatchDatasetV2";
  static constexpr std::string_view signature =
      "input_dataset: variant, batch_size: int64, drop_remainder: bool -> handle: variant";
  static void infer(Inference& op) { detail::MakesDataset<2>::infer(op); }
};

struct ParallelBatchDataset : BatchDataset {
  static constexpr std::string_view name = "ParallelBatchDataset";
  static constexpr std::string_view signature =
      "input_dataset: variant, batch_size: int64, num_parallel_calls: int64, drop_remainder: bool -> handle: variant";
  static void infer(Inference& op) { detail::MakesDataset<3>::infer(op); }
};

struct PaddedBatchDatasetV2 {
  static constexpr std::string_view name = "PaddedBatchDatasetV2";
  static constexpr std::string_view signature =
      "input_dataset: variant, batch_size: int64, padded_shapes: N*int64, padding_values: Toutput_types..., "
      "drop_remainder: bool -> handle: variant";
  static void infer(Inference& op) {
    const auto components = op.attribute<Index>("N");
    require(components > 0 && op.input_count() - 3 - components == components,
            "it needs a padded shape and a padding value for each component");
    op.shape(1, 0);
    for (int input = 2; input < op.input_count(); ++input) op.shape(input, input < 2 + components ? 1 : 0);
    op.set_output({});
  }
};

struct UnbatchDataset : detail::MakesDataset<0> {
  static constexpr std::string_view name = "UnbatchDataset";
  static constexpr std::string_view signature = "input_dataset: variant -> handle: variant";
};

/// Each component of its elements is a dataset.
struct WindowDataset : detail::MakesDataset<4> {
  static constexpr std::string_view name = "WindowDataset";
  static constexpr std::string_view signature =
      "input_dataset: variant, size: int64, shift: int64, stride: int64, drop_remainder: bool -> handle: variant";
};

/// It keeps the elements in memory if the name is empty.
struct CacheDataset : detail::MakesDataset<1> {
  static constexpr std::string_view name = "CacheDataset";
  static constexpr std::string_view signature = "input_dataset: variant, filename: string -> handle: variant";
};

struct CacheDatasetV2 : CacheDataset {
  static constexpr std::string_view name = "CacheDatasetV2";
  static constexpr std::string_view signature =
      "input_dataset: variant, filename: string, cache: resource -> handle: variant";
  static void infer(Inference& op) { detail::MakesDataset<2>::infer(op); }
};

/// A placeholder for a cache, which tells CacheDatasetV2 to have one of its own.
struct DummyMemoryCache : detail::MakesDataset<0> {
  static constexpr std::string_view name = "DummyMemoryCache";
  static constexpr std::string_view signature = DummySeedGenerator::signature;
};

struct ConcatenateDataset : detail::MakesDataset<0> {
  static constexpr std::string_view name = "ConcatenateDataset";
  static constexpr std::string_view signature = "input_dataset: variant, another_dataset: variant -> handle: variant";
};

struct RepeatDataset : detail::MakesDataset<1> {
  static constexpr std::string_view name = "RepeatDataset";
  static constexpr std::string_view signature = "input_dataset: variant, count: int64 -> handle: variant";
};

struct TakeDataset : detail::MakesDataset<1> {
  static constexpr std::string_view name = "TakeDataset";
  static constexpr std::string_view signature = RepeatDataset::signature;
};

struct SkipDataset : detail::MakesDataset<1> {
  static constexpr std::string_view name = "SkipDataset";
  static constexpr std::string_view signature = RepeatDataset::signature;
};

struct ShardDataset : detail::MakesDataset<2> {
  static constexpr std::string_view name = "ShardDataset";
  static constexpr std::string_view signature =
      "input_dataset: variant, num_shards: int64, index: int64 -> handle: variant";
};

struct ZipDataset : detail::MakesDataset<0> {
  static constexpr std::string_view name = "ZipDataset";
  static constexpr std::string_view signature = "input_datasets: N*variant -> handle: variant";
};

struct PrefetchDataset : detail::MakesDataset<1> {
  static constexpr std::string_view name = "PrefetchDataset";
  static constexpr std::string_view signature = "input_dataset: variant, buffer_size: int64 -> handle: variant";
};

struct OptionsDataset : detail::TunesDataset {
  static constexpr std::string_view name = "OptionsDataset";
};

struct FinalizeDataset : detail::TunesDataset {
  static constexpr std::string_view name = "FinalizeDataset";
};

struct ModelDataset : detail::TunesDataset {
  static constexpr std::string_view name = "ModelDataset";
};

/// TensorFlow's Python makes one of these for each `enumerate`.
struct RewriteDataset : detail::TunesDataset {
  static constexpr std::string_view name = "RewriteDataset";
  static constexpr std::string_view signature = "input_dataset: variant, rewrite_name: string -> handle: variant";
};

struct OptimizeDataset : detail::TunesDataset {
  static constexpr std::string_view name = "OptimizeDataset";
  static constexpr std::string_view signature = "input_dataset: variant, optimizations: string -> handle: variant";
};

struct OptimizeDatasetV2 : detail::TunesDataset {
  static constexpr std::string_view name = "OptimizeDatasetV2";
  static constexpr std::string_view signature =
      "input_dataset: variant, optimizations_enabled: string, optimizations_disabled: string, "
      "optimizations_default: string -> handle: variant";
};

}  // namespace ops

namespace detail {
using DatasetOps =
    OpList<ops::RangeDataset, ops::TensorDataset, ops::TensorSliceDataset, ops::TFRecordDataset, ops::MapDataset,
           ops::ParallelMapDataset, ops::ParallelMapDatasetV2, ops::MapAndBatchDataset, ops::FilterDataset,
           ops::FlatMapDataset, ops::ShuffleDataset, ops::ShuffleDatasetV3, ops::DummySeedGenerator, ops::BatchDataset,
           ops::BatchDatasetV2, ops::RepeatDataset, ops::TakeDataset, ops::SkipDataset, ops::ShardDataset,
           ops::ZipDataset, ops::PrefetchDataset, ops::OptionsDataset, ops::FinalizeDataset, ops::ModelDataset,
           ops::OptimizeDataset, ops::OptimizeDatasetV2, ops::RewriteDataset, ops::TextLineDataset,
           ops::InterleaveDataset, ops::LegacyParallelInterleaveDatasetV2, ops::ParallelInterleaveDatasetV4,
           ops::ScanDataset, ops::TakeWhileDataset, ops::ParallelBatchDataset, ops::PaddedBatchDatasetV2,
           ops::UnbatchDataset, ops::WindowDataset, ops::CacheDataset, ops::CacheDatasetV2, ops::DummyMemoryCache,
           ops::ConcatenateDataset>;
}  // namespace detail
}  // namespace runnel

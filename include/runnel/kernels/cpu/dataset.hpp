#pragma once

// The kernels that turn TensorFlow's dataset ops into stages.

#include <runnel/detail/kernels/dataset_object.hpp>
#include <runnel/detail/kernels/pipeline_access.hpp>
#include <runnel/detail/kernels/shuffle_stream.hpp>
#include <runnel/detail/ops/iterator_object.hpp>
#include <runnel/detail/ops/lookup_table.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/dataset.hpp>

#include <algorithm>
#include <concepts>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// The value of a scalar input. A negative `input` counts back from the last.
inline Index dataset_integer(const Evaluation& op, int input) {
  return to_integers(op.input(input < 0 ? op.input_count() + input : input)).front();
}

inline data::Remainder dataset_remainder(const Evaluation& op) {
  return op.input(op.input_count() - 1).item<bool>() ? data::Remainder::drop : data::Remainder::keep;
}

inline const StagePtr& input_stage(const Evaluation& op) { return DatasetObject::of(op.input(0)).stage; }

/// Whether a tensor is the handle of an object that can change, or of a dataset that can reach such an object.
inline bool leads_to_state(const Tensor& value) {
  if (!value || !dtypes::handles.contains(value.dtype()) || !handle_of(value)) return false;
  const Handle& handle = handle_of(value);
  if (handle->what() == DatasetObject::kind) return object_as<DatasetObject>(handle).shares_state;
  return handle->what() != LookupTable::kind || object_as<LookupTable>(handle).is_mutable();
}

/// The outputs of an op whose stage comes after that of its first input.
inline std::vector<Tensor> extended_dataset(const Evaluation& op, StagePtr stage) {
  const bool shares_state =
      DatasetObject::of(op.input(0)).shares_state || node_function_shares_state(op, leads_to_state);
  return DatasetObject::output(op, std::move(stage), shares_state);
}

/// The op's function, with the inputs from `first` up to its last `scalars` as further arguments.
inline ElementFunction dataset_function(const Evaluation& op, int scalars, int first = 1) {
  for (int input = 1; input < op.input_count() - scalars; ++input) {
    const Object* object = op.input(input).dtype() == DType::resource ? handle_of(op.input(input)).get() : nullptr;
    // The iterator could come to own itself, or be destroyed from within one of its own calls.
    if (object != nullptr && object->what() == IteratorObject::kind)
      fail(Code::unimplemented, "a dataset's function cannot capture an iterator");
  }
  return node_function(op, owned_inputs(op, first, op.input_count() - scalars));
}

inline ElementFunction mapping_function(const Evaluation& op, int scalars, int first = 1) {
  ElementFunction function = dataset_function(op, scalars, first);
  function.may_end_input = !op.attribute<bool>("preserve_cardinality");
  if (function.may_end_input) return function;
  // OutOfRange gets another code, or the consumer would take it for the end of the dataset.
  return {[call = std::move(function.call)](const Components& element, const auto& context) {
    try {
      return call(element, context);
    } catch (const Error& error) {
      if (error.code() != Code::out_of_range) throw;
      fail(Code::invalid_argument, "the function of a map gave OutOfRange: {}", error.message());
    }
  }};
}

inline ElementFunction predicate_function(const Evaluation& op) {
  return {[call = dataset_function(op, 0).call](const Components& element, const auto& context) {
    Components verdict = call(element, context);
    require(verdict.size() == 1 && verdict[0].dtype() == DType::boolean && verdict[0].size() == 1,
            "the predicate of a dataset must give one bool");
    return verdict;
  }};
}

/// Without seeds, each dataset that the node makes has another order.
inline std::shared_ptr<ShuffleStream> stream_of_shuffle(const Evaluation& op) {
  const Index seed = dataset_integer(op, 2);
  const Index seed2 = dataset_integer(op, 3);
  auto stream = std::make_shared<ShuffleStream>(seed, seed2);
  stream->is_same_on_all_ranks = op.has_attribute(shared_seed_attribute);
  if (stream->is_same_on_all_ranks && stream->awaits_seeds.exchange(false)) {
    const RandomOrigin next = node_random_supply(op, op.attribute<Index>(shared_seed_attribute)).take(1);
    stream->passes.move_to(origin_of_seed(next.key, next.low));
  }
  return stream;
}

/// The outputs of an op that reads the datasets which its function gives.
inline std::vector<Tensor> interleaved_dataset(const Evaluation& op, int scalars, Interleaving how) {
  how.stream = std::make_shared<ShuffleStream>(0, 0);
  for (int input = 1; input < op.input_count() - scalars; ++input) {
    const Object* object = op.input(input).dtype() == DType::variant ? handle_of(op.input(input)).get() : nullptr;
    if (object != nullptr && object->what() == DatasetObject::kind)
      how.captured.push_back(DatasetObject::of(op.input(input)).stage);
  }
  const auto dataset_of = [call = dataset_function(op, scalars).call](const Components& element, const auto& context) {
    return DatasetObject::returned_as(call(element, context)).stage;
  };
  return extended_dataset(op, interleave_stage(input_stage(op), dataset_of, how));
}

/// What the inputs of a parallel interleave say, from its cycle_length, which is the first of its last `scalars`.
inline Interleaving parallel_interleaving(const Evaluation& op, int scalars) {
  const Index ahead = dataset_integer(op, 2 - scalars);
  const Index inputs_ahead = dataset_integer(op, 3 - scalars);
  require(ahead > 0 || ahead == data::automatic, "buffer_output_elements cannot be {}", ahead);
  require(inputs_ahead >= 0 || inputs_ahead == data::automatic, "prefetch_input_elements cannot be {}", inputs_ahead);
  return {dataset_integer(op, -scalars), dataset_integer(op, 1 - scalars), ahead};
}

/// A dataset for each component of a window's elements.
inline Components datasets_of_window(std::span<const Components> elements, const MemoryBudget& budget) {
  for (const Components& element : elements) {
    require(element.size() == elements[0].size(), "a window has elements of {} and of {} components",
            elements[0].size(), element.size());
  }
  Components datasets;
  for (std::size_t i = 0; i < elements[0].size(); ++i) {
    const auto dataset = std::make_shared<DatasetObject>(column_stage(elements, i, budget), false, budget);
    for (const Components& element : elements) {
      if (!dtypes::handles.contains(element[i].dtype())) continue;
      dataset->contain(handle_of(element[i]).get());
      dataset->shares_state = dataset->shares_state || leads_to_state(element[i]);
    }
    datasets.push_back(handle_tensor(DType::variant, dataset));
  }
  return datasets;
}

}  // namespace detail

template <>
struct Kernel<ops::RangeDataset, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::StagePtr range = detail::range_stage(detail::dataset_integer(op, 0), detail::dataset_integer(op, 1),
                                                 detail::dataset_integer(op, 2));
    const auto types =
        op.has_attribute("output_types") ? op.attribute<std::vector<DType>>("output_types") : std::vector{DType::int64};
    require(types.size() == 1, "a range has one component, not {}", types.size());
    if (types[0] == DType::int64) return detail::DatasetObject::output(op, std::move(range));
    const auto convert = [dtype = types[0]](const detail::Components& element, const auto& /*context*/) {
      detail::Components converted;
      dispatch<dtypes::integers | (dtypes::floats - dtypes::halves)>(
          dtype, [&]<class T>() { converted.push_back(Tensor::scalar(static_cast<T>(element[0].item<Index>()))); });
      return converted;
    };
    return detail::DatasetObject::output(op, detail::map_stage(range, {.call = convert, .may_be_skipped = true}));
  }
};

template <>
struct Kernel<ops::TensorDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::DatasetObject::output(op, detail::tensors_stage(detail::owned_inputs(op, 0, op.input_count())));
  }
};

template <>
struct Kernel<ops::TensorSliceDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::DatasetObject::output(op, detail::slices_stage(detail::owned_inputs(op, 0, op.input_count())));
  }
};

template <>
struct Kernel<ops::TFRecordDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::DatasetObject::output(op,
                                         detail::record_files_stage(op, op.input(0), op.input(1).item<std::string>()));
  }
};

template <>
struct Kernel<ops::TextLineDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    require(op.input(0).shape().rank() <= 1, "the filenames must be a scalar or a vector, not {}", op.input(0).shape());
    require(detail::dataset_integer(op, 2) >= 0, "the buffer_size cannot be {}", detail::dataset_integer(op, 2));
    return detail::DatasetObject::output(op,
                                         detail::text_files_stage(op, op.input(0), op.input(1).item<std::string>()));
  }
};

template <>
struct Kernel<ops::MapDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::extended_dataset(op, detail::map_stage(detail::input_stage(op), detail::mapping_function(op, 0)));
  }
};

template <std::derived_from<ops::ParallelMapDataset> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::extended_dataset(op,
                                    detail::parallel_map_stage(detail::input_stage(op), detail::mapping_function(op, 1),
                                                               detail::dataset_integer(op, -1)));
  }
};

template <>
struct Kernel<ops::MapAndBatchDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::extended_dataset(
        op, detail::map_and_batch_stage(detail::input_stage(op), detail::mapping_function(op, 3),
                                        detail::dataset_integer(op, -3), detail::dataset_remainder(op),
                                        detail::dataset_integer(op, -2)));
  }
};

template <>
struct Kernel<ops::FlatMapDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) { return detail::interleaved_dataset(op, 0, {}); }
};

template <>
struct Kernel<ops::InterleaveDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::interleaved_dataset(op, 2, {detail::dataset_integer(op, -2), detail::dataset_integer(op, -1)});
  }
};

template <>
struct Kernel<ops::LegacyParallelInterleaveDatasetV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::interleaved_dataset(op, 4, detail::parallel_interleaving(op, 4));
  }
};

template <>
struct Kernel<ops::ParallelInterleaveDatasetV4, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Index calls = detail::dataset_integer(op, -1);
    require(calls > 0 || calls == data::automatic, "the number of parallel calls cannot be {}", calls);
    detail::Interleaving how = detail::parallel_interleaving(op, 5);
    if (how.cycle_length == data::automatic) how.cycle_length = calls;
    require(calls <= how.cycle_length, "{} parallel calls do not fit a cycle_length of {}", calls, how.cycle_length);
    return detail::interleaved_dataset(op, 5, std::move(how));
  }
};

template <>
struct Kernel<ops::FilterDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::extended_dataset(op, detail::filter_stage(detail::input_stage(op), detail::predicate_function(op)));
  }
};

template <>
struct Kernel<ops::TakeWhileDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::extended_dataset(op,
                                    detail::take_while_stage(detail::input_stage(op), detail::predicate_function(op)));
  }
};

template <>
struct Kernel<ops::ScanDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const int end_of_state = 1 + detail::dataset_state_size(op);
    return detail::extended_dataset(
        op, detail::scan_stage(detail::input_stage(op), detail::owned_inputs(op, 1, end_of_state),
                               detail::mapping_function(op, 0, end_of_state)));
  }
};

template <std::derived_from<ops::ShuffleDataset> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    constexpr Index whole_dataset = -2;
    const Index buffer_size = detail::dataset_integer(op, 1);
    const detail::ShuffleSeeds seeds{.reshuffles = op.attribute<bool>("reshuffle_each_iteration"),
                                     .stream = detail::stream_of_shuffle(op)};
    return detail::extended_dataset(
        op,
        detail::shuffle_stage(detail::input_stage(op),
                              buffer_size == whole_dataset ? std::numeric_limits<Index>::max() : buffer_size, seeds));
  }
};

template <>
struct Kernel<ops::DummySeedGenerator, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& /*op*/) {
    return {detail::handle_tensor(DType::resource, std::make_shared<detail::Object>("a seed generator"))};
  }
};

template <std::derived_from<ops::BatchDataset> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const data::Remainder remainder = op.input_count() > 2 ? detail::dataset_remainder(op) : data::Remainder::keep;
    return detail::extended_dataset(
        op, detail::batch_stage(detail::input_stage(op), detail::dataset_integer(op, 1), remainder));
  }
};

template <>
struct Kernel<ops::PaddedBatchDatasetV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const int components = (op.input_count() - 3) / 2;
    const detail::Components values = detail::owned_inputs(op, 2 + components, op.input_count() - 1);
    std::vector<data::Padding> paddings;
    for (int i = 0; i < components; ++i) {
      const Tensor& shape = op.input(2 + i);
      require(shape.size() <= max_rank, "a rank of {} is above the limit of {}", shape.size(), max_rank);
      paddings.push_back({detail::to_integers(shape), values[i]});
    }
    return detail::extended_dataset(
        op, detail::padded_batch_stage(detail::input_stage(op), detail::dataset_integer(op, 1), std::move(paddings),
                                       detail::dataset_remainder(op)));
  }
};

template <>
struct Kernel<ops::UnbatchDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const detail::DatasetObject& batches = detail::DatasetObject::of(op.input(0));
    return detail::extended_dataset(op, detail::unbatch_stage(batches.stage, batches.declared_rows));
  }
};

template <>
struct Kernel<ops::WindowDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const data::Windows windows{detail::dataset_integer(op, 1), detail::dataset_integer(op, 2),
                                detail::dataset_integer(op, 3), detail::dataset_remainder(op)};
    return detail::extended_dataset(op,
                                    detail::window_stage(detail::input_stage(op), windows, detail::datasets_of_window));
  }
};

template <std::derived_from<ops::CacheDataset> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto& prefix = op.input(1).item<std::string>();
    if (prefix.empty()) return detail::extended_dataset(op, detail::cache_stage(detail::input_stage(op)));
    const std::size_t components = op.attribute<std::vector<DType>>("output_types").size();
    return detail::extended_dataset(
        op, detail::cache_stage(detail::input_stage(op), detail::model_cache_file(op, prefix, components)));
  }
};

template <>
struct Kernel<ops::DummyMemoryCache, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& /*op*/) {
    return {detail::handle_tensor(DType::resource, std::make_shared<detail::Object>("a memory cache"))};
  }
};

template <>
struct Kernel<ops::ConcatenateDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const detail::DatasetObject& first = detail::DatasetObject::of(op.input(0));
    const detail::DatasetObject& second = detail::DatasetObject::of(op.input(1));
    return detail::DatasetObject::output(op, detail::concatenate_stage(first.stage, second.stage),
                                         first.shares_state || second.shares_state);
  }
};

template <>
struct Kernel<ops::RepeatDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::extended_dataset(op, detail::repeat_stage(detail::input_stage(op), detail::dataset_integer(op, 1)));
  }
};

template <>
struct Kernel<ops::TakeDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::extended_dataset(op, detail::take_stage(detail::input_stage(op), detail::dataset_integer(op, 1)));
  }
};

template <>
struct Kernel<ops::SkipDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::extended_dataset(op, detail::skip_stage(detail::input_stage(op), detail::dataset_integer(op, 1)));
  }
};

template <>
struct Kernel<ops::ShardDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::extended_dataset(op, detail::shard_stage(detail::input_stage(op), detail::dataset_integer(op, 1),
                                                            detail::dataset_integer(op, 2)));
  }
};

template <>
struct Kernel<ops::ZipDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    std::vector<detail::StagePtr> stages;
    bool shares_state = false;
    for (int input = 0; input < op.input_count(); ++input) {
      const detail::DatasetObject& dataset = detail::DatasetObject::of(op.input(input));
      stages.push_back(dataset.stage);
      shares_state = shares_state || dataset.shares_state;
    }
    return detail::DatasetObject::output(op, detail::zip_stage(stages), shares_state);
  }
};

template <>
struct Kernel<ops::PrefetchDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::extended_dataset(op,
                                    detail::prefetch_stage(detail::input_stage(op), detail::dataset_integer(op, 1)));
  }
};

template <std::derived_from<detail::TunesDataset> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::extended_dataset(op, detail::input_stage(op));
  }
};

}  // namespace runnel

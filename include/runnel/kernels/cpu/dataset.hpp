#pragma once

// The kernels that turn TensorFlow's dataset ops into stages.

#include <runnel/detail/kernels/dataset_object.hpp>
#include <runnel/detail/kernels/pipeline_access.hpp>
#include <runnel/detail/ops/iterator_object.hpp>
#include <runnel/detail/ops/lookup_table.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/dataset.hpp>

#include <atomic>
#include <concepts>
#include <limits>
#include <memory>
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

/// Some inputs as tensors that own their elements. An input may borrow the memory of the run, which a dataset outlives.
inline Components owned_inputs(const Evaluation& op, int first, int end) {
  Components kept;
  for (int input = first; input < end; ++input) internals(op).budget().count(kept.emplace_back(owned(op.input(input))));
  return kept;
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
  return DatasetObject::output(internals(op).budget(), std::move(stage), shares_state);
}

/// The op's function, with the inputs between its first and its last `scalars` as further arguments.
inline ElementFunction dataset_function(const Evaluation& op, int scalars) {
  for (int input = 1; input < op.input_count() - scalars; ++input) {
    const Object* object = op.input(input).dtype() == DType::resource ? handle_of(op.input(input)).get() : nullptr;
    // The iterator could come to own itself, or be destroyed from within one of its own calls.
    if (object != nullptr && object->what() == IteratorObject::kind)
      fail(Code::unimplemented, "a dataset's function cannot capture an iterator");
  }
  return node_function(op, owned_inputs(op, 1, op.input_count() - scalars));
}

inline ElementFunction mapping_function(const Evaluation& op, int scalars) {
  ElementFunction function = dataset_function(op, scalars);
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

/// Without seeds, each dataset that the node makes has another order.
inline RandomOrigin origin_of_shuffle(const Evaluation& op) {
  const Index seed = dataset_integer(op, 2);
  const Index seed2 = dataset_integer(op, 3);
  if (seed != 0 || seed2 != 0 || !op.has_attribute(shared_seed_attribute)) return RandomSupply(seed, seed2).take(0);
  const RandomOrigin next = node_random_supply(op, op.attribute<Index>(shared_seed_attribute)).take(1);
  return origin_of_seed(next.key, next.low);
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
    if (types[0] == DType::int64)
      return detail::DatasetObject::output(detail::internals(op).budget(), std::move(range));
    const auto convert = [dtype = types[0]](const detail::Components& element, const auto& /*context*/) {
      detail::Components converted;
      dispatch<dtypes::integers | (dtypes::floats - dtypes::halves)>(
          dtype, [&]<class T>() { converted.push_back(Tensor::scalar(static_cast<T>(element[0].item<Index>()))); });
      return converted;
    };
    return detail::DatasetObject::output(detail::internals(op).budget(),
                                         detail::map_stage(range, {.call = convert, .may_be_skipped = true}));
  }
};

template <>
struct Kernel<ops::TensorDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::DatasetObject::output(detail::internals(op).budget(),
                                         detail::tensors_stage(detail::owned_inputs(op, 0, op.input_count())));
  }
};

template <>
struct Kernel<ops::TensorSliceDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::DatasetObject::output(detail::internals(op).budget(),
                                         detail::slices_stage(detail::owned_inputs(op, 0, op.input_count())));
  }
};

template <>
struct Kernel<ops::TFRecordDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::DatasetObject::output(detail::internals(op).budget(),
                                         detail::record_files_stage(op, op.input(0), op.input(1).item<std::string>()));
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
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto stage_of = [](const detail::Components& results) {
      return detail::DatasetObject::returned_as(results).stage;
    };
    return detail::extended_dataset(
        op,
        detail::flatten_stage(detail::map_stage(detail::input_stage(op), detail::dataset_function(op, 0)), stage_of));
  }
};

template <>
struct Kernel<ops::FilterDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto keeps = [call = detail::dataset_function(op, 0).call](const detail::Components& element,
                                                                     const auto& context) {
      detail::Components verdict = call(element, context);
      require(verdict.size() == 1 && verdict[0].dtype() == DType::boolean && verdict[0].size() == 1,
              "the predicate of a filter must give one bool");
      return verdict;
    };
    return detail::extended_dataset(op, detail::filter_stage(detail::input_stage(op), {keeps}));
  }
};

template <std::derived_from<ops::ShuffleDataset> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    constexpr Index whole_dataset = -2;
    const Index buffer_size = detail::dataset_integer(op, 1);
    const detail::RandomOrigin origin = detail::origin_of_shuffle(op);
    const detail::ShuffleSeeds seeds{origin.key, origin.high, op.attribute<bool>("reshuffle_each_iteration"),
                                     std::make_shared<std::atomic<std::uint64_t>>()};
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
    return detail::DatasetObject::output(detail::internals(op).budget(), detail::zip_stage(stages), shares_state);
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

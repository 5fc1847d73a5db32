// The kernels that turn TensorFlow's dataset ops into stages.

#include "../executors/function_caller.hpp"
#include "../kernels/lookup_table.hpp"
#include "../kernels/random_bits.hpp"
#include "../kernels/random_positions.hpp"
#include "../runtime/evaluation_in_run.hpp"
#include "dataset_object.hpp"
#include "stage.hpp"

#include <runnel/kernels/cpu/dataset.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

/// A negative position counts from the end.
Index dataset_integer(const Evaluation& op, int input) {
  return to_integers(op.input(input < 0 ? op.input_count() + input : input)).front();
}

data::Remainder dataset_remainder(const Evaluation& op) {
  return op.input(op.input_count() - 1).item<bool>() ? data::Remainder::drop : data::Remainder::keep;
}

/// Inputs may borrow the run's memory, which a dataset outlives.
Components kept_inputs(const Evaluation& op, int first, int end) {
  Components kept;
  for (int input = first; input < end; ++input) op.budget().count(kept.emplace_back(owned(op.input(input))));
  return kept;
}

const StagePtr& input_stage(const Evaluation& op) { return DatasetObject::of(op.input(0)).stage; }

/// Whether it is the handle of an object that can change, or of one that could lead there.
bool leads_to_state(const Tensor& value) {
  if (!value || !dtypes::handles.contains(value.dtype()) || !handle_of(value)) return false;
  const Handle& handle = handle_of(value);
  if (handle->what() == DatasetObject::kind) return object_as<DatasetObject>(handle).shares_state;
  return handle->what() != LookupTable::kind || object_as<LookupTable>(handle).is_mutable();
}

/// The outputs of an op whose stage comes after that of its first input.
std::vector<Tensor> extended_dataset(const Evaluation& op, StagePtr stage) {
  const std::shared_ptr<DetachedFunction>& function = EvaluationInRun::of(op).operation.function;
  bool shares_state = DatasetObject::of(op.input(0)).shares_state || (function && function->names_variables());
  for (int input = 1; function && input < op.input_count(); ++input) {
    shares_state = shares_state || leads_to_state(op.input(input));
  }
  if (function)
    shares_state = shares_state || std::ranges::any_of(function->program().values, leads_to_state, &Fact::value);
  return DatasetObject::output(op.budget(), std::move(stage), shares_state);
}

/// The op's function, with the inputs between its first and its last `scalars` as further arguments.
ElementFunction graph_function(const Evaluation& op, int scalars) {
  for (int input = 1; input < op.input_count() - scalars; ++input) {
    const Object* object = op.input(input).dtype() == DType::resource ? handle_of(op.input(input)).get() : nullptr;
    // It could come to own itself, or to end itself from one of its own calls.
    if (object != nullptr && object->what() == "an iterator")
      fail(Code::unimplemented, "a dataset's function cannot capture an iterator");
  }
  return {[call = FunctionCaller::of(EvaluationInRun::of(op)),
           captured = kept_inputs(op, 1, op.input_count() - scalars)](const Components& element, const IteratorContext& context) {
    const auto argument = [&](std::size_t i) -> const Tensor& {
      return i < element.size() ? element[i] : captured[i - element.size()];
    };
    return call(element.size() + captured.size(), argument, context.run, context.stop_token);
  }};
}

ElementFunction mapping_function(const Evaluation& op, int scalars) {
  ElementFunction function = graph_function(op, scalars);
  function.may_end_input = !op.attribute<bool>("preserve_cardinality");
  if (function.may_end_input) return function;
  // Otherwise the consumer would take it for the end.
  return {[call = std::move(function.call)](const Components& element, const IteratorContext& context) {
    try {
      return call(element, context);
    } catch (const Error& error) {
      if (error.code() != Code::out_of_range) throw;
      fail(Code::invalid_argument, "the function of a map gave OutOfRange: {}", error.message());
    }
  }};
}

/// Without seeds, each dataset that the node makes has another order.
RandomOrigin origin_of_shuffle(const Evaluation& op) {
  const Index seed = dataset_integer(op, 2);
  const Index seed2 = dataset_integer(op, 3);
  if (seed != 0 || seed2 != 0 || !op.has_attribute(shared_seed_attribute)) return RandomSupply(seed, seed2).take(0);
  const EvaluationInRun& run = EvaluationInRun::of(op);
  const RandomOrigin next =
      random_supply_in(run.environment.cache->states(), run.operation.name, op.attribute<Index>(shared_seed_attribute))
          .take(1);
  return origin_of_seed(next.key, next.low);
}

}  // namespace

std::vector<Tensor> run_data_op(ops::RangeDataset, const Evaluation& op) {
  StagePtr range = range_stage(dataset_integer(op, 0), dataset_integer(op, 1), dataset_integer(op, 2));
  const auto types =
      op.has_attribute("output_types") ? op.attribute<std::vector<DType>>("output_types") : std::vector{DType::int64};
  require(types.size() == 1, "a range has one component, not {}", types.size());
  if (types[0] == DType::int64) return DatasetObject::output(op.budget(), std::move(range));
  const auto convert = [dtype = types[0]](const Components& element, const IteratorContext& /*context*/) {
    Components converted;
    dispatch<dtypes::integers | (dtypes::floats - dtypes::halves)>(
        dtype, [&]<class T>() { converted.push_back(Tensor::scalar(static_cast<T>(element[0].item<Index>()))); });
    return converted;
  };
  return DatasetObject::output(op.budget(), map_stage(range, {.call = convert, .may_be_skipped = true}));
}

std::vector<Tensor> run_data_op(ops::TensorDataset, const Evaluation& op) {
  return DatasetObject::output(op.budget(), tensors_stage(kept_inputs(op, 0, op.input_count())));
}

std::vector<Tensor> run_data_op(ops::TensorSliceDataset, const Evaluation& op) {
  return DatasetObject::output(op.budget(), slices_stage(kept_inputs(op, 0, op.input_count())));
}

std::vector<Tensor> run_data_op(ops::MapDataset, const Evaluation& op) {
  return extended_dataset(op, map_stage(input_stage(op), mapping_function(op, 0)));
}

std::vector<Tensor> run_data_op(ops::ParallelMapDataset, const Evaluation& op) {
  return extended_dataset(op, parallel_map_stage(input_stage(op), mapping_function(op, 1), dataset_integer(op, -1)));
}

std::vector<Tensor> run_data_op(ops::MapAndBatchDataset, const Evaluation& op) {
  return extended_dataset(op, map_and_batch_stage(input_stage(op), mapping_function(op, 3), dataset_integer(op, -3),
                                                  dataset_remainder(op), dataset_integer(op, -2)));
}

std::vector<Tensor> run_data_op(ops::FlatMapDataset, const Evaluation& op) {
  const auto stage_of = [](const Components& results) { return DatasetObject::returned_as(results).stage; };
  return extended_dataset(op, flatten_stage(map_stage(input_stage(op), graph_function(op, 0)), stage_of));
}

std::vector<Tensor> run_data_op(ops::FilterDataset, const Evaluation& op) {
  const auto keeps = [call = graph_function(op, 0).call](const Components& element, const IteratorContext& context) {
    Components verdict = call(element, context);
    require(verdict.size() == 1 && verdict[0].dtype() == DType::boolean && verdict[0].size() == 1,
            "the predicate of a filter must give one bool");
    return verdict;
  };
  return extended_dataset(op, filter_stage(input_stage(op), {keeps}));
}

std::vector<Tensor> run_data_op(ops::ShuffleDataset, const Evaluation& op) {
  constexpr Index whole_dataset = -2;
  const Index buffer_size = dataset_integer(op, 1);
  const RandomOrigin origin = origin_of_shuffle(op);
  const ShuffleSeeds seeds{origin.key, origin.high, op.attribute<bool>("reshuffle_each_iteration"),
                           std::make_shared<std::atomic<std::uint64_t>>()};
  return extended_dataset(op,
                          shuffle_stage(input_stage(op), buffer_size == whole_dataset ? endless : buffer_size, seeds));
}

std::vector<Tensor> run_data_op(ops::DummySeedGenerator, const Evaluation& /*op*/) {
  return {handle_tensor(DType::resource, std::make_shared<Object>("a seed generator"))};
}

std::vector<Tensor> run_data_op(ops::BatchDataset, const Evaluation& op) {
  const data::Remainder remainder = op.input_count() > 2 ? dataset_remainder(op) : data::Remainder::keep;
  return extended_dataset(op, batch_stage(input_stage(op), dataset_integer(op, 1), remainder));
}

std::vector<Tensor> run_data_op(ops::RepeatDataset, const Evaluation& op) {
  return extended_dataset(op, repeat_stage(input_stage(op), dataset_integer(op, 1)));
}

std::vector<Tensor> run_data_op(ops::TakeDataset, const Evaluation& op) {
  return extended_dataset(op, take_stage(input_stage(op), dataset_integer(op, 1)));
}

std::vector<Tensor> run_data_op(ops::SkipDataset, const Evaluation& op) {
  return extended_dataset(op, skip_stage(input_stage(op), dataset_integer(op, 1)));
}

std::vector<Tensor> run_data_op(ops::ShardDataset, const Evaluation& op) {
  return extended_dataset(op, shard_stage(input_stage(op), dataset_integer(op, 1), dataset_integer(op, 2)));
}

std::vector<Tensor> run_data_op(ops::ZipDataset, const Evaluation& op) {
  std::vector<StagePtr> stages;
  bool shares_state = false;
  for (int input = 0; input < op.input_count(); ++input) {
    const DatasetObject& dataset = DatasetObject::of(op.input(input));
    stages.push_back(dataset.stage);
    shares_state = shares_state || dataset.shares_state;
  }
  return DatasetObject::output(op.budget(), zip_stage(stages), shares_state);
}

std::vector<Tensor> run_data_op(ops::PrefetchDataset, const Evaluation& op) {
  return extended_dataset(op, prefetch_stage(input_stage(op), dataset_integer(op, 1)));
}

std::vector<Tensor> run_data_op(TunesDataset, const Evaluation& op) { return extended_dataset(op, input_stage(op)); }

}  // namespace runnel::detail

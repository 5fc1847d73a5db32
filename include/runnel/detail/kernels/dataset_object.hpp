#pragma once

#include <runnel/detail/core/object.hpp>
#include <runnel/detail/data/stages.hpp>

#include <runnel/detail/kernels/pipeline_access.hpp>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace runnel::detail {

/// What a dataset op's variant refers to.
struct DatasetObject final : Object {
  static constexpr std::string_view kind = "a dataset";

  DatasetObject(StagePtr last_stage, bool has_state, const MemoryBudget& its_budget)
      : Object(kind),
        stage(std::move(last_stage)),
        shares_state(has_state),
        reservation(its_budget.reserve(bytes_of_pipeline(*stage))) {}

  static const DatasetObject& of(const Tensor& handle) { return object_as<DatasetObject>(handle_of(handle)); }
  /// The dataset that a function has returned.
  static const DatasetObject& returned_as(const Components& results) {
    require(results.size() == 1 && results[0].dtype() == DType::variant, "its function must give one dataset");
    return of(results[0]);
  }

  /// The outputs of an op that makes a dataset.
  static std::vector<Tensor> output(const Evaluation& op, StagePtr stage, bool shares_state = false) {
    const auto dataset = std::make_shared<DatasetObject>(std::move(stage), shares_state, internals(op).budget());
    if (op.has_attribute("output_shapes")) {
      for (const PartialShape& shape : op.attribute<std::vector<PartialShape>>("output_shapes")) {
        if (shape.rank() > 0) dataset->declared_rows = std::max(dataset->declared_rows, shape[0]);
      }
    }
    return {handle_tensor(DType::variant, dataset)};
  }

  StagePtr stage;
  /// Whether one of its functions can reach a variable, or another object of the session that changes.
  bool shares_state;
  /// The first dimension of its elements, if its node declares that.
  Index declared_rows = unknown_dim;
  Reservation reservation;
};

/// Some inputs as tensors that own their elements. An input may borrow the memory of the run, which a dataset outlives.
inline Components owned_inputs(const Evaluation& op, int first, int end) {
  Components kept;
  for (int input = first; input < end; ++input) internals(op).budget().count(kept.emplace_back(owned(op.input(input))));
  return kept;
}

/// How many of a scan's or a reduction's inputs, after the first, are its state.
inline int dataset_state_size(const Evaluation& op) {
  const auto size = std::ssize(op.attribute<std::vector<DType>>("Tstate"));
  require(size > 0 && size < op.input_count(), "its state cannot have {} tensors", size);
  return static_cast<int>(size);
}

}  // namespace runnel::detail

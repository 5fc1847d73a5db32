#pragma once

#include <runnel/detail/core/object.hpp>
#include <runnel/detail/data/stages.hpp>

#include <runnel/detail/kernels/pipeline_access.hpp>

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
  static std::vector<Tensor> output(const MemoryBudget& budget, StagePtr stage, bool shares_state = false) {
    return {handle_tensor(DType::variant, std::make_shared<DatasetObject>(std::move(stage), shares_state, budget))};
  }

  StagePtr stage;
  /// Whether one of its functions can reach a variable, or another object of the session that changes.
  bool shares_state;
  Reservation reservation;
};

}  // namespace runnel::detail

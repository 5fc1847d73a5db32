#pragma once

#include "../ir/detached_function.hpp"
#include "../runtime/evaluation_in_run.hpp"
#include "../runtime/run_control.hpp"
#include "../schedule/schedule.hpp"

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

namespace runnel::detail {

/// Calls the function of a dataset. Several threads may call it at once.
struct FunctionCaller {
  /// Makes a caller for the function that the node names, and plans that function if this is its first use.
  static FunctionCaller of(const EvaluationInRun& node);

  /// A call is cancelled together with `run`. If `run` is null, `stop_token` cancels it.
  std::vector<Tensor> operator()(std::size_t count, FeedAt arguments, const RunControl* run,
                                 const std::stop_token& stop_token) const;

  std::string name;
  std::shared_ptr<Plan> plan;
};

}  // namespace runnel::detail

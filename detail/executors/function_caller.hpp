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

/// Calls the function of a dataset. Any threads may call it at once.
struct FunctionCaller {
  /// For the function that the node names.
  static FunctionCaller of(const EvaluationInRun& node);

  /// A call stops with the run that it is made in, or without one, with the token.
  std::vector<Tensor> operator()(std::size_t count, FeedAt arguments, const RunControl* run,
                                 const std::stop_token& stop_token) const;

  std::string name;
  std::shared_ptr<Plan> plan;
};

}  // namespace runnel::detail

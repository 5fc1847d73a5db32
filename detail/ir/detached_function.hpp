#pragma once

#include "../runtime/run_control.hpp"
#include "../schedule/schedule.hpp"
#include "program.hpp"

#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

namespace runnel::detail {

class Plan;

/// A function that is not inlined, because its node hands it to an object that calls it later: a dataset. Such calls
/// may outlast the node's plan, so it gets a plan of its own, which holds nothing of the session and runs on one CPU
/// thread.
class DetachedFunction {
 public:
  /// Any threads may call it at once.
  struct Caller {
    /// A call stops with the run that it is made in, or without one, with the token.
    std::vector<Tensor> operator()(std::size_t count, FeedAt arguments, const RunControl* run,
                                   const std::stop_token& stop_token) const;

    std::string name;
    std::shared_ptr<Plan> plan;
  };

  DetachedFunction(std::string name, Program program)
      : name_(std::move(name)), names_variables_(!program.variables.empty()), program_(std::move(program)) {}

  const Program& program() const { return program_; }
  /// Whether its body names a variable itself, rather than taking it as an argument.
  bool names_variables() const { return names_variables_; }

  Caller caller(const BindEnvironment& environment, const RunControl& run);

 private:
  std::string name_;
  bool names_variables_;
  Program program_;
  std::mutex mutex_;
  std::shared_ptr<Plan> plan_;
  HomeProcess home_of_plan_;
};

}  // namespace runnel::detail

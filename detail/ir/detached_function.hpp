#pragma once

#include "program.hpp"

#include <runnel/detail/threads/home_process.hpp>

#include <memory>
#include <mutex>
#include <string>

namespace runnel::detail {

class Plan;

/// A function that is not inlined, because its node hands it to an object that calls it later: a dataset. Such calls
/// may outlast the node's plan, so it gets a plan of its own, which holds nothing of the session and runs on one CPU
/// thread.
class DetachedFunction {
 public:
  DetachedFunction(std::string name, Program program) : name_(std::move(name)), program_(std::move(program)) {}

  const std::string& name() const { return name_; }
  const Program& program() const { return program_; }
  /// The passes of the enclosing program may change it, since they run before the first call.
  Program& program() { return program_; }
  /// Whether its body names a variable itself, rather than taking it as an argument.
  bool names_variables() const { return !program_.variables.empty(); }

  /// Returns the function's plan. The first call in each process makes it with `make`.
  std::shared_ptr<Plan> plan(FunctionRef<std::shared_ptr<Plan>()> make) {
    const std::scoped_lock lock(mutex_);
    // A thread that was calling the plan during a `fork` may have left one of its locks taken in the child.
    if (!plan_ || !home_of_plan_.is_current()) {
      plan_ = make();
      home_of_plan_ = {};
    }
    return plan_;
  }

 private:
  std::string name_;
  Program program_;
  std::mutex mutex_;
  std::shared_ptr<Plan> plan_;
  HomeProcess home_of_plan_;
};

}  // namespace runnel::detail

#include "runnable.hpp"

#include "../kernels/no_images.hpp"
#include "detached_function.hpp"

#include <algorithm>
#include <set>

namespace runnel::detail {
namespace {

/// Collects a program's failure steps, to report all that is missing in one error.
class FailureCollector {
 public:
  explicit FailureCollector(const Program& program) { collect(program, true, none); }

  const MissingOps& missing_ops() const { return missing_ops_; }

  std::vector<std::string> missing_dtypes() const {
    std::set<std::string> names;
    for (const Failure* failure : failures_) {
      if (failure->cause == Failure::Cause::other && !failure->subject.empty()) names.insert(failure->subject);
    }
    return {names.begin(), names.end()};
  }

  void check(const KernelTable& kernels) {
    explain(Failure::Cause::missing_op, Code::not_found,
            "this run needs " + describe_missing_ops(missing_ops_, kernels));
    explain(Failure::Cause::missing_feed, Code::invalid_argument, "this run needs a feed for " + join(missing_feeds_));
    if (!certain_.empty()) throw Error(*certain_.begin()->second->error);
  }

 private:
  /// `is_certain` says whether every run reaches this program. A loop's body counts as reached if the loop is.
  void collect(const Program& program, bool is_certain, ValueId goes_on) {
    for (const Step& step : program.steps) {
      const bool runs = is_certain && (step.guard == none || step.guard == goes_on);
      if (step.is<Step::Loop>()) collect(*step.body(), runs, step.body()->goes_on());
      if (step.operation->function) collect(step.operation->function->program(), runs, none);
      if (!step.is<Step::Fail>()) continue;
      Failure& failure = *failures_.emplace_back(step.failure());
      if (runs && failure.cause != Failure::Cause::failed_input) certain_.emplace(failure.cause, &failure);
      if (failure.cause == Failure::Cause::missing_op) missing_ops_[failure.subject].push_back(step.operation->name);
      if (failure.cause == Failure::Cause::missing_feed) missing_feeds_.push_back(failure.subject);
    }
    for (const std::unique_ptr<Program>& callee : program.callees) collect(*callee, false, none);
  }

  void explain(Failure::Cause cause, Code code, const std::string& message) {
    const auto shared = std::make_shared<const Error>(code, message);
    for (Failure* failure : failures_) {
      if (failure->cause == cause) failure->error = shared;
    }
  }

  std::vector<Failure*> failures_;
  /// For each cause, the first failure that every run would reach.
  std::map<Failure::Cause, const Failure*> certain_;
  MissingOps missing_ops_;
  std::vector<std::string> missing_feeds_;
};

}  // namespace

std::string describe_missing_ops(const MissingOps& ops, const KernelTable& kernels) {
  std::vector<std::string> items;
  std::vector<std::string> members;
  for (const auto& [op, nodes] : ops) {
    const std::string others = nodes.size() > 1 ? detail::format(" and {} more", nodes.size() - 1) : "";
    items.push_back(detail::format("{} (node {}{})", quote(op), quote(nodes[0]), others));
    const std::string quoted = quote(std::string_view(op).substr(op.starts_with('_') ? 1 : 0));
    members.push_back("ops::" + quoted.substr(1, quoted.size() - 2));
  }
#ifndef RUNNEL_WITH_IMAGES
  if (std::ranges::any_of(ops, [](const auto& entry) { return decodes_images(entry.first); })) {
    return detail::format("{}, but {}", join(items), no_images_advice);
  }
#endif
  if (kernels.has_standard_kernels) return "ops that Runnel does not implement: " + join(items);
  return detail::format("ops that are not in the KernelSet: {}; add {}, or have `runnel kernels` write the set",
                        join(items), join(members));
}

void check_runnable(const Program& program, const KernelTable& kernels) { FailureCollector(program).check(kernels); }

std::vector<std::string> missing_ops_of(const Program& program) {
  const FailureCollector failures(program);
  std::vector<std::string> ops;
  for (const auto& entry : failures.missing_ops()) ops.push_back(entry.first);
  return ops;
}

std::vector<std::string> missing_dtypes_of(const Program& program) {
  return FailureCollector(program).missing_dtypes();
}

}  // namespace runnel::detail

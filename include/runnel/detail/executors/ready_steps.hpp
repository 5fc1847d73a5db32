#pragma once

#include <runnel/detail/threads/fork_join_group.hpp>
#include <runnel/executors/execution.hpp>

#include <cstddef>
#include <limits>
#include <vector>

namespace runnel::detail {

/// Hands the steps of one run to the threads of a group, as they become ready. A thread keeps the cheap steps that it
/// has made ready, and one costly step. Only further costly steps go through the queue.
class ReadySteps {
 public:
  ReadySteps(Execution& execution, ForkJoinGroup& group)
      : execution_(&execution), group_(&group), links_(execution.step_count()) {}

  /// Returns when all the steps have run.
  void run() {
    Local local;
    for (const std::size_t step : execution_->first_steps()) add(local, step);
    run_all(local);
    group_->join(job_);
  }

 private:
  static constexpr std::size_t no_step = std::numeric_limits<std::size_t>::max();

  /// The lists of steps that one thread will run itself. The second has at most one.
  struct Local {
    std::size_t cheap = no_step;
    std::size_t costly = no_step;
  };

  struct RunQueuedStep {
    ReadySteps* steps;
    void operator()() const {
      Local local;
      steps->push(local.costly, steps->dequeue());
      steps->run_all(local);
    }
  };

  // A list is the number of its first step. A step is in one list at a time, so all lists can share the links, and
  // nothing allocates once threads are at work.
  void push(std::size_t& list, std::size_t step) {
    links_[step] = list;
    list = step;
  }
  std::size_t pop(std::size_t& list) {
    const std::size_t step = list;
    list = links_[step];
    return step;
  }

  void add(Local& local, std::size_t step) {
    if (execution_->is_cheap(step)) return push(local.cheap, step);
    if (local.costly == no_step) return push(local.costly, step);
    enqueue(step);
  }

  /// Cheap steps come first, since the steps that they make ready may give other threads work.
  void run_all(Local& local) {
    while (local.cheap != no_step || local.costly != no_step) {
      const std::size_t step = pop(local.cheap != no_step ? local.cheap : local.costly);
      execution_->run_and_release(step, [&](std::size_t next) { add(local, next); });
    }
  }

  void enqueue(std::size_t step) {
    ForkJoinGroup::Lock lock = group_->lock();
    push(queue_, step);
    group_->spawn(job_, 1, lock);
  }

  std::size_t dequeue() {
    const ForkJoinGroup::Lock lock = group_->lock();
    return pop(queue_);
  }

  Execution* execution_;
  ForkJoinGroup* group_;
  std::vector<std::size_t> links_;
  std::size_t queue_ = no_step;  // under the group's lock; there is a task for each step in it
  RunQueuedStep run_queued_step_{this};
  ForkJoinGroup::Job job_{run_queued_step_, ForkJoinGroup::Job::Kind::mandatory};
};

}  // namespace runnel::detail

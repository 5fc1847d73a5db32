#include <runnel/executors/parallel_executor.hpp>

#include "../threads/spinning.hpp"
#include "../threads/team.hpp"

#include <limits>
#include <vector>

namespace runnel {
namespace detail {
namespace {

/// The steps of one run that are ready, and the threads that take them.
class StepCrew {
 public:
  StepCrew(Execution& execution, Team& team) : execution_(&execution), team_(&team), links_(execution.step_count()) {}

  void run() {
    Hand hand;
    for (const std::size_t step : execution_->first_steps()) take(hand, step);
    play(hand);
    team_->finish(job_);
  }

 private:
  static constexpr std::size_t no_step = std::numeric_limits<std::size_t>::max();

  /// What one thread will run itself: any number of cheap steps, and one costly step.
  struct Hand {
    std::size_t cheap = no_step;
    std::size_t costly = no_step;
  };

  struct TakeQueued {
    StepCrew* crew;
    void operator()() const { crew->play({.costly = crew->dequeue()}); }
  };

  // A step is in one list at a time, so all lists can share the links, and nothing allocates once threads are at work.
  void push(std::size_t& list, std::size_t step) { links_[step] = std::exchange(list, step); }
  std::size_t pop(std::size_t& list) { return std::exchange(list, links_[list]); }

  void take(Hand& hand, std::size_t step) {
    if (execution_->is_cheap(step)) {
      push(hand.cheap, step);
    } else if (hand.costly == no_step) {
      hand.costly = step;
    } else {
      enqueue(step);
    }
  }

  /// Cheap steps come first, since what they release may give other threads work.
  void play(Hand hand) {
    while (hand.cheap != no_step || hand.costly != no_step) {
      const std::size_t step = hand.cheap != no_step ? pop(hand.cheap) : std::exchange(hand.costly, no_step);
      execution_->run_and_release(step, [&](std::size_t next) { take(hand, next); });
    }
  }

  void enqueue(std::size_t step) {
    {
      const std::unique_lock lock = lock_soon(mutex_);
      push(queued_, step);
    }
    team_->offer(job_, 1);
  }

  std::size_t dequeue() {
    const std::unique_lock lock = lock_soon(mutex_);
    return pop(queued_);
  }

  Execution* execution_;
  Team* team_;
  std::vector<std::size_t> links_;
  std::mutex mutex_;
  std::size_t queued_ = no_step;
  TakeQueued take_queued_{this};
  Team::Job job_{take_queued_, Team::Job::Kind::steps};
};

}  // namespace
}  // namespace detail

int ParallelExecutor::thread_count() const { return team_->size(); }

void ParallelExecutor::execute(Execution& execution) const {
  if (execution.is_one_chain() || !team_->has_helpers()) {
    execution.run_in_order();
  } else {
    detail::StepCrew(execution, *team_).run();
  }
}

void ParallelExecutor::cooperate_with(const ThreadPoolCpu& device) {
  if (team_->shares_pool_with(*device.team_)) team_ = device.team_;
}

}  // namespace runnel

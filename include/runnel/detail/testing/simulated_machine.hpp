#pragma once

#include <runnel/detail/testing/simulated_memory.hpp>

#include <algorithm>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

namespace runnel::detail {

/// The queues of some simulated GPUs. Their work is done inside later calls, by whichever thread makes those.
class SimulatedMachine {
 public:
  struct Card;

  struct Work {
    std::function<void()> run{};
    /// If set, the work is held back until that card has reached the mark `until`.
    Card* awaited = nullptr;
    Stream::Mark until = 0;
  };

  struct Card {
    SimulatedMemory memory;
    std::deque<Work> queue;
    Stream::Mark done = 0;
    std::exception_ptr failure;
    bool is_broken = false;

    Stream::Mark given() const { return done + queue.size(); }
  };

  explicit SimulatedMachine(unsigned seed) : is_idle_(seed == 0), random_(seed) {}

  /// The caller holds this lock during every other call.
  std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }

  Card& add_card() { return cards_.emplace_back(); }
  int card_count() const { return static_cast<int>(cards_.size()); }
  /// Null if the address is in no card's own memory.
  const Card* owner_of(const void* address) const;

  /// May do some of the work that is waiting, on any card.
  void give(Card& card, Work work);
  /// A failure is kept for the host, and the work after it still runs, as after a failed assertion on a GPU.
  static void advance(Card& card, Stream::Mark until);

 private:
  std::recursive_mutex mutex_;
  std::deque<Card> cards_;
  bool is_idle_;
  std::minstd_rand random_;
};

inline const SimulatedMachine::Card* SimulatedMachine::owner_of(const void* address) const {
  const auto owner = std::ranges::find_if(cards_, [&](const Card& card) { return card.memory.is_device(address); });
  return owner != cards_.end() ? &*owner : nullptr;
}

inline void SimulatedMachine::give(Card& card, Work work) {
  card.queue.push_back(std::move(work));
  constexpr unsigned mean_delay = 6;
  if (is_idle_ || random_() % mean_delay != 0) return;
  Card& lucky = cards_[random_() % cards_.size()];
  advance(lucky, lucky.done + random_() % (lucky.queue.size() + 1));
}

inline void SimulatedMachine::advance(Card& card, Stream::Mark until) {
  while (card.done < until) {
    const Work& work = card.queue.front();
    if (work.awaited != nullptr) advance(*work.awaited, work.until);
    try {
      if (work.run && !card.is_broken) work.run();
    } catch (...) {
      if (!card.failure) card.failure = std::current_exception();
    }
    card.queue.pop_front();
    ++card.done;
  }
}

}  // namespace runnel::detail

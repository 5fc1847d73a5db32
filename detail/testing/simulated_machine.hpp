#pragma once

#include "simulated_memory.hpp"

#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <random>
#include <vector>

namespace runnel::detail {

/// The queues of some simulated GPUs. Their work is done inside later calls, by whichever thread makes those.
class SimulatedMachine {
 public:
  struct Card;

  struct Work {
    std::function<void()> run{};
    /// It is held back until this card has come so far.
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

  /// Every other call needs it.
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

}  // namespace runnel::detail

#include "simulated_machine.hpp"

#include <algorithm>
#include <utility>

namespace runnel::detail {

const SimulatedMachine::Card* SimulatedMachine::owner_of(const void* address) const {
  const auto owner = std::ranges::find_if(cards_, [&](const Card& card) { return card.memory.is_device(address); });
  return owner != cards_.end() ? &*owner : nullptr;
}

void SimulatedMachine::give(Card& card, Work work) {
  card.queue.push_back(std::move(work));
  constexpr unsigned mean_delay = 6;
  if (is_idle_ || random_() % mean_delay != 0) return;
  Card& lucky = cards_[random_() % cards_.size()];
  advance(lucky, lucky.done + random_() % (lucky.queue.size() + 1));
}

void SimulatedMachine::advance(Card& card, Stream::Mark until) {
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

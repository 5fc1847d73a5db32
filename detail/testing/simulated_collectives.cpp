#include "simulated_stream.hpp"

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/ops/nccl.hpp>

#include <algorithm>
#include <cstring>
#include <set>

namespace runnel {
namespace {

using Card = detail::SimulatedMachine::Card;

template <class T>
T reduced(Reduction reduction, T x, T y) {
  if constexpr (std::is_arithmetic_v<T>) {
    if (reduction == Reduction::sum) return detail::plus(x, y);
    if (reduction == Reduction::product) return detail::times(x, y);
    return reduction == Reduction::minimum ? std::min(x, y) : std::max(x, y);
  } else {
    return T(reduced(reduction, static_cast<float>(x), static_cast<float>(y)));
  }
}

void reduce(Reduction reduction, DType dtype, Index count, const void* x, const void* y, void* out) {
  dispatch<detail::NcclOp::types>(dtype, [&]<class T>() {
    const auto* const first = static_cast<const T*>(x);
    std::transform(first, first + count, static_cast<const T*>(y), static_cast<T*>(out),
                   [reduction](T a, T b) { return reduced(reduction, a, b); });
  });
}

void carry_out(const Collective& collective, std::span<const Card* const> cards) {
  if (const auto lost = std::ranges::find_if(cards, &Card::is_broken); lost != cards.end()) {
    fail(Code::unavailable, "the rank {} of a collective has broken down", lost - cards.begin());
  }
  const std::size_t bytes = collective.count * size_of(collective.dtype);
  const auto input = [&](int rank) { return cards[rank]->memory.contents(collective.ranks[rank].input, bytes); };
  const detail::Buffer result(bytes);
  std::memcpy(result.data(), input(collective.root), bytes);
  for (int rank = 0; rank < std::ssize(cards) && collective.kind != Collective::Kind::broadcast; ++rank) {
    if (rank == collective.root) continue;
    reduce(collective.reduction, collective.dtype, collective.count, result.data(), input(rank), result.data());
  }
  for (int rank = 0; rank < std::ssize(cards); ++rank) {
    if (collective.kind == Collective::Kind::reduce && rank != collective.root) continue;
    std::memcpy(cards[rank]->memory.contents(collective.ranks[rank].output, bytes), result.data(), bytes);
  }
}

}  // namespace

Collectives<testing::SimulatedGpu>::Collectives(std::vector<testing::SimulatedGpu> ranks) : gpus_(std::move(ranks)) {
  std::set<int> processors;
  for (const testing::SimulatedGpu& gpu : gpus_) {
    require(gpu.driver().shares_machine_with(gpus_.front().driver()),
            "the ranks of a collective must come from one call of SimulatedGpu::several");
    require(processors.insert(processor(gpu)).second, "two ranks are on the processor {}", processor(gpu));
  }
}

/// The first rank does it all, between two meetings.
void Collectives<testing::SimulatedGpu>::launch(const Collective& collective) {
  detail::SimulatedStream& first = gpus_.front().driver();
  std::vector<const Card*> cards;
  for (const testing::SimulatedGpu& gpu : gpus_) {
    cards.push_back(&gpu.driver().card());
    if (cards.size() > 1) first.wait_for(gpu.driver(), gpu.driver().mark());
  }
  first.give([collective, cards, ranks = std::vector(collective.ranks.begin(), collective.ranks.end())] {
    Collective kept = collective;
    kept.ranks = ranks;
    carry_out(kept, cards);
  });
  const Stream::Mark done = first.mark();
  for (const testing::SimulatedGpu& gpu : std::span(gpus_).subspan(1)) gpu.driver().wait_for(first, done);
}

int Collectives<testing::SimulatedGpu>::processor(const testing::SimulatedGpu& gpu) { return gpu.driver().processor(); }

void Collectives<testing::SimulatedGpu>::combine(const testing::SimulatedGpu& gpu, Reduction reduction, DType dtype,
                                                 Index count, const void* x, const void* y, void* out) {
  gpu.driver().give([=, memory = &gpu.driver().card().memory, bytes = count * size_of(dtype)] {
    reduce(reduction, dtype, count, memory->contents(x, bytes), memory->contents(y, bytes),
           memory->contents(out, bytes));
  });
}

}  // namespace runnel

#include "agreement.hpp"

#include <runnel/ops/collective.hpp>

#include <algorithm>
#include <string>
#include <tuple>
#include <type_traits>

namespace runnel::detail {
namespace {

static_assert(std::has_unique_object_representations_v<RequestHeader>);

bool is_broadcast(const RequestHeader& it) {
  return it.kind == Contribution::Kind::send || it.kind == Contribution::Kind::receive;
}

std::string operand_text(const RequestHeader::Operand& operand) {
  const Dims shown(operand.first_dims.begin(),
                   operand.first_dims.begin() + std::min(operand.rank, RequestHeader::shown_dims));
  return detail::format("{} [{}{}]", operand.dtype, join(shown), operand.rank > std::ssize(shown) ? ", ..." : "");
}

std::string action_text(const RequestHeader& it) {
  if (it.kind != Contribution::Kind::reduce) return is_broadcast(it) ? "a broadcast" : "a gather";
  return detail::format("a reduction by {} and {}", merge_op_names.at(static_cast<std::size_t>(it.reduction)),
                        it.divides ? "Div" : "Id");
}

void require_same(const RequestHeader& first, const RequestHeader& other, int rank) {
  const auto action = [](const RequestHeader& it) {
    return std::tuple(is_broadcast(it) ? Contribution::Kind::send : it.kind, it.reduction, it.divides);
  };
  require(first.group_key == other.group_key && first.instance_key == other.instance_key,
          "rank 0 is at group_key {} and instance_key {}, but rank {} at {} and {}; all ranks must meet their "
          "collectives in one order, which follows that of a run's fetches and targets",
          first.group_key, first.instance_key, rank, other.group_key, other.instance_key);
  if (action(first) != action(other)) {
    fail(Code::invalid_argument, "rank 0 asks for {}, but rank {} for {}", action_text(first), rank,
         action_text(other));
  }
  if (first.operand != other.operand) {
    fail(Code::invalid_argument, "rank 0 has {}, but rank {} has {}", operand_text(first.operand), rank,
         operand_text(other.operand));
  }
  require(first.is_on_device == other.is_on_device, "of the ranks 0 and {}, only one has the node on a GPU", rank);
}

}  // namespace

RequestHeader RequestHeader::of(const Contribution& own) {
  Operand operand{{}, 0, own.shape.rank(), own.dtype};
  for (int axis = 0; axis < own.shape.rank(); ++axis) {
    constexpr std::uint64_t odd_multiplier = 0x9e3779b97f4a7c15;
    if (axis < shown_dims) operand.first_dims.at(axis) = own.shape[axis];
    operand.hash_of_dims = (operand.hash_of_dims + own.shape[axis]) * odd_multiplier;
  }
  return {operand,  own.group_size, own.group_key, own.instance_key,
          own.kind, own.reduction,  own.divides,   own.is_on_device};
}

int require_agreement(std::span<const RequestHeader> ranks) {
  if (const auto gone = std::ranges::find_if(ranks, &RequestHeader::leaves); gone != ranks.end()) {
    fail(Code::unavailable, "rank {} has left the communicator", gone - ranks.begin());
  }
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    require(ranks[rank].group_size == std::ssize(ranks),
            "the group_size of rank {} is {}, but the communicator has {} ranks", rank, ranks[rank].group_size,
            ranks.size());
    require_same(ranks[0], ranks[rank], rank);
  }
  if (!is_broadcast(ranks[0])) return 0;
  const auto senders = std::ranges::count(ranks, Contribution::Kind::send, &RequestHeader::kind);
  require(senders == 1, "one rank of a broadcast must send, but {} do", senders);
  return static_cast<int>(std::ranges::find(ranks, Contribution::Kind::send, &RequestHeader::kind) - ranks.begin());
}

}  // namespace runnel::detail

#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/shape.hpp>
#include <runnel/ops/op.hpp>

#include <concepts>
#include <cstdint>
#include <span>
#include <vector>

namespace runnel {

enum class Reduction : std::uint8_t { sum, product, minimum, maximum };

/// One exchange between all the ranks of a communicator.
struct Collective {
  using Kind = detail::Ranks::Kind;  ///< all_reduce, reduce or broadcast

  /// In the rank's device memory. They may be the same. Only the root has an output of a reduce, or an input of a
  /// broadcast; the others' are null.
  struct Buffers {
    const void* input = nullptr;
    void* output = nullptr;
  };

  Kind kind = Kind::all_reduce;
  Reduction reduction = Reduction::sum;
  DType dtype = DType::float32;
  Index count = 0;
  int root = 0;
  std::span<const Buffers> ranks{};
};

/// A communicator between devices of one type. It exists where it is specialised, as `HasCollectives` says. A session
/// makes one for each set of devices that meet, and keeps it.
template <class Device>
class Collectives {};

template <class Device>
concept HasCollectives =
    requires(Collectives<Device> communicator, const Device& device, const Collective& collective, void* buffer) {
      requires std::constructible_from<Collectives<Device>, std::vector<Device>>;
      // Queues the exchange on the stream of every rank.
      communicator.launch(collective);
      // Devices with the same number cannot be two ranks, so their tensors are combined first.
      { Collectives<Device>::processor(device) } -> std::convertible_to<int>;
      // Queues `out = x op y`, where `out` may be `x`. The arguments end with x, y and out.
      Collectives<Device>::combine(device, Reduction{}, DType{}, Index{}, buffer, buffer, buffer);
    };

/// A communicator whose own arithmetic would round halves at each rank, or lose a NaN, has such a reduction made in
/// another dtype, its carrier. The result then does not depend on which ranks share a device.
template <class Device>
concept HasCarriers = HasCollectives<Device> && requires(const Device& device, void* buffer) {
  // The dtype itself if it needs none.
  { Collectives<Device>::carrier(Reduction{}, DType{}) } -> std::same_as<DType>;
  // Both queue a conversion, and take the dtype that is carried. The arguments end with the source and the result.
  Collectives<Device>::to_carrier(device, Reduction{}, DType{}, Index{}, buffer, buffer);
  Collectives<Device>::from_carrier(device, Reduction{}, DType{}, Index{}, buffer, buffer);
};

}  // namespace runnel

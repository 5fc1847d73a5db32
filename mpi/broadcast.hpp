#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/devices/process_group.hpp>

#include <cstddef>

namespace runnel::detail {

// `check` is called while they wait, and may throw.

/// `input` counts only on rank 0.
void broadcast_bytes(ProcessGroup& group, const void* input, void* output, std::size_t bytes,
                     FunctionRef<void()> check);

/// The other ranks' items are replaced, but their count must be rank 0's.
template <class Items>
void broadcast_items(ProcessGroup& group, Items& items, FunctionRef<void()> check) {
  broadcast_bytes(group, items.data(), items.data(), items.size() * sizeof(items[0]), check);
}

/// What rank 0 gives, on the host, even if that is no tensor.
Tensor broadcast_tensor(ProcessGroup& group, const Tensor& tensor, FunctionRef<void()> check);

}  // namespace runnel::detail

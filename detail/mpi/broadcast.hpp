#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/devices/process_group.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace runnel::detail {

// `check` is called while these functions wait, and may throw.

/// Only rank 0 reads its `input`.
void broadcast_bytes(ProcessGroup& group, const void* input, void* output, std::size_t bytes,
                     FunctionRef<void()> check);

/// The other ranks' items are replaced, but their count must be rank 0's.
template <class Items>
void broadcast_items(ProcessGroup& group, Items& items, FunctionRef<void()> check) {
  broadcast_bytes(group, items.data(), items.data(), items.size() * sizeof(items[0]), check);
}

/// A copy of rank 0's tensor on the host, or an empty handle if rank 0 has one.
Tensor broadcast_tensor(ProcessGroup& group, const Tensor& tensor, FunctionRef<void()> check);

/// The names that rank 0 gives.
std::vector<std::string> broadcast_names(ProcessGroup& group, const std::vector<std::string>& names,
                                         FunctionRef<void()> check);

/// The names that every rank gives. Each must give them sorted, and the result is sorted too.
std::vector<std::string> names_on_all_ranks(ProcessGroup& group, const std::vector<std::string>& names,
                                            FunctionRef<void()> check);

}  // namespace runnel::detail

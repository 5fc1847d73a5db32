#pragma once

#include <runnel/kernels/kernel_set.hpp>

#include <vector>

namespace runnel::detail {

/// What a program keeps of its kernel table, which it may outlive.
struct PassSet {
  explicit PassSet(const KernelTable& table) : passes(table.passes()) {
    for (const Pass* pass : passes) {
      for (const std::string_view op : pass->makes) {
        if (const KernelEntry* kernel = table.find(op); kernel != nullptr && kernel->op.is_built_in) {
          kernels.push_back(kernel);
        }
      }
    }
  }
  PassSet() = default;

  /// In the order in which they run.
  std::vector<const Pass*> passes;
  /// Of the ops that those passes add to programs.
  std::vector<const KernelEntry*> kernels;
};

}  // namespace runnel::detail

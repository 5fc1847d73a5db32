#pragma once

#include <runnel/kernels/kernel_set.hpp>

#include <vector>

namespace runnel::detail {

/// The passes of a kernel table, and the kernels that they need. A program keeps these since it may outlive the table.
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

  /// The passes, in the order in which they run.
  std::vector<const Pass*> passes;
  /// The kernels of the ops that those passes add to programs.
  std::vector<const KernelEntry*> kernels;
};

}  // namespace runnel::detail

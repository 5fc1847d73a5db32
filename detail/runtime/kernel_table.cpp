#include <runnel/kernels/kernel_set.hpp>

#include <algorithm>

namespace runnel::detail {

void KernelTable::add(const KernelEntry& entry) {
  add(entry.passes);
  const KernelEntry*& known = entries_[entry.op.name];
  const bool is_narrower = known != nullptr && known->op.infer == entry.op.infer &&
                           known->kept_types.mask != entry.kept_types.mask &&
                           (entry.kept_types - known->kept_types).mask == 0;
  if (!is_narrower) known = &entry;
}

void KernelTable::add(std::span<const Pass> passes) {
  for (const Pass& pass : passes) {
    const auto next = std::ranges::lower_bound(passes_, pass.position, {}, &Pass::position);
    if (next == passes_.end() || (*next)->position != pass.position) passes_.insert(next, &pass);
  }
}

void add_structural_ops(KernelTable& table) {
  table.add(passes_in(StandardPasses()));
  table.add<Cpu>(StructuralOps{});
}

const KernelEntry* KernelTable::find(std::string_view op) const {
  const auto entry = entries_.find(op);
  return entry == entries_.end() ? nullptr : entry->second;
}

std::vector<std::string_view> KernelTable::names() const {
  std::vector<std::string_view> all;
  all.reserve(entries_.size());
  for (const auto& entry : entries_) all.push_back(entry.first);
  return all;
}

}  // namespace runnel::detail

#include <runnel/kernels/kernel_set.hpp>

namespace runnel::detail {

void KernelTable::add(const KernelEntry& entry) {
  if (entry.clusters != nullptr) clusters = entry.clusters;
  if (entry.control != nullptr) control = entry.control;
  const KernelEntry*& known = entries_[entry.op.name];
  const bool is_narrower = known != nullptr && known->op.infer == entry.op.infer &&
                           known->kept_types.mask != entry.kept_types.mask &&
                           (entry.kept_types - known->kept_types).mask == 0;
  if (!is_narrower) known = &entry;
}

void add_structural_ops(KernelTable& table) { table.add<Cpu>(StructuralOps{}); }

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

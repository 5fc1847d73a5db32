#include <runnel/kernels/kernel_set.hpp>
#include <runnel/ops/control_flow.hpp>

namespace runnel::detail {

void KernelTable::add(const KernelEntry& entry) { entries_.insert_or_assign(entry.op.name, &entry); }

void add_structural_ops(KernelTable& table) {
  table.add<Cpu>(StructuralOps{});
  table.add<Cpu>(ControlFlowOps{});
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

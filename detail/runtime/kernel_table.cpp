#include <runnel/kernels/kernel_set.hpp>

#include <algorithm>
#include <functional>

namespace runnel::detail {

void KernelTable::add(const KernelEntry& entry) {
  add(entry.passes);
  if (2 * count_ >= slots_.size()) grow();
  const KernelEntry*& known = slots_[slot_of(entry.op.name)];
  if (known == nullptr) ++count_;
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
  return slots_.empty() ? nullptr : slots_[slot_of(op)];
}

std::vector<std::string_view> KernelTable::names() const {
  std::vector<std::string_view> all;
  all.reserve(count_);
  for (const KernelEntry* entry : slots_) {
    if (entry != nullptr) all.push_back(entry->op.name);
  }
  std::ranges::sort(all);
  return all;
}

std::size_t KernelTable::slot_of(std::string_view op) const {
  const std::size_t mask = slots_.size() - 1;
  const KernelEntry* const* const slots = slots_.data();
  std::size_t slot = std::hash<std::string_view>()(op) & mask;
  while (slots[slot] != nullptr && slots[slot]->op.name != op) slot = (slot + 1) & mask;
  return slot;
}

void KernelTable::grow() {
  constexpr std::size_t least_slots = 128;
  std::vector<const KernelEntry*> old(std::max(4 * slots_.size(), least_slots));
  slots_.swap(old);
  for (const KernelEntry* entry : old) {
    if (entry != nullptr) slots_[slot_of(entry->op.name)] = entry;
  }
}

}  // namespace runnel::detail

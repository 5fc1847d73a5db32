#include "scratchpad.hpp"

namespace runnel {

Workspace::Workspace() : scratchpad_(std::make_shared<detail::Scratchpad>()) {}

std::size_t Workspace::size() const { return detail::scratchpad_of(*this)->size(); }

const std::shared_ptr<detail::Scratchpad>& detail::scratchpad_of(const Workspace& workspace) {
  require(workspace.scratchpad_ != nullptr, "the workspace has been moved from");
  return workspace.scratchpad_;
}

namespace detail {

ScratchpadPool::Lease ScratchpadPool::lease(const Workspace* workspace, Scratchpad* preferred) {
  if (workspace != nullptr) {
    Scratchpad& pad = *detail::scratchpad_of(*workspace);
    return {&pad, pad.occupancy.acquire("workspace")};
  }
  if (preferred != nullptr) {
    if (Occupancy::Hold hold = preferred->occupancy.try_acquire()) return {preferred, std::move(hold)};
  }
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Scratchpad>& pad = pads_.find_or_add([] { return std::make_shared<Scratchpad>(); });
  return {.pad = pad.get(), .pooled = pad};
}

}  // namespace detail
}  // namespace runnel

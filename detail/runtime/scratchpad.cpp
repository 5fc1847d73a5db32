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
    return {&pad, pad.occupancy.claim("workspace")};
  }
  if (preferred != nullptr) {
    if (Occupancy::Hold claim = preferred->occupancy.try_reserve()) return {preferred, std::move(claim)};
  }
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0;; ++i) {
    if (i == pads_.size()) pads_.push_back(std::make_unique<Scratchpad>());
    if (Occupancy::Hold claim = pads_[i]->occupancy.try_reserve()) return {pads_[i].get(), std::move(claim)};
  }
}

}  // namespace detail
}  // namespace runnel

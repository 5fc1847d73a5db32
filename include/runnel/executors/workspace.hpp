#pragma once

#include <cstddef>
#include <memory>

namespace runnel {
namespace detail {
class Scratchpad;
}  // namespace detail

/// The memory that a run works in, for a caller who wants to own it. It serves one run at a time, of any model, and
/// keeps nothing from one to the next. It grows when a run needs more, which `PreparedCall::reserve` does beforehand.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace(Workspace&&) noexcept = default;
  Workspace& operator=(const Workspace&) = delete;
  Workspace& operator=(Workspace&&) noexcept = default;
  ~Workspace() = default;

  /// The bytes that it holds.
  std::size_t size() const;

  /// For Runnel's own use.
  const std::shared_ptr<detail::Scratchpad>& scratchpad() const;

 private:
  std::shared_ptr<detail::Scratchpad> scratchpad_;
};

}  // namespace runnel

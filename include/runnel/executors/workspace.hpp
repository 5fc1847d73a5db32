#pragma once

#include <cstddef>
#include <memory>

namespace runnel {

class Workspace;

namespace detail {
class Scratchpad;
const std::shared_ptr<Scratchpad>& scratchpad_of(const Workspace& workspace);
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

 private:
  friend const std::shared_ptr<detail::Scratchpad>& detail::scratchpad_of(const Workspace& workspace);

  std::shared_ptr<detail::Scratchpad> scratchpad_;
};

}  // namespace runnel

#pragma once

#include <runnel/core/error.hpp>
#include <runnel/core/function_ref.hpp>

#include <optional>
#include <utility>

namespace runnel {

/// How a call that does not throw has ended. A success allocates nothing.
class [[nodiscard]] Status {
 public:
  Status() = default;
  explicit Status(Error error) noexcept : error_(std::move(error)) {}

  bool ok() const noexcept { return !error_; }
  /// What the call would have thrown; null after a success.
  const Error* error() const noexcept { return error_ ? &*error_ : nullptr; }

 private:
  std::optional<Error> error_;
};

namespace detail {
/// Calls `action`, and catches all that it throws.
Status status_of(FunctionRef<void()> action) noexcept;
}  // namespace detail

}  // namespace runnel

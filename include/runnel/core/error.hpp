#pragma once

#include <runnel/detail/core/text.hpp>

#include <initializer_list>
#include <stdexcept>
#include <string_view>

namespace runnel {

/// TensorFlow's status codes, with the same numbers.
enum class Code {
  cancelled = 1,
  unknown,
  invalid_argument,
  deadline_exceeded,
  not_found,
  already_exists,
  permission_denied,
  resource_exhausted,
  failed_precondition,
  aborted,
  out_of_range,
  unimplemented,
  internal,
  unavailable,
  data_loss,
  unauthenticated,
};

/// The name that TensorFlow gives the code, such as "InvalidArgument".
std::string_view to_string(Code code);

class Error;

namespace detail {
/// A ResourceExhausted that can be made when no memory is left, since it allocates nothing.
Error out_of_memory_error() noexcept;
}  // namespace detail

/// What Runnel throws. `what()` reads "InvalidArgument: <message>".
class Error : public std::runtime_error {
 public:
  Error(Code code, std::string_view message);

  Code code() const noexcept { return code_; }
  /// `what()` without the name of the code.
  std::string_view message() const noexcept;
  const char* what() const noexcept override;

 private:
  friend Error detail::out_of_memory_error() noexcept;

  Error() noexcept : std::runtime_error(""), code_(Code::resource_exhausted) {}

  Code code_;
};

namespace detail {
[[noreturn]] void throw_error(Code code, std::string_view pattern, std::initializer_list<Printable> arguments);

/// Rethrows the exception being handled as an `Error` whose message starts with `context`. Running out of memory
/// becomes ResourceExhausted; exceptions of the host's own types pass unchanged.
[[noreturn]] void rethrow_in(std::string_view context);
}  // namespace detail

/// Throws an `Error` whose message is `pattern` with each `{}` replaced by the next argument.
template <class... Arguments>
[[noreturn]] void fail(Code code, std::string_view pattern, const Arguments&... arguments) {
  detail::throw_error(code, pattern, {detail::Printable(arguments)...});
}

/// Fails with InvalidArgument unless `holds`: `require(a[1] == b[0], "cannot multiply {} by {}", a, b)`.
template <class... Arguments>
void require(bool holds, const char* pattern, const Arguments&... arguments) {
  if (!holds) [[unlikely]] {
    fail(Code::invalid_argument, pattern, arguments...);
  }
}

}  // namespace runnel

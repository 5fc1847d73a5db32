#include <runnel/core/error.hpp>
#include <runnel/core/status.hpp>
#include <runnel/detail/core/text.hpp>

#include <array>
#include <new>

namespace runnel {

std::string_view to_string(Code code) {
  static constexpr std::array<std::string_view, 17> names = {
      "OK",       "Cancelled",      "Unknown",          "InvalidArgument",   "DeadlineExceeded",
      "NotFound", "AlreadyExists",  "PermissionDenied", "ResourceExhausted", "FailedPrecondition",
      "Aborted",  "OutOfRange",     "Unimplemented",    "Internal",          "Unavailable",
      "DataLoss", "Unauthenticated"};
  const auto number = static_cast<std::size_t>(code);
  return number < names.size() ? names[number] : "Unknown";
}

Error::Error(Code code, std::string_view message)
    : std::runtime_error(std::string(to_string(code)).append(": ").append(message)), code_(code) {}

const char* Error::what() const noexcept {
  const char* text = std::runtime_error::what();
  return *text != 0 ? text : "ResourceExhausted: out of memory";
}

std::string_view Error::message() const noexcept { return what() + to_string(code_).size() + 2; }

namespace detail {

Error out_of_memory_error() noexcept { return {}; }

void throw_error(Code code, std::string_view pattern, std::initializer_list<Printable> arguments) {
  throw Error(code, format_list(pattern, arguments));
}

void rethrow_in(std::string_view context) {
  try {
    throw;
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", context, error.message());
  } catch (const std::bad_alloc&) {
    fail(Code::resource_exhausted, "{}: out of memory", context);
  }
}

Status status_of(FunctionRef<void()> action) noexcept try {
  try {
    action();
    return {};
  } catch (const Error& error) {
    return Status(error);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return Status(Error(Code::unknown, error.what()));
  } catch (...) {
    return Status(Error(Code::unknown, "a kernel, a device or an executor threw what is no std::exception"));
  }
} catch (const std::bad_alloc&) {
  return Status(out_of_memory_error());
}

}  // namespace detail
}  // namespace runnel

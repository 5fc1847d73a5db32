#pragma once

// How errors reach a C caller. Every exported function that can throw does its work through `guarded`.

#include <tensorflow/c/c_api.h>

#include <runnel/core/error.hpp>
#include <runnel/io/quote.hpp>

#include <span>
#include <string>
#include <string_view>
#include <type_traits>

struct TF_Status {
  TF_Code code = TF_OK;
  std::string message;
};

namespace runnel::libtensorflow {

/// Sets the status, which may be null, from the exception being handled.
void report_exception(TF_Status* status) noexcept;

/// Returns what `action` does, or `if_failed` if that throws.
template <class Result, class Action>
Result guarded(TF_Status* status, Result if_failed, const Action& action) noexcept {
  try {
    if (status != nullptr) {
      status->code = TF_OK;
      status->message.clear();
    }
    return action();
  } catch (...) {
    report_exception(status);
    return if_failed;
  }
}

/// The same, with null or zero after a failure.
template <class Action>
auto guarded(TF_Status* status, const Action& action) noexcept {
  if constexpr (std::is_void_v<decltype(action())>) {
    guarded(status, false, [&] {
      action();
      return true;
    });
  } else {
    return guarded(status, decltype(action()){}, action);
  }
}

/// What a pointer from the caller points to. `what` is like "the graph".
template <class T>
T& given(T* pointer, const char* what) {
  require(pointer != nullptr, "{} is null", what);
  return *pointer;
}

/// An array from the caller.
template <class T, std::integral Count>
std::span<T> given(T* items, Count count) {
  require(std::cmp_greater_equal(count, 0), "an array cannot have {} items", count);
  require(items != nullptr || count == 0, "an array of {} items is null", count);
  return {items, static_cast<std::size_t>(count)};
}

inline std::string_view given_bytes(const void* data, std::size_t length) {
  const std::span bytes = given(static_cast<const char*>(data), length);
  return {bytes.data(), bytes.size()};
}

/// Null is the empty text.
inline std::string_view given_text(const char* text) { return text != nullptr ? text : ""; }

/// Null is no bytes.
inline std::string_view bytes_in(const TF_Buffer* buffer) {
  return buffer != nullptr ? given_bytes(buffer->data, buffer->length) : std::string_view();
}

/// Gives a copy of the bytes to a buffer, which must be empty.
void fill_buffer(TF_Buffer* buffer, std::string_view bytes);

}  // namespace runnel::libtensorflow

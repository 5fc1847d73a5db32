#pragma once

#include <csetjmp>
#include <exception>

namespace runnel::detail {

/// Carries an exception from a callback of a C library to the code that called the library. An exception must not
/// unwind the library's frames, so the callback leaves them by `longjmp`. That runs no destructor, so neither the
/// function given to `call` nor a callback that jumps may hold an object that has one.
class ErrorTrap {
 public:
  /// Runs calls of the library, and throws the first error that a callback has met.
  template <class Calls>
  void call(Calls calls) {
    if (setjmp(return_point_) == 0) calls();
    if (error_) std::rethrow_exception(error_);
  }

  /// For a callback that tells the library of a failure by its result. Returns whether `action` threw nothing.
  template <class Action>
  bool attempt(Action action) noexcept {
    try {
      action();
      return true;
    } catch (...) {
      if (!error_) error_ = std::current_exception();
      return false;
    }
  }

  /// For any other callback: if `action` throws, the library's call ends here.
  template <class Action>
  void run_or_leave(Action action) {
    if (!attempt(action)) std::longjmp(return_point_, 1);
  }

 private:
  std::jmp_buf return_point_{};
  std::exception_ptr error_;
};

}  // namespace runnel::detail

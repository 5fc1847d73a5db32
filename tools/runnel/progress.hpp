#pragma once

#include <unistd.h>

#include <chrono>
#include <iostream>
#include <string_view>

namespace runnel::cli {

/// One line on standard error that says how far long work has come, and is erased when the work ends. Nothing is
/// written unless that is a terminal.
class Progress {
 public:
  Progress() = default;

  /// For work that cannot report as it goes, so the line is shown at once.
  explicit Progress(std::string_view work) {
    if (is_terminal_) show(work);
  }

  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  ~Progress() {
    if (is_shown_) show("");
  }

  /// Shows what `describe` returns, a few times a second.
  template <class Describe>
  void update(const Describe& describe) {
    if (!is_terminal_ || Clock::now() < next_) return;
    show(describe());
    next_ = Clock::now() + interval;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{250};

  void show(std::string_view text) {
    std::cerr << "\r\x1b[K" << text << std::flush;
    is_shown_ = true;
  }

  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_shown_ = false;
  Clock::time_point next_ = Clock::now() + interval;
};

}  // namespace runnel::cli

#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>

/// A bar that is drawn again in place, or plain lines if the output is not a terminal.
class Progress {
 public:
  Progress(std::int64_t step, std::int64_t steps, std::int64_t steps_per_epoch, bool is_terminal)
      : is_terminal_(is_terminal), first_step_(step), step_(step), steps_(steps), steps_per_epoch_(steps_per_epoch) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void advance(std::int64_t images, double loss) {
    loss_ = step_++ == first_step_ ? loss : 0.98 * loss_ + 0.02 * loss;
    images_ += images;
    if (seconds() < next_time_) return;
    next_time_ = seconds() + (is_terminal_ ? 0.1 : 5);

    const auto left =
        static_cast<long>(seconds() * static_cast<double>(steps_ - step_) / static_cast<double>(step_ - first_step_));
    const std::int64_t in_epoch = (step_ - 1) % steps_per_epoch_ + 1;
    std::string bar(20 * in_epoch / steps_per_epoch_, '#');
    bar.resize(20, '.');
    const std::string place = is_terminal_ ? '[' + bar + ']' : "step " + std::to_string(in_epoch);
    clear();
    std::printf("%s  %s  loss %.3f  %.0f images/s  %ld:%02ld left%s", epoch().c_str(), place.c_str(), loss_,
                static_cast<double>(images_) / seconds(), left / 60, left % 60, is_terminal_ ? "" : "\n");
    std::fflush(stdout);
  }

  void end_epoch(double accuracy) const {
    clear();
    std::printf("%s  loss %.3f  test accuracy %.2f%%  after %.0f s\n", epoch().c_str(), loss_, 100 * accuracy,
                seconds());
    std::fflush(stdout);
  }

  void clear() const {
    if (is_terminal_) std::printf("\r\033[K");
  }

 private:
  using Clock = std::chrono::steady_clock;

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  std::string epoch() const {
    return "epoch " + std::to_string((step_ - 1) / steps_per_epoch_ + 1) + '/' +
           std::to_string(steps_ / steps_per_epoch_);
  }

  bool is_terminal_;
  Clock::time_point start_ = Clock::now();
  double next_time_ = 0.5;  // the first steps, which plan, would foretell too long a time
  std::int64_t first_step_;
  std::int64_t step_;
  std::int64_t steps_;
  std::int64_t steps_per_epoch_;
  std::int64_t images_ = 0;
  double loss_ = 0;  // a moving average
};

#pragma once

#include <runnel/trace/trace.hpp>

#include <cupti_activity.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace runnel::detail::nvidia {

/// What CUPTI has reported. A step makes calls, a call gives the GPU work, and the reports come in any order.
class ActivityLog {
 public:
  /// One moment on both clocks.
  struct Clocks {
    std::uint64_t cupti;
    std::chrono::steady_clock::time_point host;
  };

  struct Step {
    TraceLabel label;
    Trace* trace;
    int ordinal;
  };

  /// The ids of this kind are the numbers of steps.
  static constexpr auto step_kind = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2;

  /// Kinds that it has no use for are ignored.
  void read(const CUpti_Activity& record);

  /// Adds the work of these steps, which are numbered from `first`, to their traces. All other work is the host's own.
  /// Returns how much of it had no times.
  std::size_t write(std::span<const Step> steps, std::uint64_t first, Clocks clocks) const;

 private:
  struct Work {
    TraceCategory category;
    std::string name;
    std::uint32_t call;
    std::uint64_t start;
    std::uint64_t end;
    std::size_t bytes = 0;
    std::optional<int> ordinal{};
  };

  std::unordered_map<std::uint32_t, std::uint64_t> step_of_call_;
  std::vector<Work> work_;
};

}  // namespace runnel::detail::nvidia

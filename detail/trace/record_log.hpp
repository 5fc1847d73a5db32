#pragma once

#include <runnel/trace/trace.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <thread>
#include <vector>

namespace runnel::detail {

using Clock = std::chrono::steady_clock;

struct Record {
  const TraceLabel* label;  // the recorder keeps it alive
  Clock::time_point start;
  Clock::time_point end;
  std::size_t bytes = 0;
  std::thread::id on_behalf_of = std::this_thread::get_id();  // the thread that called the run
  std::thread::id thread = std::this_thread::get_id();
};

/// Stores records in half their size, since most of what tracing costs is touching new memory. The fields that many
/// records have in common are kept once, in a table.
class RecordLog {
 public:
  std::size_t size() const { return size_; }

  void push_back(const Record& record) {
    const Clock::rep ticks = (record.end - record.start).count();
    const auto low_ticks = static_cast<std::uint32_t>(ticks);
    const Common common{record.bytes, ticks - low_ticks, record.on_behalf_of, record.thread};
    const std::uint32_t known = position_of(common);
    if (size_ / block_size == blocks_.size()) blocks_.emplace_back().reserve(block_size);
    blocks_.back().push_back({record.label, record.start, low_ticks, known});
    ++size_;
  }

  Record operator[](std::size_t number) const {
    const Entry& entry = blocks_[number / block_size][number % block_size];
    const Common& common = commons_[entry.common];
    return {entry.label,  entry.start,         entry.start + Clock::duration(common.high_ticks + entry.low_ticks),
            common.bytes, common.on_behalf_of, common.thread};
  }

 private:
  static constexpr std::size_t block_size = 2048;

  struct Entry {
    const TraceLabel* label;
    Clock::time_point start;
    std::uint32_t low_ticks;
    std::uint32_t common;
  };

  struct Common {
    std::size_t bytes;
    Clock::rep high_ticks;
    std::thread::id on_behalf_of;
    std::thread::id thread;

    bool operator==(const Common&) const = default;
  };

  std::uint32_t position_of(const Common& common) {
    if (common.thread != last_thread_) {
      last_thread_ = common.thread;
      last_thread_hash_ = std::hash<std::thread::id>()(common.thread);
    }
    std::uint32_t& known = recent_[(common.bytes + last_thread_hash_) % recent_.size()];
    if (known >= commons_.size() || commons_[known] != common) {
      commons_.push_back(common);
      known = static_cast<std::uint32_t>(commons_.size() - 1);
    }
    return known;
  }

  std::vector<std::vector<Entry>> blocks_;
  std::size_t size_ = 0;
  std::vector<Common> commons_;
  std::array<std::uint32_t, 251> recent_{};  // positions in `commons_`, by a hash
  std::thread::id last_thread_;
  std::size_t last_thread_hash_ = 0;  // kept, since hashing costs a twentieth of a traced step
};

}  // namespace runnel::detail

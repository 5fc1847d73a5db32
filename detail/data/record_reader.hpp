#pragma once

#include "../files/file.hpp"

#include <runnel/data/records.hpp>
#include <runnel/detail/core/memory_budget.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace runnel::detail {

/// Reads one TFRecord file from its start.
class RecordReader {
 public:
  /// The name is for errors.
  RecordReader(InputFile file, std::string name, data::Compression compression, MemoryBudget budget);
  RecordReader(const RecordReader&) = delete;
  RecordReader(RecordReader&&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  RecordReader& operator=(RecordReader&&) = delete;
  ~RecordReader();

  /// Nothing at the end of the file. After an error, it must not be called again.
  std::optional<std::string> next();

 private:
  class Inflater;

  /// Returns how much of `part` it has filled, which is less than all only at the end.
  std::size_t read(std::span<char> part);
  void read_exactly(std::span<char> part);
  [[noreturn]] void fail_as_damaged(std::string_view reason) const;

  InputFile file_;
  std::string name_;
  MemoryBudget budget_;
  Reservation reservation_;             // for the buffer, and for zlib
  std::unique_ptr<Inflater> inflater_;  // null for a plain file
  std::string buffer_;
  std::string_view unread_;  // the part of the buffer that has not been consumed
  std::uint64_t file_offset_ = 0;
  std::uint64_t record_offset_ = 0;  // after decompression
};

}  // namespace runnel::detail

#pragma once

#include "file_stream.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace runnel::detail {

/// Reads one TFRecord file from its start.
class RecordReader {
 public:
  /// The name is for errors.
  RecordReader(InputFile file, std::string name, data::Compression compression, MemoryBudget budget);

  /// Nothing at the end of the file. After an error, it must not be called again.
  std::optional<std::string> next();

 private:
  /// Returns how much of `part` it has filled, which is less than all only at the end.
  std::size_t read(std::span<char> part);
  void read_exactly(std::span<char> part);
  [[noreturn]] void fail_as_damaged(std::string_view reason) const;

  FileStream bytes_;
  std::string name_;
  MemoryBudget budget_;
  std::uint64_t record_offset_ = 0;  // after decompression
};

}  // namespace runnel::detail

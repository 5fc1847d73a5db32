#pragma once

#include "../files/file.hpp"

#include <runnel/data/records.hpp>
#include <runnel/detail/core/memory_budget.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace runnel::detail {

/// Reads a file from its start, and decompresses it on the way.
class FileStream {
 public:
  FileStream(InputFile file, data::Compression compression, const MemoryBudget& budget);
  FileStream(const FileStream&) = delete;
  FileStream(FileStream&&) = delete;
  FileStream& operator=(const FileStream&) = delete;
  FileStream& operator=(FileStream&&) = delete;
  ~FileStream();

  bool is_compressed() const { return inflater_ != nullptr; }
  /// Fills some of `part`, which must not be empty, and returns how much; 0 only at the end. Damage is DataLoss, after
  /// all the bytes before it, and the caller must say of which file.
  std::size_t read(std::span<char> part);

 private:
  class Inflater;

  InputFile file_;
  Reservation reservation_;             // for the buffer, and for zlib
  std::unique_ptr<Inflater> inflater_;  // null for a plain file
  std::string buffer_;
  std::string_view unread_;  // the part of the buffer that has not been consumed
  std::uint64_t file_offset_ = 0;
};

}  // namespace runnel::detail

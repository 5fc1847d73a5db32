#pragma once

// The formats that the program leaves to libraries of their own. A build without those links no_formats.cpp.

#include <runnel/core/function_ref.hpp>
#include <runnel/core/tensor.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::cli {

struct ArchiveEntry {
  std::string name;    // a normal path, with no "./" in front
  std::string link;    // the name of the entry that this one stands for, or empty if it is a file itself
  std::uint64_t size;  // as the archive declares it; 0 if it does not
};

using ArchivedFiles = std::map<std::string, std::string>;

/// Reads the files of a zip or tar archive for which `is_wanted` holds, and writes nothing to the disk. It is asked
/// about links too, but not about folders. Fails with ResourceExhausted once the files pass `most_bytes`.
ArchivedFiles unpack_archive(const std::string& path, std::size_t most_bytes,
                             FunctionRef<bool(const ArchiveEntry&)> is_wanted);

/// The bytes of a zip archive, uncompressed as NumPy's `savez` writes it.
std::string zip_archive(const ArchivedFiles& files);

using Cells = std::vector<std::string>;

/// The rows of CSV text whose lines end in LF. An empty line is a row without cells.
std::vector<Cells> split_csv(std::string_view text, char delimiter);

struct Sound {
  Tensor samples;  // float64 [frames, channels]
  int rate;
};

/// Whole samples are scaled to [-1, 1), as by TensorFlow's decode_wav, unless `as_stored`.
Sound decode_wav(std::string_view bytes, bool as_stored, std::size_t most_bytes);

}  // namespace runnel::cli

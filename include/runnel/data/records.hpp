#pragma once

// The datasets that are read from files: TFRecord files, whose byte strings have lengths and checksums, and text.

#include <runnel/data/dataset.hpp>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace runnel::data {

/// Of a whole file.
enum class Compression : std::uint8_t { none, gzip, zlib };

/// The records of each file in turn. A file is opened when it is reached. A damaged or truncated record is DataLoss,
/// with the file and the record's offset; the rest of that file is then left out.
Dataset<std::string> records(const std::vector<std::filesystem::path>& files,
                             Compression compression = Compression::none);

/// The lines of each file in turn, without their ends, which are LF, CRLF or CR. The last line needs none, and a UTF-8
/// byte-order mark is left out. After an error, the rest of that file is left out.
Dataset<std::string> text_lines(const std::vector<std::filesystem::path>& files,
                                Compression compression = Compression::none);

}  // namespace runnel::data

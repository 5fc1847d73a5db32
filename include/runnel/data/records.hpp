#pragma once

// TFRecord files: sequences of byte strings, each with its length and checksums.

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

}  // namespace runnel::data

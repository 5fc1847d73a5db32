#pragma once

// Reads the IDX files in which MNIST and Fashion-MNIST come.

#include <runnel/core/tensor.hpp>

#include <zlib.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

/// Bytes, in a file that begins with 0, 0, 8 and the rank, and then has each dimension in four bytes, big-endian.
inline runnel::Tensor read_idx(const std::filesystem::path& path, int rank) {
  using runnel::Code;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) fail(Code::not_found, "cannot open {}; Debian has it in dataset-fashion-mnist", path.string());
  const auto read = [&](void* bytes, std::size_t count) {
    if (gzfread(bytes, 1, count, file.get()) != count)
      fail(Code::data_loss, "{} is cut short or damaged", path.string());
  };
  const auto read_number = [&] {
    std::array<std::uint8_t, 4> bytes{};
    read(bytes.data(), bytes.size());
    runnel::Index number = 0;
    for (const std::uint8_t byte : bytes) number = 256 * number + byte;
    return number;
  };
  if (read_number() != 0x800 + rank)
    fail(Code::data_loss, "{} is no IDX file of bytes with rank {}", path.string(), rank);
  runnel::Dims dims(rank);
  for (runnel::Index& dim : dims) dim = read_number();
  runnel::Tensor tensor = runnel::Tensor::uninitialized(runnel::DType::uint8, dims);
  read(tensor.mutable_data(), tensor.byte_size());
  return tensor;
}

struct Examples {
  runnel::Tensor images;
  runnel::Tensor labels;
};

inline Examples read_examples(const std::filesystem::path& folder, const std::string& part) {
  Examples examples{read_idx(folder / (part + "-images-idx3-ubyte.gz"), 3),
                    read_idx(folder / (part + "-labels-idx1-ubyte.gz"), 1)};
  runnel::require(examples.labels.size() > 0, "the part {} of {} has no examples", part, folder.string());
  return examples;
}

#pragma once

#include "../../files/crc32c.hpp"
#include "../../files/file.hpp"
#include "../load_budget.hpp"
#include "bundle.hpp"

#include <runnel/core/function_ref.hpp>
#include <runnel/core/tensor.hpp>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// The tensors of a checkpoint of TensorFlow's V2 format, read once and frozen.
class Checkpoint {
 public:
  using Open = FunctionRef<InputFile(const std::string& path)>;

  /// Reads the tensors whose names are `wanted`, and verifies their checksums.
  Checkpoint(std::string prefix, Open open, FunctionRef<bool(std::string_view)> wanted, LoadBudget* budget = nullptr);

  const std::string& prefix() const { return prefix_; }
  Index shard_count() const { return shard_count_; }
  bool contains(std::string_view name) const { return variables_.contains(name); }
  const Shape& shape(std::string_view name) const { return find(name).shape; }

  /// The result is frozen. It is no copy if the tensor was saved in just this slice.
  Tensor read(std::string_view name, const TensorSlice& slice, const MemoryBudget& budget = {}) const;
  Tensor read(std::string_view name, const MemoryBudget& budget = {}) const {
    return read(name, TensorSlice::whole(shape(name).rank()), budget);
  }

 private:
  struct Piece {
    Dims starts;
    Tensor value;
  };
  struct Saved {
    DType dtype = DType::invalid;
    Shape shape;
    std::vector<Piece> pieces{};  // none if no tensor can hold the dtype
  };

  const Saved& find(std::string_view name) const;

  std::string prefix_;
  Index shard_count_ = 1;
  std::map<std::string, Saved, std::less<>> variables_;
};

/// The index at `prefix`. An error names the file.
BundleIndex read_bundle_index(const std::string& prefix, Checkpoint::Open open);

/// The checksum of a string tensor's lengths, from which that of its entry goes on.
Crc32c checksum_of_lengths(std::span<const std::uint64_t> lengths);

}  // namespace runnel::detail

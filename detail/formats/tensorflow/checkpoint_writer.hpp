#pragma once

#include "../../files/crc32c.hpp"
#include "bundle.hpp"

#include <runnel/core/tensor.hpp>

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// The bytes of a checkpoint whose tensors are all in its first shard. The tensors must outlive it.
class BundleWriter {
 public:
  /// `slice_text` is empty, or like "4 6 0,2:-".
  void add(const std::string& name, std::string_view slice_text, const Tensor& tensor);

  /// An entry of another checkpoint, from its tensor or from its bytes in that checkpoint's shard.
  void add_copy(const std::string& key, BundleEntry entry, const Tensor& tensor);
  void add_copy(const std::string& key, BundleEntry entry, std::string_view stored);

  std::span<const std::string_view> data() const { return parts_; }
  std::string index(Index shard_count = 1) const;

 private:
  std::string_view append(std::string_view bytes);
  Crc32c append_numbers(const Tensor& tensor);
  Crc32c append_strings(const Tensor& tensor);

  BundleIndex index_;
  std::vector<std::string_view> parts_;
  std::deque<std::string> heads_;  // of the string tensors; `parts_` points into them
  std::uint64_t size_ = 0;
};

}  // namespace runnel::detail

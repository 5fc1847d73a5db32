#include "broadcast.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

namespace runnel::detail {
namespace {

void broadcast_strings(ProcessGroup& group, std::span<const std::string> given, std::span<std::string> result,
                       FunctionRef<void()> check) {
  std::vector<std::size_t> ends;
  std::string all;
  for (const std::string& text : given) ends.push_back((all += text).size());
  ends.resize(result.size());
  broadcast_items(group, ends, check);
  all.resize(ends.empty() ? 0 : ends.back());
  broadcast_items(group, all, check);
  for (std::size_t i = 0, begin = 0; i < result.size(); begin = ends[i++]) {
    result[i] = all.substr(begin, ends[i] - begin);
  }
}

}  // namespace

/// Long data goes in pieces, which bounds the memory that it takes on its way.
void broadcast_bytes(ProcessGroup& group, const void* input, void* output, std::size_t bytes,
                     FunctionRef<void()> check) {
  constexpr std::size_t piece = std::size_t{16} << 20U;
  for (std::size_t done = 0; done < bytes; done += piece) {
    const bool sends = group.rank() == 0;
    const Contribution own{.kind = sends ? Contribution::Kind::send : Contribution::Kind::receive,
                           .dtype = DType::uint8,
                           .shape = {static_cast<Index>(std::min(piece, bytes - done))},
                           .group_size = group.size()};
    group.finish(*group.start(own, sends ? static_cast<const std::byte*>(input) + done : nullptr),
                 static_cast<std::byte*>(output) + done, check);
  }
}

Tensor broadcast_tensor(ProcessGroup& group, const Tensor& tensor, FunctionRef<void()> check) {
  const Tensor given = group.rank() == 0 && tensor ? tensor.to_host() : Tensor();
  std::array<int, 2> dtype_and_rank{};
  if (given) dtype_and_rank = {static_cast<int>(given.dtype()), given.shape().rank()};
  broadcast_items(group, dtype_and_rank, check);
  const auto dtype = static_cast<DType>(dtype_and_rank[0]);
  if (dtype == DType::invalid) return {};

  Dims dims = given ? given.shape().dims() : Dims(dtype_and_rank[1]);
  broadcast_items(group, dims, check);
  Tensor result = Tensor::uninitialized(dtype, dims);
  if (dtype == DType::string) {
    broadcast_strings(group, given ? given.values<std::string>() : std::span<const std::string>(),
                      result.mutable_values<std::string>(), check);
  } else {
    broadcast_bytes(group, given ? given.data() : nullptr, result.mutable_data(), result.byte_size(), check);
  }
  return result;
}

std::vector<std::string> broadcast_names(ProcessGroup& group, const std::vector<std::string>& names,
                                         FunctionRef<void()> check) {
  const Tensor first = broadcast_tensor(group, Tensor::of<std::string>({std::ssize(names)}, names), check);
  return {first.values<std::string>().begin(), first.values<std::string>().end()};
}

std::vector<std::string> names_on_all_ranks(ProcessGroup& group, const std::vector<std::string>& names,
                                            FunctionRef<void()> check) {
  const std::vector<std::string> first = broadcast_names(group, names, check);
  std::vector<std::int32_t> has(first.size());
  for (std::size_t i = 0; i < first.size(); ++i) has[i] = std::ranges::binary_search(names, first[i]) ? 1 : 0;
  const Contribution all{
      .dtype = DType::int32, .shape = {std::ssize(has)}, .reduction = Reduction::minimum, .group_size = group.size()};
  group.finish(*group.start(all, has.data()), has.data(), check);
  std::vector<std::string> common;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (has[i] != 0) common.push_back(first[i]);
  }
  return common;
}

}  // namespace runnel::detail

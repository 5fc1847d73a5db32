#include "movement_loops.hpp"

#include "elements.cuh"
#include "for_each.cuh"

#include <cstddef>
#include <cstdint>

namespace runnel::detail::nvidia {
namespace {

constexpr Index widest_word = sizeof(uint4);

/// The widest word of which all these numbers of bytes are multiples.
template <class... Bytes>
Index common_word(Bytes... bytes) {
  const Index bits = (widest_word | ... | bytes);
  return bits & -bits;
}

Index address(const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); }

template <class Word>
__device__ void move_as(const void* from, Index from_byte, void* to, Index to_byte) {
  Word word{};
  if (from != nullptr) word = *reinterpret_cast<const Word*>(static_cast<const char*>(from) + from_byte);
  *reinterpret_cast<Word*>(static_cast<char*>(to) + to_byte) = word;
}

/// Writes zeros if `from` is null.
__device__ void move_word(Index bytes, const void* from, Index from_byte, void* to, Index to_byte) {
  switch (bytes) {
    case 1: return move_as<std::uint8_t>(from, from_byte, to, to_byte);
    case 2: return move_as<std::uint16_t>(from, from_byte, to, to_byte);
    case 4: return move_as<std::uint32_t>(from, from_byte, to, to_byte);
    case 8: return move_as<std::uint64_t>(from, from_byte, to, to_byte);
    default: return move_as<uint4>(from, from_byte, to, to_byte);
  }
}

__device__ Index index_at(const void* indices, DType dtype, Index i) {
  if (dtype == DType::int32) return static_cast<const std::int32_t*>(indices)[i];
  return static_cast<const std::int64_t*>(indices)[i];
}

struct CopyWord {
  Walk<2> walk;
  Walk<2>::Offsets start;
  Index word;
  const void* from;
  void* to;

  __device__ void operator()(Index i) const {
    const Walk<2>::Offsets at = walk(i * word);
    move_word(word, from, start[0] + at[0], to, start[1] + at[1]);
  }
};

struct ConvertElement {
  Walk<2> walk;
  Walk<2>::Offsets start;
  Source from;
  Target to;

  __device__ void operator()(Index i) const {
    const Walk<2>::Offsets at = walk(i);
    to.set(start[1] + at[1], from.at<float>(start[0] + at[0]));
  }
};

struct GatherWord {
  SliceGather gather;
  Index word;
  const void* from;
  const void* indices;
  void* to;

  __device__ void operator()(Index i) const {
    const Index slice = i * word / gather.slice_bytes;
    const Index within = i * word - slice * gather.slice_bytes;
    const Index row = slice / gather.picks;
    const Index pick = row / gather.rows_per_batch * gather.picks + slice % gather.picks;
    const Index index = index_at(indices, gather.index_dtype, pick);
    if (index >= 0 && index < gather.limit) {
      return move_word(word, from, (row * gather.limit + index) * gather.slice_bytes + within, to, i * word);
    }
    if (within == 0) gather.check.report(index);
    move_word(word, nullptr, 0, to, i * word);
  }
};

struct SelectElement {
  Selection selection;
  const bool* condition;
  const void* if_true;
  const void* if_false;
  void* to;

  __device__ void operator()(Index i) const {
    const Walk<3>::Offsets at = selection.walk(i);
    const Index bytes = selection.element_bytes;
    const bool holds = condition[at[0]];
    move_word(bytes, holds ? if_true : if_false, (holds ? at[1] : at[2]) * bytes, to, i * bytes);
  }
};

struct CodeElement {
  OneHotCoding coding;
  const void* indices;
  const void* on;
  const void* off;
  void* to;

  __device__ void operator()(Index i) const {
    const Index line = i / coding.inner;
    const Index hot = index_at(indices, coding.index_dtype, line / coding.depth * coding.inner + i % coding.inner);
    move_word(coding.element_bytes, hot == line % coding.depth ? on : off, 0, to, i * coding.element_bytes);
  }
};

}  // namespace

std::optional<DeviceCopy> DeviceCopy::of(DType dtype, const Dims& sizes, const Layout& from, const Layout& to) {
  if (!can_leave_host(dtype)) return std::nullopt;
  // An element's bytes are one more axis.
  const auto element = static_cast<Index>(size_of(dtype));
  const auto in_bytes = [element](Dims strides) {
    for (Index& stride : strides) stride *= element;
    strides.push_back(1);
    return strides;
  };
  Dims byte_sizes = sizes;
  byte_sizes.push_back(element);
  const LoopNest<2> nest(byte_sizes, {in_bytes(from.strides), in_bytes(to.strides)});
  const std::optional<Walk<2>> walk = Walk<2>::of(nest);
  if (!walk) return std::nullopt;

  DeviceCopy copy;
  copy.walk_ = *walk;
  copy.start_ = {from.offset * element, to.offset * element};
  copy.size_ = Shape(byte_sizes).size();
  if (nest.columns.strides == Walk<2>::Offsets{1, 1}) {
    copy.word_ =
        common_word(nest.columns.size, copy.start_[0], copy.start_[1], nest.rows.strides[0], nest.rows.strides[1]);
    for (const auto& axis : nest.outer) copy.word_ = common_word(copy.word_, axis.strides[0], axis.strides[1]);
    copy.keeps_order_ = nest.columns.size == copy.size_ && from.offset == 0 && to.offset == 0;
  }
  return copy;
}

std::optional<DeviceCopy> DeviceCopy::of(Conversion conversion, const Dims& sizes, const Layout& from,
                                         const Layout& to) {
  if (conversion.from == conversion.to) return of(conversion.from, sizes, from, to);
  const std::optional<Walk<2>> walk = Walk<2>::of({sizes, {from.strides, to.strides}});
  if (!walk) return std::nullopt;
  DeviceCopy copy;
  copy.walk_ = *walk;
  copy.start_ = {from.offset, to.offset};
  copy.size_ = Shape(sizes).size();
  copy.conversion_ = conversion;
  return copy;
}

void DeviceCopy::operator()(const GpuStream& stream, const void* from, void* to) const {
  if (conversion_)
    return for_each(stream, size_, ConvertElement{walk_, start_, {from, conversion_->from}, {to, conversion_->to}});
  const Index word = common_word(word_, address(from), address(to));
  for_each(stream, size_ / word, CopyWord{walk_, start_, word, from, to});
}

void SliceGather::operator()(const GpuStream& stream, const void* from, const void* indices, void* to) const {
  const Index word = common_word(slice_bytes, address(from), address(to));
  for_each(stream, rows * picks * slice_bytes / word, GatherWord{*this, word, from, indices, to});
}

void Selection::operator()(const GpuStream& stream, const bool* condition, const void* if_true, const void* if_false,
                           void* to) const {
  for_each(stream, size, SelectElement{*this, condition, if_true, if_false, to});
}

void OneHotCoding::operator()(const GpuStream& stream, const void* indices, const void* on, const void* off,
                              void* to) const {
  for_each(stream, size, CodeElement{*this, indices, on, off, to});
}

}  // namespace runnel::detail::nvidia

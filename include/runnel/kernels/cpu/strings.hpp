#pragma once

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/each_string.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/detail/text/hashes.hpp>
#include <runnel/detail/text/numbers.hpp>
#include <runnel/detail/text/regex.hpp>
#include <runnel/detail/text/unicode.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/strings.hpp>

#include <algorithm>
#include <vector>

namespace runnel {
namespace detail {

/// The offset in a buffer of each element of an array with these strides, in order.
inline Dims strided_offsets(const Dims& sizes, const Dims& strides) {
  Dims offsets = {0};
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    Dims longer;
    longer.reserve(offsets.size() * sizes[axis]);
    for (const Index offset : offsets) {
      for (Index i = 0; i < sizes[axis]; ++i) longer.push_back(offset + i * strides[axis]);
    }
    offsets = std::move(longer);
  }
  return offsets;
}

inline Dims broadcast_offsets(const Shape& from, const Shape& to) {
  return strided_offsets(to.dims(), broadcast_strides(from.dims(), to.rank()));
}

inline Launch bind_case_change(const Binding& op, bool upper) {
  const auto encoding = op.attribute<std::string>("encoding");
  require(encoding.empty() || encoding == "utf-8", "the encoding must be empty or utf-8, but is {}", quote(encoding));
  if (!encoding.empty())
    return map_strings<std::string>(op, [upper](std::string_view text) { return utf8_in_case(text, upper); });
  return map_strings<std::string>(op, [first = upper ? 'a' : 'A'](std::string text) {
    // The cases differ in one bit. Groups of a constant size are vectorised even at -O2.
    const auto change = [first](char& byte) {
      byte = static_cast<char>(byte ^ (static_cast<unsigned char>(byte - first) < 26 ? 0x20 : 0));
    };
    constexpr std::ptrdiff_t group = 16;
    char* bytes = text.data();
    char* const end = bytes + text.size();
    for (; end - bytes >= group; bytes += group) {
      for (std::ptrdiff_t i = 0; i < group; ++i) change(bytes[i]);
    }
    std::for_each(bytes, end, change);
    return text;
  });
}

inline bool counts_characters(const Binding& op) { return choice(op, "unit", {"BYTE", "UTF8_CHAR"}) == "UTF8_CHAR"; }

inline Index length_in_units(std::string_view text, bool characters) {
  return std::ssize(text) - (characters ? std::ranges::count_if(text, is_utf8_continuation) : 0);
}

/// The bytes that the first `count` units take.
inline std::size_t bytes_of_units(std::string_view text, Index count, bool characters) {
  if (!characters) return std::clamp<Index>(count, 0, std::ssize(text));
  std::size_t end = 0;
  for (; count > 0 && end < text.size(); --count) {
    ++end;
    while (end < text.size() && is_utf8_continuation(text[end])) ++end;
  }
  return end;
}

inline std::string_view substring_in_units(std::string_view text, Index position, Index length, bool characters) {
  const Index size = length_in_units(text, characters);
  if (position < -size || position > size) {
    fail(Code::invalid_argument, "the position {} is outside the string {}", position, quote(text));
  }
  text.remove_prefix(bytes_of_units(text, position < 0 ? position + size : position, characters));
  // A negative length means the rest in bytes, but nothing in characters, as in TensorFlow.
  return length < 0 && !characters ? text : text.substr(0, bytes_of_units(text, length, characters));
}

template <class Hash>
Launch bind_hash_bucket(const Binding& op, const Hash& hash) {
  return map_strings<Index>(op, [hash, buckets = static_cast<std::uint64_t>(op.attribute<Index>("num_buckets"))](
                                    std::string_view text) { return static_cast<Index>(hash(text) % buckets); });
}

/// The static form of an op has as an attribute what the other has as an input.
inline std::string text_operand(const Binding& op, int input, std::string_view attribute) {
  return input < op.input_count() ? op.value(input).item<std::string>() : op.attribute<std::string>(attribute);
}

}  // namespace detail

template <>
struct Kernel<ops::StringJoin, Cpu> {
  static Launch bind(Binding& op) {
    Dims steps;
    for (int input = 0; input < op.input_count(); ++input) steps.push_back(op.shape(input).rank() == 0 ? 0 : 1);
    return [steps, size = op.output_shape().size(), separator = op.attribute<std::string>("separator"),
            budget = detail::internals(op).budget()](const Call& call) {
      std::size_t bytes = 0;
      for (int input = 0; input < std::ssize(steps); ++input) {
        const std::size_t own = detail::text_bytes(DType::string, call.input(input), steps[input] == 0 ? 1 : size);
        bytes +=
            detail::checked_bytes(separator.size(), size) + detail::checked_bytes(own, steps[input] == 0 ? size : 1);
        budget.check_array(bytes, 1);
      }
      StopCheck stop = call.stop_check();
      for (Index i = 0; i < size; ++i) {
        std::string& joined = call.output<std::string>()[i];
        std::size_t length = separator.size() * (steps.size() - 1);
        for (int input = 0; input < std::ssize(steps); ++input)
          length += call.input<std::string>(input)[i * steps[input]].size();
        joined.clear();
        joined.reserve(length);
        for (int input = 0; input < std::ssize(steps); ++input) {
          if (input > 0) joined += separator;
          joined += call.input<std::string>(input)[i * steps[input]];
        }
        stop.after(std::ssize(joined) + std::ssize(steps));
      }
    };
  }
};

template <>
struct Kernel<ops::ReduceJoin, Cpu> {
  static Launch bind(Binding& op) {
    const Shape shape = op.shape(0);
    const Dims strides = detail::row_major_strides(shape.dims());
    detail::internals(op).budget().check_array(shape.size(), op.attribute<std::string>("separator").size());
    Dims kept = shape.dims();
    Dims joined_sizes;
    Dims joined_strides;
    for (const Index named : op.integers(1)) {  // the axis that is named first varies fastest
      const int axis = detail::normalize_axis(named, shape.rank());
      joined_sizes.insert(joined_sizes.begin(), std::exchange(kept[axis], 1));
      joined_strides.insert(joined_strides.begin(), strides[axis]);
    }
    return [starts = detail::strided_offsets(kept, strides),
            parts = shape.size() == 0 ? Dims() : detail::strided_offsets(joined_sizes, joined_strides),
            separator = op.attribute<std::string>("separator")](const Call& call) {
      auto* joined = call.output<std::string>();
      StopCheck stop = call.stop_check();
      for (const Index start : starts) {
        joined->clear();
        for (std::size_t part = 0; part < parts.size(); ++part, stop.after()) {
          if (part > 0) *joined += separator;
          *joined += call.input<std::string>(0)[start + parts[part]];
        }
        ++joined;
      }
    };
  }
};

template <>
struct Kernel<ops::StringLower, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_case_change(op, false); }
};

template <>
struct Kernel<ops::StringUpper, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_case_change(op, true); }
};

template <>
struct Kernel<ops::StringStrip, Cpu> {
  static Launch bind(Binding& op) { return detail::map_strings<std::string>(op, &detail::without_outer_spaces); }
};

template <>
struct Kernel<ops::StringLength, Cpu> {
  static Launch bind(Binding& op) {
    return detail::map_strings<std::int32_t>(op, [characters = detail::counts_characters(op)](std::string_view text) {
      return static_cast<std::int32_t>(detail::length_in_units(text, characters));
    });
  }
};

template <>
struct Kernel<ops::Substr, Cpu> {
  static Launch bind(Binding& op) {
    return [texts = detail::broadcast_offsets(op.shape(0), op.output_shape()),
            ranges = detail::broadcast_offsets(op.shape(1), op.output_shape()), dtype = op.dtype(1),
            characters = detail::counts_characters(op)](const Call& call) {
      const detail::IndexOperand positions(dtype, call.input(1));
      const detail::IndexOperand lengths(dtype, call.input(2));
      StopCheck stop = call.stop_check();
      for (std::size_t i = 0; i < texts.size(); ++i) {
        stop.after(std::ssize(call.input<std::string>(0)[texts[i]]) + 1);
        call.output<std::string>()[i] = detail::substring_in_units(
            call.input<std::string>(0)[texts[i]], positions[ranges[i]], lengths[ranges[i]], characters);
      }
    };
  }
};

template <>
struct Kernel<ops::StringToHashBucketFast, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_hash_bucket(op, &detail::farm_fingerprint); }
};

template <>
struct Kernel<ops::StringToHashBucketStrong, Cpu> {
  static Launch bind(Binding& op) {
    const auto key = op.attribute<Dims>("key");
    require(key.size() == 2, "the key must have 2 elements, but has {}", key.size());
    return detail::bind_hash_bucket(op,
                                    [key](std::string_view text) { return detail::sip_hash(text, key[0], key[1]); });
  }
};

template <>
struct Kernel<ops::StringToHashBucket, Cpu> {
  static Launch bind(Binding& op) {
    constexpr std::uint64_t seed = 0xdecafcaffe;
    return detail::bind_hash_bucket(op, [](std::string_view text) { return detail::murmur_hash(text, seed); });
  }
};

template <>
struct Kernel<ops::RegexFullMatch, Cpu> {
  static Launch bind(Binding& op) {
    return [size = op.shape(0).size(),
            regex = detail::Regex::compile(detail::text_operand(op, 1, "pattern"))](const Call& call) {
      detail::RegexMatcher matcher(regex, call.stop_check());
      for (Index i = 0; i < size; ++i) call.output<bool>()[i] = matcher.matches_all_of(call.input<std::string>(0)[i]);
    };
  }
};

template <>
struct Kernel<ops::StaticRegexFullMatch, Cpu> : Kernel<ops::RegexFullMatch, Cpu> {};

template <>
struct Kernel<ops::RegexReplace, Cpu> {
  static Launch bind(Binding& op) {
    return [size = op.shape(0).size(), regex = detail::Regex::compile(detail::text_operand(op, 1, "pattern")),
            rewrite = detail::text_operand(op, 2, "rewrite"), every_match = op.attribute<bool>("replace_global"),
            budget = detail::internals(op).budget()](const Call& call) {
      detail::RegexMatcher matcher(regex, call.stop_check(), rewrite);
      std::size_t written = 0;
      const auto check = [&](std::size_t more) { budget.check_array(written + more, 1); };
      for (Index i = 0; i < size; ++i) {
        std::string& result = call.output<std::string>()[i];
        result = matcher.replace(call.input<std::string>(0)[i], every_match, check);
        written += result.size();
      }
    };
  }
};

template <>
struct Kernel<ops::StaticRegexReplace, Cpu> : Kernel<ops::RegexReplace, Cpu> {};

}  // namespace runnel

#pragma once

// Numbers as bytes: raw, in Base64, in Unicode's encodings and in WAV files.

#include <runnel/detail/kernels/each_string.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/detail/text/encodings.hpp>
#include <runnel/detail/text/hashes.hpp>
#include <runnel/detail/text/unicode.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/text_coding.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// The Base64 alphabet that is safe in URLs, the only one that TensorFlow takes.
inline constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

inline std::string to_base64(std::string_view bytes, bool pad) {
  std::string text(ceil_div<std::size_t>(bytes.size(), 3) * 4, '\0');
  char* digit = text.data();
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const auto byte = [&](std::size_t at) { return at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0U; };
    const unsigned bits = byte(first) << 16U | byte(first + 1) << 8U | byte(first + 2);
    *digit++ = base64_digits[bits >> 18U];
    *digit++ = base64_digits[(bits >> 12U) % 64];
    *digit++ = base64_digits[(bits >> 6U) % 64];
    *digit++ = base64_digits[bits % 64];
  }
  text.resize(ceil_div<std::size_t>(4 * bytes.size(), 3));
  if (pad) text.resize(round_up<std::size_t>(text.size(), 4), '=');
  return text;
}

inline std::string from_base64(std::string_view text) {
  static constexpr auto values = [] {
    std::array<std::uint8_t, 256> table{};
    table.fill(64);
    for (std::uint8_t value = 0; value < 64; ++value) table[static_cast<unsigned char>(base64_digits[value])] = value;
    return table;
  }();
  if (text.size() % 4 == 0 && text.ends_with('=')) text.remove_suffix(text.ends_with("==") ? 2 : 1);
  require(text.size() % 4 != 1, "Base64 cannot have {} digits", text.size());
  std::string bytes(text.size() * 3 / 4, 0);
  char* next = bytes.data();
  unsigned bits = 0;
  unsigned count = 0;
  for (const char& digit : text) {
    const unsigned value = values[static_cast<unsigned char>(digit)];
    if (value == 64)
      fail(Code::invalid_argument, "{} is not a digit of web-safe Base64, which has - and _ for + and /",
           quote({&digit, 1}));
    bits = (bits << 6U) | value;
    count += 6;
    if (count >= 8) *next++ = static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

inline void append_integer_bytes(std::string& bytes, std::uint32_t value, unsigned width, std::endian order) {
  for (unsigned i = 0; i < width; ++i)
    bytes += static_cast<char>(value >> (8 * (order == std::endian::little ? i : width - 1 - i)));
}

/// What the attributes of a Unicode op ask it to do with bytes or code points that are not valid.
class UnicodeErrors {
 public:
  explicit UnicodeErrors(const NodeView& op)
      : mode_(choice(op, "errors", {"strict", "replace", "ignore"})),
        replacement_(op.attribute<Index>("replacement_char")) {
    require(replacement_ >= 0 && replacement_ <= last_code_point, "replacement_char cannot be {}", replacement_);
  }

  /// The character to put in their place, or nothing if they are to be left out.
  std::optional<char32_t> replacement() const {
    return mode_ == "ignore" ? std::nullopt : std::optional(static_cast<char32_t>(replacement_));
  }

  std::optional<char32_t> substitute(Index row) const {
    require(mode_ != "strict", "row {} is not valid Unicode", row);
    return replacement();
  }

 private:
  std::string mode_;
  Index replacement_;
};

inline void append_utf16(std::string& text, char32_t code) {
  if (code > 0xffff) append_integer_bytes(text, 0xd800 + ((code - 0x10000) >> 10U), 2, std::endian::big);
  append_integer_bytes(text, code > 0xffff ? 0xdc00 + (code & 0x3ffU) : code, 2, std::endian::big);
}

inline void append_utf32(std::string& text, char32_t code) { append_integer_bytes(text, code, 4, std::endian::big); }

using AppendCharacter = void (*)(std::string& text, char32_t code);

inline AppendCharacter output_encoding(const NodeView& op) {
  const std::string encoding = choice(op, "output_encoding", {"UTF-8", "UTF-16-BE", "UTF-32-BE"});
  return encoding == "UTF-8" ? append_utf8 : (encoding == "UTF-16-BE" ? append_utf16 : append_utf32);
}

/// The numbers in each string of input 0, which is cut or filled with zeros to `length` bytes.
inline Tensor decode_raw(const Evaluation& op, std::size_t length) {
  const DType dtype = op.output_dtype();
  require(length % size_of(dtype) == 0, "{} bytes are not a whole number of {}", length, dtype);
  Tensor numbers = uninitialized_result(
      op, dtype, join_dims(op.input(0).shape().dims(), {static_cast<Index>(length / size_of(dtype))}));
  char* const start = static_cast<char*>(numbers.mutable_data());
  char* end = start;
  for (const std::string& bytes : op.input(0).values<std::string>()) {
    std::fill(end + bytes.copy(end, length), end + length, '\0');
    end += length;
  }
  if (dtype == DType::boolean) std::transform(start, end, start, [](char byte) { return byte != 0; });
  if (op.attribute<bool>("little_endian") != (std::endian::native == std::endian::little)) {
    const std::size_t width = size_of(dtype) / (dtypes::complexes.contains(dtype) ? 2 : 1);
    for (char* number = start; number != end; number += width) std::reverse(number, number + width);
  }
  return numbers;
}

/// That of several strings is the fingerprint of their fingerprints.
inline std::uint64_t fingerprint_of_row(const Tensor& data, Index row, StopCheck& stop) {
  const Index width = data.shape().size(1, data.shape().rank());
  stop.after(width + 1);
  if (data.dtype() != DType::string) {
    const std::size_t bytes = width * size_of(data.dtype());
    return farm_fingerprint({static_cast<const char*>(data.data()) + row * bytes, bytes});
  }
  const auto texts = data.values<std::string>().subspan(row * width, width);
  if (width == 1) return farm_fingerprint(texts[0]);
  std::string prints;
  for (const std::string& text : texts) {
    const auto bytes = std::bit_cast<std::array<char, sizeof(std::uint64_t)>>(farm_fingerprint(text));
    prints.append(bytes.data(), bytes.size());
  }
  return farm_fingerprint(prints);
}

}  // namespace detail

template <>
struct Kernel<ops::DecodeRaw, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto strings = op.input(0).values<std::string>();
    const std::size_t length = strings.empty() ? 0 : strings[0].size();
    for (const std::string& bytes : strings)
      require(bytes.size() == length, "the strings must be equally long, but have {} and {} bytes", length,
              bytes.size());
    return {detail::decode_raw(op, length)};
  }
};

template <>
struct Kernel<ops::DecodePaddedRaw, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return {detail::decode_raw(op, op.input(1).item<std::int32_t>())};
  }
};

template <>
struct Kernel<ops::Fingerprint, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto& method = op.input(1).item<std::string>();
    require(method == "farmhash64", "the method must be farmhash64, but is {}", detail::quote(method));
    const Shape& shape = op.input(0).shape();
    Tensor prints = detail::uninitialized_result(op, DType::uint8, {shape[0], Index{sizeof(std::uint64_t)}});
    StopCheck stop = op.stop_check();
    for (Index row = 0; row < shape[0]; ++row) {
      const std::uint64_t print = detail::fingerprint_of_row(op.input(0), row, stop);
      std::memcpy(prints.mutable_values<std::uint8_t>().data() + row * sizeof print, &print, sizeof print);
    }
    return {prints};
  }
};

template <>
struct Kernel<ops::EncodeBase64, Cpu> {
  static Launch bind(Binding& op) {
    return detail::map_strings<std::string>(
        op, [pad = op.attribute<bool>("pad")](std::string_view bytes) { return detail::to_base64(bytes, pad); });
  }
};

template <>
struct Kernel<ops::DecodeBase64, Cpu> {
  static Launch bind(Binding& op) { return detail::map_strings<std::string>(op, &detail::from_base64); }
};

template <>
struct Kernel<ops::UnicodeDecode, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const detail::ReadCharacter first_character =
        detail::reader_of_encoding(op.attribute<std::string>("input_encoding"));
    const detail::UnicodeErrors errors(op);
    const bool replaces_controls = op.attribute<bool>("replace_control_characters");
    // Each byte could become a code and an offset, in vectors that double as they grow.
    const detail::Reservation reservation = detail::internals(op).budget().reserve_array(
        detail::text_bytes(DType::string, op.input(0).data(), op.input(0).size()), 4 * sizeof(Index));
    StopCheck stop = op.stop_check();
    Dims splits = {0};
    Dims codes;
    Dims offsets;
    for (const std::string_view text : op.input(0).values<std::string>()) {
      for (Index offset = 0; offset < std::ssize(text); stop.after()) {
        const auto [read, length] = first_character(text.substr(offset));
        std::optional<char32_t> code = read;
        if (read == detail::Utf8Character::invalid) code = errors.substitute(std::ssize(splits) - 1);
        if (replaces_controls && read < ' ') code = errors.replacement();
        if (code) {
          codes.push_back(*code);
          offsets.push_back(offset);
        }
        offset += static_cast<Index>(length);
      }
      splits.push_back(std::ssize(codes));
    }
    std::vector results = {detail::index_vector(op.output_dtype(0), splits), detail::index_vector(DType::int32, codes)};
    if (op.output_count() > 2) results.push_back(detail::index_vector(DType::int64, offsets));
    return results;
  }
};

template <>
struct Kernel<ops::UnicodeDecodeWithOffsets, Cpu> : Kernel<ops::UnicodeDecode, Cpu> {};

template <>
struct Kernel<ops::UnicodeEncode, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const detail::AppendCharacter append = detail::output_encoding(op);
    const detail::UnicodeErrors errors(op);
    const auto codes = op.input(0).values<std::int32_t>();
    const Dims splits = detail::checked_row_splits(op.input(1), std::ssize(codes));
    std::vector<std::string> texts(splits.size() - 1);
    StopCheck stop = op.stop_check();
    for (Index row = 0; row < std::ssize(texts); ++row) {
      for (Index i = splits[row]; i < splits[row + 1]; ++i, stop.after()) {
        const auto given = static_cast<char32_t>(codes[i]);
        if (const std::optional<char32_t> code = detail::is_unicode_character(given) ? given : errors.substitute(row))
          append(texts[row], *code);
      }
    }
    return {detail::string_vector(std::move(texts))};
  }
};

template <>
struct Kernel<ops::UnicodeTranscode, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const detail::ReadCharacter first_character =
        detail::reader_of_encoding(op.attribute<std::string>("input_encoding"));
    const detail::AppendCharacter append = detail::output_encoding(op);
    const detail::UnicodeErrors errors(op);
    const bool replaces_controls = op.attribute<bool>("replace_control_characters");
    const Tensor& input = op.input(0);
    detail::internals(op).budget().check_array(detail::text_bytes(DType::string, input.data(), input.size()),
                                               sizeof(char32_t));
    Tensor texts = detail::uninitialized_result(op, DType::string, input.shape());
    StopCheck stop = op.stop_check();
    for (Index row = 0; std::string & text : texts.mutable_values<std::string>()) {
      for (std::string_view rest = input.values<std::string>()[row]; !rest.empty(); stop.after()) {
        const auto [read, length] = first_character(rest);
        const bool is_valid = read != detail::Utf8Character::invalid && (read >= ' ' || !replaces_controls);
        if (const std::optional<char32_t> code = is_valid ? read : errors.substitute(row)) append(text, *code);
        rest.remove_prefix(length);
      }
      ++row;
    }
    return {texts};
  }
};

template <>
struct Kernel<ops::EncodeWav, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    constexpr Index header_bytes = 44;
    const Tensor& audio = op.input(0);
    const Index channels = audio.shape()[1];
    const Index rate = op.input(1).item<std::int32_t>();
    require(rate > 0 && channels > 0 && std::in_range<std::int16_t>(channels) &&
                std::in_range<std::uint32_t>(2 * channels * rate) &&
                std::in_range<std::uint32_t>(header_bytes + 2 * audio.size()),
            "a WAV file cannot hold audio of shape {} at {} Hz", audio.shape(), rate);
    std::string file = "RIFF";
    const auto append = [&](Index value, unsigned width) {
      detail::append_integer_bytes(file, static_cast<std::uint32_t>(value), width, std::endian::little);
    };
    append(header_bytes - 8 + 2 * audio.size(), 4);
    file += "WAVEfmt ";
    append(16, 4);  // the size of the chunk
    append(1, 2);   // PCM
    append(channels, 2);
    append(rate, 4);
    append(2 * channels * rate, 4);
    append(2 * channels, 2);
    append(16, 2);  // bits in a sample
    file += "data";
    append(2 * audio.size(), 4);
    file.resize(header_bytes + 2 * audio.size());
    op.stop_check().for_each(audio.size(), [samples = audio.values<float>(), bytes = &file[header_bytes]](Index i) {
      const double level = detail::is_nan(samples[i]) ? 0 : std::clamp(samples[i] * 32768.0, -32768.0, 32767.0);
      const auto bits = static_cast<std::uint16_t>(static_cast<int>(level + std::copysign(0.5, level)));
      bytes[2 * i] = static_cast<char>(bits);
      bytes[2 * i + 1] = static_cast<char>(bits >> 8U);
    });
    return {Tensor::scalar(file)};
  }
};

}  // namespace runnel

#include "bundle.hpp"

#include "../protobuf/message_writer.hpp"
#include "tensor_proto.hpp"
#include "versions.hpp"

#include <runnel/detail/core/files.hpp>

#include <bit>
#include <charconv>

namespace runnel::detail {
namespace {

constexpr std::int64_t bundle_version = 1;

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

/// Encodes a number so that the bytes sort as the numbers do: as many one bits as there are bytes, then the number,
/// highest bit first. A negative number is the encoding of its complement, inverted.
void append_ordered_number(std::string& key, Index number) {
  const auto magnitude = static_cast<std::uint64_t>(number < 0 ? ~number : number);
  const auto length = static_cast<std::size_t>(std::bit_width(magnitude) / 7 + 1);
  for (std::size_t i = 0; i < length; ++i) {
    const std::size_t shift = 8 * (length - 1 - i);
    const std::size_t ones = std::min<std::size_t>(length - std::min(length, 8 * i), 8);
    const std::uint64_t byte = (shift < 64 ? magnitude >> shift : 0) | (0xff00U >> ones);
    key += static_cast<char>(number < 0 ? ~byte : byte);
  }
}

BundleEntry parse_bundle_entry(std::string_view bytes) {
  constexpr FieldsOf field{Proto::bundle_entry};
  constexpr FieldsOf part{Proto::extent};
  const PartialShape shape = parse_shape(Message(bytes_field(bytes, field("shape"))));
  if (!shape.is_complete()) fail(Code::data_loss, "the file is damaged: a tensor has the shape {}", shape);
  BundleEntry entry{number_field(bytes, field("dtype")),
                    shape.dims(),
                    number_field(bytes, field("shard_id")),
                    static_cast<std::uint64_t>(number_field(bytes, field("offset"))),
                    static_cast<std::uint64_t>(number_field(bytes, field("size"))),
                    number_field<std::uint32_t>(bytes, field("crc32c"))};
  for (const std::string_view encoded : repeated_field(bytes, field("slices"))) {
    TensorSlice& slice = entry.slices.emplace_back();
    for (const std::string_view extent : repeated_field(encoded, FieldsOf{Proto::slice}("extent"))) {
      slice.starts.push_back(number_field(extent, part("start")));
      slice.lengths.push_back(number_field(extent, part("length"), TensorSlice::whole_axis));
    }
  }
  return entry;
}

std::string encode_bundle_entry(const BundleEntry& entry) {
  constexpr FieldsOf field{Proto::bundle_entry};
  constexpr FieldsOf part{Proto::extent};
  MessageWriter writer;
  writer.integer(field("dtype"), entry.dtype_number)
      .bytes(field("shape"), encode_shape(entry.shape))
      .integer(field("shard_id"), entry.shard)
      .integer(field("offset"), static_cast<std::int64_t>(entry.offset))
      .integer(field("size"), static_cast<std::int64_t>(entry.size))
      .fixed32(field("crc32c"), entry.checksum);
  for (const TensorSlice& slice : entry.slices) {
    MessageWriter extents;
    for (std::size_t axis = 0; axis < slice.starts.size(); ++axis) {
      MessageWriter extent;
      if (slice.lengths[axis] != TensorSlice::whole_axis) {
        extent.integer(part("start"), slice.starts[axis]).integer(part("length"), slice.lengths[axis]);
      }
      extents.bytes(FieldsOf{Proto::slice}("extent"), extent.finish());
    }
    writer.bytes(field("slices"), extents.finish());
  }
  return writer.finish();
}

/// Returns the number of shards.
std::int64_t parse_bundle_header(std::string_view header) {
  constexpr FieldsOf field{Proto::bundle_header};
  // TensorFlow's first format is a table too, with a message under the empty key where this has a number.
  if (header.starts_with('\n')) {
    fail(Code::unimplemented, "this is a checkpoint of the V1 format; restore it in TensorFlow, and save it again");
  }
  if (number_field(header, field("endianness")) != 0) {
    fail(Code::unimplemented, "the checkpoint was written on a big-endian machine");
  }
  check_consumer(bytes_field(header, field("version")), bundle_version);
  return number_field(header, field("num_shards"));
}

}  // namespace

Shape TensorSlice::shape_within(const Shape& shape) const {
  bool is_within = std::cmp_equal(starts.size(), shape.rank());
  Dims dims;
  for (int axis = 0; is_within && axis < shape.rank(); ++axis) {
    const Index length = dims.emplace_back(lengths[axis] == whole_axis ? shape[axis] : lengths[axis]);
    is_within = starts[axis] >= 0 && length >= 0 && starts[axis] <= shape[axis] - length;
  }
  require(is_within, "the slice from {} of lengths {} does not lie within the shape {}", starts, lengths, shape);
  return dims;
}

SliceSpec::SliceSpec(std::string_view text) {
  const auto check = [&](bool holds) {
    if (!holds) fail(Code::invalid_argument, R"({} is not a shape and a slice, as "4 6 0,2:-" is)", quote(text));
  };
  const auto number = [&](std::string_view digits) {
    Index value = 0;
    const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    check(error == std::errc() && stop == digits.data() + digits.size() && value >= 0);
    return value;
  };
  const std::vector<std::string_view> words = split_at(text, ' ');
  check(words.size() >= 2);
  Dims dims;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) dims.push_back(number(words[i]));
  shape = dims;
  for (const std::string_view extent : split_at(words.back(), ':')) {
    const std::vector<std::string_view> numbers = split_at(extent, ',');
    check(extent == "-" || numbers.size() == 2);
    slice.starts.push_back(extent == "-" ? 0 : number(numbers[0]));
    slice.lengths.push_back(extent == "-" ? TensorSlice::whole_axis : number(numbers[1]));
  }
}

BundleIndex BundleIndex::parse(std::string_view file) {
  const SortedTable table = parse_sorted_table(file);
  if (!table.contains("")) fail(Code::data_loss, "the file is damaged: it has no header");
  try {
    BundleIndex index{parse_bundle_header(table.at(""))};
    for (const auto& [key, value] : table) {
      if (key.empty()) continue;
      const BundleEntry& entry = index.entries.emplace(key, parse_bundle_entry(value)).first->second;
      if (entry.shard < 0 || entry.shard >= index.shard_count) {
        fail(Code::data_loss, "the file is damaged: {} is in shard {} of {}", quote(key), entry.shard,
             index.shard_count);
      }
    }
    return index;
  } catch (const protozero::exception&) {
    rethrow_as_damage("the index of a checkpoint");
  }
}

std::string BundleIndex::serialize() const {
  constexpr FieldsOf field{Proto::bundle_header};
  const std::string version = MessageWriter().integer(FieldsOf{Proto::versions}("producer"), bundle_version).finish();
  SortedTable table;
  table[""] = MessageWriter().integer(field("num_shards"), shard_count).bytes(field("version"), version).finish();
  for (const auto& [key, entry] : entries) table[key] = encode_bundle_entry(entry);
  return serialize_sorted_table(table);
}

std::string slice_key(std::string_view name, const TensorSlice& slice) {
  std::string key(1, '\0');
  for (const char c : name) {
    key += c;
    if (c == '\0' || c == '\xff') key += static_cast<char>(~c);
  }
  key += {'\0', '\1', static_cast<char>(slice.starts.empty() ? 0 : 1)};  // the name's end, and the bytes of the rank
  if (!slice.starts.empty()) key += static_cast<char>(slice.starts.size());
  for (std::size_t axis = 0; axis < slice.starts.size(); ++axis) {
    append_ordered_number(key, slice.starts[axis]);
    append_ordered_number(key, slice.lengths[axis]);
  }
  return key;
}

std::string sharded_name(std::string_view base, Index shard, Index count) {
  const auto padded = [](Index number) {
    std::string text = std::to_string(number);
    return text.insert(number < 0 ? 1 : 0, 5 - std::min<std::size_t>(text.size(), 5), '0');
  };
  return detail::format("{}-{}-of-{}", base, padded(shard), padded(count));
}

std::string shard_path(std::string_view prefix, Index shard, Index count) {
  return sharded_name(std::string(prefix) + ".data", shard, count);
}

bool is_ending_of_shard(std::string_view text) {
  std::string form(text);
  std::ranges::replace_if(form, [](char c) { return c >= '0' && c <= '9'; }, '0');
  return form == shard_path("", 0, 0);
}

}  // namespace runnel::detail

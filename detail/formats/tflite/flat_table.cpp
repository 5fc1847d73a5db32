#include "flat_table.hpp"

#include <runnel/core/error.hpp>

// Otherwise the headers need an object from the library's compiled part, to parse numbers in text.
#ifndef FLATBUFFERS_LOCALE_INDEPENDENT
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#endif
#include <flatbuffers/flatbuffers.h>
#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <limits>

namespace runnel::detail::tflite {
namespace {

void require_sound(bool is_sound) {
  if (!is_sound) fail(Code::data_loss, "the TFLite model is damaged or cut short");
}

}  // namespace

/// The library reads numbers where they lie, and so needs the buffer aligned.
class AlignedBytes {
 public:
  explicit AlignedBytes(std::string_view bytes)
      : size_(std::min<std::size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)), start_(bytes.data()) {
    if (reinterpret_cast<std::uintptr_t>(start_) % sizeof(std::uint64_t) == 0) return;
    copy_.resize(size_ / sizeof(std::uint64_t) + 1);
    start_ = std::memcpy(copy_.data(), start_, size_);
  }

  const std::uint8_t* data() const { return static_cast<const std::uint8_t*>(start_); }
  std::size_t size() const { return size_; }

  flexbuffers::Reference flex_root() const {
    std::vector<std::uint8_t> seen;  // keeps the verifier's time linear
    require_sound(size_ > 0 && flexbuffers::VerifyBuffer(data(), size_, &seen));
    return flexbuffers::GetRoot(data(), size_);
  }

 private:
  std::size_t size_;  // a larger file has only weights past this size
  const void* start_;
  std::vector<std::uint64_t> copy_;
};

struct FlatTable::Source {
  explicit Source(std::string_view file)
      : bytes(file), verifier(bytes.data(), bytes.size(), 1, std::numeric_limits<flatbuffers::uoffset_t>::max()) {}

  /// What the offset at this address points to.
  const std::uint8_t* follow(const std::uint8_t* address) const {
    const auto offset = verifier.VerifyOffset(static_cast<std::size_t>(address - bytes.data()));
    require_sound(offset != 0);
    return address + offset;
  }

  AlignedBytes bytes;
  flatbuffers::Verifier verifier;
  std::size_t copied = 0;
};

FlatTable::FlatTable(std::shared_ptr<Source> source, const std::uint8_t* table)
    : source_(std::move(source)), table_(table) {
  require_sound(source_->verifier.VerifyTableStart(table) && source_->verifier.EndTable());
}

FlatTable FlatTable::root_of(std::string_view bytes) {
  const auto source = std::make_shared<Source>(bytes);
  return {source, source->follow(source->bytes.data())};
}

const std::uint8_t* FlatTable::find(int field, std::size_t size) const {
  if (table_ == nullptr) return nullptr;
  const flatbuffers::voffset_t offset = reinterpret_cast<const flatbuffers::Table*>(table_)->GetOptionalFieldOffset(
      flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field)));
  if (offset == 0) return nullptr;
  require_sound(source_->verifier.VerifyFieldStruct(table_, offset, size, 1));
  return table_ + offset;
}

std::string_view FlatTable::elements(int field, std::size_t element_size) const {
  const std::uint8_t* const offset = find(field, sizeof(flatbuffers::uoffset_t));
  if (offset == nullptr) return {};
  const std::uint8_t* const vector = source_->follow(offset);
  require_sound(source_->verifier.VerifyVectorOrString(vector, element_size));
  return {reinterpret_cast<const char*>(vector) + sizeof(flatbuffers::uoffset_t),
          flatbuffers::ReadScalar<flatbuffers::uoffset_t>(vector) * element_size};
}

FlatTable FlatTable::table(int field) const {
  const std::uint8_t* const offset = find(field, sizeof(flatbuffers::uoffset_t));
  return offset != nullptr ? FlatTable(source_, source_->follow(offset)) : FlatTable();
}

std::vector<FlatTable> FlatTable::tables(int field) const {
  const std::string_view offsets = counted(elements(field, sizeof(flatbuffers::uoffset_t)));
  std::vector<FlatTable> found;
  for (std::size_t i = 0; i < offsets.size(); i += sizeof(flatbuffers::uoffset_t)) {
    found.push_back({source_, source_->follow(reinterpret_cast<const std::uint8_t*>(&offsets[i]))});
  }
  return found;
}

std::string_view FlatTable::counted(std::string_view copied) const {
  constexpr std::size_t most_growth = 8;
  if (!copied.empty() && (source_->copied += copied.size()) > most_growth * source_->bytes.size()) {
    fail(Code::resource_exhausted, "the parts of the TFLite model refer to over {} times as much as it holds",
         most_growth);
  }
  return copied;
}

std::vector<std::pair<std::string, double>> flex_numbers(std::string_view bytes) {
  const AlignedBytes aligned(bytes);
  const flexbuffers::Map map = aligned.flex_root().AsMap();
  const flexbuffers::TypedVector keys = map.Keys();
  std::vector<std::pair<std::string, double>> numbers;
  constexpr std::size_t longest_key = 64;
  for (std::size_t i = 0; i < std::min(keys.size(), map.size()); ++i) {
    const flexbuffers::Reference value = map.Values()[i];
    const std::string_view key = keys[i].AsKey();
    if ((value.IsNumeric() || value.IsBool()) && key.size() <= longest_key) numbers.emplace_back(key, value.AsDouble());
  }
  return numbers;
}

std::string last_flex_string(std::string_view bytes) {
  const AlignedBytes aligned(bytes);
  const flexbuffers::Vector strings = aligned.flex_root().AsVector();
  return strings[strings.size() - 1].AsString().str();
}

}  // namespace runnel::detail::tflite

// Reads FlatBuffers with no generated code. The library's verifier checks each field as it is read.
#pragma once

#include <runnel/graph/attributes.hpp>

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail::tflite {

/// A table, or none. In that, every field is absent. Fields are numbered from 0, in the order of the schema. Whatever
/// lies outside the buffer fails with DataLoss.
class FlatTable {
 public:
  FlatTable() = default;

  /// The bytes must outlive every table that is reached from the root.
  static FlatTable root_of(std::string_view bytes);

  explicit operator bool() const { return table_ != nullptr; }

  template <class T>
  T scalar(int field, T absent = {}) const {
    if (const void* stored = find(field, sizeof(T))) std::memcpy(&absent, stored, sizeof(T));
    return absent;
  }

  bool flag(int field, bool absent = false) const { return scalar<std::uint8_t>(field, absent ? 1 : 0) != 0; }
  Index integer(int field, std::int32_t absent = 0) const { return scalar(field, absent); }

  /// A vector of `Stored`, as one of `T`.
  template <class Stored, class T = Stored>
  std::vector<T> vector(int field) const {
    const std::string_view stored = counted(elements(field, sizeof(Stored)));
    std::vector<Stored> values(stored.size() / sizeof(Stored));
    stored.copy(reinterpret_cast<char*>(values.data()), stored.size());
    return {values.begin(), values.end()};
  }

  Dims integers(int field) const { return vector<std::int32_t, Index>(field); }
  std::string text(int field) const { return std::string(counted(bytes(field))); }
  std::string_view bytes(int field) const { return elements(field, 1); }
  FlatTable table(int field) const;
  std::vector<FlatTable> tables(int field) const;

  /// Many tables may point to the same vector, so a small file could make a reader copy without end. This fails once
  /// the copies are many times as large as the file.
  std::string_view counted(std::string_view copied) const;

 private:
  struct Source;

  FlatTable(std::shared_ptr<Source> source, const std::uint8_t* table);

  const std::uint8_t* find(int field, std::size_t size) const;
  std::string_view elements(int field, std::size_t element_size) const;

  std::shared_ptr<Source> source_;
  const std::uint8_t* table_ = nullptr;
};

/// The numbers and the booleans in a FlexBuffer's map, each as a double.
std::vector<std::pair<std::string, double>> flex_numbers(std::string_view bytes);

/// The last string of a FlexBuffer's vector.
std::string last_flex_string(std::string_view bytes);

}  // namespace runnel::detail::tflite

#pragma once

#include <runnel/detail/kernels/decompress.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/detail/text/numbers.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/text_records.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// Cuts records into fields, as RFC 4180 says.
class CsvSplitter {
 public:
  explicit CsvSplitter(const NodeView& op)
      : delimiter_(op.attribute<std::string>("field_delim")[0]),
        has_quotes_(op.attribute<bool>("use_quote_delim")),
        selected_(op.attribute<Dims>("select_cols")),
        wanted_(op.output_count()) {}

  /// The selected fields. What follows the last of those is not read.
  const std::vector<std::string>& split(std::string_view record) {
    fields_.clear();
    column_ = 0;
    std::string_view rest = record;
    while (!rest.empty() && !has_selection()) {
      if (rest[0] == '\n' || rest[0] == '\r') {
        rest.remove_prefix(1);
      } else {
        add(has_quotes_ && rest[0] == '"' ? take_quoted(rest) : take_plain(rest));
      }
    }
    if (record.ends_with(delimiter_) && !has_selection()) add("");
    require(fields_.size() == wanted_, "it has {} fields, not {}", fields_.size(), wanted_);
    return fields_;
  }

 private:
  bool has_selection() const { return !selected_.empty() && fields_.size() == wanted_; }

  void add(std::string field) {
    const Index column = column_++;
    if (!selected_.empty() && selected_[fields_.size()] != column) return;
    require(fields_.size() < wanted_, "it has more than {} fields", wanted_);
    fields_.push_back(std::move(field));
  }

  std::string take_plain(std::string_view& rest) const {
    const std::string_view field = rest.substr(0, rest.find(delimiter_));
    if (field.find_first_of(has_quotes_ ? "\"\r\n" : "\r\n") != std::string_view::npos)
      fail(Code::invalid_argument, "the field {} has a quote or a line break, but is not in quotes", quote(field));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
    return std::string(field);
  }

  std::string take_quoted(std::string_view& rest) const {
    std::string field;
    while (true) {
      const std::size_t end = rest.find('"', 1);
      require(end != std::string_view::npos, "a field lacks its closing quote");
      field += rest.substr(1, end - 1);
      rest.remove_prefix(end + 1);
      if (rest.empty() || rest[0] == delimiter_) break;
      require(rest[0] == '"', "a quote inside a field must be written twice");
      field += '"';
    }
    rest.remove_prefix(rest.empty() ? 0 : 1);
    return field;
  }

  char delimiter_;
  bool has_quotes_;
  Dims selected_;
  std::size_t wanted_;
  std::vector<std::string> fields_;
  Index column_ = 0;
};

/// Writes the fields of one record to the columns of DecodeCSV.
inline void store_csv_fields(const Evaluation& op, const std::vector<std::string>& fields, std::string_view missing,
                             std::vector<Tensor>& columns, Index row) {
  for (int i = 0; i < std::ssize(fields); ++i) {
    const DType dtype = columns[i].dtype();
    if (fields[i].empty() || fields[i] == missing) {
      require(op.input(i + 1).size() == 1, "field {} is missing, and has no default", i);
      SliceCopy(dtype, 1)(op.input(i + 1).data(), 0, columns[i].mutable_data(), row);
    } else if (dtype == DType::string) {
      columns[i].mutable_values<std::string>()[row] = fields[i];
    } else if (!parse_number_into(fields[i], dtype, columns[i].mutable_data(), row)) {
      fail(Code::invalid_argument, "field {} is not a valid {}: {}", i, dtype, quote(fields[i]));
    }
  }
}

}  // namespace detail

template <>
struct Kernel<ops::DecodeCSV, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto records = op.input(0).values<std::string>();
    std::vector<Tensor> columns;
    std::size_t default_text = 1;
    for (int field = 0; field < op.output_count(); ++field) {
      columns.push_back(detail::uninitialized_result(op, op.output_dtype(field), op.input(0).shape()));
      default_text += detail::longest_text(op.input(field + 1));
    }
    detail::internals(op).budget().check_array(records.size(), default_text);
    detail::CsvSplitter splitter(op);
    const auto missing = op.attribute<std::string>("na_value");
    StopCheck stop = op.stop_check();
    for (Index row = 0; row < std::ssize(records); ++row) {
      stop.after(std::ssize(records[row]) + 1);
      try {
        detail::store_csv_fields(op, splitter.split(records[row]), missing, columns, row);
      } catch (const Error&) {
        detail::rethrow_in(detail::format("record {}", row));
      }
    }
    return columns;
  }
};

template <>
struct Kernel<ops::DecodeCompressed, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto compression = op.attribute<std::string>("compression_type");
    if (compression.empty()) return {op.input(0)};
    const detail::MemoryBudget budget = detail::internals(op).budget();
    detail::Reservation held(budget);
    Tensor contents = detail::uninitialized_result(op, DType::string, op.input(0).shape());
    StopCheck stop = op.stop_check();
    std::ranges::transform(
        op.input(0).values<std::string>(), contents.mutable_values<std::string>().begin(),
        [&](std::string_view bytes) { return detail::decompress(bytes, compression == "GZIP", held, budget, stop); });
    return {contents};
  }
};

template <>
struct Kernel<ops::UnsortedSegmentJoin, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Shape& shape = op.input(0).shape();
    const Shape item = detail::slice_dims(shape.dims(), op.input(1).shape().rank(), shape.rank());
    const Index segments = detail::to_integers(op.input(2))[0];
    const auto separator = op.attribute<std::string>("separator");
    detail::internals(op).budget().check_array(shape.size(), separator.size() + 1);
    Tensor joined = detail::uninitialized_result(op, DType::string, detail::join_dims({segments}, item.dims()));
    const std::string* next = op.input(0).values<std::string>().data();
    StopCheck stop = op.stop_check();
    for (const Index id : detail::to_integers(op.input(1))) {
      require(id >= 0 && id < segments, "the segment id {} is outside [0, {})", id, segments);
      for (std::string& text : joined.mutable_values<std::string>().subspan(id * item.size(), item.size())) {
        if (!text.empty()) text += separator;  // as in TensorFlow, none follows empty strings at the start
        stop.after(std::ssize(*next) + 1);
        text += *next++;
      }
    }
    return {joined};
  }
};

}  // namespace runnel

#include <runnel/core/files.hpp>
#include <runnel/kernels/cpu/table.hpp>

#include "../text/numbers.hpp"
#include "lookup_table.hpp"

#include <algorithm>

namespace runnel {
namespace detail {
namespace {

LookupTable& table_input(const Evaluation& op) { return object_as<LookupTable>(handle_of(op.input(0))); }

/// The lines of a vocabulary file: the first `count`, or all for -1.
class Vocabulary {
 public:
  Vocabulary(std::string_view text, Index count) {
    require(!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff"), "it is UTF-16; save it as UTF-8");
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    text = text.substr(0, text.find_last_not_of("\r\n") + 1);
    require(text.find('\n') != std::string_view::npos || text.find('\r') == std::string_view::npos,
            "its lines end in CR alone; save it with LF or CRLF");
    while (!text.empty() && std::ssize(lines_) != count) {
      std::string& line = lines_.emplace_back(text.substr(0, text.find('\n')));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      std::erase(line, '\r');
      require(!line.empty(), "line {} is empty", lines_.size());
    }
    require(count < 0 || std::ssize(lines_) == count, "vocab_size is {}, but it has {} lines", count, lines_.size());
    require(!lines_.empty(), "it is empty");
  }

  /// A column from 0, or -1 for the lines' numbers from `offset`, or -2 for the whole lines.
  Tensor column(Index index, DType dtype, char delimiter, Index offset) const {
    require(index != -1 || dtype == DType::int64, "line numbers are int64, but the table takes {}", dtype);
    require((parsable_dtypes | dtypes::strings).contains(dtype), "{} cannot be read from text", dtype);
    Tensor values(dtype, {std::ssize(lines_)});
    for (Index line = 0; line < values.size(); ++line) {
      if (index == -1) {
        require(!__builtin_add_overflow(line, offset, &values.mutable_values<Index>()[line]), "the offset overflows");
      } else if (const std::string_view text = field(line, index, delimiter); dtype == DType::string) {
        values.mutable_values<std::string>()[line] = text;
      } else if (!parse_number_into(text, dtype, values.mutable_data(), line)) {
        fail(Code::invalid_argument, "{} in line {} is not a valid {}", quote(text), line + 1, dtype);
      }
    }
    return values;
  }

 private:
  std::string_view field(Index line, Index index, char delimiter) const {
    std::string_view rest = lines_[line];
    if (index == -2) return rest;
    for (Index skipped = 0; skipped < index; ++skipped) {
      const std::size_t end = rest.find(delimiter);
      if (end == std::string_view::npos) {
        fail(Code::invalid_argument, "line {} has no column {} when split at {}: {}", line + 1, index,
             quote({&delimiter, 1}), quote(lines_[line]));
      }
      rest.remove_prefix(end + 1);
    }
    return rest.substr(0, rest.find(delimiter));
  }

  std::vector<std::string> lines_;
};

}  // namespace
}  // namespace detail

Launch Kernel<ops::LookupTableFindV2, Cpu>::bind(Binding& op) {
  return [keys = op.shape(1), fallback = op.shape(2), key_dtype = op.dtype(1),
          value_dtype = op.dtype(2)](const Call& call) {
    const auto& table = detail::object_as<detail::LookupTable>(*call.input<detail::Handle>(0));
    table.require_dtypes(key_dtype, value_dtype);
    require(fallback.rank() > 0 || table.value_shape().rank() == 0,
            "the default value is a scalar, but the table's values have the shape {}", table.value_shape());
    table.find(call.input(1), keys.size(), call.input(2), fallback != table.value_shape(), call.output());
  };
}

Launch Kernel<ops::LookupTableSizeV2, Cpu>::bind(Binding& /*op*/) {
  return [](const Call& call) {
    *call.output<Index>() = detail::object_as<detail::LookupTable>(*call.input<detail::Handle>(0)).size();
  };
}

std::vector<Tensor> Kernel<ops::LookupTableInsertV2, Cpu>::compute(const Evaluation& op) {
  detail::table_input(op).insert(op.input(1), op.input(2));
  return {};
}

std::vector<Tensor> Kernel<ops::LookupTableImportV2, Cpu>::compute(const Evaluation& op) {
  detail::table_input(op).replace_entries(op.input(1), op.input(2));
  return {};
}

std::vector<Tensor> Kernel<ops::LookupTableRemoveV2, Cpu>::compute(const Evaluation& op) {
  detail::table_input(op).remove(op.input(1));
  return {};
}

std::vector<Tensor> Kernel<ops::LookupTableExportV2, Cpu>::compute(const Evaluation& op) {
  detail::table_input(op).require_dtypes(op.output_dtype(0), op.output_dtype(1));
  return detail::table_input(op).entries();
}

std::vector<Tensor> Kernel<ops::InitializeTableV2, Cpu>::compute(const Evaluation& op) {
  detail::table_input(op).fill_once(op.input(1), op.input(2));
  return {};
}

std::vector<Tensor> Kernel<ops::InitializeTableFromTextFileV2, Cpu>::compute(const Evaluation& op) {
  detail::LookupTable& table = detail::table_input(op);
  if (table.is_filled()) return {};  // several nodes may share a table, and each has its own initialiser
  const auto& path = op.input(1).item<std::string>();
  require(!path.empty(), "the file's name is empty");
  const std::string text = detail::read_model_file(op.files(), path);
  try {
    const detail::Vocabulary vocabulary(text, op.attribute<Index>("vocab_size"));
    const auto column = [&](std::string_view index, DType dtype) {
      return vocabulary.column(op.attribute<Index>(index), dtype, op.attribute<std::string>("delimiter")[0],
                               op.attribute<Index>("offset"));
    };
    table.fill_once(column("key_index", table.key_dtype()), column("value_index", table.value_dtype()));
  } catch (const Error&) {
    detail::rethrow_in(detail::format("the vocabulary file {}", detail::quote(path)));
  }
  return {};
}

}  // namespace runnel

#pragma once

#include <runnel/detail/core/files.hpp>
#include <runnel/detail/ops/lookup_table.hpp>
#include <runnel/detail/text/numbers.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/table.hpp>

#include <algorithm>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

inline LookupTable& table_input(const Evaluation& op) { return object_as<LookupTable>(handle_of(op.input(0))); }

/// The lines of a vocabulary file: the first `count`, or all for -1. It keeps no copy of them, since a large
/// vocabulary is most of its model's memory.
class VocabularyFile {
 public:
  VocabularyFile(std::string_view text, Index count, StopCheck stop) : stop_(stop) {
    require(!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff"), "it is UTF-16; save it as UTF-8");
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    text_ = text.substr(0, text.find_last_not_of("\r\n") + 1);
    require(text_.find('\n') != std::string_view::npos || text_.find('\r') == std::string_view::npos,
            "its lines end in CR alone; save it with LF or CRLF");
    for (std::string_view rest = text_; !rest.empty() && size_ != count; stop.after()) {
      ++size_;
      require(take_line(rest).find_first_not_of('\r') != std::string_view::npos, "line {} is empty", size_);
    }
    require(count < 0 || size_ == count, "vocab_size is {}, but it has {} lines", count, size_);
    require(size_ > 0, "it is empty");
  }

  /// The most bytes that a column of this dtype can take.
  std::size_t column_bytes(DType dtype, const MemoryBudget& budget) const {
    return budget.check_tensor(dtype, Shape{size_}) + (dtype == DType::string ? text_.size() : 0);
  }

  /// The values of one column, where `index` counts from 0. An index of -1 gives the numbers of the lines, starting at
  /// `offset`, and -2 gives the whole lines.
  Tensor column(Index index, DType dtype, char delimiter, Index offset) const {
    require(index != -1 || dtype == DType::int64, "line numbers are int64, but the table takes {}", dtype);
    require((parsable_dtypes | dtypes::strings).contains(dtype), "{} cannot be read from text", dtype);
    Tensor values(dtype, {size_});
    std::string_view rest = text_;
    std::string line;
    StopCheck(stop_).for_each(size_, [&](Index row) {
      if (index == -1) {
        require(!__builtin_add_overflow(row, offset, &values.mutable_values<Index>()[row]), "the offset overflows");
        return;
      }
      std::erase(line = take_line(rest), '\r');
      const std::string_view text = field(line, row + 1, index, delimiter);
      if (dtype == DType::string) {
        values.mutable_values<std::string>()[row] =
            std::string(text);  // assigning a view could allocate twice its size
      } else if (!parse_number_into(text, dtype, values.mutable_data(), row)) {
        fail(Code::invalid_argument, "{} in line {} is not a valid {}", quote(text), row + 1, dtype);
      }
    });
    return values;
  }

 private:
  static std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
  }

  static std::string_view field(std::string_view line, Index number, Index index, char delimiter) {
    if (index == -2) return line;
    std::string_view rest = line;
    for (Index skipped = 0; skipped < index; ++skipped) {
      const std::size_t end = rest.find(delimiter);
      if (end == std::string_view::npos) {
        fail(Code::invalid_argument, "line {} has no column {} when split at {}: {}", number, index,
             quote({&delimiter, 1}), quote(line));
      }
      rest.remove_prefix(end + 1);
    }
    return rest.substr(0, rest.find(delimiter));
  }

  std::string_view text_;
  Index size_ = 0;
  StopCheck stop_;
};

}  // namespace detail

template <class Op>
  requires std::derived_from<Op, detail::AnonymousTable<Op::is_mutable>>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Attributes& attributes = detail::internals(op).operands().attributes;
    std::optional<detail::DenseBuckets> buckets;
    if (op.input_count() > 0) buckets.emplace(attributes, op.input(0), op.input(1));
    const detail::Handle table =
        std::make_shared<detail::LookupTable>("anonymous", attributes, Op::is_mutable, std::move(buckets));
    table->count_against(detail::internals(op).budget());
    return {detail::handle_tensor(DType::resource, table)};
  }
};

template <>
struct Kernel<ops::LookupTableFindV2, Cpu> {
  static Launch bind(Binding& op) {
    return [keys = op.shape(1), fallback = op.shape(2), key_dtype = op.dtype(1),
            value_dtype = op.dtype(2)](const Call& call) {
      const auto& table = detail::object_as<detail::LookupTable>(*call.input<detail::Handle>(0));
      table.require_dtypes(key_dtype, value_dtype);
      require(fallback.rank() > 0 || table.value_shape().rank() == 0,
              "the default value is a scalar, but the table's values have the shape {}", table.value_shape());
      table.find(call.input(1), keys.size(), call.input(2), fallback != table.value_shape(), call.output(),
                 call.stop_check());
    };
  }
};

template <>
struct Kernel<ops::LookupTableFind, Cpu> : Kernel<ops::LookupTableFindV2, Cpu> {};

template <>
struct Kernel<ops::LookupTableInsertV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::table_input(op).insert(op.input(1), op.input(2));
    return {};
  }
};

template <>
struct Kernel<ops::LookupTableInsert, Cpu> : Kernel<ops::LookupTableInsertV2, Cpu> {};

template <>
struct Kernel<ops::LookupTableImportV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::table_input(op).replace_entries(op.input(1), op.input(2), op.stop_check());
    return {};
  }
};

template <>
struct Kernel<ops::LookupTableImport, Cpu> : Kernel<ops::LookupTableImportV2, Cpu> {};

template <>
struct Kernel<ops::LookupTableRemoveV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::table_input(op).remove(op.input(1));
    return {};
  }
};

template <>
struct Kernel<ops::LookupTableSizeV2, Cpu> {
  static Launch bind(Binding& /*op*/) {
    return [](const Call& call) {
      *call.output<Index>() = detail::object_as<detail::LookupTable>(*call.input<detail::Handle>(0)).size();
    };
  }
};

template <>
struct Kernel<ops::LookupTableSize, Cpu> : Kernel<ops::LookupTableSizeV2, Cpu> {};

template <>
struct Kernel<ops::LookupTableExportV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::table_input(op).require_dtypes(op.output_dtype(0), op.output_dtype(1));
    return detail::table_input(op).entries();
  }
};

template <>
struct Kernel<ops::LookupTableExport, Cpu> : Kernel<ops::LookupTableExportV2, Cpu> {};

template <>
struct Kernel<ops::InitializeTableV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::table_input(op).fill_once(op.input(1), op.input(2), op.stop_check());
    return {};
  }
};

template <>
struct Kernel<ops::InitializeTable, Cpu> : Kernel<ops::InitializeTableV2, Cpu> {};

template <>
struct Kernel<ops::InitializeTableFromTextFileV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::LookupTable& table = detail::table_input(op);
    if (table.is_filled()) return {};  // several nodes may share a table, and each has its own initialiser
    const auto& path = op.input(1).item<std::string>();
    require(!path.empty(), "the file's name is empty");
    const detail::MemoryBudget budget = detail::internals(op).budget();
    const auto read_columns = [&](const std::string& text) {
      const detail::VocabularyFile vocabulary(text, op.attribute<Index>("vocab_size"), op.stop_check());
      budget.check_room(text.size() + vocabulary.column_bytes(table.key_dtype(), budget) +
                        vocabulary.column_bytes(table.value_dtype(), budget));
      const auto column = [&](std::string_view index, DType dtype) {
        return vocabulary.column(op.attribute<Index>(index), dtype, op.attribute<std::string>("delimiter")[0],
                                 op.attribute<Index>("offset"));
      };
      return std::pair{column("key_index", table.key_dtype()), column("value_index", table.value_dtype())};
    };
    std::string text = detail::read_model_file(detail::files_of(op).get(), path, budget);
    try {
      auto [keys, values] = read_columns(std::exchange(text, {}));  // the text is gone before the index is made
      table.fill_once_taking(std::move(keys), std::move(values), op.stop_check());
    } catch (const Error&) {
      detail::rethrow_in(detail::format("the vocabulary file {}", detail::quote(path)));
    }
    return {};
  }
};

template <>
struct Kernel<ops::InitializeTableFromTextFile, Cpu> : Kernel<ops::InitializeTableFromTextFileV2, Cpu> {};

}  // namespace runnel

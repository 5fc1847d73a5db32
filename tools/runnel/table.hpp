#pragma once

#include "formats.hpp"

#include <runnel/runnel.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::cli {

/// A CSV file as spreadsheets, pandas and NumPy save it: with commas, semicolons, tabs or spaces between its cells, and
/// perhaps with a header, comments, empty rows and decimal commas.
class Table {
 public:
  /// Only a table for one input of numbers may have comments, and spaces between its cells.
  Table(std::string_view text, const std::optional<TensorInfo>& only_input);

  /// The names of the columns, if there is a header.
  const Cells& first_row() const { return rows_.front().cells; }

  /// The column that has the input's name, if the input takes one column; else all the cells below any header.
  Tensor value_for(const TensorInfo& input) const;

 private:
  struct Row {
    std::size_t number;  // from 1, as a spreadsheet counts
    Cells cells;
  };

  bool split(std::string_view text, char delimiter);
  void choose_delimiter(std::string_view text, bool is_one_column_of_numbers);
  bool has_header() const;
  bool has_row_names() const;
  void read_decimal_commas(std::span<std::string> cells) const;
  Tensor cells_of(std::size_t first_row, std::size_t first_column, std::size_t end_column, DType dtype) const;

  bool has_only_numbers_;
  char delimiter_ = ',';
  std::vector<Row> rows_;  // at least one, all of one length, and none with only empty cells
};

}  // namespace runnel::cli

#include "table.hpp"

#include "conversion.hpp"
#include "text_file.hpp"

#include <runnel/io/quote.hpp>

#include <algorithm>
#include <functional>

namespace runnel::cli {
namespace {

constexpr char no_delimiter = '\0';  // which plain text cannot hold

bool has_letter(std::string_view text, char letter) { return text.find(letter) != std::string_view::npos; }

std::string with_decimal_point(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  return cell;
}

bool is_numeric_cell(const std::string& cell) { return parse_number(with_decimal_point(cell)).has_value(); }

/// As 1,234 could be.
bool may_have_thousands(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::size_t comma = cell.find(',');
  return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && !cell.starts_with('0');
}

/// NumPy writes its header as comments. They become empty lines, so that the others keep their numbers. Further down, a
/// # is more likely a spreadsheet's error, such as #N/A, and must not hide its row.
std::string without_comments(std::string_view text) {
  std::string kept;
  for (; text.starts_with("# ") || text.starts_with("#\n"); kept += '\n')
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return kept.append(text);
}

bool takes_one_column(const TensorInfo& input) {
  return input.shape.rank() == 0 || input.shape.rank() == 1 || (input.shape.rank() == 2 && input.shape.back() == 1);
}

}  // namespace

Table::Table(std::string_view text, const std::optional<TensorInfo>& only_input)
    : has_only_numbers_(only_input && only_input->dtype != DType::string) {
  std::string kept = has_only_numbers_ ? without_comments(text) : std::string(text);
  if (kept.starts_with("sep=") && kept.find('\n') == 5) {  // as Excel reads it
    const char delimiter = kept[4];
    split(kept.erase(0, 5), delimiter);
  } else {
    choose_delimiter(kept, has_only_numbers_ && only_input && takes_one_column(*only_input));
  }
  require(!rows_.empty(), "it has no rows");
  for (const auto& [number, cells] : rows_) {
    require(cells.size() == first_row().size(), "row {} has {} cells, but row {} has {}", number, cells.size(),
            rows_.front().number, first_row().size());
  }
}

/// Returns whether all the rows have the same number of cells, and more than one.
bool Table::split(std::string_view text, char delimiter) {
  delimiter_ = delimiter;
  rows_.clear();
  std::size_t columns = 0;
  for (std::size_t number = 0; Cells & cells : split_csv(text, delimiter)) {
    ++number;
    if (delimiter == ' ') std::erase(cells, "");
    const auto last = std::find_if_not(cells.rbegin(), cells.rend(), std::mem_fn(&std::string::empty));
    if (last == cells.rend()) continue;
    columns = std::max<std::size_t>(columns, cells.rend() - last);
    rows_.push_back({number, std::move(cells)});
  }
  const auto is_whole = [this](const Row& row) { return row.cells.size() == first_row().size(); };
  const bool has_split = !rows_.empty() && first_row().size() > 1 && std::ranges::all_of(rows_, is_whole);
  // A spreadsheet also saves the empty columns that have ever been formatted.
  for (Row& row : rows_) row.cells.resize(std::min(row.cells.size(), columns));
  return has_split;
}

void Table::choose_delimiter(std::string_view text, bool is_one_column_of_numbers) {
  for (const char delimiter : {'\t', ';', ',', ' '}) {
    if ((delimiter != ' ' || has_only_numbers_) && split(text, delimiter)) return;
  }
  // So it has one column, in which a comma may be a decimal one; or else its rows differ in length.
  split(text, no_delimiter);
  const auto is_number = [](const Row& row) { return is_numeric_cell(row.cells.front()); };
  if (rows_.empty()) return;
  const std::string first = first_row().front();
  if (is_one_column_of_numbers && (is_number(rows_.front()) || !has_letter(first, ',')) &&
      std::all_of(rows_.begin() + 1, rows_.end(), is_number)) {
    return;
  }
  split(text, has_letter(first, '\t') ? '\t' : (has_letter(first, ';') ? ';' : ','));
}

/// pandas and R write the rows' names in a first column that has no name itself.
bool Table::has_row_names() const {
  if (!first_row().front().empty()) return false;
  const auto has_own_position = [this](const Row& row) {
    return row.cells.front() == std::to_string(&row - rows_.data() - 1);
  };
  return std::ranges::none_of(first_row(), is_numeric_cell) ||
         (rows_.size() > 1 && std::all_of(rows_.begin() + 1, rows_.end(), has_own_position));
}

bool Table::has_header() const {
  if (has_row_names() || std::ranges::none_of(first_row(), is_numeric_cell)) return true;
  const auto has_fractions = [](const Row& row) {
    return std::ranges::all_of(row.cells,
                               [](const std::string& cell) { return cell.find_first_of(".,e") != std::string::npos; });
  };
  const auto is_own_position = [this](const std::string& cell) {
    return cell == std::to_string(&cell - first_row().data());
  };
  require(first_row().size() == 1 || rows_.size() == 1 || !std::ranges::all_of(first_row(), is_own_position) ||
              !std::all_of(rows_.begin() + 1, rows_.end(), has_fractions),
          "its first row counts from 0, so it could be data or the header that pandas writes; save it with "
          "header=False, or write the data as 0.0, 1.0 and so on");
  return false;
}

void Table::read_decimal_commas(std::span<std::string> cells) const {
  const auto has_comma = [](const std::string& cell) { return has_letter(cell, ','); };
  const auto comma = std::ranges::find_if(cells, has_comma);
  if (comma == cells.end()) return;
  const auto point = std::ranges::find_if(cells, [](const std::string& cell) { return has_letter(cell, '.'); });
  constexpr const char* advice = "save it without separators of thousands, and with one kind of decimal mark";
  if (point != cells.end())
    fail(Code::invalid_argument, "it has both {} and {}; {}", quote(*comma), quote(*point), advice);
  const auto is_ambiguous = [&](const std::string& cell) { return !has_comma(cell) || may_have_thousands(cell); };
  require(delimiter_ == ';' || !std::ranges::all_of(cells, is_ambiguous),
          "the comma in {} could be a decimal one or separate thousands; save it with decimal points, or with "
          "semicolons between the cells",
          quote(*comma));
  for (std::string& cell : cells) cell = with_decimal_point(cell);
}

Tensor Table::cells_of(std::size_t first_row, std::size_t first_column, std::size_t end_column, DType dtype) const {
  require(first_row < rows_.size(), "it has a header, but no rows of data");
  Tensor texts(DType::string,
               {static_cast<Index>(rows_.size() - first_row), static_cast<Index>(end_column - first_column)});
  auto next = texts.mutable_values<std::string>().begin();
  for (const auto& [number, cells] : std::span(rows_).subspan(first_row)) {
    for (std::size_t column = first_column; column < end_column; ++column) {
      const std::string& cell = *next++ = cells[column];
      if (dtype == DType::string) require_utf8(cell);
      require(dtype == DType::string || is_numeric_cell(cell), "row {}, column {}: {} is not a number", number,
              column + 1, cell.empty() ? "an empty cell" : quote(cell));
    }
  }
  if (dtype != DType::string) read_decimal_commas(texts.mutable_values<std::string>());
  return parsed(texts, dtype);
}

Tensor Table::value_for(const TensorInfo& input) const {
  const std::size_t named = std::ranges::find(first_row(), input.key) - first_row().begin();
  const bool is_text = input.dtype == DType::string;
  const bool takes_named = named < first_row().size() && (takes_one_column(input) || is_text || !has_only_numbers_);
  const Tensor table = takes_named ? cells_of(1, named, named + 1, input.dtype)
                       : is_text
                           ? cells_of(0, 0, first_row().size(), input.dtype)
                           : cells_of(has_header() ? 1 : 0, has_row_names() ? 1 : 0, first_row().size(), input.dtype);
  const Index rows = table.shape()[0];
  const Index columns = table.shape()[1];
  if (rows == 1 || columns == 1) {
    const Tensor line = first_fit(table, input.shape, {table.shape(), {table.size()}, {}});
    if (compatible(line.shape(), input.shape)) return line;
  }
  // Each row may be one example, such as a small picture.
  Dims examples = input.shape.dims();
  if (!examples.empty()) examples.front() = rows;
  Tensor fitted =
      first_fit(table, input.shape, {table.shape(), std::ranges::all_of(examples, is_known) ? examples : Dims()});
  require(compatible(fitted.shape(), input.shape) || columns != 2 || delimiter_ != ',' || !takes_one_column(input),
          "it has 2 columns, but the input takes one; if those commas are decimal ones, give the column a header");
  return fitted;
}

}  // namespace runnel::cli

// CSV, through libcsv.

#include "formats.hpp"

#include <csv.h>

#include <memory>

namespace runnel::cli {

std::vector<Cells> split_csv(std::string_view text, char delimiter) {
  using Rows = std::vector<Cells>;
  Rows rows(1);
  const auto end_cell = [](void* cell, std::size_t size, void* to) {
    static_cast<Rows*>(to)->back().emplace_back(size > 0 ? static_cast<const char*>(cell) : "", size);
  };
  const auto end_row = [](int /*last_letter*/, void* to) { static_cast<Rows*>(to)->emplace_back(); };
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> freeing(&parser, &csv_free);
  csv_set_delim(&parser, delimiter);
  if (csv_parse(&parser, text.data(), text.size(), end_cell, end_row, &rows) != text.size())
    fail(Code::resource_exhausted, "row {}: {}", rows.size(), csv_strerror(csv_error(&parser)));
  csv_fini(&parser, end_cell, end_row, &rows);
  return rows;
}

}  // namespace runnel::cli

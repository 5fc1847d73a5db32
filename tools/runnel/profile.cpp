#include "profile.hpp"

#include "formatting.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>

namespace runnel::cli {
namespace {

std::string table(const std::vector<Profile::Row>& rows, std::string_view title) {
  constexpr std::size_t most_rows = 15;
  double total = 0;
  for (const Profile::Row& row : rows) total += row.microseconds;
  std::string text = fmt::format("\n{:>12} {:>6} {:>7} {:>8}  {}\n", "us a run", "share", "steps", "GFLOP/s", title);
  for (const Profile::Row& row : std::span(rows).first(std::min(rows.size(), most_rows))) {
    text += fmt::format("{:12.2f} {:5.1f}% {:7.0f} {:>8}  {}\n", row.microseconds, 100 * row.microseconds / total,
                        row.steps, row.operations > 0 ? fmt::format("{:.1f}", row.gflops()) : "-",
                        row.node.empty() ? row.op : fmt::format("{} ({})", quote_if_needed(row.node), row.op));
  }
  return rows.size() > most_rows ? text + fmt::format("{:38}and {} more\n", "", rows.size() - most_rows) : text;
}

}  // namespace

void Profile::add_run(std::span<const TraceEvent> steps) {
  ++runs_;
  for (const TraceEvent& event : steps) {
    const TraceLabel& label = *event.label;
    if (label.category != TraceCategory::op) continue;  // a loop's time is that of the steps inside it
    const std::string op = label.ops();
    for (Row* row : {&ops_.try_emplace(op, Row{op}).first->second,
                     &nodes_.try_emplace(label.name, Row{op, label.name}).first->second}) {
      ++row->steps;
      row->microseconds += std::chrono::duration<double, std::micro>(event.duration).count();
      row->operations += label.operations;
    }
  }
}

std::vector<Profile::Row> Profile::ranked(const Totals& totals) const {
  std::vector<Row> rows;
  for (const auto& [key, total] : totals) {
    rows.push_back({total.op, total.node, total.steps / runs_, total.microseconds / runs_, total.operations / runs_});
  }
  std::ranges::sort(rows, {}, [](const Row& row) { return std::tuple(-row.microseconds, row.op, row.node); });
  return rows;
}

std::string Profile::text() const { return table(by_op(), "op") + table(by_node(), "node"); }

}  // namespace runnel::cli

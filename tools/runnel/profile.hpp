#pragma once

#include <runnel/trace/trace.hpp>

#include <map>
#include <span>
#include <string>
#include <vector>

namespace runnel::cli {

/// Where the time of some runs went.
class Profile {
 public:
  /// The cost of an op or a node in one run, averaged over all the runs.
  struct Row {
    std::string op;  // with those that are fused into it
    std::string node{};
    double steps = 0;
    double microseconds = 0;
    double operations = 0;

    double gflops() const { return microseconds > 0 ? operations / microseconds / 1000 : 0; }
  };

  void add_run(std::span<const TraceEvent> steps);

  /// The costliest first.
  std::vector<Row> by_op() const { return ranked(ops_); }
  std::vector<Row> by_node() const { return ranked(nodes_); }
  std::string text() const;

 private:
  using Totals = std::map<std::string, Row>;

  std::vector<Row> ranked(const Totals& totals) const;

  Totals ops_;
  Totals nodes_;
  int runs_ = 0;
};

}  // namespace runnel::cli

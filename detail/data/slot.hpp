#pragma once

#include "stage.hpp"

#include <map>
#include <mutex>
#include <optional>

namespace runnel::detail {

struct Batching {
  Index size;
  data::Remainder remainder;
};

/// One result of a stage that works ahead, while its calls fill it: an element, or a batch with a row for each call.
/// What it gives does not depend on the order in which they end.
class ResultSlot {
 public:
  ResultSlot(std::optional<Batching> batching, const MemoryBudget& budget) : batching_(batching), budget_(&budget) {}

  /// Threads may put different rows at once. An empty item means that the input ends at that row.
  void put(Index row, NextItem item);

  struct Result {
    NextItem item;
    bool ends_input = false;
  };
  /// It may be called once the first `rows` have been put, and no more will be.
  Result take(Index rows);

 private:
  bool try_to_write(Index row, const Components& element);
  Result rebuild(Index rows);

  std::optional<Batching> batching_;
  const MemoryBudget* budget_;
  Reservation reservation_{*budget_};  // for `other_rows_`, and the text in `batch_`
  std::mutex mutex_;
  Components batch_;                      // shaped after the first row to arrive
  std::map<Index, NextItem> other_rows_;  // the rows that are not in `batch_`
};

}  // namespace runnel::detail

#pragma once

// The ops by which a loop that runs on some rows of a batch reads and writes sequences that have all the rows.

#include <runnel/kernels/binding.hpp>

#include <string_view>

namespace runnel::detail {

/// As many rows of one item of a sequence as the matrix `state` has.
struct TakeRows {
  static constexpr std::string_view name = "_TakeRows";
  static constexpr std::string_view signature = "items: T, index: int32, first_row: int64, state: float32 -> rows: T";
  static void infer(Inference& op);
  static Launch bind(Binding& op);
};

/// Sets every item of a list to zeros, with as many rows as the matrix `state` and the attribute `width` for columns.
struct ZeroItems {
  static constexpr std::string_view name = "_ZeroItems";
  static constexpr std::string_view signature = "list: variant, state: float32 -> zeros: variant";
  static void infer(Inference& op);
  static Launch bind(Binding& op);
};

/// Overwrites some rows of an item in a list from `ZeroItems`. It works in place although other threads hold the list,
/// since they write other rows, and nothing reads the list until all are done.
struct PutRows {
  static constexpr std::string_view name = "_PutRows";
  static constexpr std::string_view signature =
      "list: variant, index: int32, first_row: int64, rows: float32 -> changed: variant";
  static void infer(Inference& op);
  static Launch bind(Binding& op);
};

}  // namespace runnel::detail

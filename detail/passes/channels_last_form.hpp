#pragma once

// How a step on lines, images or volumes with the channels first is computed on the same with the channels last.

#include "../ir/rewriter.hpp"

#include <optional>
#include <utility>
#include <vector>

namespace runnel::detail {

/// The orders of the transposes that move the channels, in a tensor of this rank, from axis 1 to the end and back.
Dims channels_to_last(int rank);
Dims channels_to_first(int rank);

/// Reorders `values`, which has `width` numbers for each axis.
Dims permuted(const Dims& values, const Dims& order, Index width = 1);

struct ChannelsLastForm {
  enum class Kind : std::uint8_t {
    window,     ///< its CPU kernel works with the channels last anyway
    border,     ///< it only prepares the input of a window, which may later absorb it
    pointwise,  ///< its result has a value for each of its input's
    other,
  };

  Kind kind = Kind::other;
  /// The inputs whose channels must be moved.
  std::vector<int> images{0};
  /// The inputs that name axes or have a number for each, with their new values.
  std::vector<std::pair<int, Dims>> integers{};
  Attributes attributes{};
  /// The order of the transpose that makes the old result of the new one.
  Dims order{};
  /// So many of the outputs need that transpose, and the rest stay as they are.
  int results = 1;
};

/// None if the step's op has no such form, or too little is known of its operands. Its result must have a rank.
std::optional<ChannelsLastForm> channels_last_form(const Rewriter& rewriter, const Step& step);

}  // namespace runnel::detail

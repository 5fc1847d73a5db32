#pragma once

// The string ops that make a varying number of tokens for each row.

#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/detail/text/numbers.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/strings.hpp>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

using TokenList = std::vector<std::string>;
using TokenViews = std::vector<std::string_view>;

/// The indices, values and shape of a sparse matrix, whose rows are what `split` appends for each string.
inline std::vector<Tensor> split_into_rows(const Evaluation& op,
                                           FunctionRef<void(std::string_view, TokenViews&)> split) {
  const Tensor& texts = op.input(0);
  // Each byte could become a token, with its two indices.
  internals(op).budget().check_room(text_bytes(DType::string, texts.data(), texts.size()) *
                                    (sizeof(std::string) + sizeof(std::string_view) + 2 * sizeof(Index)));
  TokenViews tokens;
  Dims counts;
  StopCheck stop = op.stop_check();
  for (const std::string& text : texts.values<std::string>()) {
    stop.after(std::ssize(text) + 1);
    const Index before = std::ssize(tokens);
    split(text, tokens);
    counts.push_back(std::ssize(tokens) - before);
  }
  Tensor indices = uninitialized_result(op, DType::int64, {std::ssize(tokens), 2});
  Index* coordinate = indices.mutable_values<Index>().data();
  Index longest = 0;
  for (Index row = 0; row < std::ssize(counts); ++row) {
    longest = std::max(longest, counts[row]);
    for (Index column = 0; column < counts[row]; ++column) {
      *coordinate++ = row;
      *coordinate++ = column;
    }
  }
  Tensor values(DType::string, {std::ssize(tokens)});
  stop.for_each(values.size(),
                [&, copies = values.mutable_values<std::string>()](Index i) { copies[i].append(tokens[i]); });
  return {indices, values, Tensor::of<Index>({2}, {texts.size(), longest})};
}

/// Where the first of these bytes is, or else a position past the text. `find_first_of` calls `memchr` for each byte.
inline std::size_t find_any(std::string_view text, std::string_view bytes, std::size_t start = 0) {
  if (bytes.size() == 1) return text.find(bytes[0], start);
  const auto* const found =
      std::find_first_of(text.data() + start, text.data() + text.size(), bytes.begin(), bytes.end());
  return found - text.data();
}

inline void split_at_any_of(std::string_view text, std::string_view delimiters, bool skip_empty, TokenViews& tokens) {
  if (delimiters.empty()) {
    for (const char& byte : text) tokens.emplace_back(&byte, 1);
    return;
  }
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(find_any(text, delimiters, start), text.size());
    if (end > start || !skip_empty) tokens.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
}

inline void split_at_spaces(std::string_view text, Index most_splits, TokenViews& tokens) {
  const auto skip_spaces = [&] { text.remove_prefix(std::min(text.find_first_not_of(ascii_spaces), text.size())); };
  if (most_splits != 0) skip_spaces();
  for (Index splits = 0; splits != most_splits; ++splits) {
    if (text.empty()) return;
    text.remove_prefix(tokens.emplace_back(text.substr(0, find_any(text, ascii_spaces))).size());
    skip_spaces();
  }
  tokens.emplace_back(text);
}

inline void split_at_separator(std::string_view text, std::string_view separator, Index most_splits,
                               TokenViews& tokens) {
  for (Index splits = 0; splits != most_splits; ++splits) {
    const std::size_t end = separator.size() == 1 ? text.find(separator[0]) : text.find(separator);
    if (end == std::string_view::npos) break;
    tokens.emplace_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  tokens.emplace_back(text);
}

class NGramMaker {
 public:
  explicit NGramMaker(const Evaluation& op)
      : separator_(op.attribute<std::string>("separator")),
        left_(op.attribute<std::string>("left_pad")),
        right_(op.attribute<std::string>("right_pad")),
        widths_(op.attribute<Dims>("ngram_widths")),
        pad_width_(op.attribute<Index>("pad_width")),
        keeps_short_rows_(op.attribute<bool>("preserve_short_sequences")),
        budget_(internals(op).budget()),
        stop_(op.stop_check()),
        word_bytes_(separator_.size() +
                    std::max({left_.size(), right_.size(), longest_text(op.input(0)), std::size_t{1}})) {}

  void append_row(std::span<const std::string> row, TokenList& ngrams) {
    const std::size_t before = ngrams.size();
    for (const Index width : widths_) append(row, width, ngrams);
    if (ngrams.size() > before || row.empty() || !keeps_short_rows_) return;
    require(pad_width_ >= 0, "preserve_short_sequences needs a pad_width of 0 or more, not {}", pad_width_);
    append(row, std::ssize(row) + 2 * pad_width_, ngrams);
  }

 private:
  void append(std::span<const std::string> row, Index width, TokenList& ngrams) {
    const Index padding = pad_width_ < 0 ? width - 1 : std::min(pad_width_, width - 1);
    const Index count = std::max<Index>(std::ssize(row) + 2 * padding - width + 1, 0);
    const std::size_t most =
        checked_bytes(multiply_dims(count, width), word_bytes_) + checked_bytes(count, sizeof(std::string));
    budget_.check_array(bytes_ + most, 1);
    for (Index first = -padding; first < count - padding; ++first) {
      std::string& ngram = ngrams.emplace_back();
      for (Index i = first; i < first + width; ++i) {
        if (i > first) ngram += separator_;
        ngram += i < 0 ? left_ : (i < std::ssize(row) ? row[i] : right_);
      }
      bytes_ += sizeof(std::string) + ngram.size();
      stop_.after(width);
    }
  }

  std::string separator_;
  std::string left_;
  std::string right_;
  Dims widths_;
  Index pad_width_;
  bool keeps_short_rows_;
  MemoryBudget budget_;
  StopCheck stop_;
  std::size_t word_bytes_;  // at most, with its separator
  std::size_t bytes_ = 0;   // of the n-grams so far
};

}  // namespace detail

template <>
struct Kernel<ops::StringSplit, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto& delimiters = op.input(1).item<std::string>();
    const bool skip_empty = op.attribute<bool>("skip_empty");
    return detail::split_into_rows(op, [&](std::string_view text, detail::TokenViews& tokens) {
      detail::split_at_any_of(text, delimiters, skip_empty, tokens);
    });
  }
};

template <>
struct Kernel<ops::StringSplitV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto& separator = op.input(1).item<std::string>();
    const auto most_splits = op.attribute<Index>("maxsplit");
    return detail::split_into_rows(op, [&](std::string_view text, detail::TokenViews& tokens) {
      if (separator.empty()) {
        detail::split_at_spaces(text, most_splits, tokens);
      } else {
        detail::split_at_separator(text, separator, most_splits, tokens);
      }
    });
  }
};

template <>
struct Kernel<ops::StringNGrams, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto data = op.input(0).values<std::string>();
    const Dims splits = op.input(1).size() == 0 ? Dims() : detail::checked_row_splits(op.input(1), std::ssize(data));
    detail::NGramMaker maker(op);
    detail::TokenList ngrams;
    Dims ngram_splits(splits.size());
    // Without any data, TensorFlow does not even pad.
    for (std::size_t row = 1; row < splits.size() && !data.empty(); ++row) {
      maker.append_row(data.subspan(splits[row - 1], splits[row] - splits[row - 1]), ngrams);
      ngram_splits[row] = std::ssize(ngrams);
    }
    return {detail::string_vector(std::move(ngrams)), detail::index_vector(op.output_dtype(1), ngram_splits)};
  }
};

}  // namespace runnel

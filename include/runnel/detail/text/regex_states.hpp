#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

namespace runnel::detail {

/// The part of a regular expression's deterministic automaton that searches have needed so far. With it a character
/// costs one lookup. The whole can be exponentially large, so it stops growing at about a megabyte.
class RegexStates {
 public:
  /// What a state stands for: the instructions that are next, best first, and then whatever else decides its moves.
  using Key = std::vector<int>;

  /// A state's number times two, plus one if a match ends before the character that leads there.
  using Move = std::int32_t;
  static constexpr Move unknown = -1;
  /// The state with no instruction left.
  static constexpr int dead = 0;

  static constexpr char32_t ascii = 128;
  /// Stands for the end of the text, and is no code point.
  static constexpr char32_t end = 0xfffffffe;

  bool is_full() const { return bytes_ > most_bytes; }
  const Key& key_of(int state) const { return *keys_[state]; }

  int number_of(Key key) {
    const auto [entry, is_new] = numbers_.try_emplace(std::move(key), static_cast<int>(keys_.size()));
    if (is_new) {
      keys_.push_back(&entry->first);
      table_.resize(keys_.size() * columns, unknown);
      bytes_ += columns * sizeof(Move) + entry->first.size() * sizeof(int) + node_bytes;
    }
    return entry->second;
  }

  Move move(int state, char32_t code) const {
    if (code < ascii || code == end) return table_[cell(state, code)];
    const auto found = other_moves_.find(pair_of(state, code));
    return found == other_moves_.end() ? unknown : found->second;
  }

  void set_move(int state, char32_t code, Move move) {
    if (code < ascii || code == end) {
      table_[cell(state, code)] = move;
    } else {
      other_moves_.emplace(pair_of(state, code), move);
      bytes_ += node_bytes;
    }
  }

 private:
  static constexpr std::size_t columns = ascii + 1;
  static constexpr std::size_t node_bytes = 64;
  static constexpr std::size_t most_bytes = std::size_t{1} << 20U;

  static std::size_t cell(int state, char32_t code) { return state * columns + (code < ascii ? code : ascii); }
  static std::uint64_t pair_of(int state, char32_t code) { return static_cast<std::uint64_t>(state) << 32U | code; }

  std::map<Key, int> numbers_;
  std::vector<const Key*> keys_ = {nullptr};  // the dead state has none
  std::vector<Move> table_;
  std::unordered_map<std::uint64_t, Move> other_moves_;
  std::size_t bytes_ = 0;
};

}  // namespace runnel::detail

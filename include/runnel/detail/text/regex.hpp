#pragma once

// Regular expressions in RE2's syntax, over UTF-8. All alternatives advance through the text together (a Pike VM), so a
// search takes time in proportion to the text times the pattern, and does not recurse. Its steps are remembered as the
// moves of an automaton, which decides most searches alone.

#include <runnel/detail/text/regex_states.hpp>
#include <runnel/detail/text/unicode.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <runnel/core/function_ref.hpp>
#include <runnel/core/stop_check.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

struct Regex {
  enum class Action : std::uint8_t {
    consume,  // a character of `sets[first]`
    fork,     // go on at `first`, and with lower priority at `second`; both count from here
    jump,
    save,  // the position, in the slot `first`
    text_start,
    text_end,
    line_start,
    line_end,
    word_boundary,
    no_word_boundary,
    accept,
  };
  struct Instruction {
    Action action;
    int first = 0;
    int second = 0;
  };

  /// Fails with InvalidArgument for a wrong pattern, and with Unimplemented for `\C` and scripts such as `\p{Greek}`.
  static Regex compile(std::string_view pattern);

  std::vector<Instruction> code;
  std::vector<CharacterSet> sets;
  int groups = 0;
};

/// The working memory for searches with one expression, by one thread.
class RegexMatcher {
 public:
  /// In `rewrite`, `\0` stands for the match, `\1` to `\9` for its groups, and `\\` for a backslash.
  RegexMatcher(const Regex& regex, StopCheck stop, std::string_view rewrite = "");

  bool matches_all_of(std::string_view text);
  /// Before each replacement, `check` is told how long the result could get, and may throw.
  std::string replace(std::string_view text, bool every_match, FunctionRef<void(std::size_t)> check);

 private:
  using Slots = std::vector<std::size_t>;  // where each group starts and ends

  /// The instructions that wait for the next character, best first.
  struct Threads {
    std::vector<int> instructions;
    Slots slots;
  };
  /// An instruction yet to be followed; or, with `slot` not negative, a slot to set back.
  struct Pending {
    int instruction;
    int slot = -1;
    std::size_t position = 0;
  };

  /// What the automaton found of a match that starts at one position.
  struct Scan {
    std::size_t end;      // of the best match, or `npos`
    std::size_t reached;  // how far it read, or `npos` if it had no room for a state
  };

  /// Sets `match_` to the first match from a position on.
  bool find(std::string_view text, std::size_t from);
  Scan scan(std::string_view text, std::size_t from, bool whole);
  RegexStates::Move next_move(int state, std::string_view text, std::size_t position);
  /// The Pike VM, which also finds the groups.
  bool search(std::string_view text, std::size_t from, bool whole);
  void follow(int start, std::string_view text, std::size_t position, Threads& threads);
  void append_rewrite(std::string_view text, std::string& result) const;

  const Regex* regex_;
  StopCheck stop_;
  std::string_view rewrite_;
  Threads current_;
  Threads next_;
  Slots slots_;
  Slots match_;
  std::vector<Pending> pending_;
  std::vector<std::uint64_t> reached_in_;  // for each instruction, the last round that reached it
  std::uint64_t round_ = 0;
  RegexStates states_;
  /// The bytes at which a match has failed to start. It stays empty if assertions make that depend on their neighbours.
  std::array<bool, 256> starts_no_match_{};
  bool has_assertions_;
  std::array<int, 8> first_states_{};  // for each context; 0 until it is needed
};

}  // namespace runnel::detail

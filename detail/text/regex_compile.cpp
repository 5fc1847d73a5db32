#include <runnel/detail/text/regex.hpp>
#include "regex_reader.hpp"

#include <limits>

namespace runnel::detail {
namespace {

// NOLINTBEGIN(misc-no-recursion): as deep as the parentheses, which are limited
class RegexCompiler {
 public:
  explicit RegexCompiler(std::string_view pattern) : reader_(pattern) {}

  Regex compile() && {
    regex_.code = captured(alternatives({}, 0), 0);
    require(reader_.rest.empty(), "a ) has no (");
    regex_.code.push_back({Action::accept});
    return std::move(regex_);
  }

 private:
  using Action = Regex::Action;
  using Piece = std::vector<Regex::Instruction>;  // jumps are relative, so pieces can be joined and repeated

  static constexpr int max_depth = 100;
  static constexpr int max_repeats = 1000;
  static constexpr std::size_t max_instructions = 100'000;
  static constexpr int unbounded = -1;

  struct Flags {
    bool any_case = false;
    bool many_lines = false;
    bool dot_takes_newline = false;
    bool lazy = false;
  };
  struct Repeats {
    int least;
    int most;
  };

  static int length(const Piece& piece) { return static_cast<int>(piece.size()); }

  static void append(Piece& piece, const Piece& more) {
    require(piece.size() + more.size() <= max_instructions, "it is too large");
    piece.insert(piece.end(), more.begin(), more.end());
  }

  static Piece fork(int wanted, int other, bool lazy) {
    return {{Action::fork, lazy ? other : wanted, lazy ? wanted : other}};
  }

  static Piece captured(const Piece& inner, int group) {
    Piece piece = {{Action::save, 2 * group}};
    append(piece, inner);
    piece.push_back({Action::save, 2 * group + 1});
    return piece;
  }

  static Piece repeated(const Piece& item, Repeats repeats, bool lazy) {
    Piece piece;
    if (repeats.most == unbounded) {
      if (repeats.least == 0) piece = fork(1, length(item) + 2, lazy);
      for (int i = 0; i < std::max(repeats.least, 1); ++i) append(piece, item);
      append(piece, fork(-length(item), 1, lazy));
      return piece;
    }
    for (int i = 0; i < repeats.most; ++i) {
      if (i >= repeats.least) append(piece, fork(1, (repeats.most - i) * (length(item) + 1), lazy));
      append(piece, item);
    }
    return piece;
  }

  Piece alternatives(Flags flags, int depth) {
    require(depth <= max_depth, "its groups are nested more than {} deep", max_depth);
    Piece piece;
    std::vector<int> exits;
    Piece option = sequence(flags, depth);
    while (reader_.take("|")) {
      append(piece, fork(1, length(option) + 2, false));
      append(piece, option);
      exits.push_back(length(piece));
      piece.push_back({Action::jump});
      option = sequence(flags, depth);
    }
    append(piece, option);
    for (const int exit : exits) piece[exit].first = length(piece) - exit;
    return piece;
  }

  Piece sequence(Flags& flags, int depth) {
    Piece piece;
    while (!reader_.rest.empty() && !reader_.rest.starts_with('|') && !reader_.rest.starts_with(')')) {
      require(!take_repeats(), "a repetition has nothing to repeat");
      std::optional<Piece> item = reader_.take("\\Q") ? quoted(flags, piece) : atom(flags, depth);
      if (!item) continue;
      if (const std::optional<Repeats> repeats = take_repeats())
        item = repeated(*item, *repeats, reader_.take("?") != flags.lazy);
      append(piece, *item);
    }
    return piece;
  }

  /// Appends all but the last character before `\E`, which a repetition may follow.
  std::optional<Piece> quoted(const Flags& flags, Piece& piece) {
    std::optional<Piece> last;
    while (!reader_.rest.empty() && !reader_.take("\\E")) {
      if (last) append(piece, *last);
      const char32_t code = reader_.take_character();
      last = one_of(RegexReader::adjusted({code, code}, flags.any_case));
    }
    return last;
  }

  /// Compiles one character, class, anchor or group. It gives nothing for a group that only sets flags.
  std::optional<Piece> atom(Flags& flags, int depth) {
    if (reader_.take("(")) return group(flags, depth + 1);
    if (reader_.take("^")) return Piece{{flags.many_lines ? Action::line_start : Action::text_start}};
    if (reader_.take("$")) return Piece{{flags.many_lines ? Action::line_end : Action::text_end}};
    if (reader_.take("\\A")) return Piece{{Action::text_start}};
    if (reader_.take("\\z")) return Piece{{Action::text_end}};
    if (reader_.take("\\b")) return Piece{{Action::word_boundary}};
    if (reader_.take("\\B")) return Piece{{Action::no_word_boundary}};
    if (reader_.take("."))
      return one_of((flags.dot_takes_newline ? CharacterSet() : CharacterSet('\n', '\n')).complement());
    return one_of(reader_.take_set(flags.any_case));
  }

  std::optional<Piece> group(Flags& outer, int depth) {
    Flags flags = outer;
    bool captures = true;
    if (reader_.take("?P<") || reader_.take("?<")) {
      require(!reader_.rest.starts_with('=') && !reader_.rest.starts_with('!'), "RE2's syntax has no look-behind");
      require(!reader_.take_through(">").empty(), "a group's name is empty");
    } else if (reader_.take("?")) {
      captures = false;
      take_flags(flags, true);
      if (reader_.take("-")) take_flags(flags, false);
      if (reader_.take(")")) {
        outer = flags;
        return std::nullopt;
      }
      require(reader_.take(":"), "(? must be followed by flags or a name; RE2's syntax has no look-ahead");
    }
    const int number = captures ? ++regex_.groups : 0;
    Piece inner = alternatives(flags, depth);
    require(reader_.take(")"), "a ) is missing");
    return captures ? captured(inner, number) : std::move(inner);
  }

  void take_flags(Flags& flags, bool value) {
    for (;;) {
      if (reader_.take("i")) {
        flags.any_case = value;
      } else if (reader_.take("m")) {
        flags.many_lines = value;
      } else if (reader_.take("s")) {
        flags.dot_takes_newline = value;
      } else if (reader_.take("U")) {
        flags.lazy = value;
      } else {
        return;
      }
    }
  }

  std::optional<Repeats> take_repeats() {
    if (reader_.take("*")) return Repeats{0, unbounded};
    if (reader_.take("+")) return Repeats{1, unbounded};
    if (reader_.take("?")) return Repeats{0, 1};
    // A brace that does not begin {n}, {n,} or {n,m} is a literal.
    RegexReader ahead = reader_;
    const std::optional<int> least = ahead.take("{") ? take_count(ahead) : std::nullopt;
    if (!least) return std::nullopt;
    const int most = ahead.take(",") ? take_count(ahead).value_or(unbounded) : *least;
    if (!ahead.take("}")) return std::nullopt;
    require(std::max(*least, most) <= max_repeats && (most == unbounded || most >= *least),
            "the counts of a repetition must be in order, and at most {}", max_repeats);
    reader_ = ahead;
    return Repeats{*least, most};
  }

  static std::optional<int> take_count(RegexReader& reader) {
    const std::string_view digits = reader.rest.substr(0, reader.rest.find_first_not_of("0123456789"));
    if (digits.empty() || (digits.size() > 1 && digits[0] == '0')) return std::nullopt;
    int count = std::numeric_limits<int>::max();
    std::from_chars(digits.data(), digits.data() + digits.size(), count);
    reader.take(digits);
    return count;
  }

  Piece one_of(CharacterSet set) {
    require(regex_.sets.size() < max_instructions, "it is too large");
    regex_.sets.push_back(std::move(set));
    return {{Action::consume, static_cast<int>(regex_.sets.size()) - 1}};
  }

  RegexReader reader_;
  Regex regex_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Regex Regex::compile(std::string_view pattern) {
  constexpr std::size_t max_bytes = 16384;  // since a long class of characters takes quadratic time
  if (pattern.size() > max_bytes) fail(Code::resource_exhausted, "a pattern can have at most {} bytes", max_bytes);
  try {
    return RegexCompiler(pattern).compile();
  } catch (const Error&) {
    rethrow_in(detail::format("the pattern {}", quote(pattern)));
  }
}

}  // namespace runnel::detail

#include <runnel/core/error.hpp>

#include <runnel/detail/text/regex.hpp>

#include <algorithm>
#include <span>
#include <utility>

namespace runnel::detail {
namespace {

bool is_word_byte_at(std::string_view text, std::size_t position) {
  if (position >= text.size()) return false;
  const char byte = text[position];
  return byte == '_' || (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

bool is_assertion(Regex::Action action) {
  using enum Regex::Action;
  return action != consume && action != accept && action != fork && action != jump && action != save;
}

bool assertion_holds(Regex::Action action, std::string_view text, std::size_t position) {
  switch (action) {
    case Regex::Action::text_start: return position == 0;
    case Regex::Action::text_end: return position == text.size();
    case Regex::Action::line_start: return position == 0 || text[position - 1] == '\n';
    case Regex::Action::line_end: return position == text.size() || text[position] == '\n';
    default:
      return (is_word_byte_at(text, position - 1) != is_word_byte_at(text, position)) ==
             (action == Regex::Action::word_boundary);
  }
}

/// An invalid byte matches nothing, and is stepped over by itself.
inline Utf8Character character_to_match(std::string_view text, std::size_t position) {
  if (position == text.size()) return {Utf8Character::invalid, 1};
  if (const auto byte = static_cast<unsigned char>(text[position]); byte < RegexStates::ascii) return {byte, 1};
  const Utf8Character character = first_utf8_character(text.substr(position));
  return {character.code, character.code == Utf8Character::invalid ? 1 : character.length};
}

/// All that decides a state's moves besides its instructions, as a number under 8: whether the match must be of the
/// whole text, and as much of the byte before the position as an assertion can see.
int scan_context(std::string_view text, std::size_t position, bool whole) {
  const int before = position == 0 ? 0 : text[position - 1] == '\n' ? 1 : is_word_byte_at(text, position - 1) ? 2 : 3;
  return 2 * before + int{whole};
}

}  // namespace

RegexMatcher::RegexMatcher(const Regex& regex, StopCheck stop, std::string_view rewrite)
    : regex_(&regex),
      stop_(stop),
      rewrite_(rewrite),
      reached_in_(regex.code.size()),
      has_assertions_(std::ranges::any_of(regex.code, is_assertion, &Regex::Instruction::action)) {
  int last_group = 0;
  for (std::size_t i = 0; i < rewrite.size(); ++i) {
    if (rewrite[i] != '\\') continue;
    const char next = ++i < rewrite.size() ? rewrite[i] : ' ';
    if (next == '\\') continue;
    if (next < '0' || next > '9') {
      fail(Code::invalid_argument, "in the rewrite {}, a backslash must come before a digit or another",
           quote(rewrite));
    }
    last_group = std::max(last_group, next - '0');
  }
  slots_.resize(2 * static_cast<std::size_t>(last_group + 1));
}

// Inline, since `find` starts one at every character, and most end there.
[[gnu::always_inline]] inline RegexMatcher::Scan RegexMatcher::scan(std::string_view text, std::size_t from,
                                                                    bool whole) {
  const int context = scan_context(text, from, whole);
  int& first = first_states_[context];
  if (first == RegexStates::dead) first = states_.number_of({0, context});
  std::size_t end = std::string_view::npos;
  std::size_t position = from;
  for (int state = first; state != RegexStates::dead;) {
    const auto [code, length] = character_to_match(text, position);
    const char32_t column = position == text.size() ? RegexStates::end : code;
    RegexStates::Move move = states_.move(state, column);
    if (move == RegexStates::unknown) {
      if (states_.is_full()) return {.end = end, .reached = std::string_view::npos};
      move = next_move(state, text, position);
      states_.set_move(state, column, move);
    }
    if ((move & 1) != 0) end = position;
    state = move >> 1;
    position += length;
    stop_.after();
  }
  return {end, position};
}

bool RegexMatcher::matches_all_of(std::string_view text) {
  const auto [end, reached] = scan(text, 0, true);
  return reached == std::string_view::npos ? search(text, 0, true) : end == text.size();
}

std::string RegexMatcher::replace(std::string_view text, bool every_match, FunctionRef<void(std::size_t)> check) {
  // TensorFlow takes a rewrite that names a missing group to mean no replacement.
  if (std::ssize(slots_) / 2 - 1 > regex_->groups) return std::string(text);
  std::string result;
  std::size_t copied = 0;
  std::size_t last_end = std::string_view::npos;
  for (std::size_t from = 0; from <= text.size() && find(text, from);) {
    if (match_[1] == last_end) {  // an empty match right after another does not count
      from += character_to_match(text, from).length;
      continue;
    }
    result += text.substr(copied, match_[0] - copied);
    check(result.size() + rewrite_.size() + std::ranges::count(rewrite_, '\\') * (match_[1] - match_[0]));
    append_rewrite(text, result);
    from = copied = last_end = match_[1];
    if (!every_match) break;
  }
  return result.append(text.substr(copied));
}

void RegexMatcher::append_rewrite(std::string_view text, std::string& result) const {
  for (std::size_t i = 0; i < rewrite_.size(); ++i) {
    if (rewrite_[i] != '\\' || rewrite_[++i] == '\\') {
      result += rewrite_[i];
    } else {
      const auto slot = 2 * static_cast<std::size_t>(rewrite_[i] - '0');
      result += text.substr(match_[slot], match_[slot + 1] - match_[slot]);
    }
  }
}

bool RegexMatcher::find(std::string_view text, std::size_t from) {
  // Trying one start after another could take quadratic time, so the Pike VM takes over if much is read in vain.
  constexpr std::size_t most_rereads = 16;
  std::size_t in_vain = 0;
  for (std::size_t start = from; start <= text.size(); start += character_to_match(text, start).length) {
    while (start < text.size() && starts_no_match_[static_cast<unsigned char>(text[start])]) ++start;
    const auto [end, reached] = scan(text, start, false);
    if (reached == std::string_view::npos) return search(text, start, false);
    if (end != std::string_view::npos) {
      if (slots_.size() > 2) return search(text, start, false);
      match_ = {start, end};
      return true;
    }
    if (!has_assertions_ && reached == start + 1 && start < text.size() &&
        static_cast<unsigned char>(text[start]) < RegexStates::ascii) {
      starts_no_match_[static_cast<unsigned char>(text[start])] = true;
    }
    in_vain += reached - start;
    if (in_vain > most_rereads * (start - from + most_rereads)) return search(text, start, false);
  }
  return false;
}

RegexStates::Move RegexMatcher::next_move(int state, std::string_view text, std::size_t position) {
  const RegexStates::Key& key = states_.key_of(state);
  const bool whole = key.back() % 2 != 0;
  current_.instructions.clear();
  current_.slots.clear();
  ++round_;
  for (const int at : std::span(key).first(key.size() - 1)) follow(at, text, position, current_);

  const auto [code, length] = character_to_match(text, position);
  RegexStates::Key next;
  bool accepts = false;
  for (const int at : current_.instructions) {
    const Regex::Instruction& instruction = regex_->code[at];
    accepts = instruction.action == Regex::Action::accept && (!whole || position == text.size());
    if (accepts) break;  // the threads after it are worse
    if (instruction.action == Regex::Action::consume && regex_->sets[instruction.first].contains(code))
      next.push_back(at + 1);
  }
  if (next.empty()) return int{accepts};
  next.push_back(scan_context(text, position + length, whole));
  return 2 * states_.number_of(std::move(next)) + int{accepts};
}

bool RegexMatcher::search(std::string_view text, std::size_t from, bool whole) {
  const std::ptrdiff_t slot_count = std::ssize(slots_);
  bool found = false;
  current_.instructions.clear();
  current_.slots.clear();
  ++round_;
  for (std::size_t position = from; position <= text.size();) {
    if (!found && (!whole || position == from)) {
      std::ranges::fill(slots_, 0);
      follow(0, text, position, current_);
    } else if (current_.instructions.empty()) {
      break;
    }
    const auto [code, length] = character_to_match(text, position);
    next_.instructions.clear();
    next_.slots.clear();
    ++round_;
    auto slots = current_.slots.begin();
    for (const int at : current_.instructions) {
      const Regex::Instruction& instruction = regex_->code[at];
      if (instruction.action == Regex::Action::consume && regex_->sets[instruction.first].contains(code)) {
        std::copy_n(slots, slot_count, slots_.begin());
        follow(at + 1, text, position + length, next_);
      } else if (instruction.action == Regex::Action::accept && (!whole || position == text.size())) {
        match_.assign(slots, slots + slot_count);
        found = true;
        break;  // the threads after it are worse
      }
      slots += slot_count;
    }
    std::swap(current_, next_);
    position += length;
  }
  return found;
}

void RegexMatcher::follow(int start, std::string_view text, std::size_t position, Threads& threads) {
  pending_.push_back({start});
  while (!pending_.empty()) {
    const auto [at, slot, saved] = pending_.back();
    pending_.pop_back();
    stop_.after();
    if (slot >= 0) {
      slots_[slot] = saved;
      continue;
    }
    if (std::exchange(reached_in_[at], round_) == round_) continue;
    const auto [action, first, second] = regex_->code[at];
    switch (action) {
      case Regex::Action::consume:
      case Regex::Action::accept:
        threads.instructions.push_back(at);
        threads.slots.insert(threads.slots.end(), slots_.begin(), slots_.end());
        break;
      case Regex::Action::fork: pending_.push_back({at + second}); [[fallthrough]];
      case Regex::Action::jump: pending_.push_back({at + first}); break;
      case Regex::Action::save:
        if (first < std::ssize(slots_)) pending_.push_back({at, first, std::exchange(slots_[first], position)});
        pending_.push_back({at + 1});
        break;
      default:
        if (assertion_holds(action, text, position)) pending_.push_back({at + 1});
    }
  }
}

}  // namespace runnel::detail

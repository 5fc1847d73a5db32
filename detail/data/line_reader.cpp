#include "line_reader.hpp"

#include <algorithm>
#include <utility>

namespace runnel::detail {

LineReader::LineReader(InputFile file, std::string name, data::Compression compression, LineRules rules,
                       MemoryBudget budget)
    : bytes_(std::move(file), compression, budget), name_(std::move(name)), rules_(rules), budget_(std::move(budget)) {}

std::optional<std::string> LineReader::next(const IteratorContext& context) {
  bool has_ended = false;
  while (!has_ended) {
    if (unread_.empty()) context.check();
    if (unread_.empty() && !refill()) break;
    has_ended = take_from_buffer();
  }
  if (line_number_ == 1 && rules_ == LineRules::text) remove_byte_order_mark();
  if (!has_ended && line_.empty()) return std::nullopt;
  ++line_number_;
  return std::exchange(line_, {});
}

bool LineReader::refill() try {
  budget_.check_array(line_.size(), 1);
  unread_ = {buffer_.data(), bytes_.read(buffer_)};
  return !unread_.empty();
} catch (...) {
  rethrow_in(detail::format("cannot read line {} of {}", line_number_, quote(name_)));
}

bool LineReader::take_from_buffer() {
  if (std::exchange(follows_return_, false) && unread_.starts_with('\n')) unread_.remove_prefix(1);
  const auto length = std::ranges::find_if(unread_, [](char c) { return c == '\n' || c == '\r'; }) - unread_.begin();
  line_.append(unread_.substr(0, length));
  unread_.remove_prefix(length);
  if (unread_.empty()) return false;
  const bool is_return = unread_.front() == '\r';
  unread_.remove_prefix(1);
  follows_return_ = is_return && rules_ == LineRules::text;
  return !is_return || follows_return_;
}

void LineReader::remove_byte_order_mark() {
  constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
  require(!line_.starts_with("\xff\xfe") && !line_.starts_with("\xfe\xff"), "{} is UTF-16 text; save it as UTF-8",
          quote(name_));
  if (line_.starts_with(utf8_mark)) line_.erase(0, utf8_mark.size());
}

}  // namespace runnel::detail

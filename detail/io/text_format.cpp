#include "text_format.hpp"

#include "../core/number_range.hpp"
#include "message.hpp"
#include "message_writer.hpp"
#include "text_lexer.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

namespace runnel::detail {
namespace {

/// Stands for a field that the schema lacks.
constexpr ProtoField skipped_field{Proto::unused, "", 0, Proto::unused};

class TextParser {
 public:
  explicit TextParser(std::string_view text) : lexer_(text) {}

  std::optional<Proto> identify(std::initializer_list<Proto> candidates) {
    for (MessageWriter ignored; !lexer_.at_end();) {
      const std::string_view name = field_name();
      for (const Proto message : candidates) {
        if (find_field(message, name) < proto_fields.size()) return message;
      }
      parse_field(skipped_field, ignored, 0);
    }
    return std::nullopt;
  }

  /// `closing` is zero for the outermost message.
  std::string parse_fields(Proto message, char closing, int depth) {
    if (depth > max_message_depth) lexer_.refuse("the messages nest too deeply");
    MessageWriter writer;
    while (closing == '\0' ? !lexer_.at_end() : !lexer_.accept(closing)) {
      if (lexer_.at_end()) lexer_.expect(closing);
      const std::size_t at = find_field(message, field_name());
      parse_field(at < proto_fields.size() ? proto_fields[at] : skipped_field, writer, depth);
    }
    return writer.finish();
  }

 private:
  std::string_view field_name() { return lexer_.peek() == '[' ? lexer_.through(']') : lexer_.word("a field's name"); }
  bool at_message() { return lexer_.peek() == '{' || lexer_.peek() == '<'; }

  /// All that follows a field's name.
  void parse_field(const ProtoField& field, MessageWriter& writer, int depth) {
    const bool may_lack_colon = is_message(field.type) && (at_message() || lexer_.peek() == '[');
    if (!may_lack_colon) lexer_.expect(':');
    if (!lexer_.accept('[')) {
      parse_value(field, writer, depth);
    } else if (!lexer_.accept(']')) {
      parse_value(field, writer, depth);
      while (lexer_.accept(',')) parse_value(field, writer, depth);
      lexer_.expect(']');
    }
    if (!lexer_.accept(',')) lexer_.accept(';');
  }

  void parse_value(const ProtoField& field, MessageWriter& writer, int depth) {
    switch (field.type) {
      case Proto::int32: writer.integer(field.number, integer<std::int32_t>()); break;
      case Proto::int64: writer.integer(field.number, integer<std::int64_t>()); break;
      case Proto::uint32: writer.integer(field.number, integer<std::uint32_t>()); break;
      case Proto::uint64: writer.integer(field.number, integer<std::uint64_t>()); break;
      case Proto::fixed32: writer.fixed32(field.number, static_cast<std::uint32_t>(integer<std::uint32_t>())); break;
      case Proto::boolean: writer.integer(field.number, boolean() ? 1 : 0); break;
      case Proto::float32: writer.real(field.number, static_cast<float>(real())); break;
      case Proto::float64: writer.real(field.number, real()); break;
      case Proto::bytes: writer.bytes(field.number, lexer_.string()); break;
      case Proto::data_type: writer.integer(field.number, data_type()); break;
      case Proto::unused: skip_value(depth); break;
      default: writer.bytes(field.number, nested(field.type, depth));
    }
  }

  std::string nested(Proto message, int depth) {
    if (lexer_.accept('<')) return parse_fields(message, '>', depth + 1);
    lexer_.expect('{');
    return parse_fields(message, '}', depth + 1);
  }

  void skip_value(int depth) {
    if (at_message()) {
      nested(Proto::unused, depth);
    } else if (lexer_.at_string()) {
      lexer_.string();
    } else {
      lexer_.accept('-');
      lexer_.word("a value");
    }
  }

  /// The bits of the value, as the wire format has them.
  template <class T>
  std::int64_t integer() {
    const bool negative = lexer_.accept('-');
    const std::string_view word = lexer_.word("an integer");
    const bool is_hex = word.starts_with("0x") || word.starts_with("0X");
    const int base_of_digits = word.starts_with('0') ? 8 : 10;
    const char* const last = word.data() + word.size();
    std::uint64_t magnitude = 0;
    const auto [stop, error] =
        std::from_chars(word.data() + (is_hex ? 2 : 0), last, magnitude, is_hex ? 16 : base_of_digits);
    if (stop != last || error == std::errc::invalid_argument) lexer_.refuse(quote(word) + " is not an integer");
    const auto lowest = static_cast<std::int64_t>(std::numeric_limits<T>::min());
    const std::uint64_t most = negative ? 0 - static_cast<std::uint64_t>(lowest) : std::numeric_limits<T>::max();
    if (error != std::errc() || magnitude > most) lexer_.refuse(quote(word) + " is out of this field's range");
    return static_cast<std::int64_t>(negative ? 0 - magnitude : magnitude);
  }

  double real() {
    const bool negative = lexer_.accept('-');
    const std::string_view word = lexer_.word("a number");
    const char* const last = word.data() + word.size();
    double value = 0;
    const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    const std::string_view suffix(stop, last);
    if (error == std::errc::invalid_argument || (!suffix.empty() && suffix != "f" && suffix != "F")) {
      lexer_.refuse(quote(word) + " is not a number");
    }
    if (error == std::errc::result_out_of_range) {
      const bool is_tiny = spells_tiny_number(word.substr(0, word.size() - suffix.size()), false);
      value = is_tiny ? 0 : std::numeric_limits<double>::infinity();
    }
    return negative ? -value : value;
  }

  bool boolean() {
    const std::string_view word = lexer_.word("true or false");
    if (word == "true" || word == "True" || word == "t" || word == "1") return true;
    if (word == "false" || word == "False" || word == "f" || word == "0") return false;
    lexer_.refuse(quote(word) + " is neither true nor false");
  }

  std::int64_t data_type() {
    if (lexer_.peek() >= '0' && lexer_.peek() <= '9') return integer<std::int32_t>();
    const std::string_view word = lexer_.word("a dtype, such as DT_FLOAT");
    const bool is_reference = word.ends_with("_REF");
    const std::string_view name = word.substr(0, word.size() - (is_reference ? 4 : 0));
    const auto* found = std::ranges::find(data_type_names, name.starts_with("DT_") ? name.substr(3) : "");
    if (found == data_type_names.end()) lexer_.refuse(quote(word) + " is not a dtype, such as DT_FLOAT");
    return (found - data_type_names.begin()) + (is_reference ? reference_type_offset : 0);
  }

  TextLexer lexer_;
};

}  // namespace

std::optional<Proto> message_of_text(std::string_view text, std::initializer_list<Proto> candidates) {
  try {
    return TextParser(text).identify(candidates);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string text_to_wire(std::string_view text, Proto message) {
  return TextParser(text).parse_fields(message, '\0', 0);
}

}  // namespace runnel::detail

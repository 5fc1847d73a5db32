#include "text_format.hpp"

#include "../../core/number_range.hpp"
#include "../protobuf/message.hpp"
#include "../protobuf/message_writer.hpp"
#include "text_lexer.hpp"
#include "text_schema.hpp"

#include <array>
#include <charconv>
#include <limits>
#include <utility>

namespace runnel::detail {
namespace {

/// Stands for a field whose value is checked only for its syntax.
constexpr TextMember skipped_field{.kind = TextKind::reserved};

const TextType& text_type_of(Proto message) {
  switch (message) {
    case Proto::saved_model: return *TextType::find("SavedModel");
    case Proto::meta_graph: return *TextType::find("MetaGraphDef");
    case Proto::checkpoint_state: return *TextType::find("CheckpointState");
    default: return *TextType::find("GraphDef");
  }
}

class TextParser {
 public:
  /// If it `merges`, a singular field may be given again, and the last value counts.
  explicit TextParser(std::string_view text, bool merges = false) : lexer_(text), merges_(merges) {}

  std::optional<Proto> identify(std::initializer_list<Proto> candidates) {
    std::optional<Proto> misspelt;
    for (MessageWriter ignored; !lexer_.at_end();) {
      const std::string_view name = field_name();
      for (const Proto message : candidates) {
        const TextMember* field = text_type_of(message).nearest_member(name, 1);
        // Any file of settings may have a plain field such as "version".
        if (field == nullptr || field->kind != TextKind::message) continue;
        if (field->name() == name) return message;
        if (!misspelt && at_message()) misspelt = message;
      }
      parse_field(skipped_field, ignored, 0);
    }
    return misspelt;
  }

  /// `closing` is zero for the outermost message. Without a `message`, the fields are skipped.
  std::string parse_fields(const TextType* message, char closing, int depth) {
    if (depth > max_message_depth) lexer_.refuse("the messages nest too deeply");
    MessageWriter writer;
    GivenFields given{};
    while (closing == '\0' ? !lexer_.at_end() : !lexer_.accept(closing)) {
      if (lexer_.at_end()) lexer_.expect(closing);
      const std::string_view name = field_name();
      if (message == nullptr) {
        parse_field(skipped_field, writer, depth);
      } else if (name.starts_with('[') && message->name() == "google.protobuf.Any") {
        for (const TextMember& field : message->members()) note_given(field, given);
        parse_any(name, writer, depth);
      } else {
        const TextMember& field = member_of(*message, name);
        note_given(field, given);
        parse_field(field, writer, depth);
      }
    }
    return writer.finish();
  }

 private:
  /// The field that a message has been given in each of its groups.
  using GivenFields = std::array<const TextMember*, TextMember::group_limit>;

  std::string_view field_name() { return lexer_.peek() == '[' ? lexer_.through(']') : lexer_.word("a field's name"); }
  bool at_message() { return lexer_.peek() == '{' || lexer_.peek() == '<'; }

  const TextMember& member_of(const TextType& message, std::string_view name) const {
    const TextMember* field = message.find_member(name);
    if (field == nullptr) {
      lexer_.refuse(detail::format("{} has no field {}{}", message.name(), quote(name), message.suggestion_for(name)));
    }
    return *field;
  }

  void note_given(const TextMember& field, GivenFields& given) const {
    if (field.is_repeated() || merges_) return;
    const TextMember* earlier = std::exchange(given[field.group], &field);
    if (earlier == nullptr) return;
    lexer_.refuse(earlier == &field
                      ? detail::format("the field {} takes one value, but is given twice", quote(field.name()))
                      : detail::format("only one of the fields {} and {} can be given", quote(earlier->name()),
                                       quote(field.name())));
  }

  /// All that follows a field's name.
  void parse_field(const TextMember& field, MessageWriter& writer, int depth) {
    const bool may_be_message = field.kind == TextKind::message || field.kind == TextKind::reserved;
    const bool colon_is_optional = may_be_message && (at_message() || lexer_.peek() == '[');
    if (!colon_is_optional) lexer_.expect(':');
    if (!lexer_.accept('[')) {
      parse_value(field, writer, depth);
    } else if (!field.is_repeated()) {
      lexer_.refuse(detail::format("the field {} takes one value, not a list", quote(field.name())));
    } else if (!lexer_.accept(']')) {
      parse_value(field, writer, depth);
      while (lexer_.accept(',')) parse_value(field, writer, depth);
      lexer_.expect(']');
    }
    end_field();
  }

  void end_field() {
    if (!lexer_.accept(',')) lexer_.accept(';');
  }

  /// An Any whose message is spelt out after "[its URL]". A library may have put one of its own types there, whose
  /// fields cannot be known, so only the URL of such a one is kept.
  void parse_any(std::string_view bracketed, MessageWriter& writer, int depth) {
    constexpr FieldsOf field{Proto::any};
    constexpr std::string_view package = "/tensorflow.";
    std::string url(bracketed.substr(1, bracketed.size() - 2));
    std::erase(url, ' ');
    const std::size_t at = url.rfind(package);
    const TextType* type = at == std::string::npos ? nullptr : TextType::find(url.substr(at + package.size()));
    lexer_.accept(':');
    writer.bytes(field("type_url"), url).bytes(field("value"), nested(type, depth));
    end_field();
  }

  void parse_value(const TextMember& field, MessageWriter& writer, int depth) {
    const std::uint32_t number = field.number;
    switch (field.kind) {
      case TextKind::int32: writer.integer(number, integer<std::int32_t>()); break;
      case TextKind::int64: writer.integer(number, integer<std::int64_t>()); break;
      case TextKind::uint32: writer.integer(number, integer<std::uint32_t>()); break;
      case TextKind::uint64: writer.integer(number, integer<std::uint64_t>()); break;
      case TextKind::sint64:
        writer.integer(number, static_cast<std::int64_t>(protozero::encode_zigzag64(integer<std::int64_t>())));
        break;
      case TextKind::fixed64: writer.fixed64(number, static_cast<std::uint64_t>(integer<std::uint64_t>())); break;
      case TextKind::boolean: writer.integer(number, boolean() ? 1 : 0); break;
      case TextKind::float32: writer.real(number, static_cast<float>(real())); break;
      case TextKind::float64: writer.real(number, real()); break;
      case TextKind::bytes: writer.bytes(number, lexer_.string()); break;
      case TextKind::enumeration: writer.integer(number, enumerator(field.type())); break;
      case TextKind::message: writer.bytes(number, nested(&field.type(), depth)); break;
      case TextKind::reserved: skip_value(depth);
    }
  }

  std::string nested(const TextType* message, int depth) {
    if (lexer_.accept('<')) return parse_fields(message, '>', depth + 1);
    lexer_.expect('{');
    return parse_fields(message, '}', depth + 1);
  }

  void skip_value(int depth) {
    if (at_message()) {
      nested(nullptr, depth);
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

  std::int64_t enumerator(const TextType& type) {
    if (const char next = lexer_.peek(); next == '-' || (next >= '0' && next <= '9')) return integer<std::int32_t>();
    const std::string what =
        type.name() == "DataType" ? "a dtype, such as DT_FLOAT" : detail::format("a value of {}", type.name());
    const std::string_view word = lexer_.word(what);
    const TextMember* value = type.find_member(word);
    if (value == nullptr) lexer_.refuse(detail::format("{} is not {}{}", quote(word), what, type.suggestion_for(word)));
    return value->number;
  }

  TextLexer lexer_;
  bool merges_;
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
  // TensorFlow merges the file `checkpoint`, so people append to it to choose another latest one.
  return TextParser(text, message == Proto::checkpoint_state).parse_fields(&text_type_of(message), '\0', 0);
}

}  // namespace runnel::detail

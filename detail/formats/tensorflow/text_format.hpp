#pragma once

#include "schema.hpp"

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace runnel::detail {

/// Guesses which message a text holds: the first of the `candidates` that has one of the text's outermost fields, or
/// else a field that differs from one by a typo. Nothing if the text is no such message.
std::optional<Proto> message_of_text(std::string_view text, std::initializer_list<Proto> candidates);

/// A GraphDef, MetaGraphDef, SavedModel or CheckpointState in the wire format. It refuses what protobuf's own parser
/// does, such as an unknown field, and gives the line and the column.
std::string text_to_wire(std::string_view text, Proto message);

}  // namespace runnel::detail

#pragma once

#include "schema.hpp"

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace runnel::detail {

/// The first of the `candidates` to have one of the text's outermost fields, or else to have one but for a slip of the
/// pen; nothing if the text is no such message.
std::optional<Proto> message_of_text(std::string_view text, std::initializer_list<Proto> candidates);

/// A GraphDef, MetaGraphDef, SavedModel or CheckpointState in the wire format. It refuses what protobuf's own parser
/// does, such as an unknown field, and gives the line and the column.
std::string text_to_wire(std::string_view text, Proto message);

}  // namespace runnel::detail

#pragma once

#include "../load_budget.hpp"
#include "schema.hpp"

#include <runnel/core/function_ref.hpp>
#include <runnel/graph/graph.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace runnel::detail {

/// The GraphDef, MetaGraphDef or SavedModel that some bytes hold, as text or not. The bytes must outlive it.
class ModelMessage {
 public:
  /// If the bytes are of another format that Runnel recognises, it fails and names that format.
  explicit ModelMessage(std::string_view bytes);

  /// `Proto::graph`, `Proto::meta_graph` or `Proto::saved_model`.
  Proto type() const { return type_; }
  bool is_text() const { return from_text_.has_value(); }
  /// The message in the binary format, to which text has been converted.
  std::string_view wire() const { return from_text_ ? *from_text_ : bytes_; }

 private:
  std::string_view bytes_;
  std::optional<std::string> from_text_;
  Proto type_ = Proto::graph;
};

/// A GraphDef in the wire format. `edit` may change each node that is not in a function.
Graph parse_graph_message(std::string_view wire, LoadBudget& budget, FunctionRef<void(Node&)> edit);

/// A GraphDef in the wire format that may hold no node. It leaves protozero's exceptions to the caller.
Graph parse_graph_part(std::string_view wire, const Limits& limits = {});

/// Whether a file that starts so, with a whole field or more, is a binary GraphDef.
bool starts_binary_graph(std::string_view start);

/// A GraphDef whose fields come in pieces, of which an empty one is the last. The pieces that hold functions must stay
/// valid until it returns. Its errors are not worded for users, so after one the caller reads the file whole.
Graph parse_graph_pieces(FunctionRef<std::string_view()> next_piece, LoadBudget& budget);

}  // namespace runnel::detail

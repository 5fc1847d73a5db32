#include <runnel/io/graph_def.hpp>

#include "file.hpp"
#include "foreign_format.hpp"
#include "tensor_proto.hpp"

#include <protozero/exception.hpp>

#include <algorithm>

namespace runnel {
namespace detail {
namespace {

UnreadableAttribute not_read_yet(std::string_view what) {
  return {Code::unimplemented, detail::format("{} is not implemented", what)};
}

/// An AttrValue.ListValue.
Attribute parse_list(Message message) {
  enum Field : std::uint8_t { s = 2, i = 3, f = 4, b = 5, type = 6, shape = 7, tensor = 8, func = 9 };
  std::vector<std::string> strings;
  std::vector<float> floats;
  std::vector<PartialShape> shapes;
  Dims integers;
  Dims bools;
  Dims types;
  while (message.next()) {
    switch (message.field()) {
      case s: strings.emplace_back(message.bytes()); break;
      case i: message.append_numbers(integers); break;
      case f: message.append_numbers(floats); break;
      case b: message.append_numbers(bools); break;
      case type: message.append_numbers(types); break;
      case shape: shapes.push_back(parse_shape(message.message())); break;
      case tensor: return not_read_yet("a list of tensors");
      case func: return not_read_yet("a list of functions");
      default: message.skip();
    }
  }
  if (!strings.empty()) return strings;
  if (!floats.empty()) return floats;
  if (!shapes.empty()) return shapes;
  if (!bools.empty()) return std::vector<bool>(bools.begin(), bools.end());
  if (types.empty()) return integers;
  std::vector<DType> dtypes(types.size());
  std::ranges::transform(types, dtypes.begin(), dtype_from_number);
  return dtypes;
}

class GraphDefParser {
 public:
  Graph parse(Message message) {
    enum Field : std::uint8_t { node = 1, versions = 4 };
    graph_.set_producer_version(0);
    while (message.next()) {
      switch (message.field()) {
        case node: graph_.add(parse_node(message.message())); break;
        case versions: parse_versions(message.message()); break;
        default: message.skip();
      }
    }
    require(!graph_.nodes().empty(), "it holds no node");
    return std::move(graph_);
  }

  std::size_t nodes_read() const { return graph_.nodes().size(); }

 private:
  void parse_versions(Message message) {
    constexpr std::uint32_t producer = 1;
    while (message.next()) {
      if (message.field() == producer) {
        graph_.set_producer_version(static_cast<int>(message.number<std::int64_t>()));
      } else {
        message.skip();
      }
    }
  }

  Node parse_node(Message message) {
    enum Field : std::uint8_t { name = 1, op = 2, input = 3, device = 4, attr = 5 };
    Node node;
    while (message.next()) {
      switch (message.field()) {
        case name: node.name = message.bytes(); break;
        case op: node.op = message.bytes(); break;
        case input: node.inputs.emplace_back(message.bytes()); break;
        case device: node.device = message.bytes(); break;
        case attr: parse_map_entry(message.message(), node.attributes); break;
        default: message.skip();
      }
    }
    return node;
  }

  void parse_map_entry(Message message, Attributes& attributes) {
    enum Field : std::uint8_t { key = 1, value = 2 };
    std::string_view name;
    std::string_view encoded;
    while (message.next()) {
      switch (message.field()) {
        case key: name = message.bytes(); break;
        case value: encoded = message.bytes(); break;
        default: message.skip();
      }
    }
    attributes.set(std::string(name), parse_attribute(Message(encoded)));
  }

  Attribute parse_attribute(Message message) {
    enum Field : std::uint8_t { list = 1, s = 2, i = 3, f = 4, b = 5, type = 6, shape = 7, tensor = 8, func = 10 };
    while (message.next()) {
      switch (message.field()) {
        case list: return parse_list(message.message());
        case s: return std::string(message.bytes());
        case i: return message.number<std::int64_t>();
        case f: return message.number<float>();
        case b: return message.number<std::int64_t>() != 0;
        case type: return dtype_from_number(message.number<std::int64_t>());
        case shape: return parse_shape(message.message());
        case tensor: return parse_tensor(message.message(), expansion_budget_);
        case func: return not_read_yet("a function");
        default: message.skip();
      }
    }
    return Dims{};  // how early writers saved an empty list
  }

  Graph graph_;
  std::size_t expansion_budget_ = std::size_t{1} << 31U;
};

/// A MetaGraphDef holds its graph in field 2, behind a header that is not a node.
bool is_meta_graph(std::string_view bytes) {
  try {
    Message message(bytes);
    while (message.next() && message.field() == 1) message.skip();
    return message.field() == 2 && !GraphDefParser().parse(message.message()).nodes().empty();
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace
}  // namespace detail

Graph parse_graph_def(std::string_view bytes) {
  detail::refuse_foreign_format(bytes);
  detail::GraphDefParser parser;
  try {
    return parser.parse(detail::Message(bytes));
  } catch (const protozero::end_of_buffer_exception&) {
    fail(Code::data_loss,
         "the file is truncated, or is not a GraphDef: it ends inside a field, after {} bytes and {} nodes",
         bytes.size(), parser.nodes_read());
  } catch (const protozero::exception& problem) {
    fail(Code::data_loss, "the file is damaged, or is not a GraphDef: {}, after {} nodes", problem.what(),
         parser.nodes_read());
  } catch (const Error&) {
    if (detail::is_meta_graph(bytes)) {
      fail(Code::unimplemented,
           "this is a MetaGraph (.meta), which Runnel cannot load yet; freeze it, as docs/models.md shows");
    }
    detail::rethrow_in("not a valid GraphDef");
  }
}

Graph read_graph_def(const std::filesystem::path& path) {
  const std::string bytes = detail::read_file(path);
  try {
    return parse_graph_def(bytes);
  } catch (...) {
    detail::rethrow_in(detail::quote(path.string()));
  }
}

}  // namespace runnel

#include <runnel/io/graph_def.hpp>

#include "../../files/file.hpp"
#include "arg_def.hpp"
#include "graph_pieces.hpp"
#include "model_message.hpp"
#include "tensor_proto.hpp"
#include "variant_proto.hpp"
#include "versions.hpp"

#include <runnel/graph/function.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace runnel {
namespace detail {
namespace {

/// Reads the attributes of one graph, whose constants share a budget.
class AttributeParser {
 public:
  explicit AttributeParser(LoadBudget& budget) : budget_(&budget) {}

  /// An AttrValue.
  void parse(std::string_view name, std::string_view value, Attributes& attributes, int depth = 0) {
    require(depth < max_message_depth / 3, "its attributes nest too deeply");  // a level takes three messages
    attributes.set(std::string(name), parse_value(Message(value), depth));
  }

  Attribute parse_value(Message message, int depth) {
    constexpr FieldsOf field{Proto::attr_value};
    while (message.next()) {
      switch (message.field()) {
        case field("list"): return parse_list(message.message(), depth);
        case field("s"): return std::string(message.bytes());
        case field("i"): return message.number<std::int64_t>();
        case field("f"): return message.number<float>();
        case field("b"): return message.number<std::int64_t>() != 0;
        case field("type"): return dtype_from_number(message.number<std::int64_t>());
        case field("shape"): return parse_shape(message.message());
        case field("tensor"): return parse_constant(message.bytes(), *budget_);
        case field("placeholder"): return AttributePlaceholder{std::string(message.bytes())};
        case field("func"): return parse_function_name(message.bytes(), depth);
        default: message.skip();
      }
    }
    return Dims{};  // how early writers saved an empty list
  }

 private:
  Attribute parse_list(Message message, int depth) {
    constexpr FieldsOf field{Proto::attr_list};
    std::vector<std::string> strings;
    std::vector<float> floats;
    std::vector<PartialShape> shapes;
    std::vector<Tensor> tensors;
    std::vector<FunctionName> functions;
    Dims integers;
    Dims bools;
    Dims dtype_numbers;
    while (message.next()) {
      switch (message.field()) {
        case field("s"): strings.emplace_back(message.bytes()); break;
        case field("i"): message.append_numbers(integers); break;
        case field("f"): message.append_numbers(floats); break;
        case field("b"): message.append_numbers(bools); break;
        case field("type"): message.append_numbers(dtype_numbers); break;
        case field("shape"): shapes.push_back(parse_shape(message.message())); break;
        case field("func"): functions.push_back(parse_function_name(message.bytes(), depth)); break;
        case field("tensor"): {
          Attribute tensor = parse_tensor(message.message(), *budget_);
          if (!std::holds_alternative<Tensor>(tensor)) return tensor;
          tensors.push_back(std::get<Tensor>(tensor));
          break;
        }
        default: message.skip();
      }
    }
    const std::array is_given{!strings.empty(),   !floats.empty(),   !shapes.empty(), !tensors.empty(),
                              !functions.empty(), !integers.empty(), !bools.empty(),  !dtype_numbers.empty()};
    if (std::ranges::count(is_given, true) > 1) {
      return UnreadableAttribute{Code::invalid_argument, "its list mixes types"};
    }
    if (!strings.empty()) return strings;
    if (!floats.empty()) return floats;
    if (!shapes.empty()) return shapes;
    if (!tensors.empty()) return tensors;
    if (!functions.empty()) return functions;
    if (!bools.empty()) return std::vector<bool>(bools.begin(), bools.end());
    if (dtype_numbers.empty()) return integers;
    std::vector<DType> dtypes(dtype_numbers.size());
    std::ranges::transform(dtype_numbers, dtypes.begin(), dtype_from_number);
    return dtypes;
  }

  FunctionName parse_function_name(std::string_view bytes, int depth) {
    constexpr FieldsOf field{Proto::function_name};
    FunctionName function{std::string(bytes_field(bytes, field("name")))};
    Attributes attributes;
    for (const std::string_view encoded : repeated_field(bytes, field("attr"))) {
      const MapEntry entry(encoded);
      parse(entry.key, entry.value, attributes, depth + 1);
    }
    if (attributes.begin() != attributes.end())
      function.attributes = std::make_shared<Attributes>(std::move(attributes));
    return function;
  }

  LoadBudget* budget_;
};

class GraphDefParser {
 public:
  explicit GraphDefParser(LoadBudget& budget) : budget_(&budget), attributes_(budget) {
    graph_.set_producer_version(0);
  }

  void add_fields(Message message, FunctionRef<void(Node&)> edit) {
    constexpr FieldsOf field{Proto::graph};
    while (message.next()) {
      switch (message.field()) {
        case field("node"): {
          Node node = parse_node(message.message());
          edit(node);
          graph_.add(std::move(node));
          break;
        }
        case field("library"): libraries_.push_back(message.bytes()); break;
        case field("versions"): {
          const std::string_view versions = message.bytes();
          check_consumer(versions, graph_consumer_version);
          graph_.set_producer_version(static_cast<int>(number_field(versions, FieldsOf{Proto::versions}("producer"))));
          break;
        }
        default: message.skip();
      }
    }
  }

  Graph finish() {
    require(!graph_.nodes().empty(), "it holds no node");
    return finish_part();
  }

  Graph finish_part() {
    std::map<std::string_view, std::string_view> gradients;
    for (const std::string_view library : libraries_) {
      for (const std::string_view entry : repeated_field(library, FieldsOf{Proto::library}("gradient"))) {
        constexpr FieldsOf field{Proto::gradient_def};
        gradients[bytes_field(entry, field("function_name"))] = bytes_field(entry, field("gradient_func"));
      }
    }
    std::set<std::string_view> seen;  // a function may be there twice, if it is the same
    for (const std::string_view library : libraries_) {
      for (const std::string_view bytes : repeated_field(library, FieldsOf{Proto::library}("function"))) {
        if (!seen.insert(bytes).second) continue;
        Function function = parse_function(bytes);
        if (gradients.contains(function.name)) function.gradient = gradients[function.name];
        graph_.add_function(std::move(function));
      }
    }
    return std::move(graph_);
  }

  std::size_t nodes_read() const { return graph_.nodes().size(); }

 private:
  Node parse_node(Message message) {
    constexpr FieldsOf field{Proto::node};
    budget_->count_node();
    Node node;
    while (message.next()) {
      switch (message.field()) {
        case field("name"): node.name = message.bytes(); break;
        case field("op"): node.op = message.bytes(); break;
        case field("input"): node.inputs.emplace_back(message.bytes()); break;
        case field("device"): node.device = message.bytes(); break;
        case field("attr"): {
          const MapEntry entry(message.bytes());
          attributes_.parse(entry.key, entry.value, node.attributes);
          break;
        }
        default: message.skip();
      }
    }
    return node;
  }

  Function parse_function(std::string_view bytes) {
    constexpr FieldsOf field{Proto::function};
    budget_->count_node();
    Function function = parse_signature(bytes_field(bytes, field("signature")));
    function.body.set_producer_version(graph_.producer_version());
    std::map<std::string_view, std::string_view> sources;
    try {
      for (Message message(bytes); message.next();) {
        switch (message.field()) {
          case field("node_def"): function.body.add(parse_node(message.message())); break;
          case field("control_ret"): function.targets.emplace_back(MapEntry(message.bytes()).value); break;
          case field("ret"): {
            const MapEntry entry(message.bytes());
            sources[entry.key] = entry.value;
            break;
          }
          default: message.skip();
        }
      }
    } catch (const Error&) {
      rethrow_in("the function " + quote(function.name));
    }
    for (Function::Result& result : function.results) result.source = std::exchange(sources[result.argument.name], {});
    return function;
  }

  /// An OpDef.
  Function parse_signature(std::string_view bytes) {
    constexpr FieldsOf field{Proto::op_def};
    constexpr FieldsOf attr_field{Proto::attr_def};
    Function function{std::string(bytes_field(bytes, field("name")))};
    for (const std::string_view argument : repeated_field(bytes, field("input_arg"))) {
      function.arguments.push_back(parse_arg_def(argument));
    }
    for (const std::string_view result : repeated_field(bytes, field("output_arg"))) {
      function.results.push_back({parse_arg_def(result), {}});
    }
    for (const std::string_view attribute : repeated_field(bytes, field("attr"))) {
      const std::vector<std::string_view> values = repeated_field(attribute, attr_field("default_value"));
      if (!values.empty())
        attributes_.parse(bytes_field(attribute, attr_field("name")), values.back(), function.defaults);
    }
    return function;
  }

  LoadBudget* budget_;
  Graph graph_;
  std::vector<std::string_view> libraries_;  // they need the version, which comes after them
  AttributeParser attributes_;
};

}  // namespace

Graph parse_graph_message(std::string_view wire, LoadBudget& budget, FunctionRef<void(Node&)> edit) {
  GraphDefParser parser(budget);
  try {
    parser.add_fields(Message(wire), edit);
    return parser.finish();
  } catch (const protozero::end_of_buffer_exception&) {
    fail(Code::data_loss,
         "the file is truncated, or is not a GraphDef: it ends inside a field, after {} bytes and {} nodes",
         wire.size(), parser.nodes_read());
  } catch (const protozero::exception& problem) {
    fail(Code::data_loss, "the file is damaged, or is not a GraphDef: {}, after {} nodes", problem.what(),
         parser.nodes_read());
  } catch (const Error& error) {
    if (error.code() == Code::resource_exhausted) throw;
    rethrow_in("not a valid GraphDef");
  }
}

Graph parse_graph_part(std::string_view wire, const Limits& limits) {
  LoadBudget budget(limits);
  GraphDefParser parser(budget);
  parser.add_fields(Message(wire), [](Node& /*node*/) {});
  return parser.finish_part();
}

Graph parse_graph_pieces(FunctionRef<std::string_view()> next_piece, LoadBudget& budget) {
  GraphDefParser parser(budget);
  for (std::string_view piece = next_piece(); !piece.empty(); piece = next_piece()) {
    parser.add_fields(Message(piece), [](Node& /*node*/) {});
  }
  return parser.finish();
}

}  // namespace detail

Graph parse_graph_def(std::string_view bytes, const Limits& limits) {
  const detail::ModelMessage message(bytes);
  require(message.type() == detail::Proto::graph, "this is a {}, not a GraphDef; load_model reads it",
          message.type() == detail::Proto::saved_model ? "SavedModel" : "MetaGraph");
  return parse_binary_graph_def(message.wire(), limits);
}

Graph parse_binary_graph_def(std::string_view bytes, const Limits& limits) {
  detail::LoadBudget budget(limits);
  return detail::parse_graph_message(bytes, budget, [](Node& /*node*/) {});
}

Attribute parse_attr_value(std::string_view bytes, const Limits& limits) try {
  detail::LoadBudget budget(limits);
  return detail::AttributeParser(budget).parse_value(detail::Message(bytes), 0);
} catch (const protozero::exception&) {
  detail::rethrow_as_damage("an AttrValue");
}

Graph read_graph_def(const std::filesystem::path& path, const Limits& limits) {
  detail::LoadBudget budget(limits);
  if (std::optional<Graph> graph = detail::read_graph_in_pieces(path, budget)) return *std::move(graph);
  const std::string bytes = detail::read_file(path);
  try {
    return parse_graph_def(bytes, limits);
  } catch (...) {
    detail::rethrow_in(detail::quote(path.string()));
  }
}

}  // namespace runnel

#include "printer.hpp"

#include <map>

namespace runnel::detail {
namespace {

/// Returns a tensor's elements as text, or nothing if they would not fit on a line.
std::string elements_text(const Tensor& tensor) {
  constexpr Index most_elements = 8;
  constexpr DTypeSet printed = dtypes::indices | DTypeSet{DType::float32, DType::float64, DType::boolean};
  if (!printed.contains(tensor.dtype()) || tensor.shape().rank() > 1 || tensor.size() > most_elements) return "";
  const std::string text =
      dispatch<printed, std::string>(tensor.dtype(), [&]<class T>() { return join(tensor.values<T>()); });
  return tensor.shape().rank() == 0 ? text : '[' + text + ']';
}

/// Returns an attribute as text, or nothing if it only repeats the dtypes of the operands.
std::string attribute_text(const Attribute& attribute) {
  const auto text = []<class T>(const T& value) -> std::string {
    if constexpr (std::same_as<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::same_as<T, std::string>) {
      return quote(value);
    } else if constexpr (std::same_as<T, FunctionName>) {
      return quote(value.name);
    } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, Dims> || std::same_as<T, PartialShape> ||
                         std::same_as<T, std::vector<float>>) {
      return text_of(value);
    } else {
      return std::same_as<T, DType> || std::same_as<T, std::vector<DType>> ? "" : "...";
    }
  };
  return std::visit(text, attribute);
}

std::string attributes_text(const Operation& operation) {
  const Attributes defaults = operation.definition().default_attributes();
  std::vector<std::string> items;
  for (const auto& [name, attribute] : operation.attributes) {
    const std::string text = attribute_text(attribute);
    const Attribute* usual = defaults.find(name);
    if (text.empty() || name.starts_with('_') || (usual != nullptr && attribute_text(*usual) == text)) continue;
    const std::string quoted = quote(name);
    items.push_back(detail::format("{} = {}", quoted.substr(1, quoted.size() - 2), text));
  }
  return items.empty() ? "" : " {" + join(items) + '}';
}

std::string ops_text(const Step& step) {
  if (step.is<Step::Branch>()) return "branch";
  if (step.is<Step::Merge>()) return "merge";
  if (step.is<Step::Loop>()) return "loop";
  if (step.is<Step::Recursion>()) return "call";
  if (step.is<Step::Fail>()) return "fail";
  const Operation& operation = *step.operation;
  std::string ops = operation.node().op;
  for (const TraceLabel::Node& node : operation.absorbed) ops.append("+").append(node.op);
  return operation.node_op.empty() ? ops : detail::format("{}<{}>", step.op().name, ops);
}

class ProgramPrinter {
 public:
  ProgramPrinter(const Program& program, std::string indent, int& printed_values)
      : program_(&program),
        indent_(std::move(indent)),
        numbers_(program.values.size(), none),
        count_(&printed_values) {}

  /// Prints the program, from the parenthesis after its name to its closing brace.
  std::string print() {
    std::vector<std::string> feeds;
    for (std::size_t i = 0; i < program_->feeds.size(); ++i) {
      const Program::Input& feed = program_->feeds[i];
      feeds.push_back((i < program_->carried ? "carried " : "") + definition(feed.value) +
                      (feed.share == Program::Share::rows ? " by rows" : "") +
                      (feed.name.empty() ? "" : ' ' + quote(feed.name)));
    }
    std::string text = '(' + join(feeds) + ") {\n";
    for (const Step& step : program_->steps) text += indent_ + "  " + line(step) + '\n';
    if (program_->is_loop_body) {
      text += detail::format("{}  while {} next({}) exit({})\n", indent_, use(program_->goes_on()),
                             uses(program_->next_values()), uses(program_->exits()));
    } else if (!program_->fetches.empty()) {
      text += detail::format("{}  return {}\n", indent_, uses(program_->fetches));
    }
    return text + indent_ + '}';
  }

 private:
  std::string line(const Step& step) {
    const std::string inputs = uses(step.inputs);
    std::vector<std::string> outputs;
    for (ValueId output = step.first_output; output < step.end_output(); ++output)
      outputs.push_back(definition(output));
    std::string text = detail::format("{}{}{}({}){} {}", join(outputs), outputs.empty() ? "" : " = ", ops_text(step),
                                      inputs, attributes_text(*step.operation), quote(step.operation->name));
    if (step.guard != none) text += " if " + use(step.guard);
    if (step.device() != 0) text += detail::format(" on device {}", step.device());
    if (step.pinned) text += " pinned";
    if (!step.operation->consumed.empty()) text += detail::format(" consumes {}", step.operation->consumed);
    if (const Program* body = step.body()) text += " body" + ProgramPrinter(*body, indent_ + "  ", *count_).print();
    return text;
  }

  std::string type(const Fact& fact) {
    std::string dtype = fact.dtype == DType::invalid ? "?" : text_of(fact.dtype);
    if (!fact.shape.has_rank()) return dtype + "[...]";
    if (fact.shape.rank() == 0) return dtype;
    std::vector<std::string> dims;
    for (const Index dim : fact.shape.dims()) {
      dims.push_back(is_known(dim) ? text_of(dim) : "?");
      if (dim < unknown_dim) dims.back() += text_of(symbols_.try_emplace(dim, symbols_.size()).first->second);
    }
    return dtype + '[' + join(dims) + ']';
  }

  std::string definition(ValueId value) {
    numbers_[value] = (*count_)++;
    return detail::format("%{}: {}", numbers_[value], type(program_->values[value]));
  }

  std::string use(ValueId value) {
    if (numbers_[value] != none) return '%' + text_of(numbers_[value]);
    const Fact& fact = program_->values[value];
    if (!fact.value) return "dead";
    const std::string elements = elements_text(fact.value);
    return elements.empty() ? type(fact) : elements;
  }

  std::string uses(std::span<const ValueId> values) {
    std::vector<std::string> texts;
    for (const ValueId value : values) texts.push_back(use(value));
    return join(texts);
  }

  const Program* program_;
  std::string indent_;
  std::vector<int> numbers_;  // the printed number of each value that has been defined
  int* count_;
  std::map<Index, std::size_t> symbols_;
};

}  // namespace

std::string print_program(const Program& program) {
  int printed_values = 0;
  std::string text = "program" + ProgramPrinter(program, "", printed_values).print() + '\n';
  for (const std::unique_ptr<Program>& callee : program.callees) {
    text += "function" + ProgramPrinter(*callee, "", printed_values).print() + '\n';
  }
  return text;
}

}  // namespace runnel::detail

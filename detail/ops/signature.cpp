#include "signature.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

/// Returns what comes before `mark`, without spaces around it, and leaves what comes after in `text`.
std::string_view take_until(std::string_view& text, std::string_view mark) {
  const std::size_t position = text.find(mark);
  std::string_view head = text.substr(0, position);
  text = position == std::string_view::npos ? "" : text.substr(position + mark.size());
  head.remove_prefix(std::min(head.find_first_not_of(' '), head.size()));
  return head.substr(0, head.find_last_not_of(' ') + 1);
}

/// `DType::invalid` if no dtype has that name.
DType dtype_named(std::string_view name) {
  for (int number = 1; number <= static_cast<int>(DType::float8_e4m3fn); ++number) {
    if (to_string(static_cast<DType>(number)) == name) return static_cast<DType>(number);
  }
  return DType::invalid;
}

Index tensor_count(const Attributes& attributes, std::string_view attribute) {
  constexpr Index max_count = 1 << 20;
  const Index count = attribute.empty() ? 1 : attributes.get<Index>(attribute);
  require(count >= 0 && count <= max_count, "the attribute {} is {}, outside [0, {}]", attribute, count, max_count);
  return count;
}

}  // namespace

std::vector<DType> dtypes_of(const Function::Argument& argument, const Attributes& attributes) {
  if (!argument.dtype_list_attribute.empty()) return attributes.get<std::vector<DType>>(argument.dtype_list_attribute);
  const Index count = tensor_count(attributes, argument.count_attribute);
  std::vector<DType> repeated(
      count, argument.dtype_attribute.empty() ? argument.dtype : attributes.get<DType>(argument.dtype_attribute));
  return repeated;
}

Signature::Signature(const OpDefinition& op) : types_(op.types) {
  std::string_view text = op.signature;
  require(text.find("->") != std::string_view::npos, "the signature {} has no \"->\"", quote(text));
  inputs_ = parse_side(take_until(text, "->"));
  outputs_ = parse_side(text);
}

std::vector<Signature::Argument> Signature::parse_side(std::string_view text) {
  std::vector<Argument> arguments;
  while (!text.empty()) {
    std::string_view rest = take_until(text, ",");
    Argument& argument = arguments.emplace_back();
    argument.name = take_until(rest, ":");
    if (rest.find('*') != std::string_view::npos) argument.count = take_until(rest, "*");
    if (rest.ends_with(')')) {
      const std::string_view wrapper = take_until(rest, "(");
      argument.is_reference = wrapper.starts_with("Ref");
      argument.shows_value = wrapper != "RefHandle";
      rest.remove_suffix(1);
    }
    argument.is_type_list = rest.ends_with("...");
    argument.type = take_until(rest, "...");
    require(!argument.type.empty(), "in the op's signature, {} has no type", quote(argument.name));
    argument.fixed = dtype_named(argument.type);
  }
  return arguments;
}

std::vector<DType> Signature::Argument::dtypes(const Attributes& attributes) const {
  if (is_type_list) return attributes.get<std::vector<DType>>(type);
  const Index number = tensor_count(attributes, count);
  const bool from_attribute = fixed == DType::invalid && attributes.find(type) != nullptr;
  std::vector<DType> repeated(number, from_attribute ? attributes.get<DType>(type) : fixed);
  return repeated;
}

void Signature::match_inputs(Attributes& attributes, std::span<DType> inputs) const {
  const Index in_list = std::max<Index>(std::ssize(inputs) - std::ssize(inputs_) + 1, 0);
  std::size_t expected_count = 0;
  for (const Argument& argument : inputs_) {
    const std::span<DType> rest = inputs.subspan(std::min(expected_count, inputs.size()));
    if (!argument.count.empty() && attributes.find(argument.count) == nullptr) {
      attributes.set(std::string(argument.count), in_list);
    }
    if (argument.fixed == DType::invalid && !argument.is_resource_variable() &&
        attributes.find(argument.type) == nullptr) {
      if (argument.is_type_list) {
        attributes.set(std::string(argument.type),
                       std::vector(rest.begin(), rest.begin() + std::min(in_list, std::ssize(rest))));
      } else {
        const std::span<DType> own = rest.first(std::min(argument.dtypes(attributes).size(), rest.size()));
        const auto known = std::ranges::find_if(own, [](DType dtype) { return dtype != DType::invalid; });
        if (known != own.end()) attributes.set(std::string(argument.type), *known);
      }
    }
    std::vector<DType> expected = argument.dtypes(attributes);
    check_handles(argument, expected);
    if (argument.is_resource_variable()) std::ranges::fill(expected, DType::resource);
    for (std::size_t i = 0; i < std::min(expected.size(), rest.size()); ++i) {
      if (rest[i] == DType::invalid) rest[i] = expected[i];
      require(same_storage(rest[i], expected[i]), "the input {} must be {}, but is {}", argument.name, expected[i],
              rest[i]);
    }
    expected_count += expected.size();
  }
  require(inputs.size() == expected_count, "it takes {} inputs, but has {}", expected_count, inputs.size());
  if (const auto* type = std::get_if<DType>(attributes.find("T")); type != nullptr && !types_.contains(*type)) {
    fail(dtypes::all.contains(*type) ? Code::invalid_argument : Code::unimplemented, "it cannot take {}; T can be {}",
         *type, types_);
  }
}

/// Code that moves elements by their size must never meet a handle.
void Signature::check_handles(const Argument& argument, std::span<const DType> dtypes) const {
  for (const DType dtype : dtypes) {
    if (dtypes::handles.contains(dtype) && argument.fixed != dtype && !types_.contains(dtype)) {
      fail(Code::unimplemented, "{} cannot be a {} handle", argument.name, dtype);
    }
  }
}

std::vector<Signature::Input> Signature::inputs(const Attributes& attributes) const {
  std::vector<Input> all;
  for (const Argument& argument : inputs_) {
    for (const DType dtype : argument.dtypes(attributes))
      all.push_back({dtype, argument.is_reference, argument.shows_value});
  }
  return all;
}

OutputNames Signature::output_names(const Attributes& attributes) const {
  OutputNames names;
  for (const Argument& argument : outputs_.size() > 1 ? std::span(outputs_) : std::span<const Argument>()) {
    names.add(argument.name, argument.dtypes(attributes).size());
  }
  return names;
}

std::string Signature::output_path(const Attributes& attributes, std::size_t port) const {
  for (const Argument& argument : outputs_) {
    const std::size_t count = argument.dtypes(attributes).size();
    if (port < count) return detail::format("{}:{}", argument.name, port);
    port -= count;
  }
  fail(Code::internal, "the op has no such output");
}

std::vector<DType> Signature::output_dtypes(const Attributes& attributes) const {
  std::vector<DType> all;
  for (const Argument& argument : outputs_) {
    const std::vector<DType> some = argument.dtypes(attributes);
    check_handles(argument, some);
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

}  // namespace runnel::detail

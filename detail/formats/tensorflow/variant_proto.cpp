#include "variant_proto.hpp"

#include "../../ops/stored_list.hpp"
#include "tensor_proto.hpp"

#include <memory>

namespace runnel::detail {
namespace {

std::int64_t take_varint(std::string_view& bytes) {
  const char* next = bytes.data();
  const std::uint64_t number = protozero::decode_varint(&next, bytes.data() + bytes.size());
  bytes.remove_prefix(next - bytes.data());
  return static_cast<std::int64_t>(number);
}

/// The VariantTensorDataProto of a scalar. Like a string, it may lie in `tensor_content`, after its length.
std::string_view variant_data_of(std::string_view tensor) {
  constexpr FieldsOf field{Proto::tensor};
  const PartialShape shape = parse_shape(Message(bytes_field(tensor, field("tensor_shape"))));
  if (shape.rank() != 0) fail(Code::unimplemented, "a variant constant must be a scalar, not {}", shape);
  std::string_view content = bytes_field(tensor, field("tensor_content"));
  if (content.empty()) return bytes_field(tensor, field("variant_val"));
  const std::int64_t length = take_varint(content);
  require(length == std::ssize(content), "its bytes are not those of one variant");
  return content;
}

Tensor parse_list_item(std::string_view bytes, LoadBudget& budget) {
  const Attribute item = parse_tensor(Message(bytes), budget);
  if (const auto* problem = std::get_if<UnreadableAttribute>(&item)) fail(problem->code, "{}", problem->reason);
  return std::get<Tensor>(item);
}

/// The metadata has the count of the unset items, their indices, the dtype, the most items, and the items' shape.
Handle parse_tensor_list(std::string_view metadata, const std::vector<std::string_view>& items, LoadBudget& budget) {
  const Index unset = take_varint(metadata);
  require(unset >= 0 && unset <= std::ssize(metadata), "a list cannot have {} unset items", unset);
  std::vector<bool> is_unset(unset + items.size());
  for (Index i = 0; i < unset; ++i) {
    const Index index = take_varint(metadata);
    require(index >= 0 && index < std::ssize(is_unset) && !is_unset[index], "a list's item {} cannot be unset", index);
    is_unset[index] = true;
  }
  TensorList::Rules rules{dtype_from_number(take_varint(metadata))};
  if (!dtypes::all.contains(rules.dtype) && rules.dtype != DType::variant)
    fail(Code::unimplemented, "lists of {} are not implemented", rules.dtype);
  rules.most_items = static_cast<std::int32_t>(take_varint(metadata));
  rules.item_shape = parse_shape(Message(metadata));

  const auto list = std::make_shared<StoredList>();
  list->rules = std::move(rules);
  list->items.resize(is_unset.size());
  auto next = items.begin();
  for (Index index = 0, largest = 0; index < std::ssize(is_unset); ++index) {
    if (is_unset[index]) continue;
    const Tensor item = parse_list_item(*next++, budget);
    // A list makes room for all its items to be as large as the one that it is given.
    if (item.size() > largest) budget.count_tensor(item.dtype(), {std::ssize(is_unset), item.size() - largest});
    largest = std::max(largest, item.size());
    list->items[index] = item;
  }
  return list;
}

}  // namespace

Attribute parse_constant(std::string_view tensor, LoadBudget& budget) {
  if (dtype_from_number(number_field(tensor, FieldsOf{Proto::tensor}("dtype"))) != DType::variant)
    return parse_tensor(Message(tensor), budget);
  constexpr FieldsOf field{Proto::variant_data};
  try {
    const std::string_view data = variant_data_of(tensor);
    const std::string_view type = bytes_field(data, field("type_name"));
    if (type != "tensorflow::TensorList")
      fail(Code::unimplemented, "variant constants of the type {} are not implemented", quote(type));
    return handle_tensor(DType::variant, parse_tensor_list(bytes_field(data, field("metadata")),
                                                           repeated_field(data, field("tensors")), budget));
  } catch (const Error& error) {
    return UnreadableAttribute{error.code(), std::string(error.message())};
  } catch (const protozero::exception& problem) {
    return UnreadableAttribute{Code::data_loss, detail::format("the variant is damaged: {}", problem.what())};
  }
}

}  // namespace runnel::detail

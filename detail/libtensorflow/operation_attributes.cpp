// Reading a node's attributes.

#include "graph.hpp"
#include "protos.hpp"
#include "tensor.hpp"

#include <runnel/io/graph_def.hpp>

#include <algorithm>
#include <iterator>

using namespace runnel;
using namespace runnel::libtensorflow;

namespace {

/// Calls `read` with the node's attributes, which stay where they are for that long.
template <class Read>
auto with_attributes(const TF_Operation* operation, const Read& read) {
  const std::scoped_lock lock(given(operation, "the operation").graph->mutex);
  return read(operation->graph->node_of(*operation).attributes);
}

Attribute any_attribute(const TF_Operation* operation, const char* name) {
  return with_attributes(operation, [&](const Attributes& attributes) {
    const Attribute* value = attributes.find(given_text(name));
    require(value != nullptr, "the node {} has no attribute {}", quote(operation->name), quote(given_text(name)));
    return *value;
  });
}

template <class T>
T attribute_as(const TF_Operation* operation, const char* name) {
  return Attributes{{std::string(given_text(name)), any_attribute(operation, name)}}.get<T>(given_text(name));
}

/// The first items of a list, as many as there is room for.
template <class T>
std::vector<T> first_items(const TF_Operation* operation, const char* name, int room) {
  auto items = attribute_as<std::vector<T>>(operation, name);
  items.erase(items.begin() + std::clamp<Index>(room, 0, std::ssize(items)), items.end());
  return items;
}

template <class T, class Out>
void get_scalar(const TF_Operation* operation, const char* name, Out* value, TF_Status* status) {
  guarded(status,
          [&] { given(value, "the place for the value") = static_cast<Out>(attribute_as<T>(operation, name)); });
}

template <class T, class Out>
void get_list(const TF_Operation* operation, const char* name, Out* values, int room, TF_Status* status) {
  guarded(status, [&] {
    const std::vector<T> items = first_items<T>(operation, name, room);
    std::ranges::transform(items, given(values, items.size()).begin(), [](T item) { return static_cast<Out>(item); });
  });
}

Index total_size(const Attribute& value, AttributeKind kind) {
  if (const auto* text = std::get_if<std::string>(&value)) return std::ssize(*text);
  if (const auto* shape = std::get_if<PartialShape>(&value)) return shape->rank();
  Index total = list_size(value) > 0 && (kind.type == TF_ATTR_STRING || kind.type == TF_ATTR_SHAPE) ? 0 : -1;
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    for (const std::string& text : *texts) total += std::ssize(text);
  }
  if (const auto* shapes = std::get_if<std::vector<PartialShape>>(&value)) {
    for (const PartialShape& shape : *shapes) total += std::ssize(shape.dims());
  }
  return total;
}

std::string attribute_name(const TF_Operation* operation, int position) {
  return with_attributes(operation, [&](const Attributes& attributes) {
    if (position < 0 || position >= std::distance(attributes.begin(), attributes.end()))
      fail(Code::out_of_range, "the node {} has no attribute number {}", quote(operation->name), position);
    return std::next(attributes.begin(), position)->first;
  });
}

}  // namespace

int TF_OperationGetNumAttrs(TF_Operation* oper) {
  const auto count = [](const Attributes& all) { return static_cast<int>(std::distance(all.begin(), all.end())); };
  return guarded(nullptr, [&] { return with_attributes(oper, count); });
}

int TF_OperationGetAttrNameLength(TF_Operation* oper, int i) {
  return guarded(nullptr, -1, [&] { return static_cast<int>(attribute_name(oper, i).size()); });
}

void TF_OperationGetAttrName(TF_Operation* oper, int i, char* output, TF_Status* status) {
  guarded(status, [&] { std::ranges::copy(attribute_name(oper, i), &given(output, "the place for the name")); });
}

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* attr_name, TF_Status* status) {
  return guarded(status, [&] {
    const Attribute value = any_attribute(oper, attr_name);
    const Index size = list_size(value);
    const AttributeKind kind =
        size == 0 ? declared_kind(*oper->schema, attr_name).value_or(kind_of(value)) : kind_of(value);
    return TF_AttrMetadata{static_cast<unsigned char>(kind.is_list), size, kind.type, total_size(value, kind)};
  });
}

void TF_OperationGetAttrString(TF_Operation* oper, const char* attr_name, void* value, size_t max_length,
                               TF_Status* status) {
  guarded(status, [&] {
    attribute_as<std::string>(oper, attr_name).copy(given(static_cast<char*>(value), max_length).data(), max_length);
  });
}

void TF_OperationGetAttrStringList(TF_Operation* oper, const char* attr_name, void** values, size_t* lengths,
                                   int max_values, void* storage, size_t storage_size, TF_Status* status) {
  guarded(status, [&] {
    const std::vector texts = first_items<std::string>(oper, attr_name, max_values);
    std::span room = given(static_cast<char*>(storage), storage_size);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      require(texts[i].size() <= room.size(), "{} bytes are too few for the strings", storage_size);
      given(values, texts.size())[i] = room.data();
      given(lengths, texts.size())[i] = texts[i].size();
      std::ranges::copy(texts[i], room.begin());
      room = room.subspan(texts[i].size());
    }
  });
}

void TF_OperationGetAttrInt(TF_Operation* oper, const char* attr_name, int64_t* value, TF_Status* status) {
  get_scalar<Index>(oper, attr_name, value, status);
}

void TF_OperationGetAttrIntList(TF_Operation* oper, const char* attr_name, int64_t* values, int max_values,
                                TF_Status* status) {
  get_list<Index>(oper, attr_name, values, max_values, status);
}

void TF_OperationGetAttrFloat(TF_Operation* oper, const char* attr_name, float* value, TF_Status* status) {
  get_scalar<float>(oper, attr_name, value, status);
}

void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* attr_name, float* values, int max_values,
                                  TF_Status* status) {
  get_list<float>(oper, attr_name, values, max_values, status);
}

void TF_OperationGetAttrBool(TF_Operation* oper, const char* attr_name, unsigned char* value, TF_Status* status) {
  get_scalar<bool>(oper, attr_name, value, status);
}

void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* attr_name, unsigned char* values, int max_values,
                                 TF_Status* status) {
  get_list<bool>(oper, attr_name, values, max_values, status);
}

void TF_OperationGetAttrType(TF_Operation* oper, const char* attr_name, TF_DataType* value, TF_Status* status) {
  get_scalar<DType>(oper, attr_name, value, status);
}

void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* attr_name, TF_DataType* values, int max_values,
                                 TF_Status* status) {
  get_list<DType>(oper, attr_name, values, max_values, status);
}

void TF_OperationGetAttrShape(TF_Operation* oper, const char* attr_name, int64_t* value, int num_dims,
                              TF_Status* status) {
  guarded(status, [&] {
    const Dims dims = attribute_as<PartialShape>(oper, attr_name).dims();
    const Index count = std::clamp<Index>(num_dims, 0, std::ssize(dims));
    std::copy_n(dims.begin(), count, given(value, count).begin());
  });
}

void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* attr_name, int64_t** dims, int* num_dims,
                                  int num_shapes, int64_t* storage, int storage_size, TF_Status* status) {
  guarded(status, [&] {
    const std::vector shapes = first_items<PartialShape>(oper, attr_name, num_shapes);
    std::span room = given(storage, std::max(storage_size, 0));
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      require(shapes[i].dims().size() <= room.size(), "room for {} sizes is too little for the shapes", storage_size);
      given(dims, shapes.size())[i] = room.data();
      given(num_dims, shapes.size())[i] = shapes[i].rank();
      std::ranges::copy(shapes[i].dims(), room.begin());
      room = room.subspan(shapes[i].dims().size());
    }
  });
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* attr_name, TF_Buffer* value,
                                         TF_Status* status) {
  guarded(status, [&] { fill_buffer(value, shape_proto(attribute_as<PartialShape>(oper, attr_name))); });
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper, const char* attr_name, TF_Buffer** values,
                                             int max_values, TF_Status* status) {
  guarded(status, [&] {
    std::vector<std::unique_ptr<TF_Buffer, decltype(&TF_DeleteBuffer)>> buffers;
    for (const PartialShape& shape : first_items<PartialShape>(oper, attr_name, max_values))
      fill_buffer(buffers.emplace_back(TF_NewBuffer(), &TF_DeleteBuffer).get(), shape_proto(shape));
    hand_over(buffers, values);
  });
}

void TF_OperationGetAttrTensor(TF_Operation* oper, const char* attr_name, TF_Tensor** value, TF_Status* status) {
  guarded(status, [&] {
    given(value, "the place for the tensor") = nullptr;
    *value = c_tensor(attribute_as<Tensor>(oper, attr_name).clone()).release();
  });
}

void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* attr_name, TF_Tensor** values, int max_values,
                                   TF_Status* status) {
  guarded(status, [&] {
    std::vector<std::unique_ptr<TF_Tensor>> tensors;
    for (const Tensor& tensor : first_items<Tensor>(oper, attr_name, max_values))
      tensors.push_back(c_tensor(tensor.clone()));
    hand_over(tensors, values);
  });
}

void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* attr_name, TF_Buffer* output_attr_value,
                                   TF_Status* status) {
  guarded(status, [&] { fill_buffer(output_attr_value, serialize_attr_value(any_attribute(oper, attr_name))); });
}

#include "../core/quote_each.hpp"
#include "model_parts.hpp"

#include <algorithm>

namespace runnel {
namespace detail {
namespace {

/// The name of one part of a partitioned variable: "w/part_1" is saved within "w", and "w/part_1/Adam" within "w/Adam".
struct PartName {
  static constexpr std::string_view marker = "/part_";

  std::string before;
  std::string after;

  static std::optional<PartName> parse(const std::string& name) {
    const std::size_t start = name.rfind(marker);
    if (start == std::string::npos) return std::nullopt;
    return PartName{name.substr(0, start), name.substr(std::min(name.find('/', start + 1), name.size()))};
  }

  std::string whole() const { return before + after; }
  std::string part(Index number) const { return detail::format("{}{}{}{}", before, marker, number, after); }
};

/// The graph's parts lie one after another along one axis, however the checkpoint divided the variable.
std::optional<TensorSlice> slice_of_part(const Graph& graph, const PartName& name, const std::string& variable,
                                         const Shape& whole) {
  TensorSlice slice{Dims(whole.rank(), 0), {}};
  for (Index number = 0;; ++number) {
    const Node* node = graph.find(name.part(number));
    const auto* shape = node == nullptr ? nullptr : std::get_if<PartialShape>(node->attributes.find("shape"));
    if (shape == nullptr || !shape->is_complete() || shape->rank() != whole.rank()) return std::nullopt;
    slice.lengths = shape->dims();
    const Shape part = slice.shape_within(whole);
    if (node->name == variable) return slice;
    for (int axis = 0; axis < whole.rank(); ++axis) slice.starts[axis] += part[axis] == whole[axis] ? 0 : part[axis];
  }
}

}  // namespace

std::optional<SavedPart> find_saved_part(const Graph& graph, const Checkpoint& checkpoint,
                                         const std::string& variable) {
  const std::optional<PartName> name = PartName::parse(variable);
  if (!name || !checkpoint.contains(name->whole())) return std::nullopt;
  const std::optional<TensorSlice> slice = slice_of_part(graph, *name, variable, checkpoint.shape(name->whole()));
  return slice ? std::optional(SavedPart{name->whole(), *slice}) : std::nullopt;
}

Tensor saved_value(const Graph& graph, const Checkpoint& checkpoint, const std::string& variable) {
  if (checkpoint.contains(variable)) return checkpoint.read(variable);
  const std::optional<SavedPart> part = find_saved_part(graph, checkpoint, variable);
  return part ? checkpoint.read(part->whole, part->slice) : Tensor();
}

Model model_of(std::shared_ptr<const ModelParts> parts) { return Model(std::move(parts)); }
const ModelParts& parts_of(const Model& model) { return *model.parts_; }

}  // namespace detail

Model::Model(Graph graph, const Limits& limits)
    : parts_(std::make_shared<detail::ModelParts>(detail::ModelParts{.graph = std::move(graph), .limits = limits})) {}

const Graph& Model::graph() const { return parts_->graph; }

std::span<const SignatureDef> Model::signatures() const { return parts_->signatures; }

const SignatureDef& Model::signature(std::string_view key) const {
  const auto found = std::ranges::find(parts_->signatures, key, &SignatureDef::key);
  if (found == parts_->signatures.end()) {
    fail(Code::not_found, "the model has no signature {}; it has {}", detail::quote(key),
         signatures().empty() ? "none" : detail::quote_each(signatures(), &SignatureDef::key));
  }
  return *found;
}

std::span<const TensorInfo> Model::tensors() const { return parts_->tensors; }

const TensorInfo* Model::find_tensor(std::string_view name) const {
  const auto found = std::ranges::lower_bound(parts_->tensors, name, {},
                                              [](const TensorInfo& info) { return std::string_view(info.key); });
  return found != parts_->tensors.end() && found->key == name ? &*found : nullptr;
}

const SignatureDef* Model::default_signature() const {
  for (const SignatureDef& signature : signatures()) {
    if (signature.key == "serving_default" || signatures().size() == 1) return &signature;
  }
  return nullptr;
}

}  // namespace runnel

#include "axis_labels.hpp"

#include <runnel/detail/ops/einsum_spec.hpp>
#include <runnel/detail/ops/strided_slice_spec.hpp>

#include <algorithm>
#include <array>
#include <numeric>

namespace runnel::detail {
namespace label_rules {

using Result = std::optional<AxisLabels>;
constexpr Index no_label = AxisLabels::no_label;

/// `count` labels that count up from `first`.
Dims numbered(Index count, Index first = 1) {
  Dims labels(count);
  std::iota(labels.begin(), labels.end(), first);
  return labels;
}

Dims labels_of(const PartialShape& shape) { return numbered(shape.rank()); }
Index from_start(Index axis, std::size_t rank) { return axis < 0 ? axis + static_cast<Index>(rank) : axis; }

/// The labels of an operand that is broadcast to a result whose own are `numbered(rank)`.
Dims aligned(int own_rank, int rank) { return numbered(own_rank, rank - own_rank + 1); }

/// The inputs from `first` up to `last` have the same axes as the output, and the op works along some of these.
Result works_along(Inference& op, const std::optional<Dims>& axes, int first = 0, int last = 1) {
  if (!axes) return {};
  AxisLabels labels{std::vector<Dims>(last), labels_of(op.shape(first))};
  std::fill(labels.inputs.begin() + first, labels.inputs.end(), labels.output);
  for (const Index given : *axes) {
    const Index axis = from_start(given, labels.output.size());
    if (axis < 0 || axis >= std::ssize(labels.output)) return {};
    labels.output[axis] = no_label;
  }
  return labels;
}

Result removes(Inference& op, const std::optional<Dims>& axes) {
  Result labels = works_along(op, axes);
  if (labels) std::erase(labels->output, no_label);
  return labels;
}

Result inserts(Inference& op, std::optional<Index> axis, int input_count = 1) {
  Result labels = works_along(op, Dims(), 0, input_count);
  if (!axis || !labels) return {};
  labels->output.insert(labels->output.begin() + from_start(*axis, labels->output.size() + 1), no_label);
  return labels;
}

Result changes_where(Inference& op, FunctionRef<bool(int axis)> is_changed) {
  Dims axes;
  for (int axis = 0; axis < op.shape(0).rank(); ++axis) {
    if (is_changed(axis)) axes.push_back(axis);
  }
  return works_along(op, axes);
}

Result broadcasts(Inference& op) {
  AxisLabels labels{.output = labels_of(op.output_shape())};
  for (int i = 0; i < op.input_count(); ++i)
    labels.inputs.push_back(aligned(op.shape(i).rank(), op.output_shape().rank()));
  return labels;
}

Result selects(Inference& op) {
  Result labels = broadcasts(op);
  if (labels) labels->inputs[0] = labels_of(op.shape(0));  // a vector of conditions picks along the first axis
  return labels;
}

Result maps_images(Inference& op) {
  return changes_where(op, [](int axis) { return axis > 0; });
}

Result transposes(Inference& op) {
  std::optional<Dims> order = op.integers(1);
  if (!order) return {};
  for (Index& axis : *order) axis = from_start(axis, order->size()) + 1;
  return AxisLabels{{labels_of(op.shape(0))}, *order};
}

Result pads(Inference& op) {
  const std::optional<Dims> amounts = op.integers(1);
  if (!amounts) return {};
  return changes_where(op, [&](Index axis) { return (*amounts)[2 * axis] != 0 || (*amounts)[2 * axis + 1] != 0; });
}

Result slices(Inference& op) {
  const Elements begin = op.elements(1);
  const Elements size = op.elements(2);
  if (std::ssize(begin) != op.shape(0).rank() || size.size() != begin.size()) return {};
  return changes_where(op, [&](int axis) { return begin[axis] != 0 || size[axis] != -1; });
}

/// A strided slice keeps the symbol of an axis only if it takes all of that, in order.
Result slices_with_strides(Inference& op) {
  const std::array lists{op.elements(1), op.elements(2), op.elements(3)};
  if (lists[0].empty() || lists[1].size() != lists[0].size() || lists[2].size() != lists[0].size()) return {};
  const int rank = op.shape(0).rank();
  const Dims symbols = numbered(rank, unknown_dim - rank);
  AxisLabels labels{{symbols}, StridedSliceSpec(op, symbols, lists[0], lists[1], lists[2]).output};
  std::ranges::replace_if(labels.output, [](Index dim) { return dim >= unknown_dim; }, no_label);
  return labels;
}

Result tiles(Inference& op) {
  const Elements factors = op.elements(1);
  const int rank = op.shape(0).rank();
  if (std::ssize(factors) != rank) return {};
  AxisLabels labels{{numbered(rank)}, numbered(rank), 1, true};
  for (int axis = 0; axis < rank; ++axis) labels.output[axis] += factors[axis] == 1 ? 0 : rank;
  return labels;
}

/// The table is input 0. It may be a variable, whose rank only the result tells.
Result gathers(Inference& op, std::optional<Index> given_axis) {
  if (!given_axis) return {};
  const Index index_rank = op.shape(1).rank();
  const Index batch_dims =
      op.has_attribute("batch_dims") ? from_start(op.attribute<Index>("batch_dims"), index_rank) : 0;
  const Dims table = numbered(op.output_shape().rank() - index_rank + batch_dims + 1);
  const Index axis = std::max(from_start(*given_axis, table.size()), batch_dims);
  const Dims picks = numbered(index_rank - batch_dims, std::ssize(table) + 1);
  const Dims output = join_dims(join_dims(numbered(axis), picks), Dims(table.begin() + axis + 1, table.end()));
  return AxisLabels{{op.dtype(0) == DType::resource ? Dims() : table, join_dims(numbered(batch_dims), picks)}, output};
}

Result multiplies(Inference& op, std::string_view transposes_left, std::string_view transposes_right) {
  const int rank = op.output_shape().rank();
  AxisLabels labels{{aligned(op.shape(0).rank(), rank), aligned(op.shape(1).rank(), rank)}, numbered(rank)};
  Dims& left = labels.inputs[0];
  Dims& right = labels.inputs[1];
  left.back() = right.end()[-2] = no_label;
  if (op.attribute<bool>(transposes_left)) std::swap(left.back(), left.end()[-2]);
  if (op.attribute<bool>(transposes_right)) std::swap(right.back(), right.end()[-2]);
  return labels;
}

Result contracts(Inference& op) {
  static_assert(EinsumSpec::absent == no_label);
  std::vector<PartialShape> shapes(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) shapes[i] = op.shape(i);
  const EinsumSpec spec(op.attribute<std::string>("equation"), shapes);
  AxisLabels labels{.output = Dims(spec.output.begin(), spec.output.end())};
  for (const EinsumSpec::Labels& input : spec.inputs) labels.inputs.emplace_back(input.begin(), input.end());
  return labels;
}

struct Rule {
  std::string_view ops;
  Result (*labels)(Inference&);
};

constexpr std::array<Rule, 31> rules{{
    {"AddN Bucketize Cast ClipByValue EnsureShape GuaranteeConst Identity OnesLike PreventGradient SelectV2 Snapshot "
     "StopGradient ZerosLike",
     broadcasts},
    {"Select", selects},
    {"BiasAdd BiasAddV1", [](Inference& op) { return works_along(op, Dims()); }},
    {"AvgPool AvgPool3D BatchToSpaceND Conv2D Conv3D DepthToSpace DepthwiseConv2dNative ExtractImagePatches LRN "
     "MaxPool "
     "MaxPool3D ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor SpaceToBatchND SpaceToDepth",
     maps_images},
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
     [](Inference& op) { return op.attribute<bool>("is_training") ? Result() : maps_images(op); }},
    {"Conv2DBackpropInput Conv3DBackpropInputV2",
     [](Inference& op) -> Result {
       Dims images(op.output_shape().rank(), no_label);
       images[0] = 1;
       return AxisLabels{{{}, {}, images}, images, 0};
     }},
    {"FFT IFFT IRFFT LogSoftmax RFFT Softmax TopK TopKV2", [](Inference& op) { return works_along(op, Dims{-1}); }},
    {"MatrixBandPart", [](Inference& op) { return works_along(op, Dims{-2, -1}); }},
    {"Cumprod Cumsum ReverseV2", [](Inference& op) { return works_along(op, op.integers(1)); }},
    {"ConcatV2",
     [](Inference& op) { return works_along(op, op.integers(op.input_count() - 1), 0, op.input_count() - 1); }},
    {"Split", [](Inference& op) { return works_along(op, op.integers(0), 1, 2); }},
    {"SplitV", [](Inference& op) { return works_along(op, op.integers(2)); }},
    {"All Any EuclideanNorm Max Mean Min Prod Sum",
     [](Inference& op) {
       return op.attribute<bool>("keep_dims") ? works_along(op, op.integers(1)) : removes(op, op.integers(1));
     }},
    {"ArgMax ArgMin", [](Inference& op) { return removes(op, op.integers(1)); }},
    {"Unpack", [](Inference& op) { return removes(op, Dims{op.attribute<Index>("axis")}); }},
    {"Squeeze",
     [](Inference& op) {
       const auto axes = op.attribute<Dims>("squeeze_dims");
       return axes.empty() ? Result() : removes(op, axes);  // without any, it would remove a batch of one
     }},
    {"ExpandDims", [](Inference& op) { return inserts(op, op.integer(1)); }},
    {"OneHot", [](Inference& op) { return inserts(op, op.attribute<Index>("axis")); }},
    {"Pack", [](Inference& op) { return inserts(op, op.attribute<Index>("axis"), op.input_count()); }},
    {"Transpose", transposes},
    {"MirrorPad Pad PadV2", pads},
    {"Slice", slices},
    {"StridedSlice", slices_with_strides},
    {"Tile", tiles},
    {"Fill", [](Inference& op) -> Result { return AxisLabels{{}, labels_of(op.output_shape()), 0}; }},
    {"BroadcastTo",
     [](Inference& op) -> Result {
       return AxisLabels{{aligned(op.shape(0).rank(), op.output_shape().rank())}, labels_of(op.output_shape()), 1};
     }},
    {"Gather GatherV2 ResourceGather",
     [](Inference& op) { return gathers(op, op.input_count() > 2 ? op.integer(2) : std::optional<Index>(0)); }},
    {"MatMul", [](Inference& op) { return multiplies(op, "transpose_a", "transpose_b"); }},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3", [](Inference& op) { return multiplies(op, "adj_x", "adj_y"); }},
    {"Einsum", contracts},
    {"_BandedProduct", [](Inference& op) { return works_along(op, Dims{op.attribute<Index>("axis")}); }},
}};

}  // namespace label_rules

bool computes_one_of(const Step& step, std::string_view names) {
  for (std::size_t start = 0; start < names.size();) {
    const std::size_t end = std::min(names.find(' ', start), names.size());
    if (step.computes(names.substr(start, end - start))) return true;
    start = end + 1;
  }
  return false;
}

std::optional<AxisLabels> axis_labels(const Step& step, Inference& op) {
  if (op.output_count() == 0 || !op.output_shape().has_rank()) return {};
  for (int i = 0; i < op.input_count(); ++i) {
    if (!op.shape(i).has_rank()) return {};
  }
  if (step.op().is_elementwise) return label_rules::broadcasts(op);
  for (const auto& [ops, labels] : label_rules::rules) {
    if (computes_one_of(step, ops)) return labels(op);
  }
  return {};
}

}  // namespace runnel::detail

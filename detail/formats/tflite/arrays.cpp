// The operators that move, pick or make elements. They leave quantised integers as they are.

#include "translation.hpp"

#include <algorithm>
#include <array>

namespace runnel::detail::tflite {
namespace {

/// An operator that is one op of TensorFlow, with its inputs in the same order.
struct Twin {
  std::string_view builtin;
  std::string_view op;
  /// A letter for each input: `s` if TensorFlow wants a scalar, and else `.`. Those past the end stay as they are.
  std::string_view inputs{};
  /// The attribute that is the dtype of the last result.
  std::string_view dtype{};
  /// The attributes that are its first options, if those are int32.
  std::array<std::string_view, 2> integers{};
  /// The names of its results, if it has several of different kinds.
  std::array<std::string_view, 2> results{};
};

constexpr auto twins = std::to_array<Twin>({
    {"ARG_MAX", "ArgMax", ".s", "output_type"},
    {"ARG_MIN", "ArgMin", ".s", "output_type"},
    {"BATCH_TO_SPACE_ND", "BatchToSpaceND"},
    {"BITCAST", "Bitcast", "", "type"},
    {"BROADCAST_ARGS", "BroadcastArgs"},
    {"BROADCAST_TO", "BroadcastTo"},
    {"DENSIFY", "Identity"},
    {"DEPTH_TO_SPACE", "DepthToSpace", "", "", {"block_size"}},
    {"EXPAND_DIMS", "ExpandDims", ".s"},
    {"FILL", "Fill", ".s"},
    {"GATHER_ND", "GatherNd"},
    {"MATRIX_DIAG", "MatrixDiag"},
    {"MATRIX_SET_DIAG", "MatrixSetDiag"},
    {"ONE_HOT", "OneHot", ".sss", "", {"axis"}},
    {"PACK", "Pack", "", "", {"N", "axis"}},
    {"PADV2", "PadV2", "..s"},
    {"RANGE", "Range", "sss"},
    {"RANK", "Rank"},
    {"REVERSE_SEQUENCE", "ReverseSequence", "", "", {"seq_dim", "batch_dim"}},
    {"REVERSE_V2", "ReverseV2"},
    {"SCATTER_ND", "ScatterNd"},
    {"SEGMENT_SUM", "SegmentSum"},
    {"SELECT", "Select"},
    {"SELECT_V2", "SelectV2"},
    {"SHAPE", "Shape", "", "out_type"},
    {"SLICE", "Slice"},
    {"SPACE_TO_DEPTH", "SpaceToDepth", "", "", {"block_size"}},
    {"SPLIT", "Split", "s", "", {"num_split"}},
    {"SPLIT_V", "SplitV", "..s", "", {"num_split"}},
    {"TILE", "Tile"},
    {"TOPK_V2", "TopKV2", ".s", "index_type", {}, {"values", "indices"}},
    {"UNIQUE", "Unique", "", "out_idx", {}, {"y", "idx"}},
    {"UNPACK", "Unpack", "", "", {"num", "axis"}},
    {"UNSORTED_SEGMENT_MAX", "UnsortedSegmentMax", "..s"},
    {"UNSORTED_SEGMENT_MIN", "UnsortedSegmentMin", "..s"},
    {"UNSORTED_SEGMENT_PROD", "UnsortedSegmentProd", "..s"},
    {"UNSORTED_SEGMENT_SUM", "UnsortedSegmentSum", "..s"},
    {"WHERE", "Where"},
    {"ZEROS_LIKE", "ZerosLike"},
});

void twin(const Translation& op) {
  const Twin& its = *std::ranges::find(twins, op.entry.name, &Twin::builtin);
  Outputs inputs = op.inputs();
  for (int i = 0; i < std::min<Index>(std::ssize(its.inputs), op.input_count()); ++i) {
    if (its.inputs[i] == 's') inputs[i] = op.scalar(i);
  }
  std::vector<Port> ports = op.output_ports();
  require(!ports.empty(), "it has no output");
  Attributes attributes;
  if (!its.dtype.empty()) attributes.set(std::string(its.dtype), ports.back().dtype);
  for (const int i : {0, 1}) {
    if (!its.integers[i].empty()) attributes.set(std::string(its.integers[i]), op.options.integer(i));
    if (!its.results[i].empty() && i < std::ssize(ports)) ports[i].argument = its.results[i];
  }
  op.set_all(op.emit.add_many(its.op, inputs, attributes, ports));
}

void concatenation(const Translation& op) {
  Outputs parts(op.input_count());
  for (int i = 0; i < op.input_count(); ++i)
    parts[i] = requantized(op.emit, op.input(i), op.input_entry(i), op.output_entry());
  const Output joined = op.emit.concat(parts, op.options.integer(0));
  op.activation(1) == 0 ? op.set(joined)
                        : op.set_real(dequantized(op.emit, joined, op.output_entry()), op.activation(1));
}

/// Old files have the shape among the options, where a scalar's is written as [0].
void reshape(const Translation& op) {
  const bool has_shape =
      op.has(1) && op.input_entry(1).traced_dims.size() == 1 && dtypes::indices.contains(op.input_entry(1).dtype);
  const Dims dims = op.options.integers(0);
  op.set(op.emit.add("Reshape",
                     {op.input(0), has_shape ? op.input(1) : op.emit.integers(dims == Dims{0} ? Dims() : dims)}));
}

/// LiteRT takes negative axes here, and TensorFlow does not.
void transpose(const Translation& op) {
  Emitter& emit = op.emit;
  const Output order = op.input(1);
  op.set(
      emit.add("Transpose",
               {op.input(0), emit.add("FloorMod", {order, emit.add("Size", {order}, {{"out_type", order.dtype}})})}));
}

void strided_slice(const Translation& op) {
  Attributes masks;
  int field = 0;
  for (const char* name : {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"}) {
    masks.set(name, op.options.integer(field++));
  }
  const bool ends_are_offsets = op.options.flag(field);
  const Output end = ends_are_offsets ? op.emit.add("AddV2", {op.input(1), op.input(2)}) : op.input(2);
  op.set(op.emit.add("StridedSlice", {op.input(0), op.input(1), end, op.input(3)}, masks));
}

void pad(const Translation& op) {
  const TensorEntry& result = op.output_entry();
  if (!result.is_quantized()) return op.set(op.emit.add("Pad", {op.input(0), op.input(1)}));
  const Output zero = op.emit.number(static_cast<double>(Affine::of(result).zero_point), result.dtype);
  op.set(op.emit.add("PadV2", {op.input(0), op.input(1), zero}));
}

/// The start is moved, if need be, so that the whole update fits.
void dynamic_update_slice(const Translation& op) {
  Emitter& emit = op.emit;
  const Output sizes = emit.cast(emit.shape_of(op.input(1)), op.input_entry(2).dtype);
  const Output room = emit.add("Sub", {emit.cast(emit.shape_of(op.input(0)), sizes.dtype), sizes});
  const Output start = emit.with_number("Maximum", emit.add("Minimum", {op.input(2), room}), 0);
  op.set(emit.add("TensorStridedSliceUpdate",
                  {op.input(0), start, emit.add("AddV2", {start, sizes}), emit.add("OnesLike", {start}), op.input(1)}));
}

/// LiteRT pads a signal that is shorter than the transform with zeros, where TensorFlow refuses it.
void real_fft(const Translation& op) {
  Emitter& emit = op.emit;
  const Output shape = emit.shape_of(op.input(0));
  const Output batch_axes = emit.with_number("Sub", emit.shape_of(shape), 2);
  const Output lengths = emit.concat({emit.add("Fill", {batch_axes, emit.integer(0)}), op.input(1)}, 0);
  const Output after = emit.with_number("Maximum", emit.add("Sub", {lengths, shape}), 0);
  const Output paddings = emit.add("Pack", {emit.add("ZerosLike", {after}), after}, {{"axis", Index{1}}});
  op.set(emit.add("RFFT2D", {emit.add("Pad", {op.input(0), paddings}), op.input(1)}, {{"Tcomplex", op.output_dtype()}},
                  op.output_dtype()));
}

void embedding_lookup(const Translation& op) {
  const Output table = op.output_dtype() == op.input_entry(1).dtype ? op.input(1) : op.real(1);
  op.set(op.emit.add("GatherV2", {table, op.input(0), op.emit.integer(0)}));
}

void non_max_suppression(const Translation& op, bool is_soft) {
  Outputs inputs = op.inputs();
  for (int i = 2; i < op.input_count(); ++i) inputs[i] = op.scalar(i);
  std::vector<Port> ports{{DType::int32, "selected_indices"}, {DType::int32, "valid_outputs"}};
  if (is_soft) ports.insert(ports.begin() + 1, {DType::float32, "selected_scores"});
  op.set_all(op.emit.add_many(is_soft ? "NonMaxSuppressionV5" : "NonMaxSuppressionV4", inputs,
                              {{"pad_to_max_output_size", true}, {"as_tflite", true}}, ports));
}

void random(const Translation& op, std::string_view name, const char* dtype, const Outputs& inputs) {
  op.set(op.emit.add(
      name, inputs,
      {{dtype, op.output_dtype()}, {"seed", op.options.scalar<Index>(0)}, {"seed2", op.options.scalar<Index>(1)}},
      op.output_dtype()));
}

}  // namespace

void add_arrays(Translators& translators) {
  using Op = const Translation&;
  for (const Twin& its : twins) translators[its.builtin] = &twin;
  translators.insert({
      {"CONCATENATION", &concatenation},
      {"RESHAPE", &reshape},
      {"TRANSPOSE", &transpose},
      {"STRIDED_SLICE", &strided_slice},
      {"PAD", &pad},
      {"RFFT2D", &real_fft},
      {"DYNAMIC_UPDATE_SLICE", &dynamic_update_slice},
      {"EMBEDDING_LOOKUP", &embedding_lookup},
      {"SQUEEZE",
       [](Op op) { op.set(op.emit.add("Squeeze", {op.input(0)}, {{"squeeze_dims", op.options.integers(0)}})); }},
      {"GATHER",
       [](Op op) {
         op.set(op.emit.add("GatherV2", {op.input(0), op.input(1), op.emit.integer(op.options.integer(0))},
                            {{"batch_dims", op.options.integer(1)}}));
       }},
      {"MIRROR_PAD",
       [](Op op) {
         op.set(op.emit.add("MirrorPad", op.inputs(), {{"mode", op.options.flag(0) ? "SYMMETRIC" : "REFLECT"}}));
       }},
      // It pads with zeros, which quantised integers are not.
      {"SPACE_TO_BATCH_ND",
       [](Op op) { op.set_real(op.emit.add("SpaceToBatchND", {op.real(0), op.input(1), op.input(2)})); }},
      {"SPARSE_TO_DENSE",
       [](Op op) {
         op.set(
             op.emit.add("SparseToDense",
                         {op.input(0), op.emit.cast(op.input(1), op.input_entry(0).dtype), op.input(2), op.scalar(3)},
                         {{"validate_indices", false}}, op.output_dtype()));
       }},
      {"BUCKETIZE",
       [](Op op) {
         op.set(op.emit.add("Bucketize", {op.input(0)}, {{"boundaries", op.options.vector<float>(0)}}, DType::int32));
       }},
      {"NON_MAX_SUPPRESSION_V4", [](Op op) { non_max_suppression(op, false); }},
      {"NON_MAX_SUPPRESSION_V5", [](Op op) { non_max_suppression(op, true); }},
      {"RANDOM_UNIFORM", [](Op op) { random(op, "RandomUniform", "dtype", {op.input(0)}); }},
      {"RANDOM_STANDARD_NORMAL", [](Op op) { random(op, "RandomStandardNormal", "dtype", {op.input(0)}); }},
      {"MULTINOMIAL", [](Op op) { random(op, "Multinomial", "output_dtype", {op.input(0), op.scalar(1)}); }},
  });
}

}  // namespace runnel::detail::tflite

#pragma once

// Connectionist temporal classification (Graves and others, 2006). The inputs are logits of `[time, batch, classes]`,
// and the last class is the blank. Sequences of labels are sparse tensors of `[batch, length]`.

#include <runnel/detail/ops/elementwise.hpp>
#include <runnel/detail/ops/operand_checks.hpp>

namespace runnel {
namespace detail {

struct TemporalClassification {
  static constexpr DTypeSet types = complex_parts;

  /// Returns the size of the batch.
  static Index check_logits(const Inference& op, int lengths) {
    const PartialShape logits = op.shape(0, 3);
    require(logits[0] != 0 && logits[2] != 0, "there must be a step and a class, but the shape is {}", logits);
    return common_length(op.shape(lengths, 1)[0], logits[1], "lengths", "sequences");
  }

  /// The outputs are the indices of each path, then their values, their shapes, and all their scores.
  static void infer_paths(Inference& op) {
    const int paths = op.output_count() / 3;
    const Index lengths = op.shape(1, 1)[0];
    const Index sequences = op.shape(0, 3)[1];
    // TensorFlow's decoders give this another code than its loss does.
    if (!compatible(lengths, sequences))
      fail(Code::failed_precondition, "there are {} lengths for {} sequences", lengths, sequences);
    for (int path = 0; path < paths; ++path) {
      op.set_output(path, {unknown_dim, 2});
      op.set_output(paths + path, {unknown_dim});
      op.set_output(2 * paths + path, {2});
    }
    op.set_output(3 * paths, {check_logits(op, 1), paths});
  }
};

}  // namespace detail

namespace ops {

struct CTCGreedyDecoder : detail::TemporalClassification {
  static constexpr std::string_view name = "CTCGreedyDecoder";
  static constexpr std::string_view signature =
      "inputs: T, sequence_length: int32 -> decoded_indices: int64, decoded_values: int64, decoded_shape: int64, "
      "log_probability: T";
  static Attributes defaults() { return {{"merge_repeated", false}, {"blank_index", -1}}; }
  static void infer(Inference& op) { infer_paths(op); }
};

struct CTCBeamSearchDecoder : detail::TemporalClassification {
  static constexpr std::string_view name = "CTCBeamSearchDecoder";
  static constexpr std::string_view signature =
      "inputs: T, sequence_length: int32 -> decoded_indices: top_paths*int64, decoded_values: top_paths*int64, "
      "decoded_shape: top_paths*int64, log_probability: T";
  static Attributes defaults() { return {{"merge_repeated", true}}; }
  static void infer(Inference& op) {
    const auto paths = op.attribute<Index>("top_paths");
    const auto width = op.attribute<Index>("beam_width");
    require(paths >= 1 && paths <= width, "top_paths must be from 1 to the beam's width, {}, but is {}", width, paths);
    infer_paths(op);
  }
};

struct CTCLoss : detail::TemporalClassification {
  static constexpr std::string_view name = "CTCLoss";
  static constexpr std::string_view signature =
      "inputs: T, labels_indices: int64, labels_values: int32, sequence_length: int32 -> loss: T, gradient: T";
  static Attributes defaults() {
    return {{"preprocess_collapse_repeated", false},
            {"ctc_merge_repeated", true},
            {"ignore_longer_outputs_than_inputs", false}};
  }
  static void infer(Inference& op) {
    detail::common_length(op.shape(1, 2)[0], op.shape(2, 1)[0], "indices", "labels");
    detail::common_length(op.shape(1, 2)[1], 2, "coordinates", "axes of the labels");
    const Index batch = check_logits(op, 3);
    require(batch != 0, "the batch cannot be empty");
    op.set_output(0, {batch});
    op.set_output(1, op.shape(0, 3));
  }
  static void gradient(auto& op) { op.pass(0, expand_dims(op.dy(), -1) * op.output(1)); }
};

}  // namespace ops

namespace detail {
using CtcOps = OpList<ops::CTCGreedyDecoder, ops::CTCBeamSearchDecoder, ops::CTCLoss>;
}  // namespace detail
}  // namespace runnel

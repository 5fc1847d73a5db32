#pragma once

// Recurrent cells and layers in one node. All are composed of other ops, and compute halves in float32.

#include <runnel/ops/composed.hpp>

namespace runnel {
namespace ops {

struct LSTMBlockCell : detail::Composed {
  static constexpr std::string_view name = "LSTMBlockCell";
  static constexpr std::string_view signature =
      "x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T -> i: T, cs: T, f: T, o: T, ci: T, co: T, h: T";
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() { return {{"forget_bias", 1.0F}, {"cell_clip", 3.0F}, {"use_peephole", false}}; }
  static void compose(detail::Composition& op);
};

/// All its results are zero from the time `seq_len_max` on.
struct BlockLSTM : LSTMBlockCell {
  static constexpr std::string_view name = "BlockLSTM";
  static constexpr std::string_view signature =
      "seq_len_max: int64, x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T -> i: T, cs: T, f: T, o: T, "
      "ci: T, co: T, h: T";
  static void compose(detail::Composition& op);
};

/// It has no `forget_bias`, and its weights have the forget gate before the candidate.
struct BlockLSTMV2 : BlockLSTM {
  static constexpr std::string_view name = "BlockLSTMV2";
  static Attributes defaults() { return {{"cell_clip", 0.0F}, {"use_peephole", false}}; }
  static void compose(detail::Composition& op);
};

struct GRUBlockCell : detail::Composed {
  static constexpr std::string_view name = "GRUBlockCell";
  static constexpr std::string_view signature =
      "x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T -> r: T, u: T, c: T, h: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void compose(detail::Composition& op);
};

/// A stack of layers with cuDNN's layout of parameters. It needs no GPU, and the reserves that it gives are empty.
struct CudnnRNN : detail::Composed {
  static constexpr std::string_view name = "CudnnRNN";
  static constexpr std::string_view signature =
      "input: T, input_h: T, input_c: T, params: T -> output: T, output_h: T, output_c: T, reserve_space: T";
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() {
    return {{"rnn_mode", "lstm"}, {"input_mode", "linear_input"}, {"direction", "unidirectional"},
            {"dropout", 0.0F},    {"is_training", true},          {"time_major", true},
            {"num_proj", 0}};
  }
  static void compose(detail::Composition& op);
};

struct CudnnRNNV2 : CudnnRNN {
  static constexpr std::string_view name = "CudnnRNNV2";
  static constexpr std::string_view signature =
      "input: T, input_h: T, input_c: T, params: T -> output: T, output_h: T, output_c: T, reserve_space: T, "
      "host_reserved: int8";
};

struct CudnnRNNV3 : CudnnRNN {
  static constexpr std::string_view name = "CudnnRNNV3";
  static constexpr std::string_view signature =
      "input: T, input_h: T, input_c: T, params: T, sequence_lengths: int32 -> output: T, output_h: T, output_c: T, "
      "reserve_space: T, host_reserved: int8";
};

}  // namespace ops

namespace detail {
using RecurrentOps = OpList<ops::LSTMBlockCell, ops::BlockLSTM, ops::BlockLSTMV2, ops::GRUBlockCell, ops::CudnnRNN,
                            ops::CudnnRNNV2, ops::CudnnRNNV3>;
}  // namespace detail
}  // namespace runnel

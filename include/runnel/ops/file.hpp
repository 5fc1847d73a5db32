#pragma once

// The ops that read and write files. They can use only those that the model's `LoadOptions` allow.

#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {

struct UsesFiles {
  static constexpr bool stateful = true;
};

/// The first three inputs of SaveV2 and RestoreV2: a prefix, and a name and a slice for each of `count` tensors.
inline void check_checkpoint_inputs(Inference& op, Index count) {
  require(compatible(op.shape(0).size(), 1), "the prefix must be one string, but has the shape {}", op.shape(0));
  require(compatible(op.shape(1).size(), count) && compatible(op.shape(2).size(), count),
          "{} tensors need as many names and slices, but those have the shapes {} and {}", count, op.shape(1),
          op.shape(2));
}

}  // namespace detail

namespace ops {

struct ReadFile : detail::UsesFiles {
  static constexpr std::string_view name = "ReadFile";
  static constexpr std::string_view signature = "filename: string -> contents: string";
  static void infer(Inference& op) { op.set_output(op.shape(0, 0)); }
};

struct WriteFile : detail::UsesFiles {
  static constexpr std::string_view name = "WriteFile";
  static constexpr std::string_view signature = "filename: string, contents: string ->";
  static void infer(Inference& op) {
    op.shape(0, 0);
    op.shape(1, 0);
  }
};

struct RestoreV2 : detail::UsesFiles, detail::RunsAlone {
  static constexpr std::string_view name = "RestoreV2";
  static constexpr std::string_view signature =
      "prefix: string, tensor_names: string, shape_and_slices: string -> tensors: dtypes...";
  /// Reading a variant fails, but a session can still restore the tensors that are listed with it.
  static constexpr DTypeSet types = dtypes::all | DTypeSet{DType::variant};
  static void infer(Inference& op) { detail::check_checkpoint_inputs(op, op.output_count()); }
};

struct SaveV2 : detail::UsesFiles, detail::RunsAlone {
  static constexpr std::string_view name = "SaveV2";
  static constexpr std::string_view signature =
      "prefix: string, tensor_names: string, shape_and_slices: string, tensors: dtypes... ->";
  static void infer(Inference& op) { detail::check_checkpoint_inputs(op, op.input_count() - 3); }
};

struct MergeV2Checkpoints : detail::UsesFiles {
  static constexpr std::string_view name = "MergeV2Checkpoints";
  static constexpr std::string_view signature = "checkpoint_prefixes: string, destination_prefix: string ->";
  static Attributes defaults() { return {{"delete_old_dirs", true}, {"allow_missing_files", false}}; }
  static void infer(Inference& op) {
    op.shape(0, 1);
    op.shape(1, 0);
  }
};

struct ShardedFilename {
  static constexpr std::string_view name = "ShardedFilename";
  static constexpr std::string_view signature = "basename: string, shard: int32, num_shards: int32 -> filename: string";
  static void infer(Inference& op) {
    op.shape(1, 0);
    op.shape(2, 0);
    op.set_output(op.shape(0, 0));
  }
};

}  // namespace ops

namespace detail {
using FileOps =
    OpList<ops::ReadFile, ops::WriteFile, ops::RestoreV2, ops::SaveV2, ops::MergeV2Checkpoints, ops::ShardedFilename>;
}  // namespace detail
}  // namespace runnel

#pragma once

// Ops that turn tensors into text or bytes, and back.

#include <runnel/detail/ops/operand_checks.hpp>

#include <string>

namespace runnel {
namespace ops {

struct AsString : detail::KeepsShape {
  static constexpr std::string_view name = "AsString";
  static constexpr std::string_view signature = "input: T -> output: string";
  static constexpr DTypeSet types = dtypes::all - dtypes::float8s;
  static Attributes defaults() {
    return {{"precision", -1}, {"scientific", false}, {"shortest", false}, {"width", -1}, {"fill", ""}};
  }
};

struct StringToNumber : detail::KeepsShape {
  static constexpr std::string_view name = "StringToNumber";
  static constexpr std::string_view signature = "string_tensor: string -> output: out_type";
  static Attributes defaults() { return {{"out_type", DType::float32}}; }
};

struct StringFormat {
  static constexpr std::string_view name = "StringFormat";
  static constexpr std::string_view signature = "inputs: T... -> output: string";
  static Attributes defaults() { return {{"template", "%s"}, {"placeholder", "%s"}, {"summarize", 3}}; }
  static void infer(Inference& op) { op.set_output({}); }
};

// These two ops print nothing, since a model must not write to the standard streams of the program that hosts it.

struct Print : detail::View, detail::KeepsShape {
  static constexpr std::string_view name = "Print";
  static constexpr std::string_view signature = "input: T, data: U... -> output: T";
  static void gradient(auto& op) { op.pass(0, op.dy()); }
};

struct PrintV2 {
  static constexpr std::string_view name = "PrintV2";
  static constexpr std::string_view signature = "input: string ->";
  static constexpr bool stateful = true;
  static Attributes defaults() { return {{"output_stream", "stderr"}, {"end", "\n"}}; }
  static void infer(Inference& op) { op.shape(0, 0); }
};

struct DecodeRaw {
  static constexpr std::string_view name = "DecodeRaw";
  static constexpr std::string_view signature = "bytes: string -> output: out_type";
  static Attributes defaults() { return {{"little_endian", true}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "out_type", dtypes::numbers | dtypes::booleans);
    if (op.shape(0).has_rank()) op.set_output(detail::join_dims(op.shape(0).dims(), {unknown_dim}));
  }
};

struct DecodePaddedRaw {
  static constexpr std::string_view name = "DecodePaddedRaw";
  static constexpr std::string_view signature = "input_bytes: string, fixed_length: int32 -> output: out_type";
  static Attributes defaults() { return {{"little_endian", true}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "out_type", dtypes::reals);
    op.shape(1, 0);
    const std::optional<Index> length = op.integer(1);
    require(length.value_or(1) > 0, "fixed_length must be positive, but is {}", length.value_or(1));
    const Index count =
        detail::divide_dim(length.value_or(unknown_dim), static_cast<Index>(size_of(op.output_dtype())));
    if (op.shape(0).has_rank()) op.set_output(detail::join_dims(op.shape(0).dims(), {count}));
  }
};

struct Fingerprint {
  static constexpr std::string_view name = "Fingerprint";
  static constexpr std::string_view signature = "data: T, method: string -> fingerprint: uint8";
  static void infer(Inference& op) {
    const PartialShape& data = op.shape_of_rank_at_least(0, 1);
    op.shape(1, 0);
    op.set_output({data.has_rank() ? data[0] : unknown_dim, 8});
  }
};

struct EncodeBase64 : detail::KeepsShape {
  static constexpr std::string_view name = "EncodeBase64";
  static constexpr std::string_view signature = "input: string -> output: string";
  static Attributes defaults() { return {{"pad", false}}; }
};

struct DecodeBase64 : detail::KeepsShape {
  static constexpr std::string_view name = "DecodeBase64";
  static constexpr std::string_view signature = "input: string -> output: string";
};

struct UnicodeDecode {
  static constexpr std::string_view name = "UnicodeDecode";
  static constexpr std::string_view signature = "input: string -> row_splits: Tsplits, char_values: int32";
  static Attributes defaults() {
    return {{"errors", "replace"},
            {"replacement_char", 0xfffd},
            {"replace_control_characters", false},
            {"Tsplits", DType::int64}};
  }
  static void infer(Inference& op) {
    detail::require_type_among(op, "Tsplits", dtypes::indices);
    op.set_output(0, {detail::add_dims(op.shape(0).size(), 1)});
    for (int output = 1; output < op.output_count(); ++output) op.set_output(output, {unknown_dim});
  }
};

struct UnicodeDecodeWithOffsets : UnicodeDecode {
  static constexpr std::string_view name = "UnicodeDecodeWithOffsets";
  static constexpr std::string_view signature =
      "input: string -> row_splits: Tsplits, char_values: int32, char_to_byte_starts: int64";
};

struct UnicodeEncode {
  static constexpr std::string_view name = "UnicodeEncode";
  static constexpr std::string_view signature = "input_values: int32, input_splits: Tsplits -> output: string";
  static Attributes defaults() { return {{"errors", "replace"}, {"replacement_char", 0xfffd}}; }
  static void infer(Inference& op) {
    op.shape(0, 1);
    const Index splits = op.shape(1, 1)[0];
    require(splits != 0, "the row splits cannot be empty");
    op.set_output({is_known(splits) ? splits - 1 : unknown_dim});
  }
};

struct UnicodeTranscode : detail::KeepsShape {
  static constexpr std::string_view name = "UnicodeTranscode";
  static constexpr std::string_view signature = "input: string -> output: string";
  static Attributes defaults() {
    return {{"errors", "replace"}, {"replacement_char", 0xfffd}, {"replace_control_characters", false}};
  }
};

struct EncodeWav {
  static constexpr std::string_view name = "EncodeWav";
  static constexpr std::string_view signature = "audio: float32, sample_rate: int32 -> contents: string";
  static void infer(Inference& op) {
    op.shape(0, 2);
    op.shape(1, 0);
    op.set_output({});
  }
};

}  // namespace ops

namespace detail {
using TextCodingOps =
    OpList<ops::AsString, ops::StringToNumber, ops::StringFormat, ops::Print, ops::PrintV2, ops::DecodeRaw,
           ops::DecodePaddedRaw, ops::Fingerprint, ops::EncodeBase64, ops::DecodeBase64, ops::UnicodeDecode,
           ops::UnicodeDecodeWithOffsets, ops::UnicodeEncode, ops::UnicodeTranscode, ops::EncodeWav>;
}  // namespace detail
}  // namespace runnel

#pragma once

#include <runnel/detail/core/files.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/file.hpp>

namespace runnel {

template <>
struct Kernel<ops::ReadFile, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    Tensor contents(DType::string, {});
    contents.mutable_values<std::string>()[0] = detail::read_model_file(
        detail::files_of(op).get(), op.input(0).item<std::string>(), detail::internals(op).budget());
    return {contents};
  }
};

template <>
struct Kernel<ops::WriteFile, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::write_model_file(detail::files_of(op).get(), op.input(0).item<std::string>(),
                             op.input(1).item<std::string>());
    return {};
  }
};

template <>
struct Kernel<ops::RestoreV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const std::span names = op.input(1).values<std::string>();
    std::vector<Tensor> tensors =
        detail::restore_tensors(detail::files_of(op).get(), op.input(0).item<std::string>(), names,
                                op.input(2).values<std::string>(), detail::internals(op).budget());
    for (int i = 0; i < op.output_count(); ++i) {
      if (!detail::same_storage(tensors[i].dtype(), op.output_dtype(i))) {
        fail(Code::invalid_argument, "the checkpoint holds {} as {}, not {}", detail::quote(names[i]),
             tensors[i].dtype(), op.output_dtype(i));
      }
      tensors[i] = tensors[i].reinterpreted(op.output_dtype(i));
    }
    return tensors;
  }
};

template <>
struct Kernel<ops::SaveV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    std::vector<Tensor> tensors;
    for (int i = 3; i < op.input_count(); ++i) tensors.push_back(op.input(i));
    detail::save_tensors(detail::files_of(op).get(), op.input(0).item<std::string>(), op.input(1).values<std::string>(),
                         op.input(2).values<std::string>(), tensors);
    return {};
  }
};

template <>
struct Kernel<ops::MergeV2Checkpoints, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::merge_checkpoints(detail::files_of(op).get(), op.input(0).values<std::string>(),
                              op.input(1).item<std::string>(),
                              {.allow_missing = op.attribute<bool>("allow_missing_files"),
                               .remove_folders = op.attribute<bool>("delete_old_dirs")});
    return {};
  }
};

template <>
struct Kernel<ops::ShardedFilename, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return {Tensor::scalar(detail::sharded_name(op.input(0).item<std::string>(), op.input(1).item<std::int32_t>(),
                                                op.input(2).item<std::int32_t>()))};
  }
};

}  // namespace runnel

#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/dataset.hpp>
#include <runnel/ops/iterator.hpp>

#include <vector>

namespace runnel {
namespace detail {

// Each also serves the ops that derive from its own.

std::vector<Tensor> run_data_op(ops::RangeDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::TensorDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::TensorSliceDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::TFRecordDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::MapDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::ParallelMapDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::MapAndBatchDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::FilterDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::FlatMapDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::ShuffleDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::DummySeedGenerator, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::BatchDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::RepeatDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::TakeDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::SkipDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::ShardDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::ZipDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::PrefetchDataset, const Evaluation& op);
std::vector<Tensor> run_data_op(TunesDataset, const Evaluation& op);

std::vector<Tensor> run_data_op(ops::OneShotIterator, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::AnonymousIteratorV3, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::DeleteIterator, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::MakeIterator, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::IteratorGetNext, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::IteratorGetNextAsOptional, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::IteratorToStringHandle, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::IteratorFromStringHandleV2, const Evaluation& op);
std::vector<Tensor> run_data_op(ops::DatasetToSingleElement, const Evaluation& op);

}  // namespace detail

template <std::derived_from<detail::DataOp> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) { return detail::run_data_op(Op(), op); }
};

}  // namespace runnel

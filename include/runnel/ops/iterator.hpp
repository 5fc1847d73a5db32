#pragma once

// The ops of tf.data that read a dataset. An iterator is a resource that holds a place in one.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/iterator_object.hpp>
#include <runnel/ops/op.hpp>

#include <memory>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

/// The base of the iterator ops, whose outputs are scalars unless they say otherwise.
struct IteratorOp {
  static constexpr bool stateful = true;
  static void infer(Inference& op) {
    for (int output = 0; output < op.output_count(); ++output) op.set_output(output, {});
  }
};

/// An op whose outputs are the components of one element of a dataset.
struct GivesElement : IteratorOp {
  static void infer(Inference& op) {
    const auto shapes = op.attribute<std::vector<PartialShape>>("output_shapes");
    require(std::ssize(shapes) == op.output_count(), "it has {} output_types, but {} output_shapes", op.output_count(),
            shapes.size());
    for (int output = 0; output < op.output_count(); ++output) op.set_output(output, plain(shapes[output]));
  }
};

}  // namespace detail

namespace ops {

struct IteratorV2 : detail::HasRole<detail::Role::resource>, detail::MakesResource {
  static constexpr std::string_view name = "IteratorV2";
  static constexpr std::string_view signature = "-> handle: resource";
  static detail::Handle make_resource(const std::string& shared_name, const Attributes& /*attributes*/,
                                      const Tensor& /*initial*/) {
    return std::make_shared<detail::IteratorObject>(shared_name);
  }
  static void infer(Inference& op) { op.set_output({}); }
};

struct Iterator : IteratorV2 {
  static constexpr std::string_view name = "Iterator";
};

/// An iterator over the dataset that the function `dataset_factory` returns. A session makes it once, on first use.
struct OneShotIterator : detail::IteratorOp {
  static constexpr std::string_view name = "OneShotIterator";
  static constexpr std::string_view signature = IteratorV2::signature;
};

/// Makes a new iterator in each run.
struct AnonymousIteratorV3 : detail::IteratorOp {
  static constexpr std::string_view name = "AnonymousIteratorV3";
  static constexpr std::string_view signature = IteratorV2::signature;
};

struct AnonymousIteratorV2 : AnonymousIteratorV3 {
  static constexpr std::string_view name = "AnonymousIteratorV2";
  static constexpr std::string_view signature = "-> handle: resource, deleter: variant";
};

struct DeleteIterator : detail::IteratorOp {
  static constexpr std::string_view name = "DeleteIterator";
  static constexpr std::string_view signature = "handle: resource, deleter: variant ->";
};

struct MakeIterator : detail::IteratorOp {
  static constexpr std::string_view name = "MakeIterator";
  static constexpr std::string_view signature = "dataset: variant, iterator: resource ->";
};

struct IteratorGetNext : detail::GivesElement {
  static constexpr std::string_view name = "IteratorGetNext";
  static constexpr std::string_view signature = "iterator: resource -> components: output_types...";
};

struct IteratorGetNextSync : IteratorGetNext {
  static constexpr std::string_view name = "IteratorGetNextSync";
};

struct IteratorGetNextAsOptional : detail::IteratorOp {
  static constexpr std::string_view name = "IteratorGetNextAsOptional";
  static constexpr std::string_view signature = "iterator: resource -> optional: variant";
};

struct IteratorToStringHandle : detail::IteratorOp {
  static constexpr std::string_view name = "IteratorToStringHandle";
  static constexpr std::string_view signature = "resource_handle: resource -> string_handle: string";
};

struct IteratorFromStringHandleV2 : detail::IteratorOp {
  static constexpr std::string_view name = "IteratorFromStringHandleV2";
  static constexpr std::string_view signature = "string_handle: string -> resource_handle: resource";
};

struct DatasetToSingleElement : detail::GivesElement {
  static constexpr std::string_view name = "DatasetToSingleElement";
  static constexpr std::string_view signature = "dataset: variant -> components: output_types...";
};

/// Calls the function `f` with the state and each element, for the next state. AutoGraph ends a `for` loop with it.
struct ReduceDataset : detail::GivesElement {
  static constexpr std::string_view name = "ReduceDataset";
  static constexpr std::string_view signature =
      "input_dataset: variant, initial_state: Tstate..., other_arguments: Targuments... -> components: output_types...";
  static constexpr DTypeSet types = dtypes::all | dtypes::handles;
};

struct DatasetCardinality {
  static constexpr std::string_view name = "DatasetCardinality";
  static constexpr std::string_view signature = "input_dataset: variant -> cardinality: int64";
  static void infer(Inference& op) { op.set_output({}); }
};

struct InitializeTableFromDataset : detail::IteratorOp {
  static constexpr std::string_view name = "InitializeTableFromDataset";
  static constexpr std::string_view signature = "table_handle: resource, dataset: variant ->";
};

}  // namespace ops

namespace detail {
using IteratorOps =
    OpList<ops::IteratorV2, ops::Iterator, ops::OneShotIterator, ops::AnonymousIteratorV3, ops::AnonymousIteratorV2,
           ops::DeleteIterator, ops::MakeIterator, ops::IteratorGetNext, ops::IteratorGetNextSync,
           ops::IteratorGetNextAsOptional, ops::IteratorToStringHandle, ops::IteratorFromStringHandleV2,
           ops::DatasetToSingleElement, ops::ReduceDataset, ops::DatasetCardinality, ops::InitializeTableFromDataset>;
}  // namespace detail
}  // namespace runnel

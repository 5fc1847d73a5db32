// The kernels that read datasets.

#include "../executors/function_caller.hpp"
#include "../runtime/evaluation_in_run.hpp"
#include "../runtime/run_control.hpp"
#include "../runtime/weight_cache.hpp"
#include "dataset_object.hpp"
#include "pipeline_iterator.hpp"

#include <runnel/kernels/cpu/dataset.hpp>
#include <runnel/kernels/cpu/optional.hpp>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

namespace runnel::detail {
namespace {

const RunControl& control_of(const Evaluation& op) { return *EvaluationInRun::of(op).context.control; }

/// The pool's threads outlast the run, so they do not write to its trace. Nor may they touch the session's state: a
/// save could see their work half done, a `fork` could catch them with a variable locked, and the variable could be on
/// an accelerator, whose turn is the run's.
std::shared_ptr<PipelineIterator> start_reading(const Evaluation& op, const DatasetObject& dataset) {
  const RunLimits& limits = control_of(op).limits;
  const bool may_use_pool = !dataset.shares_state && limits.home_of_pool.is_current();
  return std::make_shared<PipelineIterator>(dataset.stage, may_use_pool ? limits.pool : std::nullopt,
                                            IteratorContext{limits.closing.get_token()}, limits.budget);
}

class IteratorObject final : public Object {
 public:
  static constexpr std::string_view kind = "an iterator";

  IteratorObject() : Object(kind) {}
  static IteratorObject& of(const Tensor& handle) { return object_as<IteratorObject>(handle_of(handle)); }

  /// Null if it has no dataset. A run that holds it can finish with it, whatever happens to the iterator.
  std::shared_ptr<PipelineIterator> reading() const {
    const std::scoped_lock lock(mutex_);
    return reading_;
  }
  /// With `keeps_old`, it only starts one that has no dataset.
  static void restart(const Evaluation& op, const Handle& handle, std::shared_ptr<PipelineIterator> reading,
                      bool keeps_old = false) {
    auto& iterator = object_as<IteratorObject>(handle);
    if (const std::shared_ptr<PipelineIterator> old = iterator.reading()) old->require_outside();
    // The dataset may hold the iterator itself, by its name or inside another handle.
    if (!iterator.is_listed_.exchange(true)) control_of(op).limits.holders->add(handle);
    iterator.replace(std::move(reading), keeps_old);
  }

  /// Another iterator's function may still start it again, which then lists it once more.
  void end_work() noexcept override {
    is_listed_ = false;
    replace(nullptr, false);
  }

 private:
  /// The one that is left over ends outside the lock, since that waits for its calls.
  void replace(std::shared_ptr<PipelineIterator> reading, bool keeps_old) {
    const std::scoped_lock lock(mutex_);
    if (!keeps_old || !reading_) reading_.swap(reading);
  }

  mutable std::mutex mutex_;
  std::shared_ptr<PipelineIterator> reading_;
  std::atomic<bool> is_listed_ = false;
};

/// The iterators of a session that have been given names, with which a feed can choose among them.
class IteratorNames {
 public:
  static IteratorNames& of(const Evaluation& op) {
    WeightCache& cache = *EvaluationInRun::of(op).environment.cache;
    return *cache.resource<IteratorNames>(std::string(ops::IteratorToStringHandle::name));
  }

  std::string name_of(const Handle& iterator) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(named_, [](const auto& entry) { return entry.second.expired(); });
    const auto is_same = [&](const auto& entry) {
      return !entry.second.owner_before(iterator) && !iterator.owner_before(entry.second);
    };
    if (const auto known = std::ranges::find_if(named_, is_same); known != named_.end()) return known->first;
    return named_.emplace("iterator " + std::to_string(count_++), iterator).first->first;
  }

  Handle find(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const auto entry = named_.find(name);
    Handle iterator = entry != named_.end() ? entry->second.lock() : nullptr;
    require(iterator != nullptr, "{} is not the string handle of an iterator of this session", quote(name));
    return iterator;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Object>> named_;
  Index count_ = 0;
};

/// The planner has relied on what the node declares.
std::optional<Components> next_declared_element(const Evaluation& op, PipelineIterator& reading) {
  std::optional<Components> element = reading.next(&control_of(op));
  if (!element) return element;
  const auto types = op.attribute<std::vector<DType>>("output_types");
  const auto shapes = op.attribute<std::vector<PartialShape>>("output_shapes");
  require(element->size() == types.size() && element->size() == shapes.size(),
          "the element has {} components, but the node declares {} dtypes and {} shapes", element->size(), types.size(),
          shapes.size());
  for (std::size_t i = 0; i < types.size(); ++i) {
    const Tensor& part = (*element)[i];
    require(part.dtype() == types[i] && fits(part.shape(), shapes[i]),
            "component {} of the element is {} {}, but the node declares {} {}", i, part.dtype(), part.shape(),
            types[i], shapes[i]);
  }
  return element;
}

std::optional<Components> next_of_iterator(const Evaluation& op) {
  const std::shared_ptr<PipelineIterator> reading = IteratorObject::of(op.input(0)).reading();
  if (!reading) fail(Code::failed_precondition, "the iterator has no dataset: run its MakeIterator first");
  return next_declared_element(op, *reading);
}

}  // namespace

Handle make_iterator_object() { return std::make_shared<IteratorObject>(); }

std::vector<Tensor> run_data_op(ops::OneShotIterator, const Evaluation& op) {
  const EvaluationInRun& node = EvaluationInRun::of(op);
  const auto iterator = node.environment.cache->resource<IteratorObject>(
      detail::format("{} {}", ops::OneShotIterator::name, node.operation.name));
  if (!iterator->reading()) {
    const Tensor no_argument;
    const Components made =
        FunctionCaller::of(node)(0, [&](std::size_t) -> const Tensor& { return no_argument; }, &control_of(op), {});
    IteratorObject::restart(op, iterator, start_reading(op, DatasetObject::returned_as(made)), true);
  }
  return {handle_tensor(DType::resource, iterator)};
}

std::vector<Tensor> run_data_op(ops::AnonymousIteratorV3, const Evaluation& op) {
  std::vector outputs{handle_tensor(DType::resource, make_iterator_object())};
  if (op.output_count() > 1) outputs.push_back(handle_tensor(DType::variant, std::make_shared<Object>("a deleter")));
  return outputs;
}

std::vector<Tensor> run_data_op(ops::DeleteIterator, const Evaluation& op) {
  IteratorObject::restart(op, handle_of(op.input(0)), nullptr);
  return {};
}

std::vector<Tensor> run_data_op(ops::MakeIterator, const Evaluation& op) {
  IteratorObject::restart(op, handle_of(op.input(1)), start_reading(op, DatasetObject::of(op.input(0))));
  return {};
}

std::vector<Tensor> run_data_op(ops::IteratorGetNext, const Evaluation& op) {
  std::optional<Components> element = next_of_iterator(op);
  if (!element) fail(Code::out_of_range, "the iterator has reached the end of its dataset");
  return std::move(*element);
}

std::vector<Tensor> run_data_op(ops::IteratorGetNextAsOptional, const Evaluation& op) {
  const auto optional = std::make_shared<Optional>();
  for (Tensor& component : next_of_iterator(op).value_or(Components()))
    optional->add(std::move(component), op.budget());
  return {handle_tensor(DType::variant, optional)};
}

std::vector<Tensor> run_data_op(ops::IteratorToStringHandle, const Evaluation& op) {
  IteratorObject::of(op.input(0));
  return {Tensor::scalar(IteratorNames::of(op).name_of(handle_of(op.input(0))))};
}

std::vector<Tensor> run_data_op(ops::IteratorFromStringHandleV2, const Evaluation& op) {
  return {handle_tensor(DType::resource, IteratorNames::of(op).find(op.input(0).item<std::string>()))};
}

std::vector<Tensor> run_data_op(ops::DatasetToSingleElement, const Evaluation& op) {
  const std::shared_ptr<PipelineIterator> reading = start_reading(op, DatasetObject::of(op.input(0)));
  std::optional<Components> element = next_declared_element(op, *reading);
  require(element.has_value(), "the dataset is empty");
  require(!reading->next(&control_of(op)), "the dataset has more than one element");
  return std::move(*element);
}

}  // namespace runnel::detail

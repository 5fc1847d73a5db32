#pragma once

// The kernels that read datasets.

#include <runnel/detail/kernels/dataset_object.hpp>
#include <runnel/detail/kernels/optional_object.hpp>
#include <runnel/detail/kernels/pipeline_access.hpp>
#include <runnel/detail/ops/lookup_table.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/iterator.hpp>

#include <algorithm>
#include <concepts>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

inline IteratorObject& iterator_input(const Evaluation& op) {
  return object_as<IteratorObject>(handle_of(op.input(0)));
}

inline std::shared_ptr<PipelineIterator> start_reading(const Evaluation& op, const DatasetObject& dataset) {
  return start_reading(op, dataset.stage, dataset.shares_state);
}

/// Gives an iterator a new reading, or none. With `keeps_old`, it only starts an iterator that has no dataset.
inline void restart_iterator(const Evaluation& op, const Handle& handle, std::shared_ptr<PipelineIterator> reading,
                             bool keeps_old = false) {
  auto& iterator = object_as<IteratorObject>(handle);
  if (const std::shared_ptr<PipelineIterator> old = iterator.reading()) require_outside_of(*old);
  // The dataset may hold the iterator itself, by its name or inside another handle.
  if (iterator.mark_as_listed()) add_handle_holder(op, handle);
  iterator.replace(std::move(reading), keeps_old);
}

template <class T>
std::shared_ptr<T> session_object(const Evaluation& op, const std::string& key) {
  return std::static_pointer_cast<T>(session_object(op, key, [] { return std::make_shared<T>(); }));
}

/// The iterators of a session that have been given names, with which a feed can choose among them.
class IteratorNames {
 public:
  static IteratorNames& of(const Evaluation& op) {
    return *session_object<IteratorNames>(op, std::string(ops::IteratorToStringHandle::name));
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

/// Fails unless an element has the dtypes and shapes that the node declares, on which the planner has relied.
inline void require_as_declared(const Evaluation& op, const Components& element) {
  const auto types = op.attribute<std::vector<DType>>("output_types");
  const auto shapes = op.attribute<std::vector<PartialShape>>("output_shapes");
  require(element.size() == types.size() && element.size() == shapes.size(),
          "the element has {} components, but the node declares {} dtypes and {} shapes", element.size(), types.size(),
          shapes.size());
  for (std::size_t i = 0; i < types.size(); ++i) {
    const Tensor& part = element[i];
    require(detail::same_storage(part.dtype(), types[i]) && fits(part.shape(), shapes[i]),
            "component {} of the element is {} {}, but the node declares {} {}", i, part.dtype(), part.shape(),
            types[i], shapes[i]);
  }
}

inline std::optional<Components> next_declared_element(const Evaluation& op, PipelineIterator& reading) {
  std::optional<Components> element = next_element(op, reading);
  if (element) require_as_declared(op, *element);
  return element;
}

inline std::optional<Components> next_of_iterator(const Evaluation& op) {
  const std::shared_ptr<PipelineIterator> reading = iterator_input(op).reading();
  if (!reading) fail(Code::failed_precondition, "the iterator has no dataset: run its MakeIterator first");
  return next_declared_element(op, *reading);
}

}  // namespace detail

template <>
struct Kernel<ops::OneShotIterator, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const std::string node(detail::node_name(op));
    const auto iterator =
        std::static_pointer_cast<detail::Object>(detail::session_object(op, detail::one_shot_iterator_key(node), [&] {
          return detail::Handle(std::make_shared<detail::IteratorObject>(node));
        }));
    if (const auto& object = detail::object_as<detail::IteratorObject>(iterator); !object.reading()) {
      auto reading = detail::start_reading(op, detail::DatasetObject::returned_as(detail::call_node_function(op)));
      if (const auto position = object.first_position()) detail::resume_reading(*reading, *position);
      detail::restart_iterator(op, iterator, std::move(reading), true);
    }
    return {detail::handle_tensor(DType::resource, iterator)};
  }
};

template <std::derived_from<ops::AnonymousIteratorV3> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    std::vector outputs{detail::handle_tensor(DType::resource, std::make_shared<detail::IteratorObject>())};
    if (op.output_count() > 1)
      outputs.push_back(detail::handle_tensor(DType::variant, std::make_shared<detail::Object>("a deleter")));
    return outputs;
  }
};

template <>
struct Kernel<ops::DeleteIterator, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::restart_iterator(op, detail::handle_of(op.input(0)), nullptr);
    return {};
  }
};

template <>
struct Kernel<ops::MakeIterator, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::restart_iterator(op, detail::handle_of(op.input(1)),
                             detail::start_reading(op, detail::DatasetObject::of(op.input(0))));
    return {};
  }
};

template <std::derived_from<ops::IteratorGetNext> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    std::optional<detail::Components> element = detail::next_of_iterator(op);
    if (!element) fail(Code::out_of_range, "the iterator has reached the end of its dataset");
    return std::move(*element);
  }
};

template <>
struct Kernel<ops::IteratorGetNextAsOptional, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto optional = std::make_shared<detail::Optional>();
    for (Tensor& component : detail::next_of_iterator(op).value_or(detail::Components()))
      optional->add(std::move(component), detail::internals(op).budget());
    return {detail::handle_tensor(DType::variant, optional)};
  }
};

template <>
struct Kernel<ops::IteratorToStringHandle, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    detail::iterator_input(op);  // fails for any other kind of handle
    return {Tensor::scalar(detail::IteratorNames::of(op).name_of(detail::handle_of(op.input(0))))};
  }
};

template <>
struct Kernel<ops::IteratorFromStringHandleV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return {
        detail::handle_tensor(DType::resource, detail::IteratorNames::of(op).find(op.input(0).item<std::string>()))};
  }
};

template <>
struct Kernel<ops::DatasetToSingleElement, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const std::shared_ptr<detail::PipelineIterator> reading =
        detail::start_reading(op, detail::DatasetObject::of(op.input(0)));
    std::optional<detail::Components> element = detail::next_declared_element(op, *reading);
    require(element.has_value(), "the dataset is empty");
    require(!detail::next_element(op, *reading), "the dataset has more than one element");
    return std::move(*element);
  }
};

template <>
struct Kernel<ops::ReduceDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const int end_of_state = 1 + detail::dataset_state_size(op);
    detail::Components state = detail::owned_inputs(op, 1, end_of_state);
    const detail::Components captured = detail::owned_inputs(op, end_of_state, op.input_count());
    const auto reading = detail::start_reading(op, detail::DatasetObject::of(op.input(0)));
    while (const std::optional<detail::Components> element = detail::next_element(op, *reading)) {
      state.insert(state.end(), element->begin(), element->end());
      state.insert(state.end(), captured.begin(), captured.end());
      state = detail::call_node_function(op, state);
      require(std::ssize(state) == end_of_state - 1, "its function gives {} tensors for a state of {}", state.size(),
              end_of_state - 1);
    }
    detail::require_as_declared(op, state);
    return state;
  }
};

template <>
struct Kernel<ops::DatasetCardinality, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return {Tensor::scalar(detail::cardinality_of(*detail::DatasetObject::of(op.input(0)).stage))};
  }
};

template <>
struct Kernel<ops::InitializeTableFromDataset, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    auto& table = detail::object_as<detail::LookupTable>(detail::handle_of(op.input(0)));
    if (table.is_filled()) return {};  // several nodes may share a table, and each has its own initialiser
    const detail::DatasetObject& pairs = detail::DatasetObject::of(op.input(1));
    const detail::StagePtr whole =
        detail::batch_stage(pairs.stage, std::numeric_limits<Index>::max(), data::Remainder::keep);
    const std::optional<detail::Components> columns =
        detail::next_element(op, *detail::start_reading(op, whole, pairs.shares_state));
    require(columns.has_value(), "the dataset is empty");
    require(columns->size() == 2 && columns->front().shape().rank() == 1 && columns->back().shape().rank() == 1,
            "each element of the dataset must be two scalars, a key and a value");
    table.fill_once(columns->front(), columns->back(), op.stop_check());
    return {};
  }
};

}  // namespace runnel

#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/data/stages.hpp>
#include <runnel/devices/pool.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <stop_token>
#include <tuple>
#include <utility>

namespace runnel {

class Trace;
class NamedIterator;

namespace data {

/// One part of a dataset's elements: a tensor, a number or a string.
template <class T>
concept Component = std::same_as<T, Tensor> || Element<T>;

template <Component... Ts>
class Dataset;

struct IteratorOptions {
  /// Once a stop is requested, `next` fails with Cancelled, and the work ahead of it stops.
  std::stop_token stop_token{};
  /// It must outlive the iterator.
  Trace* trace = nullptr;
};

}  // namespace data

namespace detail {

template <data::Component T>
const T& from_component(const Tensor& tensor) {
  if constexpr (std::same_as<T, Tensor>) {
    return tensor;  // NOLINT(bugprone-return-const-ref-from-parameter): it is one of the caller's components
  } else {
    return tensor.item<T>();
  }
}

/// Calls `function` with the components as `Ts`.
template <class... Ts, class Function>
auto call_on_components(const Function& function, const Components& components) {
  return [&]<std::size_t... positions>(std::index_sequence<positions...>) {
    return std::invoke(function, from_component<Ts>(components[positions])...);
  }(std::index_sequence_for<Ts...>());
}

class PipelineIterator;
struct DeletePipelineIterator {
  void operator()(PipelineIterator* iterator) const;
};

/// The part of `data::Iterator` that does not depend on the types of the components.
class UntypedIterator {
 public:
  UntypedIterator(StagePtr stage, std::optional<PoolRef> pool, const data::IteratorOptions& options);
  std::optional<Components> next();

  PipelineIterator& pipeline() {
    require(iterator_ != nullptr, "the iterator has been moved from");
    return *iterator_;
  }

 private:
  std::unique_ptr<PipelineIterator, DeletePipelineIterator> iterator_;
};

}  // namespace detail

namespace data {

/// One pass through a dataset, by `next` or as a range. Destroying it waits for the calls that are under way.
template <Component... Ts>
class Iterator {
 public:
  /// The only component, or a tuple of them.
  using value_type =
      std::conditional_t<sizeof...(Ts) == 1, std::tuple_element_t<0, std::tuple<Ts...>>, std::tuple<Ts...>>;

  /// Nothing at the end. It throws the error of an element, and the next call goes on after that element. Several
  /// threads may call it at once.
  std::optional<value_type> next() {
    const std::optional<detail::Components> components = untyped_.next();
    if (!components) return std::nullopt;
    return detail::call_on_components<Ts...>([](const Ts&... parts) { return value_type(parts...); }, *components);
  }

  class Position {
   public:
    using value_type = Iterator::value_type;
    using difference_type = std::ptrdiff_t;

    explicit Position(Iterator& iterator) : iterator_(&iterator), element_(iterator.next()) {}

    const value_type& operator*() const { return *element_; }
    Position& operator++() {
      element_ = iterator_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !element_; }

   private:
    Iterator* iterator_;
    std::optional<value_type> element_;
  };

  Position begin() { return Position(*this); }
  std::default_sentinel_t end() const { return {}; }

 private:
  friend class Dataset<Ts...>;
  friend class runnel::NamedIterator;

  explicit Iterator(detail::UntypedIterator untyped) : untyped_(std::move(untyped)) {}

  detail::UntypedIterator untyped_;
};

}  // namespace data
}  // namespace runnel

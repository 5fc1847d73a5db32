#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/data/iterator.hpp>
#include <runnel/data/options.hpp>
#include <runnel/detail/data/stages.hpp>
#include <runnel/devices/pool.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace runnel {
namespace detail {

/// The way between a dataset and its stages, for the functions that make or combine datasets.
struct DatasetAccess {
  template <class... Ts>
  static data::Dataset<Ts...> make(StagePtr stage) {
    return data::Dataset<Ts...>(std::move(stage));
  }
  template <class... Ts>
  static const StagePtr& stage_of(const data::Dataset<Ts...>& dataset) {
    return dataset.stage_;
  }
};

template <class>
using AsTensor = Tensor;

template <class T>
Tensor to_component(const T& value) {
  static_assert(data::Component<T>,
                "A dataset's function must return a Tensor, a number or a std::string, or a tuple, pair or array of "
                "those.");
  if constexpr (std::same_as<T, Tensor>) {
    return owned(value);  // it may borrow from the function's arguments
  } else {
    return Tensor::scalar(value);
  }
}

/// Calls `function` with the members of a tuple, a pair or an array, or with any other value itself.
template <class Function, class Value>
auto spread(const Function& function, const Value& value) {
  if constexpr (requires { std::tuple_size<Value>::value; }) {
    return std::apply(function, value);
  } else {
    return function(value);
  }
}

inline constexpr auto dataset_type_of = []<class... Ts>(const Ts&...) {
  return std::type_identity<data::Dataset<Ts...>>();
};

/// The dataset of what `Function` makes of `Ts`.
template <class Function, class... Ts>
using Mapped = typename decltype(spread(dataset_type_of,
                                        std::declval<std::invoke_result_t<const Function&, const Ts&...>>()))::type;

template <class... Ts, class Function>
ElementFunction element_function(Function function) {
  const auto call = [function = std::move(function)](const Components& components, const IteratorContext& /*context*/) {
    return spread([](const auto&... parts) { return Components{to_component(parts)...}; },
                  call_on_components<Ts...>(function, components));
  };
  return {.call = call, .may_be_skipped = true};
}

template <class>
inline constexpr bool is_dataset = false;
template <class... Ts>
inline constexpr bool is_dataset<data::Dataset<Ts...>> = true;

template <class Function, class... Ts>
concept GivesDataset = is_dataset<std::remove_cvref_t<std::invoke_result_t<const Function&, const Ts&...>>>;

}  // namespace detail

namespace data {

/// A recipe for a sequence of elements, each of which has a component for each of `Ts`. It is a cheap value that never
/// changes and does nothing until it is iterated. Every iterator of it gives the same sequence, with or without a pool.
///
///     const auto batches = data::tensor_slices(images, labels).shuffle(10'000, seed).batch(64).repeat();
///     for (const auto& [x, y] : batches.skip(steps_done).prefetch().iterate(pool)) train(x, y);
///
/// A function takes the components as arguments, and returns a component, or a tuple, pair or array of them. It is
/// copied, and may be called on any thread of the pool.
template <Component... Ts>
class Dataset {
  static_assert(sizeof...(Ts) > 0, "A dataset's elements need at least one component.");

 public:
  /// Each component of a batch is a tensor with one more dimension in front.
  using Batched = Dataset<detail::AsTensor<Ts>...>;

  template <std::invocable<const Ts&...> Function>
  detail::Mapped<Function, Ts...> map(Function function) const {
    return detail::Mapped<Function, Ts...>(detail::map_stage(stage_, erased(std::move(function))));
  }

  /// `map`, with up to `calls` calls at once, ahead of the consumer. The order stays.
  template <std::invocable<const Ts&...> Function>
  detail::Mapped<Function, Ts...> parallel_map(Function function, Index calls = automatic) const {
    return detail::Mapped<Function, Ts...>(detail::parallel_map_stage(stage_, erased(std::move(function)), calls));
  }

  /// The elements of the datasets that `function` gives. `cycle_length` of them are open at once, and give
  /// `block_length` elements in turn. With a cycle of 1, they simply follow each other.
  template <detail::GivesDataset<Ts...> Function>
  auto interleave(Function function, Index cycle_length, Index block_length = 1) const {
    return interleaved(std::move(function), {cycle_length, block_length});
  }

  /// `interleave`, in the same order, while the pool reads ahead in each open dataset.
  template <detail::GivesDataset<Ts...> Function>
  auto parallel_interleave(Function function, Index cycle_length, Index block_length = 1) const {
    return interleaved(std::move(function), {cycle_length, block_length, automatic});
  }

  template <std::predicate<const Ts&...> Predicate>
  Dataset filter(Predicate predicate) const {
    const auto keeps = [predicate = std::move(predicate)](const Ts&... parts) -> bool { return predicate(parts...); };
    return Dataset(detail::filter_stage(stage_, erased(keeps)));
  }

  /// Draws each element from a buffer of the next `buffer_size`. Each pass of a `repeat` after it has an order of its
  /// own, which follows from the seed alone.
  Dataset shuffle(Index buffer_size, std::int64_t seed) const {
    return Dataset(detail::shuffle_stage(stage_, buffer_size, detail::seeds_of(seed)));
  }

  /// Stacks elements, whose components must agree in dtype and shape.
  Batched batch(Index size, Remainder remainder = Remainder::keep) const {
    return Batched(detail::batch_stage(stage_, size, remainder));
  }

  /// `batch` for elements of one rank and any size, which are filled up at the end of each dimension.
  Batched padded_batch(Index size, Remainder remainder = Remainder::keep,
                       const std::array<Padding, sizeof...(Ts)>& paddings = {}) const {
    return Batched(detail::padded_batch_stage(stage_, size, {paddings.begin(), paddings.end()}, remainder));
  }

  /// Batches that may overlap or leave gaps, as `{.size = 24, .shift = 1}` does for a time series.
  Batched window(const Windows& windows) const {
    return Batched(detail::window_stage(stage_, windows, detail::stacked_batch));
  }

  /// An element for each row of each element, whose components must have as many rows.
  Dataset unbatch() const
    requires(std::same_as<Ts, Tensor> && ...)
  {
    return Dataset(detail::unbatch_stage(stage_));
  }

  /// Keeps the elements of the first whole pass in memory, for all later passes and iterators. So those repeat a
  /// shuffle that comes before it. A pass with an error is not kept.
  Dataset cache() const { return Dataset(detail::cache_stage(stage_)); }

  Dataset concatenate(const Dataset& next) const { return Dataset(detail::concatenate_stage(stage_, next.stage_)); }

  /// `parallel_map` and `batch` in one: each call's thread writes its row of the batch. An error discards that batch.
  template <std::invocable<const Ts&...> Function>
  auto map_and_batch(Function function, Index size, Remainder remainder = Remainder::keep,
                     Index calls = automatic) const {
    return typename detail::Mapped<Function, Ts...>::Batched(
        detail::map_and_batch_stage(stage_, erased(std::move(function)), size, remainder, calls));
  }

  /// For ever, unless it is empty.
  Dataset repeat() const { return Dataset(detail::repeat_stage(stage_, -1)); }
  Dataset repeat(Index count) const { return Dataset(detail::repeat_stage(stage_, checked(count))); }
  Dataset take(Index count) const { return Dataset(detail::take_stage(stage_, checked(count))); }
  /// It is how a run resumes: where sizes are known, it jumps to its place without making the elements before it.
  Dataset skip(Index count) const { return Dataset(detail::skip_stage(stage_, checked(count))); }
  /// The elements whose position leaves `index` when divided by `shards`.
  Dataset shard(Index shards, Index index) const { return Dataset(detail::shard_stage(stage_, shards, index)); }
  /// Has the pool keep up to `count` elements ready.
  Dataset prefetch(Index count = automatic) const { return Dataset(detail::prefetch_stage(stage_, count)); }

  /// All is done by the thread that calls `next`.
  Iterator<Ts...> iterate(const IteratorOptions& options = {}) const {
    return Iterator<Ts...>({stage_, std::nullopt, options});
  }
  /// The pool must outlive the iterator.
  template <Pool P>
  Iterator<Ts...> iterate(P& pool, const IteratorOptions& options = {}) const {
    return Iterator<Ts...>({stage_, detail::PoolRef::to(pool), options});
  }

  // There is no moving, which would leave an empty dataset behind.
  Dataset(const Dataset&) = default;
  Dataset& operator=(const Dataset&) = default;

 private:
  template <Component...>
  friend class Dataset;
  friend struct detail::DatasetAccess;

  explicit Dataset(detail::StagePtr stage) : stage_(std::move(stage)) {}

  template <class Function>
  static detail::ElementFunction erased(Function function) {
    return detail::element_function<Ts...>(std::move(function));
  }
  template <class Function>
  auto interleaved(Function function, const detail::Interleaving& how) const {
    using Result = std::remove_cvref_t<std::invoke_result_t<const Function&, const Ts&...>>;
    const auto dataset_of = [function = std::move(function)](const detail::Components& components,
                                                             const detail::IteratorContext& /*context*/) {
      return detail::call_on_components<Ts...>(function, components).stage_;
    };
    return Result(detail::interleave_stage(stage_, dataset_of, how));
  }
  static Index checked(Index count) {
    require(count >= 0, "a count of elements or passes cannot be {}", count);
    return count;
  }

  detail::StagePtr stage_;
};

/// From `start` up to, and without, `stop`.
inline Dataset<Index> range(Index start, Index stop, Index step = 1) {
  return detail::DatasetAccess::make<Index>(detail::range_stage(start, stop, step));
}
inline Dataset<Index> range(Index stop) { return range(0, stop); }

/// One element.
template <Component... Ts>
Dataset<Ts...> tensors(const Ts&... components) {
  return detail::DatasetAccess::make<Ts...>(detail::tensors_stage({detail::to_component(components)...}));
}

/// An element for each row of the tensors, which must have as many rows. They are shared, and not copied.
template <std::same_as<Tensor>... Ts>
Dataset<Ts...> tensor_slices(const Ts&... components) {
  return detail::DatasetAccess::make<Ts...>(detail::slices_stage({components...}));
}

/// The components of an element of each, until one of them ends.
template <class... As, class... Bs, class... More>
auto zip(const Dataset<As...>& a, const Dataset<Bs...>& b, const More&... more) {
  using Access = detail::DatasetAccess;
  auto both = Access::make<As..., Bs...>(detail::zip_stage({Access::stage_of(a), Access::stage_of(b)}));
  if constexpr (sizeof...(More) == 0) {
    return both;
  } else {
    return zip(both, more...);
  }
}

}  // namespace data
}  // namespace runnel

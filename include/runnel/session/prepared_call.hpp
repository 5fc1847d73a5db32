#pragma once

#include <runnel/core/status.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/executors/run_options.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace runnel {

class AnySession;

/// One dimension of a prepared feed: a number, or `up_to` a number.
struct Dimension {
  Dimension(Index fixed) : size(fixed) {}

  Index size;
  bool varies = false;
  std::string name;
};

/// Any size from 0 to `most`. All such dimensions of one name, or of none, have the same size in a run.
inline Dimension up_to(Index most, std::string name = "") {
  Dimension dimension(most);
  dimension.varies = true;
  dimension.name = std::move(name);
  return dimension;
}

/// What `Session::prepare` fixes. The names are those of `Session::run`, or else keys of `signature`.
struct CallSpec {
  struct Feed {
    std::string name;
    /// If empty, the shape that the model declares; a scalar if it declares none.
    std::vector<Dimension> shape{};
  };

  std::vector<Feed> feeds{};
  std::vector<std::string> fetches{};
  std::vector<std::string> targets{};
  std::string signature{};
};

namespace detail {

class Preparation;

template <class Range>
using RangeElement = std::remove_cvref_t<decltype(*std::data(std::declval<Range&>()))>;

/// A braced list, or any contiguous range, as a parameter.
template <class T>
struct Items : std::span<const T> {
  Items() = default;
  Items(std::initializer_list<T> items) : std::span<const T>(items) {}
  template <std::convertible_to<std::span<const T>> Range>
  Items(const Range& items) : std::span<const T>(items) {}
};

}  // namespace detail

/// The caller's memory for one feed, borrowed: a contiguous range of exactly its elements, or a tensor.
class InputBuffer {
 public:
  static constexpr std::size_t max_dims = 8;

  /// `dims` is needed only if the number of elements cannot tell the shape. For more than `max_dims`, pass a tensor.
  template <class Range>
    requires Element<detail::RangeElement<const Range>>
  InputBuffer(const Range& elements, detail::Items<Index> dims = {})
      : dtype_(dtype_of<detail::RangeElement<const Range>>),
        data_(std::data(elements)),
        size_(std::ssize(elements)),
        rank_(dims.size()) {
    std::copy_n(dims.begin(), std::min(rank_, max_dims), dims_.begin());
  }
  InputBuffer(const Tensor& tensor) : tensor_(&tensor) {}

 private:
  friend class detail::Preparation;

  DType dtype_ = DType::invalid;
  const void* data_ = nullptr;
  Index size_ = 0;
  std::size_t rank_ = 0;
  std::array<Index, max_dims> dims_{};
  const Tensor* tensor_ = nullptr;
};

/// The caller's memory for one fetch, borrowed. It may be an input's too.
class OutputBuffer {
 public:
  /// The result is written to the start of `room`, which may be longer.
  template <class Range>
    requires Element<detail::RangeElement<Range>> &&
                 std::convertible_to<decltype(std::data(std::declval<Range&>())), void*>
  OutputBuffer(Range&& room)  // NOLINT(cppcoreguidelines-missing-std-forward): a temporary span is welcome
      : dtype_(dtype_of<detail::RangeElement<Range>>), data_(std::data(room)), size_(std::ssize(room)) {}
  /// It is written in place if it has the result's dtype and shape, and is otherwise replaced by a new tensor.
  OutputBuffer(Tensor& tensor) : tensor_(&tensor) {}

 private:
  friend class detail::Preparation;

  DType dtype_ = DType::invalid;
  void* data_ = nullptr;
  Index size_ = 0;
  Tensor* tensor_ = nullptr;
};

/// A run with nothing left to decide, on the caller's own buffers. On `SingleThreadedCpu` it makes no heap call and no
/// system call, and takes no lock; docs/real-time.md has the conditions. Copies are cheap, any number of threads may
/// run one, and it keeps its session alive.
///
///     const PreparedCall call = session.prepare({.feeds = {{"x", {up_to(64), 16}}}, .fetches = {"y"}});
///     call.run({samples}, {scores});
class PreparedCall {
 public:
  /// The most combinations of sizes that can be bound when a call is prepared. A batch that runs in parts needs few.
  static constexpr Index max_variants = 20'000;

  /// No call, until one is assigned to it.
  PreparedCall() = default;

  /// Takes the feeds and fetches by position. After a failure, the outputs may be partly written.
  void run(detail::Items<InputBuffer> inputs, detail::Items<OutputBuffer> outputs,
           const RunOptions& options = {}) const;
  Status try_run(detail::Items<InputBuffer> inputs, detail::Items<OutputBuffer> outputs,
                 const RunOptions& options = {}) const noexcept;

  /// The shape of a fetch at these sizes of the varying dimensions, in the order in which the feeds first name them;
  /// without any, at their bounds. Fails with FailedPrecondition if only the data can tell it.
  const Shape& output_shape(std::size_t fetch, detail::Items<Index> sizes = {}) const;

  /// The bytes that a workspace needs for it.
  std::size_t workspace_size() const;
  /// Grows the workspace to that.
  void reserve(Workspace& workspace) const;

  /// A state with the variables that the call writes, at the values that the session has now.
  State make_state() const;
  /// Adds the variables that the call writes and the state lacks, so that one state can serve several calls.
  void reserve(State& state) const;

  /// The nodes that use the heap all the same: their shapes depend on the data, or they make strings.
  std::vector<std::string> allocating_nodes() const;
  /// False once a variable that it took for a weight has been assigned. It then uses the new value, and has the costs
  /// of `Session::run`, until it is prepared again.
  bool is_current() const;

 private:
  friend class AnySession;

  explicit PreparedCall(std::shared_ptr<const detail::Preparation> preparation)
      : preparation_(std::move(preparation)) {}

  const detail::Preparation& preparation() const;

  std::shared_ptr<const detail::Preparation> preparation_;
};

}  // namespace runnel

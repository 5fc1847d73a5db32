#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/error.hpp>
#include <runnel/core/shape.hpp>
#include <runnel/detail/core/memory_budget.hpp>

#include <memory>
#include <optional>
#include <string_view>

namespace runnel::detail {

/// What is known of a list of tensors before a run.
struct ListFact {
  Index length = unknown_dim;
  /// What every item must fit.
  PartialShape declared = PartialShape::unknown();
  /// What the items that have been set have in common; nothing if none has been.
  std::optional<PartialShape> items = PartialShape::unknown();

  friend bool operator==(const ListFact&, const ListFact&) = default;
};

/// What a resource or variant tensor refers to: a variable, a table, a list. Each such class has a `kind`, such as
/// "a table", which tells it from the others without RTTI.
class Object {
 public:
  explicit Object(std::string_view kind) : kind_(kind) {}
  Object(const Object&) = delete;
  Object(Object&&) = delete;
  Object& operator=(const Object&) = delete;
  Object& operator=(Object&&) = delete;
  virtual ~Object() = default;

  std::string_view what() const { return kind_; }
  virtual std::optional<ListFact> describe_list() const { return std::nullopt; }

  /// Makes the object part of a session. What it holds already then counts against that session's limits.
  virtual void count_against(const MemoryBudget& its_budget) { budget = its_budget; }
  /// When its session ends, an object that could be part of a cycle of handles is given these two calls, in this order.
  virtual void end_work() noexcept {}
  virtual void drop_handles() noexcept {}

  /// Notes that it holds another object. Ending or copying them recurses, so their depth is limited.
  void contain(const Object* inner) {
    constexpr int max_depth = 1024;
    require(inner != this, "{} cannot hold itself", kind_);
    if (inner == nullptr || inner->depth < depth) return;
    if (inner->depth == max_depth) fail(Code::resource_exhausted, "handles nest past the limit of {}", max_depth);
    depth = inner->depth + 1;
  }

  /// How many levels of objects it holds.
  int depth = 0;
  /// The budget of the object's session, against which its growth counts.
  MemoryBudget budget;

 private:
  std::string_view kind_;
};

/// The one element of a resource or variant tensor.
using Handle = std::shared_ptr<Object>;

template <std::derived_from<Object> T>
T& object_as(const Handle& handle) {
  if (handle == nullptr || handle->what() != T::kind) {
    fail(Code::invalid_argument, "expected {}, but got {}", T::kind, handle ? handle->what() : "an empty handle");
  }
  return static_cast<T&>(*handle);
}

}  // namespace runnel::detail

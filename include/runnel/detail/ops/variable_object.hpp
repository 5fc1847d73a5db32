#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/object.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

namespace runnel::detail {

/// A resource or reference variable of a session. Its value may be shared with a model or with plans, as a frozen
/// tensor; it is then copied before it is changed.
class Variable final : public Object {
 public:
  static constexpr std::string_view kind = "a variable";

  enum class Owner : std::uint8_t {
    session,
    /// Only one run at a time can reach it, so it is never locked.
    stream,
  };

  /// `initial` may be no tensor.
  Variable(std::string name, DType dtype, PartialShape declared, const Tensor& initial, Owner owner = Owner::session);

  const std::string& name() const { return name_; }
  DType dtype() const { return dtype_; }
  /// What every value must fit.
  PartialShape declared_shape() const { return any_shape_ ? PartialShape::unknown() : declared_; }
  /// From now on, values of any shape may be assigned.
  void allow_any_shape();

  /// Counts the changes that make a plan wrong: a write after `fold`, and `allow_any_shape`.
  std::uint64_t revision() const { return revision_; }
  /// The value, for a plan to treat as a constant while `revision` stays. No tensor if there is no value, or if the
  /// variable has proved to change.
  Tensor fold();

  /// From now on it is never folded, and its value is its own, so that writing it allocates nothing.
  void expect_changes();
  /// If `fold` has been refused and could now succeed, outdates the plans so that they ask again.
  void expect_to_stay();

  /// It is locked around all the calls below.
  void lock() const {
    if (owner_ == Owner::session) mutex_.lock();
  }
  void unlock() const {
    if (owner_ == Owner::session) mutex_.unlock();
  }
  bool is_initialized() const { return bool(value_); }
  /// Fails with `code` if there is none.
  const Tensor& value(Code code = Code::failed_precondition) const;
  /// The value, which must be there, goes to the memory of whatever uses it, and stays there.
  void move_to(DeviceMemory* memory) {
    if (memory_of(value_) != memory) value_ = copied_to(memory, value_);
  }
  /// The value, which must be there, to read without the lock. Until it is taken back, a write goes to a copy.
  Tensor lend();
  void take_back(const void* elements);
  /// The elements of the value, which must be there, to change in place.
  void* mutable_data();
  void assign(DType dtype, const Shape& shape, Address data);
  /// Shares the value if it is frozen.
  void assign(const Tensor& value);
  void destroy();

 private:
  void check(DType dtype, const Shape& shape) const;
  bool is_shared() const { return loans_ > 0 || is_frozen(value_); }
  void own_copy_of(const Tensor& value);
  void note_change();

  std::string name_;
  DType dtype_;
  PartialShape declared_;
  Owner owner_;
  std::atomic<bool> any_shape_ = false;
  std::atomic<std::uint64_t> revision_ = 0;
  mutable std::recursive_mutex mutex_;
  Tensor value_;
  int loans_ = 0;
  bool is_folded_ = false;
  bool expects_changes_ = false;
  bool was_refused_ = false;
  std::uint64_t forgiven_revision_ = 0;
};

}  // namespace runnel::detail

#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/limits.hpp>
#include <runnel/core/shape.hpp>

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

namespace runnel {

class Tensor;

namespace detail {

class Reservation;

/// Fails with ResourceExhausted: "WHAT is above the limit `NAME` of LIMIT".
[[noreturn]] void refuse_past(std::string_view name, std::size_t limit, std::string_view what);

/// A session's limits, and the count of the bytes that it holds. Copies share the count. Any thread may use it.
class MemoryBudget {
 public:
  /// A budget that counts nothing, and refuses only what no buffer can hold.
  MemoryBudget() = default;
  explicit MemoryBudget(const Limits& limits, std::size_t held_already = 0);

  const Limits& limits() const;

  /// Fails unless there may be such a tensor. Returns its bytes, or 0 if they are not known.
  std::size_t check_tensor(DType dtype, const PartialShape& shape) const;
  /// Whether the session may now hold so many more bytes.
  bool has_room(std::size_t bytes) const;
  /// Fails with ResourceExhausted unless `has_room`.
  void check_room(std::size_t bytes) const;
  /// Checks the limit on one tensor and the room, for a table or some text that a kernel is about to make by itself.
  void check_array(std::size_t count, std::size_t element_bytes) const;

  /// Counts the bytes until the result ends. It fails if there is no room for them.
  Reservation reserve(std::size_t bytes) const;
  /// Reserves a kernel's temporary array, whose length follows from its data.
  Reservation reserve_array(std::size_t count, std::size_t element_bytes) const;
  /// These make tensors that count against the budget for as long as they live.
  Tensor uninitialized(DType dtype, Shape shape) const;
  Tensor zeros(DType dtype, Shape shape) const;
  /// Counts a tensor that has just been made or written, if it has memory of its own and no other handle.
  void count(const Tensor& tensor) const;
  /// Stops counting such a tensor, so that it can be given to the caller of a run. Returns false for any other.
  static bool release(const Tensor& tensor);

  friend bool operator==(const MemoryBudget&, const MemoryBudget&) = default;

 private:
  friend class Reservation;
  struct Account;

  static bool is_sole_owner(const Tensor& tensor);

  std::shared_ptr<Account> account_;
};

/// Bytes that count against a memory budget until this object ends.
class Reservation {
 public:
  Reservation() = default;
  explicit Reservation(MemoryBudget budget) : budget_(std::move(budget)) {}
  Reservation(const Reservation&) = delete;
  Reservation(Reservation&& other) noexcept
      : budget_(std::move(other.budget_)), bytes_(std::exchange(other.bytes_, 0)) {}
  Reservation& operator=(const Reservation&) = delete;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation() {
    if (bytes_ > 0) give_back(bytes_);
  }

  /// Reserves more. If there is no room, it fails and the reservation stays as it was.
  void add(std::size_t bytes);
  void give_back(std::size_t bytes) noexcept;
  /// Takes over the bytes of another reservation on the same memory budget.
  void join(Reservation&& other) noexcept { bytes_ += std::exchange(other.bytes_, 0); }
  std::size_t bytes() const { return bytes_; }

 private:
  friend class MemoryBudget;

  MemoryBudget budget_;
  std::size_t bytes_ = 0;
};

/// The bytes of the characters of `count` strings, or 0 for any other dtype.
std::size_t text_bytes(DType dtype, const void* elements, Index count);
/// The bytes of a tensor, with the text of its strings.
std::size_t bytes_held_by(const Tensor& tensor);

}  // namespace detail
}  // namespace runnel

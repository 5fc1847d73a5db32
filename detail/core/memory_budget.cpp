#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/memory_budget.hpp>

#include "copy_item.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <string>

namespace runnel::detail {

struct MemoryBudget::Account {
  Limits limits;
  std::atomic<std::size_t> held;

  bool has_room(std::size_t bytes, std::size_t beside) const {
    return beside <= limits.total_bytes && bytes <= limits.total_bytes - beside;
  }

  void check_room(std::size_t bytes, std::size_t beside) const {
    if (has_room(bytes, beside)) return;
    refuse_past("total_bytes", limits.total_bytes, detail::format("taking {} bytes beside {}", bytes, beside));
  }
};

void refuse_past(std::string_view name, std::size_t limit, std::string_view what) {
  fail(Code::resource_exhausted, "{} is above the limit `{}` of {}", what, name, limit);
}

MemoryBudget::MemoryBudget(const Limits& limits, std::size_t held_already)
    : account_(new Account{limits, held_already}) {
  require(limits.rank >= 0 && limits.rank <= max_rank, "the limit `rank` can be 0 to {}, but is {}", max_rank,
          limits.rank);
  require(limits.nested_calls >= 0 && limits.nested_loops >= 0, "a limit on nesting cannot be negative");
  account_->limits.tensor_bytes = std::min(limits.tensor_bytes, max_buffer_bytes);
}

const Limits& MemoryBudget::limits() const {
  static constexpr Limits of_buffers{.tensor_bytes = max_buffer_bytes, .total_bytes = ~std::size_t{0}};
  return account_ ? account_->limits : of_buffers;
}

std::size_t MemoryBudget::check_tensor(DType dtype, const PartialShape& shape) const {
  require(shape.rank() <= max_rank, "a rank of {} is above the limit of {}", shape.rank(), max_rank);
  if (shape.rank() > limits().rank) refuse_past("rank", limits().rank, detail::format("a rank of {}", shape.rank()));
  const Index size = shape.size();
  if (size <= 0) return 0;
  if (std::cmp_greater(size, limits().tensor_bytes / size_of(dtype))) {
    refuse_past("tensor_bytes", limits().tensor_bytes, detail::format("a {} tensor of shape {}", dtype, shape));
  }
  return size * size_of(dtype);
}

bool MemoryBudget::has_room(std::size_t bytes) const {
  return !account_ || account_->has_room(bytes, account_->held.load(std::memory_order_relaxed));
}

void MemoryBudget::check_room(std::size_t bytes) const {
  if (account_) account_->check_room(bytes, account_->held.load(std::memory_order_relaxed));
}

void MemoryBudget::check_array(std::size_t count, std::size_t element_bytes) const {
  if (element_bytes > 0 && count > limits().tensor_bytes / element_bytes) {
    refuse_past("tensor_bytes", limits().tensor_bytes, detail::format("{} times {} bytes", count, element_bytes));
  }
  check_room(count * element_bytes);
}

Reservation MemoryBudget::reserve(std::size_t bytes) const {
  Reservation made(*this);
  made.add(bytes);
  return made;
}

Reservation MemoryBudget::reserve_array(std::size_t count, std::size_t element_bytes) const {
  return reserve(checked_bytes(count, element_bytes));
}

Tensor MemoryBudget::uninitialized(DType dtype, Shape shape) const {
  Reservation made = reserve(check_tensor(dtype, shape));
  Tensor tensor = Tensor::uninitialized(dtype, std::move(shape));
  tensor.body().reservation = std::move(made);
  return tensor;
}

Tensor MemoryBudget::zeros(DType dtype, Shape shape) const {
  Tensor tensor = uninitialized(dtype, std::move(shape));
  if (const Buffer& bytes = tensor.body().bytes; bytes.size() > 0) std::memset(bytes.data(), 0, bytes.size());
  return tensor;
}

bool MemoryBudget::is_sole_owner(const Tensor& tensor) {
  return tensor.body_.use_count() == 1 && (tensor.body().bytes.size() > 0 || !tensor.body().strings.empty());
}

bool MemoryBudget::release(const Tensor& tensor) {
  if (!is_sole_owner(tensor)) return false;
  tensor.body().reservation = Reservation();
  return true;
}

void MemoryBudget::count(const Tensor& tensor) const {
  const Tensor::Body& body = tensor.body();
  if (!account_ || !is_sole_owner(tensor)) return;
  std::for_each_n(static_cast<std::string*>(body.data), body.strings.size(), &trim_capacity);
  const std::size_t bytes = bytes_held_by(tensor);
  if (bytes == body.reservation.bytes()) return;
  if (bytes > limits().tensor_bytes) {
    refuse_past("tensor_bytes", limits().tensor_bytes, detail::format("a {} tensor of {} bytes", body.dtype, bytes));
  }
  if (body.reservation.budget_ != *this) {
    body.reservation = reserve(bytes);
  } else if (bytes > body.reservation.bytes()) {
    body.reservation.add(bytes - body.reservation.bytes());
  } else {
    body.reservation.give_back(body.reservation.bytes() - bytes);
  }
}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(bytes_, other.bytes_);
  other.give_back(other.bytes_);
  return *this;
}

void Reservation::add(std::size_t bytes) {
  MemoryBudget::Account* const account = budget_.account_.get();
  if (account == nullptr) return;
  std::size_t before = account->held.load(std::memory_order_relaxed);
  account->check_room(bytes, before);
  while (!account->held.compare_exchange_weak(before, before + bytes, std::memory_order_relaxed)) {
    account->check_room(bytes, before);
  }
  bytes_ += bytes;
}

void Reservation::give_back(std::size_t bytes) noexcept {
  bytes = std::min(bytes, bytes_);
  if (bytes > 0) budget_.account_->held.fetch_sub(bytes, std::memory_order_relaxed);
  bytes_ -= bytes;
}

std::size_t text_bytes(DType dtype, const void* elements, Index count) {
  std::size_t bytes = 0;
  for (Index i = 0; dtype == DType::string && i < count; ++i) {
    bytes += static_cast<const std::string*>(elements)[i].size();
  }
  return bytes;
}

std::size_t bytes_held_by(const Tensor& tensor) {
  const bool has_text = tensor.dtype() == DType::string;
  return tensor.byte_size() + (has_text ? text_bytes(DType::string, tensor.data(), tensor.size()) : 0);
}

}  // namespace runnel::detail

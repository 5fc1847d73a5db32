#include <runnel/detail/ops/variable_object.hpp>

namespace runnel::detail {

Variable::Variable(std::string name, DType dtype, PartialShape declared, const Tensor& initial, Owner owner)
    : Object(kind), name_(std::move(name)), dtype_(dtype), declared_(std::move(declared)), owner_(owner) {
  if (initial) assign(initial);
}

void Variable::allow_any_shape() {
  if (!any_shape_.exchange(true)) ++revision_;
}

[[gnu::cold]] Tensor Variable::fold() {
  // Each write to a folded variable costs a replanning, which suits new weights but not training.
  constexpr std::uint64_t max_replannings = 3;
  const std::scoped_lock lock(mutex_);
  if (!value_ || expects_changes_ || revision_ - forgiven_revision_ >= max_replannings) {
    was_refused_ = true;
    return {};
  }
  is_folded_ = true;
  return value_ = frozen(value_.to_host());
}

void Variable::expect_changes() {
  const std::scoped_lock lock(mutex_);
  expects_changes_ = true;
  if (value_) mutable_data();
}

void Variable::expect_to_stay() {
  const std::scoped_lock lock(mutex_);
  if (value_ && !expects_changes_ && std::exchange(was_refused_, false)) forgiven_revision_ = ++revision_;
}

const Tensor& Variable::value(Code code) const {
  if (!value_) {
    fail(code, "the variable {} is not initialised; restore a checkpoint, or run its initialiser", quote(name_));
  }
  return value_;
}

Tensor Variable::lend() {
  ++loans_;
  return value_;
}

void Variable::take_back(const void* elements) {
  if (loans_ > 0 && value_ && address_of(value_).pointer == elements) --loans_;
}

void* Variable::mutable_data() {
  if (is_shared()) own_copy_of(value_);
  note_change();
  return address_of(value_).pointer;
}

void Variable::assign(DType dtype, const Shape& shape, Address data) {
  check(dtype, shape);
  // Strings are not overwritten in place, since that could fail half-way.
  if (value_ && !is_shared() && value_.shape() == shape && dtype != DType::string) {
    copy_between(dtype, data, address_of(value_), shape.size());

  } else {
    own_copy_of(borrow_at(dtype_, shape, data));
  }
  note_change();
}

void Variable::assign(const Tensor& value) {
  if (!is_frozen(value) || expects_changes_) {
    assign(value.dtype(), value.shape(), address_of(value));
    return;
  }
  check(value.dtype(), value.shape());
  value_ = value.reinterpreted(dtype_);
  note_change();
}

void Variable::destroy() {
  value_ = Tensor();
  note_change();
}

void Variable::check(DType dtype, const Shape& shape) const {
  if (!same_storage(dtype, dtype_) || !(any_shape_ || fits(shape, declared_))) {
    fail(Code::invalid_argument, "the variable {} is {} {}, and cannot hold {} {}", quote(name_), dtype_,
         declared_shape(), dtype, shape);
  }
}

void Variable::own_copy_of(const Tensor& value) {
  if (value.is_on_host()) budget.check_room(bytes_held_by(value));
  Tensor copy = value.clone();
  budget.count(copy);
  value_ = std::move(copy);
  loans_ = 0;
}

void Variable::note_change() {
  if (std::exchange(is_folded_, false)) ++revision_;
}

}  // namespace runnel::detail

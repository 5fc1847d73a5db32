#include "stream_variables.hpp"

#include <runnel/kernels/launch.hpp>

#include <algorithm>
#include <mutex>

namespace runnel {
namespace detail {
namespace {

Tensor value_if_any(const Variable& variable) { return variable.is_initialized() ? variable.value() : Tensor(); }

void copy_value(const Tensor& value, Variable& to) {
  value ? to.assign(value.dtype(), value.shape(), address_of(value)) : to.destroy();
}

Tensor private_copy_of(const Variable& variable, const Tensor& value) {
  const auto own = std::make_shared<Variable>(variable.name(), variable.dtype(), variable.declared_shape(), Tensor(),
                                              Variable::Owner::stream);
  own->budget = variable.budget;
  copy_value(value, *own);
  return handle_tensor(DType::resource, own);
}

}  // namespace

void StreamVariables::add(const std::shared_ptr<KernelStates>& session, std::span<Variable* const> variables) {
  check_session(*session);
  session_ = session;
  for (Variable* variable : variables) {
    if (handle_for(variable) != nullptr) continue;
    const std::scoped_lock lock(*variable);
    const Tensor initial = variable->is_initialized() ? frozen(variable->value().clone()) : Tensor();
    entries_.insert(std::ranges::lower_bound(entries_, variable, std::less<const Object*>(), &Entry::original),
                    {variable, initial, private_copy_of(*variable, initial)});
  }
}

void StreamVariables::assign(const StreamVariables& other) {
  if (std::ranges::equal(entries_, other.entries_, {}, &Entry::original, &Entry::original)) {
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      copy_value(value_if_any(other.entries_[i].own()), entries_[i].own());
      entries_[i].initial = other.entries_[i].initial;
    }
  } else {
    std::vector<Entry> copies = other.entries_;
    for (Entry& copy : copies) copy.handle = private_copy_of(copy.own(), value_if_any(copy.own()));
    entries_ = std::move(copies);
  }
  session_ = other.session_;
}

void StreamVariables::reset() {
  for (const Entry& entry : entries_) copy_value(entry.initial, entry.own());
}

void StreamVariables::check_session(const KernelStates& session) const {
  require(session_ == nullptr || session_.get() == &session, "the state belongs to another session");
}

void StreamVariables::check_serves(const KernelStates& session, std::span<Variable* const> written) const {
  check_session(session);
  for (const Variable* variable : written) {
    if (handle_for(variable) != nullptr) continue;
    fail(
        Code::failed_precondition,
        "the run writes the variable {}, which the state does not hold; prepare the run, and have it reserve the state",
        quote(variable->name()));
  }
}

const Tensor* StreamVariables::handle_for(const Object* variable) const {
  const auto entry = std::ranges::lower_bound(entries_, variable, std::less<const Object*>(), &Entry::original);
  return entry != entries_.end() && entry->original == variable ? &entry->handle : nullptr;
}

Variable& RunContext::in_this_run(Variable& variable) const {
  const Tensor* handle = state != nullptr ? state->handle_for(&variable) : nullptr;
  return handle != nullptr ? static_cast<Variable&>(*handle_of(*handle)) : variable;
}

}  // namespace detail

State::State() : variables_(std::make_unique<detail::StreamVariables>()) {}
State::State(const State& other) : State() { *this = other; }
State::State(State&& other) noexcept = default;
State& State::operator=(State&& other) noexcept = default;
State::~State() = default;

State& State::operator=(const State& other) {
  if (this == &other) return *this;
  if (!variables_) *this = State();
  const detail::Occupancy::Hold reservation = variables_->occupancy.acquire("state");
  variables_->assign(detail::variables_of(other));
  return *this;
}

void State::reset() {
  const detail::Occupancy::Hold reservation = detail::variables_of(*this).occupancy.acquire("state");
  variables_->reset();
}

detail::StreamVariables& detail::variables_of(const State& state) {
  require(state.variables_ != nullptr, "the state has been moved from");
  return *state.variables_;
}

}  // namespace runnel

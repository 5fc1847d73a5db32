#include "borrowing.hpp"

#include "frame.hpp"

#include <limits>
#include <map>
#include <mutex>

namespace runnel::detail {
namespace {

constexpr std::size_t least_borrowed_bytes = std::size_t{64} * 1024;
constexpr StepId never = std::numeric_limits<StepId>::max();

class Borrower {
 public:
  Borrower(ScheduleBuilder& builder, std::span<const ValueId> results)
      : builder_(&builder), last_user_(builder.facts.size(), none) {
    for (const ValueId result : results) last_user_[builder.buffer(result).owner] = never;
  }

  /// Walks the steps backwards, so that the later uses and writes are known at each read of a variable.
  void run() {
    for (auto now = static_cast<StepId>(builder_->steps.size()) - 1; now >= 0; --now) {
      BoundStep& bound = builder_->steps[now];
      for (const ValueId value : bound.operands) last_user_[value] = std::max(last_user_[value], now);
      if (access_of(*bound.step) == Access::writes) note_writes(*bound.step, now);
      if (is_large_read(bound)) try_borrowing(bound);
    }
  }

 private:
  const Object* object_of(ValueId handle) const {
    const Tensor& known = builder_->facts[handle].value;
    return known ? handle_of(known).get() : nullptr;
  }

  void note_writes(const Step& step, StepId now) {
    if (!step.is<Step::Compute>()) next_unknown_write_ = now;
    for (const ValueId input : step.inputs) {
      if (builder_->facts[input].dtype != DType::resource) continue;
      (object_of(input) != nullptr ? next_write_[object_of(input)] : next_unknown_write_) = now;
    }
  }

  bool is_large_read(const BoundStep& bound) const {
    const Step& step = *bound.step;
    if (bound.uses_frame || step.guard != none || step.operation->variables.size() != 1) return false;
    if (step.op().infer != &KeepsShape::infer || access_of(step) != Access::reads) return false;
    const BufferAssignment& buffer = builder_->buffer(step.first_output);
    return buffer.kind == BufferAssignment::Kind::arena && buffer.whole == none &&
           buffer.bytes() >= least_borrowed_bytes;
  }

  void try_borrowing(BoundStep& read) {
    const ValueId value = read.step->first_output;
    const Handle& handle = handle_of(builder_->facts[read.step->inputs[0]].value);
    const StepId write = next_write_.try_emplace(handle.get(), never).first->second;
    if (last_user_[value] >= std::min(write, next_unknown_write_)) return;
    BoundStep& last = builder_->steps[last_user_[value]];
    if (last.step->guard != none) return;

    builder_->assign(value, BufferAssignment::Kind::borrowed);
    Variable* const shared = &object_as<Variable>(handle);
    read.launch = [shared, value, input = read.step->operation->variables[0]](const Call& call) {
      Frame& frame = *internals(call).context().frame;
      Variable& variable = internals(call).context().in_this_run(*shared);
      const std::scoped_lock lock(variable);
      check_bound_shape(variable, input, frame.shape(value));
      frame.borrow(value, variable.lend());
    };
    last.launch = [shared, value, inner = std::move(last.launch)](const Call& call) {
      inner(call);
      Frame& frame = *internals(call).context().frame;
      Variable& variable = internals(call).context().in_this_run(*shared);
      const std::scoped_lock lock(variable);
      variable.take_back(frame.address(value));
      frame.drop(value);
    };
  }

  ScheduleBuilder* builder_;
  std::vector<StepId> last_user_;
  std::map<const Object*, StepId> next_write_;
  StepId next_unknown_write_ = never;
};

}  // namespace

void borrow_variables(ScheduleBuilder& builder, std::span<const ValueId> results) {
  const auto has_variables = [](const BoundStep& bound) { return !bound.step->operation->variables.empty(); };
  if (std::ranges::none_of(builder.steps, has_variables)) return;
  Borrower(builder, results).run();
}

}  // namespace runnel::detail

#include "frame.hpp"

#include <runnel/executors/graph_runner.hpp>

#include <algorithm>
#include <utility>

namespace runnel::detail {

Frame::Frame(const Schedule& schedule, std::byte* memory)
    : schedule_(&schedule),
      feeds_(static_cast<void**>(static_cast<void*>(memory))),
      operands_(feeds_ + schedule.feeds.size()),
      arena_(memory + schedule.arena_start()),
      tensors_(schedule.held.empty() ? 0 : schedule.places.size()) {
  std::fill_n(feeds_, schedule.feeds.size(), nullptr);
  std::ranges::transform(schedule.operands, operands_, [this](ValueId value) { return address(value); });
  for (const ValueId value : schedule.handles) std::construct_at(handle(value));
}

Frame::~Frame() {
  for (const ValueId value : schedule_->handles) std::destroy_at(handle(value));
}

void Frame::start(FunctionRef<const void*(std::size_t)> feed) {
  for (std::size_t i = 0; i < schedule_->feeds.size(); ++i) {
    // Kernels get inputs back as const.
    if (place(schedule_->feeds[i]).kind == Place::Kind::feed) feeds_[i] = const_cast<void*>(feed(i));
  }
  for (const ValueId value : schedule_->held) {
    if (!is_late(value)) tensors_[value] = Tensor::uninitialized(place(value).dtype, place(value).shape);
  }
  for (const std::size_t position : schedule_->moving_operands) {
    operands_[position] = address(schedule_->operands[position]);
  }
}

void Frame::run_nested(const RunContext& outer) {
  RunContext context = outer;
  context.frame = this;
  for (const ReadyStep& step : schedule_->steps) {
    try {
      step.launch(Call(operands_ + step.first_operand, step.input_count, arena_ + step.scratch_offset, context));
    } catch (...) {
      schedule_->sources[&step - schedule_->steps.data()]->rethrow();
    }
  }
}

void* Frame::address(ValueId value) const {
  const Place& owner = place(place(value).owner);
  if (owner.kind == Place::Kind::arena) return arena_ + owner.offset;
  if (owner.kind == Place::Kind::feed) return feeds_[owner.offset];
  const Tensor& held = owner.kind == Place::Kind::constant ? owner.constant : tensors_[owner.owner];
  return held ? const_cast<void*>(held.data()) : nullptr;
}

Tensor Frame::tensor(ValueId value) const {
  if (is_late(value)) return tensors_[value];
  if (place(value).kind == Place::Kind::constant) return place(value).constant;
  return Tensor::borrow(dtype(value), place(value).shape, address(value));
}

Fact Frame::fact(ValueId value) const { return Fact::of(tensor(value), place(value).is_weight); }

void Frame::check_promise(ValueId value, const Shape& shape) const {
  if (shape == place(value).shape) return;
  fail(Code::internal, "the op's shape rule promised {}, and then gave {}", place(value).shape, shape);
}

void Frame::assign(ValueId value, const Frame& source, ValueId from, bool may_move) {
  if (is_late(value)) {
    tensors_[value] = owned(source.tensor(from));
  } else if (dtypes::handles.contains(dtype(value)) && may_move && source.place(from).kind == Place::Kind::arena) {
    *handle(value) = std::move(*source.handle(from));
  } else {
    check_promise(value, source.shape(from));
    copy_elements(dtype(value), source.address(from), address(value), place(value).shape.size());
  }
}

void Frame::bind_and_run(const Step& step, const BindEnvironment& environment, const RunContext& context) {
  std::vector<Fact> inputs;
  inputs.reserve(step.inputs.size());
  for (const ValueId input : step.inputs) inputs.push_back(fact(input));
  const std::vector<Tensor> results =
      run_operation(step.operation, std::move(inputs), context, environment, max_buffer_bytes);
  for (int i = 0; i < step.output_count(); ++i) {
    const ValueId output = step.first_output + i;
    const Tensor& result = results[i];
    if (is_late(output)) {
      tensors_[output] = owned(result);  // a view of the arena would outlive its turn there
    } else {
      check_promise(output, result.shape());
      copy_elements(result.dtype(), result.data(), address(output), result.size());
    }
  }
}

std::vector<Tensor> Frame::fetches() const {
  std::vector<Tensor> results;
  results.reserve(schedule_->fetches.size());
  for (const auto& [value, copy] : schedule_->fetches) {
    results.push_back(copy ? tensor(value).clone() : tensors_[place(value).owner].reshaped(place(value).shape));
  }
  return results;
}

void Frame::end() noexcept {
  for (const ValueId value : schedule_->held) tensors_[value] = Tensor();
  for (const ValueId value : schedule_->handles) handle(value)->reset();
}

Frame& Workspace::start(std::shared_ptr<const Schedule> schedule, FeedAt feeds) {
  if (schedule != schedule_ || !frame_) {
    frame_.reset();
    schedule_ = std::move(schedule);
    if (memory_.data() == nullptr || memory_.size() < schedule_->frame_bytes()) {
      memory_ = Buffer();  // so that the two are never held together
      memory_ = Buffer(schedule_->frame_bytes());
    }
    frame_.emplace(*schedule_, memory_.data());
  }
  frame_->start([feeds](std::size_t i) { return feeds(i).data(); });
  return *frame_;
}

void Workspace::end() noexcept {
  if (frame_) frame_->end();
}

std::unique_ptr<Workspace> WorkspacePool::take() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    idle_.reserve(++made_);  // so that giving it back cannot fail
    return std::make_unique<Workspace>();
  }
  std::unique_ptr<Workspace> workspace = std::move(idle_.back());
  idle_.pop_back();
  return workspace;
}

void WorkspacePool::give_back(std::unique_ptr<Workspace> workspace) noexcept {
  workspace->end();
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(workspace));
}

}  // namespace runnel::detail

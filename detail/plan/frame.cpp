#include "frame.hpp"

#include <runnel/executors/graph_runner.hpp>

namespace runnel::detail {

void Frame::start(std::shared_ptr<const Schedule> schedule, FeedAt feeds) {
  if (schedule != schedule_) adopt(std::move(schedule));
  for (std::size_t i = 0; i < schedule_->feeds.size(); ++i) tensors_[schedule_->feeds[i]] = feeds(i);
  for (const ValueId value : schedule_->held) {
    const Place& place = schedule_->places[value];
    if (place.kind == Place::Kind::heap) tensors_[value] = Tensor::uninitialized(place.dtype, place.shape);
  }
  for (const std::size_t position : schedule_->moving_operands) {
    operands_[position] = address(schedule_->operands[position]);
  }
}

void Frame::adopt(std::shared_ptr<const Schedule> schedule) {
  schedule_.reset();
  if (arena_.data() == nullptr || arena_.size() < schedule->arena_bytes) {
    arena_ = Buffer();  // so that the two are never held together
    arena_ = Buffer(schedule->arena_bytes);
  }
  tensors_.resize(schedule->places.size());
  operands_.resize(schedule->operands.size());
  schedule_ = std::move(schedule);
  std::ranges::transform(schedule_->operands, operands_.begin(),
                         [this](ValueId value) { return value == Schedule::frame_operand ? this : address(value); });
}

void* Frame::address(ValueId owner) const {
  const Place& place = schedule_->places[owner];
  if (place.kind == Place::Kind::arena) return arena_.data() + place.offset;
  const Tensor& held = place.kind == Place::Kind::constant ? place.constant : tensors_[owner];
  return held ? const_cast<void*>(held.data()) : nullptr;  // kernels get inputs back as const
}

Tensor Frame::tensor(ValueId value) const {
  const Place& place = schedule_->places[value];
  const Place& owner = schedule_->places[place.owner];
  switch (owner.kind) {
    case Place::Kind::arena: return Tensor::borrow(place.dtype, place.shape, address(place.owner));
    case Place::Kind::constant: return owner.constant.reshaped(place.shape);
    case Place::Kind::late: return tensors_[value];
    default: return value == place.owner ? tensors_[value] : tensors_[place.owner].reshaped(place.shape);
  }
}

void Frame::bind_and_run(const Program& program, const Step& step, const BindEnvironment& environment,
                         const RunContext& context, std::span<const ValueId> dropped) {
  std::vector<Fact> inputs;
  inputs.reserve(step.inputs.size());
  for (const ValueId input : step.inputs) inputs.push_back(Fact::of(tensor(input), program.values[input].is_constant));
  const std::vector<Tensor> results =
      run_operation(step.operation, std::move(inputs), context, environment, max_buffer_bytes);
  for (int i = 0; i < step.output_count(); ++i) {
    const ValueId output = step.first_output + i;
    const Place& place = schedule_->places[output];
    const Tensor& result = results[i];
    if (place.kind == Place::Kind::late) {
      // A view of the arena would outlive its turn there.
      const auto* start = static_cast<const std::byte*>(result.data());
      const bool in_arena = !std::less()(start, arena()) && !std::less()(arena() + arena_.size(), start);
      tensors_[output] = in_arena ? result.clone() : result;
    } else if (result.shape() == place.shape) {
      copy_elements(result.dtype(), result.data(), address(output), result.size());
    } else {
      fail(Code::internal, "the op's shape rule promised {}, and then gave {}", place.shape, result.shape());
    }
  }
  for (const ValueId value : dropped) tensors_[value] = Tensor();
}

std::vector<Tensor> Frame::fetches() const {
  std::vector<Tensor> results;
  results.reserve(schedule_->fetches.size());
  for (const auto& [value, copy] : schedule_->fetches) results.push_back(copy ? tensor(value).clone() : tensor(value));
  return results;
}

void Frame::end() noexcept {
  if (!schedule_) return;
  for (const ValueId value : schedule_->held) tensors_[value] = Tensor();
}

std::unique_ptr<Frame> FramePool::take() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    idle_.reserve(++made_);  // so that giving it back cannot fail
    return std::make_unique<Frame>();
  }
  std::unique_ptr<Frame> frame = std::move(idle_.back());
  idle_.pop_back();
  return frame;
}

void FramePool::give_back(std::unique_ptr<Frame> frame) noexcept {
  frame->end();
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(frame));
}

}  // namespace runnel::detail

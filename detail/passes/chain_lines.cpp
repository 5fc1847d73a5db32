#include "chain_lines.hpp"

#include "../kernels/line_chain.hpp"

#include <algorithm>
#include <utility>

namespace runnel::detail {
namespace {

class LineChainer {
 public:
  LineChainer(std::vector<BoundStep>& steps, std::span<const ValueId> fetches, Schedule& schedule)
      : steps_(std::move(steps)), schedule_(&schedule), mentions_(schedule.buffers.size()) {
    for (const ValueId fetch : fetches) ++mentions_[schedule.buffers[fetch].owner];
    for (const BoundStep& bound : steps_) {
      for (const ValueId value : bound.operands) ++mentions_[value];
    }
  }

  std::vector<BoundStep> run() {
    std::vector<BoundStep> result;
    for (std::size_t first = 0; first < steps_.size();) {
      const std::size_t middle = links(first, true) ? first + 1 : first;
      const std::size_t last = links(middle, false) ? middle + 1 : middle;
      result.push_back(first == last ? std::move(steps_[first]) : join(first, middle, last));
      first = last + 1;
    }
    return result;
  }

 private:
  /// Half precision is converted, and a variable is locked, around the whole kernel.
  std::shared_ptr<const ImageLineKernel> lines_of(std::size_t position) const {
    if (position >= steps_.size()) return nullptr;
    const Step& step = *steps_[position].step;
    const bool is_plain = step.is_pure() && step.guard == none && step.operation.output_dtypes[0] == DType::float32;
    return is_plain ? LineKernel::as<ImageLineKernel>(steps_[position].needs.lines) : nullptr;
  }

  /// Whether a step should hand its lines straight to the next, and only the one or only the other is pointwise.
  bool links(std::size_t position, bool from_pointwise) const {
    const auto from = lines_of(position);
    const auto to = lines_of(position + 1);
    if (from == nullptr || to == nullptr) return false;
    if (from->y.is_pointwise() != from_pointwise || to->y.is_pointwise() == from_pointwise) return false;
    const ValueId between = steps_[position].step->first_output;
    return steps_[position + 1].operands[0] == between && mentions_[between] == 2 &&
           from->output_width == to->input_width &&
           schedule_->buffers[between].shape.size() >= ImageLineKernel::least_size;
  }

  BoundStep join(std::size_t first, std::size_t middle, std::size_t last) {
    schedule_->fused.push_back(std::make_unique<FusedStep>(FusedStep{none, *steps_[first].step, {}, {}}));
    Step& step = schedule_->fused.back()->step;
    step.inputs.clear();
    BoundStep joined{.step = &step, .needs = {.assignment = steps_[first].needs.assignment}};
    LineChain chain;
    for (std::size_t position = first; position <= last; ++position) {
      const BoundStep& part = steps_[position];
      const auto start = static_cast<int>(step.inputs.size());
      (position < middle ? chain.before : (position > middle ? chain.after : chain.middle)) = {lines_of(position),
                                                                                               start};
      step.inputs.insert(step.inputs.end(), part.step->inputs.begin(), part.step->inputs.end());
      joined.operands.insert(joined.operands.end(), part.operands.begin(), part.operands.end() - 1);
      joined.needs.operations += part.needs.operations;
      for (const int input : part.needs.unread) joined.needs.unread.push_back(start + input);
      if (position == first) continue;

      // The chain's own input stands in for the value that is gone.
      schedule_->buffers[joined.operands[start]].kind = BufferAssignment::Kind::unused;
      joined.operands[start] = joined.operands[0];
      step.inputs[start] = step.inputs[0];
      step.first_output = part.step->first_output;
      step.pinned = step.pinned || part.step->pinned;
      step.absorbed.push_back(part.step->node());
      step.absorbed.insert(step.absorbed.end(), part.step->absorbed.begin(), part.step->absorbed.end());
    }
    joined.operands.push_back(step.first_output);
    chain.input_count = static_cast<int>(step.inputs.size());
    joined.launch = chain.bind(joined.needs);
    return joined;
  }

  std::vector<BoundStep> steps_;
  Schedule* schedule_;
  std::vector<int> mentions_;  // of each value, as an operand or a fetch
};

}  // namespace

void chain_line_kernels(std::vector<BoundStep>& steps, std::span<const ValueId> fetches, Schedule& schedule) {
  if (std::ranges::any_of(steps, [](const BoundStep& bound) { return bound.needs.lines != nullptr; })) {
    steps = LineChainer(steps, fetches, schedule).run();
  }
}

}  // namespace runnel::detail

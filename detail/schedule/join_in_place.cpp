#include "schedule_builder.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

class InPlaceJoiner {
 public:
  InPlaceJoiner(ScheduleBuilder& builder, std::span<const ValueId> results, const BindEnvironment& environment)
      : builder_(&builder),
        environment_(&environment),
        mentions_(builder.facts.size()),
        producer_(builder.facts.size()) {
    for (const ValueId result : results) ++mentions_[builder.buffer(result).owner];
    for (BoundStep& bound : builder.steps) {
      for (const ValueId value : bound.operands) ++mentions_[value];
      if (!bound.uses_frame)
        std::fill_n(producer_.begin() + bound.step->first_output, bound.step->output_count(), &bound);
    }
  }

  void join(BoundStep& concat) {
    const Step& step = *concat.step;
    const Shape& shape = builder_->buffer(step.first_output).shape;
    const int axis = normalize_axis(to_integers(builder_->facts[step.inputs.back()].value)[0], shape.rank());
    const Index rows = shape.size(0, axis);
    Index offset = 0;
    for (int input = 0; input + 1 < std::ssize(step.inputs); ++input) {
      const ValueId part = concat.operands[input];
      BufferAssignment& buffer = builder_->buffer(part);
      const Index width = buffer.shape.size() / rows;
      if (input < PortSet::capacity && is_only_joined(part) &&
          (rows == 1 || spread_rows(part, width, shape.size() / rows))) {
        concat.layout.in_place.add(input);
        buffer.whole = step.first_output;
        buffer.offset = offset * size_of(buffer.dtype);
      }
      offset += width;
    }
    if (!concat.layout.in_place.empty()) builder_->bind_to_layout(concat, *environment_);
  }

 private:
  /// Its step and the concatenation mention it once each.
  bool is_only_joined(ValueId part) const {
    return builder_->buffer(part).kind == BufferAssignment::Kind::arena && mentions_[part] == 2 &&
           producer_[part] != nullptr;
  }

  /// Returns false if the part's step cannot write rows of this width so far apart.
  bool spread_rows(ValueId part, Index width, Index pitch) {
    BoundStep& bound = *producer_[part];
    if (!bound.needs.takes_output_pitch || builder_->buffer(part).shape.back() != width) return false;
    bound.layout.output_pitch = pitch;
    builder_->bind_to_layout(bound, *environment_);
    return true;
  }

  ScheduleBuilder* builder_;
  const BindEnvironment* environment_;
  std::vector<int> mentions_;         // of each value, by steps and among the results
  std::vector<BoundStep*> producer_;  // of each value, if its kernel is bound already
};

}  // namespace

void JoinInPlace::lay_out(ScheduleBuilder& builder, std::span<const ValueId> results,
                          const BindEnvironment& environment) {
  // Copying less takes no longer than binding the steps again would for each new shape.
  constexpr std::size_t least_bytes = std::size_t{16} << 10U;
  const auto is_large_concat = [&](const BoundStep& bound) {
    if (bound.uses_frame || !bound.step->computes("ConcatV2") || !builder.facts[bound.step->inputs.back()].value)
      return false;
    const BufferAssignment& result = builder.buffer(bound.step->first_output);
    return result.kind == BufferAssignment::Kind::arena && result.bytes() >= least_bytes;
  };
  if (std::ranges::none_of(builder.steps, is_large_concat)) return;
  InPlaceJoiner joiner(builder, results, environment);
  for (BoundStep& bound : builder.steps) {
    if (is_large_concat(bound)) joiner.join(bound);
  }
}

}  // namespace runnel::detail

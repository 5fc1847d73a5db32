#include "line_chain.hpp"

#include <runnel/detail/kernels/slot_claims.hpp>

#include <algorithm>
#include <array>
#include <bit>

namespace runnel::detail {
namespace {

class BoundLineChain {
 public:
  BoundLineChain(LineChain chain, Binding& op, double operations)
      : chain_(std::move(chain)),
        middle_(chain_.middle.kernel.get()),
        lines_(middle_->images * middle_->y.output),
        bands_(band_count()),
        cost_{operations / static_cast<double>(bands_)},
        ring_stride_(chain_.before.kernel ? aligned(middle_->input_width) : 0),
        ring_lines_(middle_->y.filter + middle_->most_lines - 1),
        slot_size_(ring_lines_ * ring_stride_ +
                   (chain_.after.kernel ? aligned(middle_->most_lines * middle_->output_width) : 0)),
        inputs_(op.scratch<void*>(chain_.input_count)),
        slots_(op.scratch<float>(bands_ * slot_size_)) {}

  void operator()(const Call& call) const {
    for (int i = 0; i < chain_.input_count; ++i) call[inputs_][i] = internals(call).operand(i);
    SlotClaims claims;
    call.parallel_for_unsliced(bands_, cost_, [&](Index first, Index last) {
      const int slot = claims.claim();
      compute(call, first * lines_ / bands_, last * lines_ / bands_, call[slots_] + slot * slot_size_);
      claims.release(slot);
    });
  }

 private:
  static Index aligned(Index count) { return round_up<Index>(count, Buffer::alignment / sizeof(float)); }

  /// The lines are split into bands for the threads. A band computes again the lines that it shares with the one
  /// before, so it must not be too short.
  Index band_count() const {
    const Index shared = chain_.before.kernel ? middle_->y.filter - middle_->y.stride : 0;
    const Index least_lines = std::max<Index>(ceil_div(3 * shared, middle_->y.stride), 1);
    const Index most = std::clamp<Index>(lines_ / least_lines, 1, SlotClaims::max_slots);
    return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(most)));
  }

  void compute_lines(const Call& call, const LineChain::Stage& stage, const float* const* inputs, Index line,
                     Index count, float* output) const {
    stage.kernel->compute_lines(internals(call).with(call[inputs_] + stage.first_input), inputs, line, count, output);
  }

  /// `ring` holds the last lines that the middle stage read, and then those that it wrote.
  void compute(const Call& call, Index first, Index last, float* ring) const {
    const WindowAxis& y = middle_->y;
    float* const between = ring + ring_lines_ * ring_stride_;
    Index next_source = 0;
    const auto source_line = [&](Index line) -> const float* {
      if (!chain_.before.kernel) return call.input<float>(0) + line * middle_->input_width;
      float* const slot = ring + line % ring_lines_ * ring_stride_;
      if (line >= next_source) {
        const float* const input = call.input<float>(0) + line * chain_.before.kernel->input_width;
        compute_lines(call, chain_.before, &input, line, 1, slot);
        next_source = line + 1;
      }
      return slot;
    };
    StopCheck stop = call.stop_check();
    for (Index line = first, count = 0; line < last; line += count, stop.after(count * middle_->output_width)) {
      count = std::min({middle_->most_lines, last - line, y.output - line % y.output});
      std::array<const float*, ImageLineKernel::max_inputs> inputs{};
      for (Index i = 0, row = y.origin(line % y.output); i < y.filter + count - 1; ++i, ++row) {
        if (row >= 0 && row < y.input) inputs[i] = source_line(line / y.output * y.input + row);
      }
      const ImageLineKernel* after = chain_.after.kernel.get();
      float* const output = after != nullptr ? between : call.output<float>() + line * middle_->output_width;
      compute_lines(call, chain_.middle, inputs.data(), line, count, output);
      for (Index i = 0; after != nullptr && i < count; ++i) {
        const float* const input = between + i * middle_->output_width;
        compute_lines(call, chain_.after, &input, line + i, 1, call.output<float>() + (line + i) * after->output_width);
      }
    }
  }

  LineChain chain_;
  const ImageLineKernel* middle_;
  Index lines_;
  Index bands_;
  Cost cost_;
  Index ring_stride_;
  Index ring_lines_;
  Index slot_size_;
  Scratch<void*> inputs_;
  Scratch<float> slots_;  // one for each range that may be running
};

}  // namespace

Launch LineChain::bind(Binding& op, double operations) const { return BoundLineChain(*this, op, operations); }

}  // namespace runnel::detail

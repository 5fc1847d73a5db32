#include "prologue.hpp"

#include "../vector/prologue.hpp"

#include <runnel/detail/kernels/gemm.hpp>
#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/kernels/cpu/convolution.hpp>

#include <memory>
#include <optional>
#include <vector>

namespace runnel::detail {
namespace {

/// Makes rows of a convolution's image from its pieces.
class Prologue {
 public:
  explicit Prologue(const Binding& op)
      : loop_(vector_prologue(op.instruction_set())),
        channels_(op.shape(1)[2]),
        pixels_(op.shape(0).size(1, 3)),
        scale_(input_named(op, op.has_attribute("gate") ? "gate" : "scale")),
        shift_(input_named(op, "shift")),
        scale_stride_(scale_ && op.shape(*scale_).size() > channels_ ? channels_ : 0) {
    for (const Index input : op.attribute<Dims>("pieces"))
      pieces_.push_back({static_cast<int>(input), op.shape(static_cast<int>(input)).back()});
    if (!op.has_attribute("clamp")) return;
    const auto bounds = op.attribute<std::vector<float>>("clamp");
    clamp_ = {bounds[0], bounds[1]};
  }

  void operator()(const Call& call, IndexRange rows, float* to) const {
    for (Index row = rows.first, count = 0; row < rows.last; row += count, to += count * channels_) {
      const Index image = row / pixels_;
      count = std::min(rows.last, (image + 1) * pixels_) - row;
      Index channel = 0;
      for (const Piece& piece : pieces_) {
        const auto from = [&](std::optional<int> input, Index offset) {
          return input ? call.input<float>(*input) + offset + channel : nullptr;
        };
        loop_({.from = call.input<float>(piece.input) + row * piece.channels,
               .to = to + channel,
               .rows = count,
               .channels = piece.channels,
               .to_stride = channels_,
               .parts = {nullptr, from(scale_, image * scale_stride_), from(shift_, 0), nullptr,
                         clamp_ ? &*clamp_ : nullptr}});
        channel += piece.channels;
      }
    }
  }

  /// Has the threads make the whole image together.
  void make_all(const Call& call, Index rows, float* to) const {
    call.parallel_for(rows, {2 * Cost::of_moving_an_element * static_cast<double>(channels_)},
                      [&](Index first, Index last) { (*this)(call, {first, last}, to + first * channels_); });
  }

 private:
  struct Piece {
    int input;
    Index channels;
  };

  static std::optional<int> input_named(const Binding& op, const char* name) {
    return op.has_attribute(name) ? std::optional(static_cast<int>(op.attribute<Index>(name))) : std::nullopt;
  }

  PrologueLoop loop_;
  Index channels_;
  Index pixels_;  // of one image
  std::vector<Piece> pieces_;
  std::optional<int> scale_;
  std::optional<int> shift_;
  Index scale_stride_;  // from image to image
  std::optional<Epilogue::Bounds> clamp_;
};

GemmShape pointwise_gemm(const Binding& op, Index rows) {
  const Shape filter = op.shape(1);
  return {.rows = {rows, filter[2]},
          .segments = {{0, filter[2]}},
          .columns = filter[3],
          .output_stride = output_pitch(op, filter[3]),
          .weights = {.input = 1, .depth_stride = filter[3]}};
}

/// With few rows, the threads make the whole image together, and then share out the product as usual.
Launch bind_whole_image(Binding& op, Index rows) {
  const Index channels = op.shape(1)[2];
  return [=, prologue = Prologue(op), gemm = Gemm<GemmTypes<float>>(op, pointwise_gemm(op, rows)),
          image = op.scratch<float>(multiply_dims(rows, channels))](const Call& call) {
    prologue.make_all(call, rows, call[image]);
    gemm(call, call[image], call.input<float>(1), call.output<float>());
  };
}

/// Each thread makes a block of rows, and multiplies it by all the weights. The first blocks have one row more.
Launch bind_blocks(Binding& op, Index rows, Index blocks) {
  const Index pitch = output_pitch(op, op.shape(1)[3]);
  const Index height = rows / blocks;
  const Index tall_blocks = rows % blocks;
  const Index slots = std::min(blocks, SlotClaims::max_slots);
  const Index slot_size = round_up<Index>((height + 1) * op.shape(1)[2], Buffer::alignment / sizeof(float));
  const double operations = 2 * static_cast<double>(rows) * static_cast<double>(op.shape(1).size());
  op.count_operations(operations);
  const auto gemm_of = [&](Index count) { return driver_for_blocks(op, pointwise_gemm(op, count)); };
  return [=, prologue = Prologue(op), low = gemm_of(height), tall = tall_blocks > 0 ? gemm_of(height + 1) : nullptr,
          memory = op.scratch<float>(slots * slot_size)](const Call& call) {
    SlotClaims claims;
    call.parallel_for_unsliced(slots, {operations / static_cast<double>(slots)}, [&](Index first, Index last) {
      const int slot = claims.claim();
      float* const image = call[memory] + slot * slot_size;
      for (Index block = first * blocks / slots; block < last * blocks / slots; ++block) {
        call.stop_check().now();
        const Index row = block * height + std::min(block, tall_blocks);
        prologue(call, {row, row + height + (block < tall_blocks ? 1 : 0)}, image);
        (block < tall_blocks ? tall : low)->multiply_here(call, image, call.output<float>() + row * pitch, row * pitch);
      }
      claims.release(slot);
    });
  };
}

/// The first three axes of the images that are joined.
PartialShape pixels_of_pieces(Inference& op) {
  PartialShape pixels = PartialShape::of_rank(3);
  for (const Index input : op.attribute<Dims>("pieces")) {
    const PartialShape piece = op.shape(static_cast<int>(input), 4);
    const PartialShape own = slice_dims(piece.dims(), 0, 3);
    require(compatible(own, pixels), "cannot join the channels of an image of shape {} to those of {} pixels", piece,
            pixels);
    pixels = merge_shapes(own, pixels);
  }
  return pixels;
}

}  // namespace

void ConvolutionWithPrologue::infer(Inference& op) {
  op.set_output(join_dims(pixels_of_pieces(op).dims(), {op.shape(1, 4)[3]}));
}

Launch ConvolutionWithPrologue::bind(Binding& op) {
  // A block must have enough rows to repay a pass over the weights, and there must be enough blocks for the threads.
  constexpr Index least_rows = Index{4} * max_tile_rows;
  constexpr Index least_blocks = 8;
  constexpr Index block_elements = Index{16} * 1024;
  offer_output_pitch(op);
  const Index rows = op.output_shape().size(0, 3);
  if (rows < least_blocks * least_rows || !can_multiply_in_blocks(op)) return bind_whole_image(op, rows);
  const Index height = std::max(block_elements / op.shape(1)[2], 2 * least_rows);
  return bind_blocks(op, rows, round_up(ceil_div(rows, height), least_blocks));
}

void ConvolutionOfPieces::infer(Inference& op) {
  const PartialShape filter = op.shape(1, 4);
  op.set_output(ops::Conv2D::convolved(op, join_dims(pixels_of_pieces(op).dims(), {filter[2]}), filter));
}

Launch ConvolutionOfPieces::bind(Binding& op) {
  const Shape filter = op.shape(1);
  const Shape image = with_dim(op.shape(0).dims(), 3, filter[2]);
  const Window window = ops::Conv2D::window_of(op, image, filter);
  offer_output_pitch(op);
  if (auto fast = WinogradConvolution::bind(op, window, filter, false, op.attribute<Dims>("pieces"))) {
    return
        [convolve = *std::move(fast)](const Call& call) { convolve(call, call.input<float>(0), call.output<float>()); };
  }
  // The direct form needs the channels of a pixel together.
  return [join = Prologue(op), rows = image.size(0, 3), joined = op.scratch<float>(image.size()),
          convolve = DirectConvolution<float>(op, window, filter)](const Call& call) {
    join.make_all(call, rows, call[joined]);
    convolve(call, call[joined], call.output<float>());
  };
}

}  // namespace runnel::detail

#pragma once

#include <runnel/detail/kernels/rescaling.hpp>
#include <runnel/detail/kernels/slot_claims.hpp>
#include <runnel/detail/kernels/tile_grid.hpp>
#include <runnel/kernels/binding.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

namespace runnel::detail {

/// Runs a batch of GEMMs on a microkernel of any types: it packs their weights, and divides their cells among threads.
/// Constant weights are packed once. Others are packed in each run, in whichever of three ways keeps them in cache.
class GemmDriver {
 public:
  [[gnu::cold]] GemmDriver(Binding& op, const GemmShape& shape, const Microkernel& kernel)
      : channels_(std::max<Index>(op.output_shape().rank() > 0 ? op.output_shape().back() : 1, 1)),
        grid_(shape, kernel,
              shape.applies_epilogue ? repeated_across(internals(op).epilogue(), shape.columns) : Epilogue()),
        batches_(shape.batches),
        strides_(shape.weights),
        matrix_bytes_(static_cast<Index>(checked_bytes(layout().size(), layout().weight_bytes()))),
        batch_steps_(layout().size() + shape.rows.count * shape.columns),
        is_small_(batches_.count() == 1 &&
                  static_cast<double>(grid_.cells()) * grid_.cell_cost().operations < Cost::worth_a_thread) {
    if (strides_.input && op.can_pack(*strides_.input, kernel.types.weight)) {
      const Dims strides{strides_.depth_stride, strides_.column_stride};
      std::string form = detail::format("GEMM {} {} {}", layout().key(), strides, batches_.matrix_axes());
      packed_ = op.packed_elements(*strides_.input, kernel.types.weight, form,
                                   [&](const Tensor& source) { return pack_all(op, source); });
      parameters_ = grid_.epilogue().parameters(std::move(form), bytes_at(packed_.data()));
      op.leave_unread(*strides_.input);
    } else if (!packs_on_stack()) {
      for (const auto& depth : layout().depth_blocks()) {
        block_bytes_ = std::max(block_bytes_, depth.packed_length * layout().width({0, 1}) * layout().weight_bytes());
      }
      repacked_ = op.scratch<std::byte>(packs_by_blocks() ? slots() * block_bytes_ : matrix_bytes_);
    }
  }

  /// Writes from element `position` of `output` on. It ignores `weights` if it has packed them once.
  void operator()(const Call& call, const void* left, const void* weights, void* output, Index position) const {
    if (const Rescaling* rescaling = grid_.rescaling(); rescaling && rescaling->quantize)
      left = rescaling->quantize(call, left);
    if (is_small_ && packed_ && position == 0) {
      multiply_here(call, left, output, 0);
    } else {
      multiply_batches({call, bytes_at(left), bytes_at(weights), bytes_at(output), position});
    }
  }

  /// One GEMM by constant weights, on this thread. `position` is where `values` would lie in the node's output, at the
  /// start of a row.
  void multiply_here(const Call& call, const void* left, void* values, Index position) const {
    const std::byte* const weights = packed_weights(call);
    grid_.multiply({call, bytes_at(left), weights, weights + matrix_bytes_, bytes_at(values), position, 0});
  }

  /// Null unless it has packed constant float32 weights.
  const LayerParameters* parameters() const {
    return packed_ && packed_.dtype() == DType::float32 ? &parameters_ : nullptr;
  }

  bool can_stream() const {
    return !packed_ && batches_.count() == 1 && !packs_on_stack() && !packs_by_blocks() && grid_.can_stream();
  }

  const PanelLayout& layout() const { return grid_.layout(); }
  /// No tensor unless the weights are constant.
  const Tensor& packed() const { return packed_; }

  /// Hands the result to `sink` a few rows at a time, instead of storing it.
  void stream(const Call& call, const void* left, const void* weights, const LineSink& sink) const {
    const std::byte* packed = repack(call, weights);
    const Index panels = layout().panels();
    const Cost cost{static_cast<double>(panels) * grid_.cell_cost().operations};
    call.parallel_for_unsliced(grid_.cells() / panels, cost, [&](Index first, Index last) {
      grid_.stream(call, bytes_at(left), packed, {first, last}, sink);
    });
  }

 private:
  static constexpr Index stack_bytes = Index{32} * 1024;
  static constexpr Index least_bytes_by_blocks = Index{256} * 1024;

  struct Arguments {
    const Call& call;
    const std::byte* left;
    const std::byte* weights;
    std::byte* output;
    Index position;
  };

  /// The columns may span several axes of the result, while the epilogue's vectors span only the last.
  static Epilogue repeated_across(Epilogue epilogue, Index columns) {
    for (std::vector<float>* values : {&epilogue.bias, &epilogue.scale, &epilogue.shift}) {
      for (std::size_t i = 0; !values->empty() && std::ssize(*values) < columns; ++i) values->push_back((*values)[i]);
    }
    return epilogue;
  }

  const std::byte* packed_weights(const Call& call) const {
    const LayerParameters* twin = internals(call).context().parameters;
    return (twin != nullptr ? *twin : parameters_).weights;
  }
  /// A single contiguous column lies as a panel of that width does.
  bool needs_no_packing() const {
    return layout().size() == layout().depth() && layout().columns() == 1 && strides_.depth_stride == 1;
  }
  bool packs_on_stack() const { return needs_no_packing() || (batches_.count() > 1 && matrix_bytes_ <= stack_bytes); }
  bool packs_by_blocks() const { return grid_.has_few_rows() && matrix_bytes_ >= least_bytes_by_blocks; }
  Index slots() const { return std::min(layout().panels(), SlotClaims::max_slots); }
  IndexRange all_panels() const { return {0, layout().panels()}; }

  [[gnu::cold]] Packing pack_all(const Binding& op, const Tensor& source) const {
    // Panels are whole vectors, so a narrow matrix grows many times over.
    const std::size_t bytes = checked_bytes(multiply_dims(batches_.matrices(), matrix_bytes_), 1);
    internals(op).budget().check_room(bytes - std::min(bytes, source.byte_size()));
    Tensor packed = Tensor::uninitialized(source.dtype(), {batches_.matrices(), layout().size()});
    for (Index matrix = 0; matrix < batches_.matrices(); ++matrix) {
      layout().pack(bytes_at(source.data()) + batches_.matrix_start(matrix) * layout().weight_bytes(), strides_,
                    all_panels(), bytes_at(packed.mutable_data()) + matrix * matrix_bytes_);
    }
    const bool holds_all = batches_.matrices() * layout().depth() * layout().columns() == source.size();
    return {std::move(packed), holds_all ? unpacker() : nullptr};
  }

  Packing::Unpack unpacker() const {
    return [layout = layout(), batches = batches_, strides = strides_](const Tensor& packed, Tensor& weights) {
      for (Index matrix = 0; matrix < batches.matrices(); ++matrix) {
        layout.unpack(bytes_at(packed.data()) + matrix * layout.byte_size(), strides,
                      bytes_at(weights.mutable_data()) + batches.matrix_start(matrix) * layout.weight_bytes());
      }
    };
  }

  const std::byte* unpacked_matrix(const Arguments& arguments, const BatchWalk::Place& place) const {
    return arguments.weights + place.weights * layout().weight_bytes();
  }

  TileGrid::Operands operands(const Arguments& arguments, const BatchWalk::Place& place, const std::byte* weights,
                              const std::byte* weights_end) const {
    const Index position = arguments.position + place.output;
    return {.call = arguments.call,
            .left = arguments.left + place.left * grid_.input_bytes(),
            .weights = weights,
            .weights_end = weights_end,
            .values = arguments.output + position * grid_.result_bytes(),
            .position = position,
            .channel = position % channels_,
            .matrix = place.matrix};
  }

  [[gnu::noinline]] void multiply_batches(const Arguments& arguments) const {
    if (grid_.cells() == 0) return;
    if (!packed_ && !packs_on_stack()) {
      return packs_by_blocks() ? multiply_by_blocks(arguments) : multiply_in_turn(arguments);
    }
    // These are copied, since each reference that a worker follows into the caller's stack is another cache miss.
    const auto multiply =
        [this, call = arguments.call, left = arguments.left, output = arguments.output, position = arguments.position,
         weights = packed_ ? packed_weights(arguments.call) : arguments.weights](Index first, Index last) {
          const Arguments own{call, left, weights, output, position};
          packed_ ? multiply_packed(own, {first, last}) : multiply_on_stack(own, {first, last});
        };
    arguments.call.parallel_for_unsliced(batches_.count() * grid_.cells(), grid_.cell_cost(), multiply);
  }

  void multiply_packed(const Arguments& arguments, IndexRange range) const {
    const std::byte* const weights = arguments.weights;
    const std::byte* const end = weights + batches_.matrices() * matrix_bytes_;
    StopCheck stop = arguments.call.stop_check();
    for_each_batch(range, grid_.cells(), [&](Index batch, IndexRange cells) {
      stop.after(batch_steps_);
      const BatchWalk::Place place = batches_.at(batch);
      grid_.multiply(operands(arguments, place, weights + place.matrix * matrix_bytes_, end), cells);
    });
  }

  /// Small matrices are packed by the thread that needs them, and never leave its cache.
  [[gnu::noinline]] void multiply_on_stack(const Arguments& arguments, IndexRange range) const {
    alignas(Buffer::alignment) std::array<std::byte, stack_bytes> packed;
    Index held = -1;  // the matrix in `packed`
    StopCheck stop = arguments.call.stop_check();
    for_each_batch(range, grid_.cells(), [&](Index batch, IndexRange cells) {
      stop.after(batch_steps_);
      const BatchWalk::Place place = batches_.at(batch);
      const std::byte* const weights = needs_no_packing() ? unpacked_matrix(arguments, place) : packed.data();
      if (!needs_no_packing() && std::exchange(held, place.matrix) != place.matrix) {
        layout().pack(unpacked_matrix(arguments, place), strides_, all_panels(), packed.data());
      }
      grid_.multiply(operands(arguments, place, weights, weights + matrix_bytes_), cells);
    });
  }

  /// With few rows, each thread takes some panels of a large matrix, and packs them as it goes.
  void multiply_by_blocks(const Arguments& arguments) const {
    const Index panels = layout().panels();
    const Cost cost{static_cast<double>(grid_.cells()) * grid_.cell_cost().operations / static_cast<double>(slots())};
    for (Index batch = 0; batch < batches_.count(); ++batch) {
      arguments.call.stop_check().now();
      const BatchWalk::Place place = batches_.at(batch);
      SlotClaims claims;
      arguments.call.parallel_for_unsliced(slots(), cost, [&](Index first, Index last) {
        const int slot = claims.claim();
        grid_.pack_and_multiply(operands(arguments, place, unpacked_matrix(arguments, place), nullptr), strides_,
                                {first * panels / slots(), last * panels / slots()},
                                arguments.call[repacked_] + slot * block_bytes_);
        claims.release(slot);
      });
    }
  }

  const std::byte* repack(const Call& call, const void* weights) const {
    const Cost cost{2 * Cost::of_moving_an_element * static_cast<double>(layout().depth() * layout().width({0, 1}))};
    call.parallel_for(layout().panels(), cost, [&](Index first, Index last) {
      layout().pack(weights, strides_, {first, last}, call[repacked_]);
    });
    return call[repacked_];
  }

  /// All threads pack a large matrix, and then multiply by it.
  void multiply_in_turn(const Arguments& arguments) const {
    const std::byte* packed = arguments.call[repacked_];
    StopCheck stop = arguments.call.stop_check();
    Index held = -1;  // the matrix in `packed`
    for (Index batch = 0; batch < batches_.count(); ++batch) {
      stop.after(batch_steps_);
      const BatchWalk::Place place = batches_.at(batch);
      if (std::exchange(held, place.matrix) != place.matrix) repack(arguments.call, unpacked_matrix(arguments, place));
      arguments.call.parallel_for_unsliced(grid_.cells(), grid_.cell_cost(), [&](Index first, Index last) {
        grid_.multiply(operands(arguments, place, packed, packed + matrix_bytes_), {first, last});
      });
    }
  }

  Index channels_;  // the size of the output's last axis
  TileGrid grid_;
  BatchWalk batches_;
  GemmWeights strides_;
  Index matrix_bytes_;  // of one packed matrix
  Index batch_steps_;   // what a `StopCheck` counts for each batch, which may be too small to check by itself
  bool is_small_;       // whether it is a single GEMM that is not worth a second thread
  // For constant weights.
  Tensor packed_;
  LayerParameters parameters_;
  // For weights that change.
  Scratch<std::byte> repacked_;
  Index block_bytes_ = 0;  // of the largest block of depth of one panel
};

}  // namespace runnel::detail

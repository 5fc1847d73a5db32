#pragma once

#include "slot_claims.hpp"
#include "tile_grid.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

namespace runnel::detail {

/// A batch of products in vector tiles: packs their weights, and divides their cells among threads.
template <class T>
class TiledProduct {
 public:
  [[gnu::cold]] TiledProduct(Binding& op, const ProductShape& shape)
      : channels_(std::max<Index>(op.output_shape().rank() > 0 ? op.output_shape().back() : 1, 1)),
        grid_(shape, op.instruction_set(), across(op.epilogue(), shape.columns)),
        batches_(shape.batches),
        strides_(shape.weights),
        size_(grid_.layout().size()),
        batch_steps_(size_ + shape.rows.count * shape.columns),
        is_small_(batches_.count() == 1 &&
                  static_cast<double>(grid_.cells()) * grid_.cell_cost().operations < Cost::worth_a_thread) {
    if (strides_.input) {
      const Dims matrix{grid_.layout().depth(), shape.columns, strides_.depth_stride, strides_.column_stride};
      packed_ = op.packed(
          *strides_.input, detail::format("tiles {} {}", matrix, batches_.matrix_axes()), [&](const Tensor& source) {
            // Panels are whole vectors, so a narrow matrix grows many times over.
            const std::size_t bytes = checked_bytes(multiply_dims(batches_.matrices(), size_), sizeof(T));
            op.budget().check_room(bytes - std::min(bytes, source.byte_size()));
            return pack_all(source);
          });
    }
    if (packed_) {
      weights_ = elements_of<T>(*packed_);
      op.leave_unread(*strides_.input);
    } else if (!packs_on_stack()) {
      repacked_ = op.scratch<T>(packs_by_blocks() ? slots() * block_size() : size_);
    }
  }

  void operator()(const Call& call, const T* left, const T* weights, T* output, Index position) const {
    if (is_small_ && packed_ && position == 0) {
      multiply_here(call, left, output, 0);
    } else {
      multiply_batches({call, left, weights, output, position});
    }
  }

  bool has_packed_weights() const { return packed_ != nullptr; }

  /// One product by packed weights, on this thread. `position` is where `values` would lie in the node's output, at
  /// the start of a row.
  void multiply_here(const Call& call, const T* left, T* values, Index position) const {
    grid_.multiply({call, left, weights_, weights_ + size_, values, position, 0});
  }

  bool can_stream() const { return !packed_ && batches_.count() == 1 && !packs_by_blocks() && grid_.can_stream(); }

  void stream(const Call& call, const T* left, const T* weights, const LineSink& sink) const
    requires std::same_as<T, float>
  {
    const T* packed = repack(call, weights);
    const Index panels = grid_.layout().panels();
    const Cost cost{static_cast<double>(panels) * grid_.cell_cost().operations};
    call.parallel_for_unsliced(grid_.cells() / panels, cost,
                               [&](Index first, Index last) { grid_.stream(call, left, packed, {first, last}, sink); });
  }

 private:
  static constexpr Index stack_weights = Index{32} * 1024 / sizeof(T);
  static constexpr Index least_packed_by_blocks = Index{256} * 1024 / sizeof(T);

  struct Arguments {
    const Call& call;
    const T* left;
    const T* weights;
    T* output;
    Index position;
  };

  /// The columns may span several axes of the result, and the epilogue's vectors only the last.
  static Epilogue across(Epilogue epilogue, Index columns) {
    for (std::vector<float>* values : {&epilogue.bias, &epilogue.scale, &epilogue.shift}) {
      for (std::size_t i = 0; !values->empty() && std::ssize(*values) < columns; ++i) values->push_back((*values)[i]);
    }
    return epilogue;
  }

  bool packs_on_stack() const { return batches_.count() > 1 && size_ <= stack_weights; }
  bool packs_by_blocks() const { return grid_.has_few_rows() && size_ >= least_packed_by_blocks; }
  Index slots() const { return std::min(grid_.layout().panels(), SlotClaims::max_slots); }
  Index block_size() const { return grid_.layout().depth_blocks().front().length * grid_.layout().width({0, 1}); }
  IndexRange all_panels() const { return {0, grid_.layout().panels()}; }

  Packing pack_all(const Tensor& source) const {
    Buffer buffer(checked_bytes(multiply_dims(batches_.matrices(), size_), sizeof(T)));
    for (Index matrix = 0; matrix < batches_.matrices(); ++matrix) {
      grid_.layout().pack(static_cast<const T*>(source.data()) + batches_.matrix_start(matrix), strides_, all_panels(),
                          elements_of<T>(buffer) + matrix * size_);
    }
    const bool holds_all = batches_.matrices() * grid_.layout().depth() * grid_.layout().columns() == source.size();
    return {std::move(buffer), holds_all ? unpacker() : nullptr};
  }

  Packing::Unpack unpacker() const {
    return [layout = grid_.layout(), batches = batches_, strides = strides_](const Buffer& buffer, void* weights) {
      for (Index matrix = 0; matrix < batches.matrices(); ++matrix) {
        layout.unpack(elements_of<T>(buffer) + matrix * layout.size(), strides,
                      static_cast<T*>(weights) + batches.matrix_start(matrix));
      }
    };
  }

  typename TileGrid<T>::Operands operands(const Arguments& arguments, const BatchWalk::Place& place, const T* weights,
                                          const T* end) const {
    const Index position = arguments.position + place.output;
    return {arguments.call, arguments.left + place.left, weights, end, arguments.output + position,
            position,       position % channels_};
  }

  void multiply(const Arguments& arguments, const BatchWalk::Place& place, const T* packed, const T* end,
                IndexRange cells) const {
    grid_.multiply(operands(arguments, place, packed, end), cells);
  }

  [[gnu::noinline]] void multiply_batches(const Arguments& arguments) const {
    if (grid_.cells() == 0) return;
    if (!packed_ && !packs_on_stack()) {
      return packs_by_blocks() ? multiply_by_blocks(arguments) : multiply_in_turn(arguments);
    }
    arguments.call.parallel_for_unsliced(
        batches_.count() * grid_.cells(), grid_.cell_cost(), [&](Index first, Index last) {
          packed_ ? multiply_packed(arguments, {first, last}) : pack_and_multiply(arguments, {first, last});
        });
  }

  void multiply_packed(const Arguments& arguments, IndexRange range) const {
    StopCheck stop = arguments.call.stop_check();
    for_each_batch(range, grid_.cells(), [&](Index batch, IndexRange cells) {
      stop.after(batch_steps_);
      const BatchWalk::Place place = batches_.at(batch);
      multiply(arguments, place, weights_ + place.matrix * size_, weights_ + batches_.matrices() * size_, cells);
    });
  }

  /// Small matrices are packed by the thread that needs them, and never leave its cache.
  [[gnu::noinline]] void pack_and_multiply(const Arguments& arguments, IndexRange range) const {
    alignas(Buffer::alignment) std::array<T, stack_weights> packed;
    Index held = -1;
    StopCheck stop = arguments.call.stop_check();
    for_each_batch(range, grid_.cells(), [&](Index batch, IndexRange cells) {
      stop.after(batch_steps_);
      const BatchWalk::Place place = batches_.at(batch);
      if (std::exchange(held, place.matrix) != place.matrix) {
        grid_.layout().pack(arguments.weights + place.weights, strides_, all_panels(), packed.data());
      }
      multiply(arguments, place, packed.data(), packed.data() + size_, cells);
    });
  }

  /// With few rows, each thread takes some panels of a large matrix, and packs them as it goes.
  void multiply_by_blocks(const Arguments& arguments) const {
    const Index panels = grid_.layout().panels();
    const Cost cost{static_cast<double>(grid_.cells()) * grid_.cell_cost().operations / static_cast<double>(slots())};
    for (Index batch = 0; batch < batches_.count(); ++batch) {
      arguments.call.stop_check().now();
      const BatchWalk::Place place = batches_.at(batch);
      SlotClaims claims;
      arguments.call.parallel_for_unsliced(slots(), cost, [&](Index first, Index last) {
        const int slot = claims.claim();
        grid_.pack_and_multiply(operands(arguments, place, arguments.weights + place.weights, nullptr), strides_,
                                {first * panels / slots(), last * panels / slots()},
                                arguments.call[repacked_] + slot * block_size());
        claims.release(slot);
      });
    }
  }

  const T* repack(const Call& call, const T* weights) const {
    const PanelLayout<T>& layout = grid_.layout();
    const Cost cost{2 * Cost::of_moving_an_element * static_cast<double>(layout.depth() * layout.width({0, 1}))};
    call.parallel_for(layout.panels(), cost,
                      [&](Index first, Index last) { layout.pack(weights, strides_, {first, last}, call[repacked_]); });
    return call[repacked_];
  }

  /// All threads pack a large matrix, and then multiply by it.
  void multiply_in_turn(const Arguments& arguments) const {
    const T* packed = arguments.call[repacked_];
    StopCheck stop = arguments.call.stop_check();
    Index held = -1;
    for (Index batch = 0; batch < batches_.count(); ++batch) {
      stop.after(batch_steps_);
      const BatchWalk::Place place = batches_.at(batch);
      if (std::exchange(held, place.matrix) != place.matrix) repack(arguments.call, arguments.weights + place.weights);
      arguments.call.parallel_for_unsliced(grid_.cells(), grid_.cell_cost(), [&](Index first, Index last) {
        multiply(arguments, place, packed, packed + size_, {first, last});
      });
    }
  }

  Index channels_;
  TileGrid<T> grid_;
  BatchWalk batches_;
  ProductWeights strides_;
  Index size_;         // of one packed matrix
  Index batch_steps_;  // what a `StopCheck` counts for each batch, which may be too small to check by itself
  bool is_small_;      // one product, which is not worth a second thread
  std::shared_ptr<const Buffer> packed_;
  const T* weights_ = nullptr;  // its elements
  Scratch<T> repacked_;         // for weights that change
};

}  // namespace runnel::detail

#include "cluster_loop.hpp"

#include <runnel/detail/kernels/bound_epilogue.hpp>
#include <runnel/detail/kernels/row_loops.hpp>

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

namespace runnel::detail {
namespace {

void copy_columns(const std::byte* from, Index row_stride, std::byte* to, Index rows, Index columns,
                  Index element_bytes) {
  const auto copy = [=](auto bytes) {
    for (Index row = 0; row < rows; ++row)
      std::memmove(to + row * bytes, from + row * row_stride * element_bytes, bytes);
  };
  // A copy of a constant size is one instruction, and not a call.
  const Index bytes = columns * element_bytes;
  if (bytes == 4) return copy(std::integral_constant<Index, 4>());
  if (bytes == 8) return copy(std::integral_constant<Index, 8>());
  copy(bytes);
}

}  // namespace

Launch ClusterLoop::bind(Binding& op) {
  if (internals(op).epilogue().cluster == nullptr) return bind_to_own_types(op);
  return op.widened([&] { return bind_to_own_types(op); });
}

Launch ClusterLoop::bind_to_own_types(Binding& op) {
  std::shared_ptr<const ClusterLoop> loop = internals(op).epilogue().map;
  op.count_operations(loop->operations_);
  // With one output and no row-wise function, only the last pass writes the output, and it writes each element after
  // all the reads at that position. So the output may overwrite an input.
  if (!loop->needs_whole_rows_ && op.output_count() == 1) {
    for (int input = 0; input < op.input_count(); ++input) op.may_overwrite(input);
  }
  const Index size = loop->rows_ * loop->width_;
  if (size <= loop->block_size_ && loop->axes_.size() <= 1) {
    return [block = Block{0, 0, loop->rows_, loop->width_, loop->width_}, loop](const Call& call) {
      loop->run(call, block);
    };
  }
  constexpr Index part_of_a_row = 256;
  const Index item = loop->width_ <= loop->block_size_ ? loop->width_ : part_of_a_row;
  const Cost cost{loop->cost_ * static_cast<double>(item) / static_cast<double>(loop->width_)};
  return [loop, size, item, cost](const Call& call) {
    call.parallel_for(ceil_div(size, item), cost, [&](Index first, Index last) {
      loop->run(call, first * item, std::min(last * item, size), nullptr);
    });
  };
}

void map_block(const ClusterLoop& loop, const Call& call, float* values, Index position, Index rows, Index columns,
               Index row_stride) {
  loop.map(call, values, position, rows, columns, row_stride);
}

bool ignores_position(const ClusterLoop& loop) { return loop.ignores_position(); }

bool ClusterLoop::ignores_position() const {
  return axes_.empty() &&
         std::ranges::all_of(operands_, [](const Operand& each) { return each.is_result || !each.moves; });
}

std::optional<int> extract_changing_bias(Epilogue& epilogue, Index columns) {
  // The bias is read in whole vectors, which must not reach past its end.
  constexpr Index widest_vector = 16;
  const bool only_maps = epilogue.map && epilogue.bias.empty() && epilogue.scale.empty() && epilogue.shift.empty() &&
                         !epilogue.residual && !epilogue.clamp;
  const std::optional<ClusterLoop::Bias> bias = only_maps ? epilogue.map->as_bias() : std::nullopt;
  if (!bias || bias->columns != columns || columns % widest_vector != 0) return std::nullopt;
  if (bias->rectifies) epilogue.clamp = {0, std::numeric_limits<float>::infinity()};
  epilogue.map = nullptr;
  return bias->input;
}

std::optional<ClusterLoop::Bias> ClusterLoop::as_bias() const {
  if (passes_.size() != 1 || axes_.size() != 1) return std::nullopt;
  const std::vector<Link>& links = passes_.front().links;
  const bool rectifies = links.size() == 4 && links[2].action == Link::Action::relu;
  if (links.size() != (rectifies ? 4 : 3) || links[1].action != Link::Action::add) return std::nullopt;
  const auto is_whole = [](const Link& link) { return link.operand.moves && link.operand.first == 0; };
  if (!is_whole(links[0]) || !is_whole(links[1])) return std::nullopt;
  const Operand& x = operands_[links[0].operand.array];
  const Operand& y = operands_[links[1].operand.array];
  const Operand& bias = x.is_result ? y : x;
  if (x.is_result == y.is_result || bias.constant != nullptr || bias.strides[0] != 0) return std::nullopt;
  return Bias{bias.position, width_, rectifies};
}

void ClusterLoop::map(const Call& call, float* values, Index position, Index rows, Index columns,
                      Index row_stride) const {
  if (rows == 1 || columns == row_stride) return run(call, position, position + rows * columns, values);
  const Index column = position % width_;
  const bool is_strided =
      axes_.empty() || (axes_.size() == 1 && row_stride % width_ == 0 && column + columns <= width_);
  const Index step = is_strided ? std::max<Index>(block_size_ / columns, 1) : 1;
  for (Index row = 0; row < rows; row += step, position += step * row_stride) {
    float* const start = values + row * row_stride;
    if (step == 1) {
      run(call, position, position + columns, start);
    } else {
      run(call, {position / width_, position % width_, std::min(step, rows - row), columns, row_stride, start});
    }
  }
}

void ClusterLoop::run(const Call& call, Index first, Index last, float* values) const {
  while (first < last) {
    const Index most = std::min(last - first, block_size_);
    Block block{first / width_, first % width_, 1, std::min(width_ - first % width_, most), width_, values};
    if (block.columns == width_ && !axes_.empty())
      block.rows = std::min(most / width_, axes_[0] - block.row % axes_[0]);
    run(call, block);
    first += block.rows * block.columns;
    if (values != nullptr) values += block.rows * block.columns;
  }
}

void ClusterLoop::locate_operands(const Call& call, const Block& block, BlockArray* arrays) const {
  std::array<Index, Domain::max_cuts> index{block.row};
  for (std::size_t axis = 1; axis < axes_.size(); ++axis) {
    index[axis] = index[axis - 1] / axes_[axis - 1];
    index[axis - 1] %= axes_[axis - 1];
  }
  const Index rows_apart = block.row_stride == width_ ? 1 : block.row_stride / width_;
  for (const Operand& operand : operands_) {
    if (operand.is_result && block.values != nullptr) {
      *arrays++ = {static_cast<std::byte*>(static_cast<void*>(block.values)), block.row_stride};
      continue;
    }
    const Index step = operand.moves ? 1 : 0;
    Index first = step * block.column;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) first += index[axis] * operand.strides[axis];
    // The cast is safe, since passes write only to outputs and registers.
    void* start = const_cast<void*>(operand.constant != nullptr ? operand.constant : call.input(operand.position));
    *arrays++ = {static_cast<std::byte*>(start) + first * operand.element_bytes,
                 axes_.empty() ? step * block.row_stride : rows_apart * operand.strides[0]};
  }
}

void ClusterLoop::run(const Call& call, const Block& block) const {
  alignas(Buffer::alignment) std::array<std::byte, max_room> room;
  std::array<BlockArray, max_arrays> arrays;
  locate_operands(call, block, arrays.data());
  auto array = arrays.rbegin();
  for (const Register& its : registers_)
    *array++ = {room.data() + its.offset, needs_whole_rows_ ? its.width : block.columns};
  const bool is_dense = block.columns == width_ && block.row_stride == width_;
  for (const Pass& pass : passes_) {
    const Index columns = needs_whole_rows_ ? pass.width : block.columns;
    const bool is_one_row = pass.is_flat && is_dense;
    run(pass, arrays.data(), is_one_row ? 1 : block.rows, is_one_row ? block.rows * columns : columns);
  }
}

inline void ClusterLoop::run(const Pass& pass, const BlockArray* arrays, Index rows, Index columns) {
  const Primitive& function = pass.function;
  if (!pass.links.empty()) return function.routine_as<ChainLoop>()(pass.links.data(), arrays, rows, columns);

  const Index x_stride = pass.x.row_stride(arrays);
  const Index result_stride = pass.result.row_stride(arrays);
  const std::byte* x = pass.x.start(arrays);
  std::byte* result = pass.result.start(arrays);
  if (pass.kind == Term::Kind::unary) {
    if (x_stride == columns && result_stride == columns) columns *= std::exchange(rows, 1);
    function.routine_as<UnaryLoop>()({x, result, columns, function.parameter, rows, x_stride, result_stride});
  } else if (pass.kind == Term::Kind::row_wise) {
    function.routine_as<RowLoop>()({x, result, rows, columns, x_stride, function.parameter});
  } else if (pass.kind == Term::Kind::slice) {
    copy_columns(x, x_stride, result, rows, columns, pass.x.element_bytes);
  } else {
    const BinaryBlock block{x,
                            pass.y.start(arrays),
                            result,
                            rows,
                            columns,
                            x_stride,
                            pass.y.row_stride(arrays),
                            pass.x.moves,
                            pass.y.moves,
                            function.parameter,
                            result_stride - columns};
    if (pass.gate) return function.routine_as<GateLoop>()({block, *pass.gate});
    if (pass.kind == Term::Kind::binary) return function.routine_as<BinaryLoop>()(block);
    const Columns& condition = pass.condition;
    function.routine_as<SelectLoop>()({block, condition.start(arrays), condition.row_stride(arrays), condition.moves});
  }
}

}  // namespace runnel::detail

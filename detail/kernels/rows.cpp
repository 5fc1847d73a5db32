#include <runnel/detail/kernels/row_loops.hpp>
#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>

namespace runnel::detail {

Launch bind_rows(Binding& op, RowLoop loop, Index rows) {
  const Index columns = op.shape(0).size() / rows;
  const Index results = op.output_shape().size() / rows;
  op.may_overwrite(0);
  op.count_operations(static_cast<double>(rows * columns));
  const Cost cost{static_cast<double>(columns + 8 * results) * Cost::of_moving_an_element};
  return [=](const Call& call) {
    call.parallel_for(rows, cost, [&](Index first, Index last) {
      loop({call.input<float>(0) + first * columns, call.output<float>() + first * results, last - first, columns,
            columns});
    });
  };
}

std::optional<ReducedRun> ReducedRun::of(const Shape& shape, const Dims& axes) {
  const std::vector<bool> reduced = mark_axes(axes, shape.rank());
  ReducedRun run{1, 1, 1};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (reduced[axis] && shape[axis] > 1 && run.inner > 1) return std::nullopt;
    (reduced[axis] ? run.length : (run.length > 1 ? run.inner : run.outer)) *= shape[axis];
  }
  return shape.size() > 0 && run.length > 1 ? std::optional(run) : std::nullopt;
}

Launch bind_column_sums(Binding& op, const ReducedRun& run, bool averages) {
  constexpr Index strip = 32;
  const Index matrices = run.outer;
  const Index rows = run.length;
  const Index columns = run.inner;
  const Index strips = ceil_div(columns, strip);
  op.count_operations(static_cast<double>(op.shape(0).size()));
  const Cost cost{static_cast<double>(rows * std::min(strip, columns)) * Cost::of_moving_an_element};
  return [=, loop = vector_column_sums(op.instruction_set())](const Call& call) {
    // The loop reads along the rows, so it is given many strips at once.
    constexpr Index elements_between_checks = Index{1} << 24U;
    const Index width = std::max<Index>(elements_between_checks / std::max<Index>(rows, 1) / strip, 1) * strip;
    call.parallel_for_unsliced(matrices * strips, cost, [&](Index first, Index last) {
      StopCheck stop = call.stop_check();
      for (Index matrix = first / strips; matrix * strips < last; ++matrix) {
        const Index end = std::min((last - matrix * strips) * strip, columns);
        for (Index begin = std::max<Index>(first - matrix * strips, 0) * strip; begin < end; begin += width) {
          const Index count = std::min(width, end - begin);
          loop({call.input<float>(0) + matrix * rows * columns + begin, call.output<float>() + matrix * columns + begin,
                rows, count, columns, averages ? static_cast<float>(rows) : 1});
          stop.after(rows * count);
        }
      }
    });
  };
}

}  // namespace runnel::detail

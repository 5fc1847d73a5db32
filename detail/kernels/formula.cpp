#include <runnel/detail/kernels/formula.hpp>
#include <runnel/detail/ops/dimensions.hpp>

#include <utility>

namespace runnel::detail {

int Formula::add(Term term) {
  terms.push_back(std::move(term));
  return static_cast<int>(terms.size()) - 1;
}

int Formula::input(const Inference& op, int position) { return input(op, position, op.shape(position).dims()); }

int Formula::input(const Inference& op, int position, Shape shape) {
  return add({.dtype = op.dtype(position), .shape = std::move(shape), .position = position});
}

int Formula::constant(Tensor value) {
  return add({.kind = Term::Kind::constant, .dtype = value.dtype(), .shape = value.shape(), .value = std::move(value)});
}

int Formula::apply(const Primitive& function, int x) {
  return add(
      {.kind = Term::Kind::unary, .dtype = terms[x].dtype, .shape = terms[x].shape, .x = x, .function = function});
}

int Formula::apply(const Primitive& function, int x, int y) {
  return add({Term::Kind::binary, terms[x].dtype, broadcast(terms[x].shape, terms[y].shape).dims(), x, y, Term::absent,
              function});
}

int Formula::apply_to_rows(const Primitive& function, int x, Index rows, Shape result) {
  return add({.kind = Term::Kind::row_wise,
              .dtype = terms[x].dtype,
              .shape = std::move(result),
              .x = x,
              .function = function,
              .rows = rows});
}

Formula Formula::of_map(const Inference& op, const Primitive& function) {
  Formula formula;
  formula.outputs = {formula.apply(function, formula.input(op, 0))};
  formula.terms.back().dtype = op.output_dtype();
  return formula;
}

Formula Formula::of_select(const Inference& op, const Primitive& function, Shape condition) {
  Formula formula;
  formula.outputs = {formula.add({Term::Kind::select, op.dtype(1), op.output_shape().dims(), formula.input(op, 1),
                                  formula.input(op, 2), formula.input(op, 0, std::move(condition)), function})};
  return formula;
}

Formula Formula::of_view(const Inference& op) {
  Formula formula;
  const int x = formula.input(op, 0);
  formula.outputs = {formula.add({Term::Kind::reshape, op.dtype(0), op.output_shape().dims(), x})};
  return formula;
}

Formula Formula::of_fold(const Inference& op, const Primitive& function) {
  if (op.input_count() == 1) return of_view(op);
  Formula formula;
  int total = formula.input(op, 0);
  for (int next = 1; next < op.input_count(); ++next) total = formula.apply(function, total, formula.input(op, next));
  formula.terms[total].dtype = op.output_dtype();
  formula.outputs = {total};
  return formula;
}

Formula Formula::of_rows(const Inference& op, const Primitive& function, Index rows) {
  Formula formula;
  formula.outputs = {formula.apply_to_rows(function, formula.input(op, 0), rows, op.output_shape().dims())};
  return formula;
}

Formula Formula::of_split(const Inference& op, int input, Index axis) {
  Formula formula;
  const Shape whole = op.shape(input).dims();
  Term part{.kind = Term::Kind::slice,
            .dtype = op.dtype(input),
            .x = formula.input(op, input),
            .rows = whole.size(0, normalize_axis(axis, whole.rank()))};
  for (int output = 0; output < op.output_count(); ++output) {
    part.shape = op.output_shape(output).dims();
    formula.outputs.push_back(formula.add(part));
    part.position += part.shape.size() / part.rows;
  }
  return formula;
}

Formula Formula::of_box(const Inference& op, const Dims& corner, const Dims& counts) {
  const Shape whole = op.shape(0).dims();
  int axis = 0;
  while (axis < whole.rank() && counts[axis] == whole[axis]) ++axis;
  if (axis == whole.rank()) return {};
  const Index inner = whole.size(axis + 1, whole.rank());
  if (Shape(counts).size(axis + 1, whole.rank()) != inner) return {};
  Formula formula;
  formula.outputs = {formula.add({.kind = Term::Kind::slice,
                                  .dtype = op.dtype(0),
                                  .shape = op.output_shape().dims(),
                                  .x = formula.input(op, 0),
                                  .rows = whole.size(0, axis),
                                  .position = corner[axis] * inner})};
  return formula;
}

}  // namespace runnel::detail

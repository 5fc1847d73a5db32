// The loops that attention.hpp describes.

using PanelTag = hn::ScalableTag<float>;

template <int rows, int vectors>
HWY_INLINE void multiply_panel_rows(const PanelProduct& product, Index first) {
  constexpr Index width = vectors * lanes_of<PanelTag>;
  std::array<const float*, rows> a;
  RUNNEL_UNROLL for (int row = 0; row < rows; ++row) a[row] = product.left + (first + row) * product.row_stride;
  float* const result = product.result + first * width;
  Sums<PanelTag, rows, vectors> sums;
  sums.clear();
  const float* panel = product.panel;
  const float* const end = panel + product.depth * width;
  for (Index k = 0, step = product.depth_stride; panel != end; k += step, panel += width, optimization_barrier(k)) {
    tile_step(sums, a.data(), k, panel);
  }
  if (product.accumulates) sums.add(result, width);
  sums.store(result, width);
}

template <int vectors>
void multiply_panel(const PanelProduct& given) {
  constexpr int short_tile = 4;
  const PanelProduct product = given;  // which the stores cannot alias
  for (Index row = 0; row < product.rows;) {
    const Index left = product.rows - row;
    if (left >= max_tile_rows && left != Index{2} * short_tile) {
      multiply_panel_rows<max_tile_rows, vectors>(product, std::exchange(row, row + max_tile_rows));
    } else if (left >= short_tile) {
      multiply_panel_rows<short_tile, vectors>(product, std::exchange(row, row + short_tile));
    } else {
      multiply_panel_rows<1, vectors>(product, row++);
    }
  }
}

/// A NaN may get lost here, but not in the exponentials.
template <int vectors>
void raise_panel_maxima(const float* panel, Index rows, float* columns) {
  Sums<PanelTag, 1, vectors> maxima;
  maxima.load(columns, 0);
  for (Index row = 0; row < rows; ++row) {
    RUNNEL_UNROLL for (int v = 0; v < vectors; ++v, panel += lanes_of<PanelTag>) {
      maxima.at[v] = hn::Max(maxima.at[v], hn::Load(PanelTag(), panel));
    }
  }
  maxima.store(columns, 0);
}

template <int vectors>
void exponentiate_panel(float* panel, Index rows, const float* maxima, float* columns) {
  const PanelTag d;
  Sums<PanelTag, 1, vectors> largest;
  Sums<PanelTag, 1, vectors> sums;
  largest.load(maxima, 0);
  sums.clear();
  for (Index row = 0; row < rows; ++row) {
    RUNNEL_UNROLL for (int v = 0; v < vectors; ++v, panel += lanes_of<PanelTag>) {
      const auto power = exp_of_negative(d, hn::Sub(hn::Load(d, panel), largest.at[v]));
      sums.at[v] = hn::Add(sums.at[v], power);
      hn::Store(power, d, panel);
    }
  }
  sums.add(columns, 0);
  sums.store(columns, 0);
}

/// The rows from `row` on that fill whole groups of vectors, where neighbouring rows of the matrix lie side by side.
template <class D, int vectors>
HWY_INLINE void multiply_column_down(const PanelProduct& product, Index& row) {
  for (const D d; row + vectors * lanes_of<D> <= product.rows; row += vectors * lanes_of<D>) {
    Sums<D, 1, vectors> sums;
    sums.clear();
    for (Index k = 0; k < product.depth; ++k) {
      Sums<D, 1, vectors> left;
      left.load(product.left + row * product.row_stride + k * product.depth_stride, 0);
      const auto factor = hn::Set(d, product.panel[k]);
      RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) sums.at[v] = hn::MulAdd(left.at[v], factor, sums.at[v]);
    }
    if (product.accumulates) sums.add(product.result + row, 0);
    sums.store(product.result + row, 0);
  }
}

inline void multiply_column_loop(const PanelProduct& given) {
  const PanelProduct product = given;
  Index row = 0;
  if (product.depth_stride == 1 && product.depth >= lanes_of<PanelTag>) {
    for (; row < product.rows; ++row) {
      const float sum = dot_product(product.left + row * product.row_stride, product.panel, product.depth);
      product.result[row] = product.accumulates ? product.result[row] + sum : sum;
    }
  } else if (product.row_stride == 1) {
    multiply_column_down<PanelTag, 4>(product, row);
    multiply_column_down<PanelTag, 1>(product, row);
  }
  multiply_column_down<hn::CappedTag<float, 1>, 1>(product, row);
}

template <class Function>
HWY_INLINE void apply_to_scores(const ScoreBlock block, const Function& function) {
  const PanelTag d;
  for (Index row = 0; row < block.rows; ++row) {
    float* const scores = block.scores + row * block.width;
    const float* const operand = block.operand + row * block.operand_stride;
    for (Index i = 0; i < block.width; i += lanes_of<PanelTag>) {
      const auto other = block.operand_moves ? hn::LoadU(d, operand + i) : hn::Set(d, *operand);
      hn::Store(function(hn::Load(d, scores + i), other), d, scores + i);
    }
  }
}

inline void score_loop(const ScoreBlock& block) {
  using V = hn::Vec<PanelTag>;
  const V zero = hn::Zero(PanelTag());
  const V fill = hn::Set(PanelTag(), block.fill);
  switch (block.function) {
    case ScoreFunction::multiply: return apply_to_scores(block, [](V x, V y) HWY_ATTR { return hn::Mul(x, y); });
    case ScoreFunction::divide: return apply_to_scores(block, [](V x, V y) HWY_ATTR { return hn::Div(x, y); });
    case ScoreFunction::add: return apply_to_scores(block, [](V x, V y) HWY_ATTR { return hn::Add(x, y); });
    case ScoreFunction::subtract: return apply_to_scores(block, [](V x, V y) HWY_ATTR { return hn::Sub(x, y); });
    case ScoreFunction::keep_if:
      return apply_to_scores(block, [&](V x, V y) HWY_ATTR { return hn::IfThenElse(hn::Eq(y, zero), fill, x); });
    case ScoreFunction::keep_unless:
      return apply_to_scores(block, [&](V x, V y) HWY_ATTR { return hn::IfThenElse(hn::Eq(y, zero), x, fill); });
  }
}

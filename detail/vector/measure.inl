// Sums of squares, and rounding to a grid.

template <class T>
double square_sum_loop(const T* x, Index count) {
  using D = hn::ScalableTag<double>;
  constexpr int chains = 4;
  const D d;
  Sums<D, 1, chains> sums;
  sums.clear();
  Index i = 0;
  for (; i + chains * lanes_of<D> <= count; i += chains * lanes_of<D>) {
    RUNNEL_UNROLL for (int v = 0; v < chains; ++v) {
      const auto loaded = hn::LoadU(hn::Rebind<T, D>(), x + i + v * lanes_of<D>);
      if constexpr (std::same_as<T, double>) {
        sums.at[v] = hn::MulAdd(loaded, loaded, sums.at[v]);
      } else {
        sums.at[v] = hn::MulAdd(hn::PromoteTo(d, loaded), hn::PromoteTo(d, loaded), sums.at[v]);
      }
    }
  }
  const auto all = hn::Add(hn::Add(sums.at[0], sums.at[1]), hn::Add(sums.at[2], sums.at[3]));
  double total = i > 0 ? hn::GetLane(hn::SumOfLanes(d, all)) : 0;
  for (; i < count; ++i) total += static_cast<double>(x[i]) * static_cast<double>(x[i]);
  return total;
}

template <class D, class T>
HWY_INLINE void round_to_grid(const GridRounding<T> grid, const T* x, T* y, Index& i, Index count) {
  for (const D d; i + lanes_of<D> <= count; i += lanes_of<D>) {
    const auto inside = at_least(at_most(hn::LoadU(d, x + i), hn::Set(d, grid.max)), hn::Set(d, grid.min));
    const auto product = hn::Mul(hn::Sub(inside, hn::Set(d, grid.origin)), hn::Set(d, grid.per_unit));
    // The choice changes no value, but keeps the compiler from fusing the product with the subtraction.
    const auto steps = hn::Sub(hn::IfThenElse(hn::IsNaN(inside), inside, product), hn::Set(d, grid.zero));
    const auto whole = grid.halves_go_up ? hn::Floor(hn::Add(steps, hn::Set(d, T{0.5}))) : hn::Round(steps);
    hn::StoreU(hn::Mul(whole, hn::Set(d, grid.step)), d, y + i);
  }
}

template <class T>
void grid_loop(const GridRounding<T>& grid, const T* x, T* y, Index count) {
  Index i = 0;
  round_to_grid<hn::ScalableTag<T>>(grid, x, y, i, count);
  round_to_grid<hn::CappedTag<T, 1>>(grid, x, y, i, count);
}

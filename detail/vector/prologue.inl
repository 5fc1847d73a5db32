// The loop that prologue.hpp describes.

/// A few rows at once share the loads and the branches of the parts. The last vector may overlap the one before.
template <class D, int rows>
HWY_INLINE void prologue_rows(const PrologueBlock& block, Index& row) {
  for (; row + rows <= block.rows; row += rows) {
    for (Index next = 0; next < block.channels; next += lanes_of<D>) {
      const Index c = std::min(next, block.channels - lanes_of<D>);
      Sums<D, rows, 1> values;
      values.load(block.from + row * block.channels + c, block.channels);
      values.apply_epilogue(block.parts, c, 0, 0);
      values.store(block.to + row * block.to_stride + c, block.to_stride);
    }
  }
}

inline void prologue_loop(const PrologueBlock& given) {
  using D = hn::ScalableTag<float>;
  const PrologueBlock block = given;  // which the stores cannot alias
  Index row = 0;
  if (block.channels >= lanes_of<D>) {
    prologue_rows<D, 4>(block, row);
    prologue_rows<D, 1>(block, row);
  }
  if (block.channels >= 4) prologue_rows<hn::CappedTag<float, 4>, 1>(block, row);
  prologue_rows<hn::CappedTag<float, 1>, 1>(block, row);
}

// Describes this instruction set's microkernels to the GEMM driver. This code runs before anything has checked the
// processor, so it stands outside the region that is compiled for the instruction set.

/// `tile_loop`, which multiplies and adds in `T`, and widens narrower weights as it loads them.
template <class T, class Weight = T>
struct FmaMicrokernel {
  using Types = GemmTypes<T, Weight>;

  static constexpr Microkernel describe() {
    Microkernel kernel =
        Microkernel::of<Types, TileShape{max_tile_rows, lanes_of<hn::ScalableTag<T>>, panel_vectors}>();
    [&]<int... i>(std::integer_sequence<int, i...>) {
      ((kernel.loops[i / panel_vectors][i % panel_vectors] = loop<i / panel_vectors + 1, i % panel_vectors + 1>()),
       ...);
    }(std::make_integer_sequence<int, max_tile_rows * panel_vectors>());
    kernel.repeats_tiles = !is_old_set;
    kernel.masks_columns = has_masks;
    if constexpr (std::same_as<Weight, T>) kernel.pack = &pack_strip_in_vectors<T>;
    return kernel;
  }

 private:
  static constexpr bool is_old_set = HWY_ARCH_X86 && !is_avx;

  /// To keep programs small, the sets for old processors compute the rare sizes of tile a row at a time.
  template <int rows, int vectors>
  static constexpr TileLoop loop() {
    if constexpr (is_old_set && rows > 1 && (rows < max_tile_rows || vectors < panel_vectors)) {
      return &tile_loop_by_rows<T, Weight, rows, vectors>;
    } else {
      return &tile_loop<T, Weight, rows, vectors>;
    }
  }
};

/// Calls `offer` with each microkernel. Of those with the same types, the fastest must come first.
template <class Offer>
void list_microkernels(const Offer& offer) {
  offer(FmaMicrokernel<float>());
  offer(FmaMicrokernel<double>());
  if constexpr (is_avx) offer(FmaMicrokernel<float, Half>());
  if constexpr (is_avx) offer(FmaMicrokernel<float, BFloat16>());
}

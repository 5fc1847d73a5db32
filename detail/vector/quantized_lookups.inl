// The lookups of <runnel/detail/kernels/quantized_loops.hpp>, for this instruction set. Like microkernels.inl, it
// stands outside the region that is compiled for that set.

struct QuantizedLoops {
  static constexpr bool exist = true;
  static constexpr QuantizedBinaryLoop binary = &byte_binary_vector_loop;
  static constexpr Int16DepthwiseLoop int16_depthwise = &int16_depthwise_vector_loop;
  static constexpr QuantizingLoop quantizing = &quantizing_vector_loop;
  static constexpr SpanningLoop spanning = &spanning_vector_loop;

  template <class Types>
  static Microkernel int8([[maybe_unused]] CpuFeatures usable) {
    if constexpr (std::same_as<Types, Int16Types>) {
      return staged<Types, std::conditional_t<HWY_ARCH_X86, PairDot, SingleDot>>();
    } else {
      if (usable.has_all({quad_dot})) return staged<Types, NativeQuadDot>();
#if HWY_ARCH_X86
      return staged<Types, PairDot>();
#else
      return portable_int8_microkernel<Types>();
#endif
    }
  }

  static std::optional<Microkernel> bfloat16([[maybe_unused]] CpuFeatures usable, [[maybe_unused]] DType input) {
#if HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64
    if (usable.has_all({HWY_ARCH_X86 ? CpuFeature::avx512_fast_bf16 : CpuFeature::neon_bf16})) {
      return input == DType::float32 ? staged<GemmTypes<float, BFloat16>, BFloat16Dot>()
                                     : staged<GemmTypes<BFloat16, BFloat16, float>, BFloat16Dot>();
    }
#endif
    return std::nullopt;
  }

  static ByteDepthwiseLoop depthwise(CpuFeatures usable, Index groups, const WindowAxis& x) {
    const bool has_room = x.span() + (depthwise_pixels_at_once - 1) * x.stride <= depthwise_words / groups;
    if (has_room && usable.has_all({quad_dot})) {
      return {&byte_depthwise_vector_loop<NativeQuadDot>, input_offset_of<NativeQuadDot>};
    }
#if HWY_ARCH_X86
    if (has_room) return {&byte_depthwise_vector_loop<SplitQuadDot>};
#endif
    return {&portable_byte_depthwise_loop};
  }

  static LookUpLoop look_up([[maybe_unused]] CpuFeatures usable) {
#if HWY_TARGET == HWY_AVX3
    if (usable.has_all({CpuFeature::avx512_vbmi})) return &look_up_vbmi_loop;
#endif
    return &look_up_vector_loop;
  }

 private:
  static constexpr CpuFeature quad_dot = HWY_TARGET == HWY_AVX3
                                             ? CpuFeature::avx512_vnni
                                             : (HWY_ARCH_X86 ? CpuFeature::avx_vnni : CpuFeature::neon_dotprod);

  template <class Types, class Dot>
  static Microkernel staged() {
    Microkernel kernel = Microkernel::of<Types, TileShape{max_tile_rows, word_lanes, panel_vectors, group_of<Dot>}>();
    [&]<int... i>(std::integer_sequence<int, i...>) {
      ((kernel.loops[i / panel_vectors][i % panel_vectors] =
            &staged_tile_loop<Types, Dot, i / panel_vectors + 1, i % panel_vectors + 1>),
       ...);
    }(std::make_integer_sequence<int, max_tile_rows * panel_vectors>());
    kernel.pack = &pack_groups_in_vectors<typename Dot::Weight, group_of<Dot>>;
    kernel.multiply_add_cost = 1;
    kernel.repeats_tiles = true;
    kernel.masks_columns = has_masks || std::integral<typename Types::Result>;
    kernel.takes_whole_depth = true;
    return kernel;
  }
};

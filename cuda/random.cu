// Uniform and normal random numbers, as dropout and noise need them. Philox can start anywhere, so each thread makes
// one block of four words, and the numbers are the CPU's.

#include "elements.cuh"
#include "families.hpp"
#include "for_each.cuh"
#include "movement_plan.hpp"

#include <runnel/kernels/cpu/random.hpp>

namespace runnel::detail::nvidia {
namespace {

constexpr Index words_of_a_block = 4;

struct DrawBlock {
  RandomOrigin origin;
  bool is_normal;
  Index count;
  Target y;

  __device__ void operator()(Index block) const {
    RandomBits bits(origin.after(block));
    std::array<float, 2> pair{};
    for (Index i = block * words_of_a_block; i < std::min(count, (block + 1) * words_of_a_block); ++i) {
      if (is_normal && i % 2 == 0) pair = normal_pair<float>(bits);
      y.set(i, is_normal ? pair[i % 2] : uniform(bits));
    }
  }

  __device__ float uniform(RandomBits& bits) const {
    if (y.dtype == DType::float16) return static_cast<float>(bits.uniform<Half>());
    return y.dtype == DType::bfloat16 ? static_cast<float>(bits.uniform<BFloat16>()) : bits.uniform<float>();
  }
};

/// The host finds where the stream starts, from seeds that it has mostly computed itself.
Launch bind_draws(Binding& op, Distribution distribution, Seeding seeding) {
  if (!float_types.contains(op.output_dtype())) return op.decline();
  op.leave_unread(0);
  for (int input = 1; input < op.input_count(); ++input) op.input_on_host(input);
  internals(op).needs().only_draws = true;
  return [source = RandomSource(op, seeding, 1), count = op.output_shape().size(), dtype = op.output_dtype(),
          distribution, &stream = op.stream<GpuStream>()](const Call& call) {
    const RandomOrigin origin = source.take(call, count * blocks_per_draw);
    for_each(stream, ceil_div(count, words_of_a_block),
             DrawBlock{origin, distribution == Distribution::normal, count, {call.output(), dtype}});
  };
}

}  // namespace
}  // namespace runnel::detail::nvidia

namespace runnel {

template <detail::DrawsTensor Op>
struct Kernel<Op, cuda::Gpu> {
  static Launch bind(Binding& op) { return detail::nvidia::bind_draws(op, Op::distribution, Op::seeding); }
};

}  // namespace runnel

namespace runnel::detail::nvidia {

void add_random_kernels(KernelTable& table) {
  using namespace ops;
  table.add<cuda::Gpu>(OpList<RandomUniform, StatelessRandomUniform, StatelessRandomUniformV2, RandomStandardNormal,
                              StatelessRandomNormal, StatelessRandomNormalV2>{});
}

}  // namespace runnel::detail::nvidia

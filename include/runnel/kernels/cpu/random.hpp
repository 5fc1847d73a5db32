#pragma once

// The generator's words are consumed in TensorFlow's order, so that a seed gives the numbers that it gives there.

#include <runnel/detail/kernels/random_bits.hpp>
#include <runnel/detail/kernels/runtime_access.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/random.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <memory>
#include <numeric>
#include <span>

namespace runnel {
namespace detail {

template <class Op>
concept DrawsTensor = std::derived_from<Op, RandomTensor<Op::distribution, Op::seeding>>;

inline constexpr std::uint64_t blocks_per_draw = 256;

/// A node without seeds takes the one that all the ranks of a job share, if it has been given one.
inline std::shared_ptr<RandomSupply> random_supply_of(const Binding& op, std::string_view name, Index seed,
                                                      Index seed2) {
  if (seed == 0 && seed2 == 0 && op.has_attribute(shared_seed_attribute)) {
    seed = op.attribute<Index>(shared_seed_attribute);
  }
  return session_random_supply(internals(op).environment(), name, seed, seed2);
}

/// Finds the point in the generator's output at which each run of a node starts. For a stateless op, `input` is the
/// number of the input that has the seed or the key.
class RandomSource {
 public:
  RandomSource(const Binding& op, Seeding seeding, int input) : seeding_(seeding), input_(input) {
    if (seeding == Seeding::seed) seed_type_ = op.dtype(input);
    if (seeding == Seeding::attributes) {
      supply_ = random_supply_of(op, internals(op).node(), op.attribute<Index>("seed"), op.attribute<Index>("seed2"));
    }
    if (op.has_attribute(rank_attribute)) {
      rank_ = op.attribute<Index>(rank_attribute);
      joint_steps_ = random_supply_of(op, joint_steps_supply, 1, 1);
    }
  }

  RandomOrigin take(const Call& call, std::uint64_t blocks) const {
    RandomOrigin origin = take_as_rank_0(call, blocks);
    if (joint_steps_) origin.key ^= origin_of_seed(rank_, joint_steps_->position().low).key;
    return origin;
  }

 private:
  RandomOrigin take_as_rank_0(const Call& call, std::uint64_t blocks) const {
    if (seeding_ == Seeding::attributes) return supply_->take(blocks);
    if (seeding_ == Seeding::seed) {
      const IndexOperand seed(seed_type_, call.input(input_));
      return origin_of_seed(seed[0], seed[1]);
    }
    check_random_algorithm(*call.input<std::int32_t>(input_ + 2));
    const auto* counter = call.input<std::uint64_t>(input_ + 1);
    return {*call.input<std::uint64_t>(input_), counter[0], counter[1]};
  }

  Seeding seeding_;
  int input_;
  DType seed_type_ = DType::invalid;
  std::shared_ptr<RandomSupply> supply_;
  Index rank_ = 0;
  std::shared_ptr<const RandomSupply> joint_steps_;  // null where it draws what rank 0 draws
};

/// Draws until `count` numbers lie within `limit` of 0.
template <class T>
void draw_normal(RandomOrigin origin, Computed<T> limit, Index count, T* output, StopCheck& stop) {
  RandomBits bits(origin);
  for (Index i = 0; i < count; stop.after()) {
    for (const Computed<T> value : normal_pair<Computed<T>>(bits)) {
      if (i < count && std::abs(value) < limit) output[i++] = T(value);
    }
  }
}

template <class T>
void draw_reals(Distribution distribution, RandomOrigin origin, Index count, T* output, StopCheck stop) {
  if (distribution == Distribution::uniform) {
    RandomBits bits(origin);
    stop.for_each(count, [&](Index i) { output[i] = bits.uniform<T>(); });
  } else if (distribution == Distribution::normal) {
    draw_normal(origin, std::numeric_limits<Computed<T>>::infinity(), count, output, stop);
  } else {
    // A truncated normal rejects an unknown number of words, so each group of numbers starts 256 words for each number
    // after the last group.
    constexpr Index group = sizeof(T) == 8 ? 2 : 4;
    for (Index i = 0; i < count; i += group) {
      draw_normal(origin.after(i * blocks_per_draw / 4), 2, std::min(group, count - i), output + i, stop);
    }
  }
}

template <class T>
void draw_integers(RandomOrigin origin, T least, T limit, Index count, T* output, StopCheck stop) {
  using Unsigned = std::make_unsigned_t<T>;
  require(least < limit, "minval must be less than maxval, but they are {} and {}", least, limit);
  const auto range = static_cast<Unsigned>(minus(limit, least));
  RandomBits bits(origin);
  stop.for_each(count, [&](Index i) { output[i] = plus(least, static_cast<T>(bits.next<Unsigned>() % range)); });
}

/// The running sums of the classes' weights. A logit that is not finite has none.
inline void accumulate_class_weights(double* logits, Index classes, UnaryLoop exp) {
  double most = std::numeric_limits<double>::lowest();
  for (Index i = 0; i < classes; ++i) most = detail::is_finite(logits[i]) ? std::max(most, logits[i]) : most;
  for (double& logit : std::span(logits, classes))
    logit = detail::is_finite(logit) ? logit - most : -std::numeric_limits<double>::infinity();
  exp({logits, logits, classes});
  std::partial_sum(logits, logits + classes, logits);
}

template <class Lazy = void>
Launch bind_random_tensor(Binding& op, Distribution distribution, Seeding seeding) {
  const RandomSource source(op, seeding, 1);
  const Index count = op.output_shape().size();
  const std::uint64_t blocks = count * blocks_per_draw;
  if (distribution == Distribution::integers) {
    return dispatch<dtypes::indices, Launch>(op.output_dtype(), [&]<class T>() {
      return [source, count, blocks, last = op.input_count() - 1](const Call& call) {
        draw_integers(source.take(call, blocks), *call.input<T>(last - 1), *call.input<T>(last), count,
                      call.output<T>(), call.stop_check());
      };
    });
  }
  if (distribution == Distribution::full_integers) {
    constexpr DTypeSet words = dtypes::indices | DTypeSet{DType::uint32, DType::uint64};
    return dispatch<words, Launch>(op.output_dtype(), [&]<class T>() {
      return [source, count, blocks](const Call& call) {
        RandomBits bits(source.take(call, blocks));
        call.stop_check().for_each(
            count, [&](Index i) { call.output<T>()[i] = static_cast<T>(bits.next<std::make_unsigned_t<T>>()); });
      };
    });
  }
  return dispatch<dtypes::floats, Launch>(op.output_dtype(), [&]<class T>() {
    return [source, count, blocks, distribution](const Call& call) {
      draw_reals(distribution, source.take(call, blocks), count, call.output<T>(), call.stop_check());
    };
  });
}

template <class Lazy = void>
Launch bind_multinomial(Binding& op, Seeding seeding) {
  require(dtypes::indices.contains(op.output_dtype()), "output_dtype cannot be {}", op.output_dtype());
  return dispatch<dtypes::floats, Launch>(op.dtype(0), [&]<class T>() {
    return [source = RandomSource(op, seeding, 2), rows = op.shape(0)[0], classes = op.shape(0)[1],
            samples = op.output_shape()[1], is_wide = op.output_dtype() == DType::int64,
            exp = vector_unary<Intrinsic::exp, double>(op.instruction_set()),
            sums = op.scratch<double>(op.shape(0)[1])](const Call& call) {
      const Index draws = rows * ((samples + 3) / 4 * 4) * 2;  // a double takes two words
      RandomBits bits(source.take(call, draws * blocks_per_draw));
      double* first = call[sums];
      StopCheck stop = call.stop_check();
      for (Index row = 0; row < rows; ++row, stop.after(classes)) {
        for (Index i = 0; i < classes; ++i) first[i] = static_cast<Computed<T>>(call.input<T>(0)[row * classes + i]);
        accumulate_class_weights(first, classes, exp);
        for (Index i = row * samples; i < (row + 1) * samples; ++i, stop.after()) {
          const Index drawn =
              std::upper_bound(first, first + classes, bits.uniform<double>() * first[classes - 1]) - first;
          if (is_wide) {
            call.output<Index>()[i] = drawn;
          } else {
            call.output<std::int32_t>()[i] = static_cast<std::int32_t>(drawn);
          }
        }
      }
    };
  });
}

inline Launch bind_key_and_counter(Binding& op) {
  return [source = RandomSource(op, Seeding::seed, 0), names_algorithm = op.output_count() == 3](const Call& call) {
    const RandomOrigin origin = source.take(call, 0);
    *call.output<std::uint64_t>(0) = origin.key;
    call.output<std::uint64_t>(1)[0] = origin.low;
    call.output<std::uint64_t>(1)[1] = origin.high;
    if (names_algorithm) *call.output<std::int32_t>(2) = philox_algorithm;
  };
}

}  // namespace detail

template <detail::DrawsTensor Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_random_tensor(op, Op::distribution, Op::seeding); }
};

template <std::derived_from<ops::StatelessRandomGetKeyCounter> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_key_and_counter(op); }
};

template <>
struct Kernel<ops::StatelessRandomGetAlg, Cpu> {
  static Launch bind(Binding& /*op*/) {
    return [](const Call& call) { *call.output<std::int32_t>() = detail::philox_algorithm; };
  }
};

template <>
struct Kernel<ops::Multinomial, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_multinomial(op, detail::Seeding::attributes);
  }
};

template <>
struct Kernel<ops::StatelessMultinomial, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_multinomial(op, detail::Seeding::seed);
  }
};

template <class Op>
  requires std::same_as<Op, ops::RandomShuffle> || std::same_as<Op, ops::StatelessShuffle>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    const Shape shape = op.shape(0);
    const Index rows = shape.rank() == 0 ? 1 : shape[0];
    const auto seeding =
        std::same_as<Op, ops::RandomShuffle> ? detail::Seeding::attributes : detail::Seeding::key_and_counter;
    return [source = detail::RandomSource(op, seeding, 1), rows,
            copy = detail::SliceCopy(op.dtype(0), shape.size() / rows),
            scratch = op.scratch<Index>(rows)](const Call& call) {
      detail::RandomBits bits(source.take(call, (rows + 2) / 4));  // a word for each row but the last
      Index* order = call[scratch];
      StopCheck stop = call.stop_check();
      stop.for_each(rows, [order](Index i) { order[i] = i; });
      stop.for_each(rows, [&](Index i) { std::swap(order[i], order[i + below(bits.next(), rows - i)]); });
      for (Index i = 0; i < rows; ++i, stop.after(copy.size())) copy(call.input(0), order[i], call.output(), i);
    };
  }

 private:
  /// The remainder, by a division of 32 bits, which is several times as fast as one of 64.
  static Index below(std::uint32_t word, Index count) {
    return word < count ? word : word % static_cast<std::uint32_t>(count);
  }
};

}  // namespace runnel

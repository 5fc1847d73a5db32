#pragma once

// Makes a misspelt or mistyped hook fail to compile. These are the hooks that the manual shows as plain members; those
// that only Runnel's own ops and kernels have are declared through base classes, which need no such check.
//
// A *slip* is a hook's name with one letter wrong. In a class that derives from both an op and a struct that has every
// slip as a member, a slip that the op has too is ambiguous, whatever kind of member it is. That is much quicker to
// compile than a failed look-up for each slip. An *alias*, such as `is_stateful` or `type`, could have an honest use,
// so it counts only if it has the hook's type and the hook itself is missing.

#include <runnel/detail/ops/near_misses.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace runnel::detail {

/// Has the members of both. A final class cannot be a base, so its members are not seen.
template <class T, class Names, bool = std::is_final_v<T>>
struct Merged : T, Names {};
template <class T, class Names>
struct Merged<T, Names, true> : Names {};

struct HookNames {
  enum { stateful, only_reads, stops_gradient, types, defaults, gradient, passes };
};

/// Checks the hook `passes`, which ops and kernels share.
template <class T>
constexpr void check_spelling_of_passes() {
  using namespace near_misses;
  constexpr bool has_passes = requires { PassList(typename T::passes()); };
  static_assert(has_passes || requires { Merged<T, HookNames>::passes; }, "Write `using passes = PassList<...>;`.");
  static_assert(NoSlipOfPasses<Merged<T, SlipsOfPasses>> && (has_passes || !AliasOfPasses<T>),
                "A member of this op or kernel looks like a misspelling of `passes`.");
}

template <class Op>
constexpr void check_spelling_of_op() {
  using namespace near_misses;
  // A name can be looked up in this only if the op does not have it.
  using Absent = Merged<Op, HookNames>;

  constexpr bool has_stateful = requires { typename std::bool_constant<Op::stateful>; };
  static_assert(has_stateful || requires { Absent::stateful; }, "Write `static constexpr bool stateful`, in public.");
  static_assert(NoSlipOfStateful<Merged<Op, SlipsOfStateful>> && (has_stateful || !AliasOfStateful<Op>),
                "A member of this op looks like a misspelling of `stateful`.");

  constexpr bool has_only_reads = requires { typename std::bool_constant<Op::only_reads>; };
  static_assert(
      has_only_reads || requires { Absent::only_reads; }, "Write `static constexpr bool only_reads`, in public.");
  static_assert(NoSlipOfOnlyReads<Merged<Op, SlipsOfOnlyReads>> && (has_only_reads || !AliasOfOnlyReads<Op>),
                "A member of this op looks like a misspelling of `only_reads`.");

  constexpr bool has_stop = requires { typename std::bool_constant<Op::stops_gradient>; };
  static_assert(
      has_stop || requires { Absent::stops_gradient; }, "Write `static constexpr bool stops_gradient`, in public.");
  static_assert(NoSlipOfStopsGradient<Merged<Op, SlipsOfStopsGradient>> && (has_stop || !AliasOfStopsGradient<Op>),
                "A member of this op looks like a misspelling of `stops_gradient`.");

  constexpr bool has_types = requires { typename std::integral_constant<std::uint32_t, DTypeSet(Op::types).mask>; };
  static_assert(has_types || requires { Absent::types; }, "Write `static constexpr DTypeSet types`, in public.");
  static_assert(NoSlipOfTypes<Merged<Op, SlipsOfTypes>> && (has_types || !AliasOfTypes<Op>),
                "A member of this op looks like a misspelling of `types`.");

  constexpr bool has_defaults = requires {
    { &Op::defaults } -> std::convertible_to<Attributes (*)()>;
  };
  static_assert(has_defaults || requires { Absent::defaults; }, "Write `static Attributes defaults()`, in public.");
  static_assert(NoSlipOfDefaults<Merged<Op, SlipsOfDefaults>> && (has_defaults || !AliasOfDefaults<Op>),
                "A member of this op looks like a misspelling of `defaults`.");

  constexpr bool has_gradient = requires(Backward& op) { Op::gradient(op); };
  static_assert(has_gradient || requires { Absent::gradient; }, "Write `static void gradient(Backward&)`, in public.");
  static_assert(NoSlipOfGradient<Merged<Op, SlipsOfGradient>> && (has_gradient || !AliasOfGradient<Op>),
                "A member of this op looks like a misspelling of `gradient`.");

  // Every op has these three, but one that misspells them may have inherited the right name from its base.
  static_assert(NoSlipOfName<Merged<Op, SlipsOfName>>, "A member of this op looks like a misspelling of `name`.");
  static_assert(NoSlipOfSignature<Merged<Op, SlipsOfSignature>>,
                "A member of this op looks like a misspelling of `signature`.");
  static_assert(NoSlipOfInfer<Merged<Op, SlipsOfInfer>>, "A member of this op looks like a misspelling of `infer`.");

  check_spelling_of_passes<Op>();
}

template <class Kernel>
constexpr void check_spelling_of_kernel() {
  using namespace near_misses;
  static_assert(NoSlipOfBind<Merged<Kernel, SlipsOfBind>>,
                "A member of this kernel looks like a misspelling of `bind`.");
  static_assert(NoSlipOfCompute<Merged<Kernel, SlipsOfCompute>>,
                "A member of this kernel looks like a misspelling of `compute`.");
  check_spelling_of_passes<Kernel>();
}

}  // namespace runnel::detail

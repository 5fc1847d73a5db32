#pragma once

#include <runnel/detail/core/strict_math.hpp>
#include <runnel/devices/cpu.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/structure.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace runnel {

/// For a `KernelSet`: the op with just these types for its attribute T, which leaves out the loops of the others.
template <Operator Op, DType... kept>
struct Only : Op {
  static_assert(sizeof...(kept) > 0, "Only needs at least one dtype.");
};

namespace detail {

template <class Member>
struct Narrowed {
  using Whole = Member;
};

template <class Op, DType... kept>
struct Narrowed<Only<Op, kept...>> {
  using Whole = Op;
  // A quantised dtype shares the loops of its plain integer, and halves are computed as float32.
  static constexpr DTypeSet types =
      DTypeSet{storage_dtype(kept)..., quantized_dtype_of(kept)...} |
      ((dtypes::halves.contains(kept) || ...) ? DTypeSet{DType::float32} | dtypes::halves : DTypeSet{});
};

template <class Kernel>
concept BindsForTypes = requires(Binding& op) { Kernel::template bind<dtypes::all>(op); };

template <class Kernel>
concept HasFormulaForTypes = requires { &Kernel::template formula<dtypes::all>; };

template <class Kernel>
concept StartsClusters = position_in<FuseClusters>(passes_of<Kernel>()) >= 0;

template <class Member>
using WholeOp = typename Narrowed<Member>::Whole;

/// A specialisation without a usable `bind` or `compute` would leave its nodes to the CPU, with no word said. Only the
/// kernel of an op that the planner resolves may have nothing but hooks.
template <class Op, class DeviceKind>
constexpr void check_kernel() {
  using Its = Kernel<Op, DeviceKind>;
  static_assert(
      HasKernel<Op, DeviceKind> || std::derived_from<Its, NoKernel> || requires { Op::role; },
      "A Kernel needs `static Launch bind(Binding&)` or `static std::vector<Tensor> compute(const "
      "Evaluation&)`, in public.");
  check_spelling_of_kernel<Its>();
}

/// An op and its kernel for one kind of device, as data.
struct KernelEntry {
  OpDefinition op;
  Launch (*bind)(Binding&) = nullptr;
  std::vector<Tensor> (*compute)(const Evaluation&) = nullptr;
  /// For a reference variable, the op that reads it.
  const KernelEntry* reader = nullptr;
  /// For a collective among processes, the step that starts it.
  const KernelEntry* starter = nullptr;
  /// Whether the kernel applies its `Epilogue` to its one output.
  bool (*takes_epilogue)(Inference&) = nullptr;
  /// The node as the epilogue of whatever computes `input`, if it can be one.
  std::optional<Epilogue> (*as_epilogue)(Inference&, int input, InstructionSet) = nullptr;
  /// What the node computes, for a cluster. It is asked only with complete shapes, and outputs that have elements
  /// and one of `Formula::types`.
  Formula (*formula)(Inference&, InstructionSet) = nullptr;
  /// For an accelerator's kernel of `ClusterOp`: the formula of a node that the CPU's kernel has one for, if it can be
  /// part of a cluster there. Without this, the accelerator gets the CPU's formulas that are all float32.
  Formula (*device_formula)(const Stream&, const KernelEntry& cpu_kernel, const Operands&, InstructionSet) = nullptr;
  bool serves_every_device = false;
  /// Whether `Only` leaves out any of the kernel's code.
  bool can_be_narrowed = false;
  /// The values of the attribute T for which the kernel has been compiled.
  DTypeSet kept_types = dtypes::all | dtypes::handles;
  /// Those that the op and the kernel list.
  std::span<const Pass> passes{};

  template <Operator Member, class DeviceKind, bool with_formula>
  static constexpr KernelEntry of() {
    using Op = WholeOp<Member>;
    using Its = Kernel<Op, DeviceKind>;
    KernelEntry entry{OpDefinition::of<Op>()};
    check_kernel<Op, DeviceKind>();
    if constexpr (!requires { Op::role; }) {
      static_assert(!std::derived_from<Its, NoKernel>,
                    "An op of this KernelSet has no kernel for this device. Include <runnel/kernels.hpp>, or "
                    "specialise runnel::Kernel for it.");
    }
    constexpr bool is_narrowed = BindsForTypes<Its> && !std::same_as<Op, Member>;
    constexpr bool narrows_formula = is_narrowed && std::derived_from<Its, HasFormula> && HasFormulaForTypes<Its>;
    if constexpr (is_narrowed) {
      constexpr DTypeSet kept = Op::types - (Op::types - Narrowed<Member>::types);
      entry.bind = &Its::template bind<kept>;
      entry.kept_types = kept;
      if constexpr (with_formula && narrows_formula) entry.formula = &Its::template formula<kept>;
    } else if constexpr (Binds<Its>) {
      entry.bind = &Its::bind;
    }
    entry.can_be_narrowed = BindsForTypes<Its>;
    if constexpr (Computes<Its>) entry.compute = &Its::compute;
    entry.take_hooks_of_bases<Its, with_formula && !narrows_formula>();
    entry.passes = passes_in(passes_of<Op>() + passes_of<Its>());
    return entry;
  }

 private:
  template <class Its, bool with_formula>
  constexpr void take_hooks_of_bases() {
    serves_every_device = std::derived_from<Its, ServesEveryDevice>;
    if constexpr (std::derived_from<Its, HasReader>) reader = Its::reader;
    if constexpr (std::derived_from<Its, HasStarter>) starter = Its::starter;
    if constexpr (std::derived_from<Its, TakesEpilogue>) takes_epilogue = &Its::takes_epilogue;
    if constexpr (std::derived_from<Its, CompilesFormulas>) device_formula = &Its::device_formula;
    if constexpr (std::derived_from<Its, ActsAsEpilogue>) as_epilogue = &Its::as_epilogue;
    if constexpr (with_formula && std::derived_from<Its, HasFormula>) formula = &Its::formula;

    static_assert(std::derived_from<Its, HasReader> || !requires { Its::reader; }, "Derive from HasReader.");
    static_assert(std::derived_from<Its, HasStarter> || !requires { Its::starter; }, "Derive from HasStarter.");
    static_assert(
        std::derived_from<Its, TakesEpilogue> || !requires { &Its::takes_epilogue; }, "Derive from TakesEpilogue.");
    static_assert(
        std::derived_from<Its, CompilesFormulas> || !requires { &Its::device_formula; },
        "Derive from CompilesFormulas.");
    if constexpr (!std::derived_from<Its, ActsAsEpilogue> && !std::derived_from<Its, ActsAsEpilogueIf<false>>) {
      static_assert(
          !requires(Inference& op) { Its::as_epilogue(op, 0, InstructionSet{}); }, "Derive from ActsAsEpilogue.");
    }
    if constexpr (!std::derived_from<Its, HasFormula> && !std::derived_from<Its, HasFormulaIf<false>>) {
      static_assert(!requires(Inference& op) { Its::formula(op, InstructionSet{}); }, "Derive from HasFormula.");
    }
  }
};

/// It is hidden, or the dynamic loader would make two plug-ins share the entry of one of them.
template <Operator Op, class DeviceKind, bool with_formula = true>
[[gnu::visibility("hidden")]] inline constexpr KernelEntry kernel_entry =
    KernelEntry::of<Op, DeviceKind, with_formula>();

/// A kernel set as a value. Nothing else leads to an op, so one that is in no table is not linked.
class KernelTable {
 public:
  /// A later entry replaces an earlier one of the same name, unless it is that one for fewer types.
  void add(const KernelEntry& entry);

  template <class DeviceKind, class... Ops>
  void add(OpList<Ops...> /*list*/) {
    (add(kernel_entry<Ops, DeviceKind>), ...);
  }

  /// Null if the op is not there.
  const KernelEntry* find(std::string_view op) const;
  std::vector<std::string_view> names() const;
  /// All that its entries list, in the order in which they run.
  const std::vector<const Pass*>& passes() const { return passes_; }
  void add(std::span<const Pass> passes);

  /// Whether the table has all the ops that Runnel implements, so that a missing op cannot just be added to the set.
  bool has_standard_kernels = false;

 private:
  /// The position of the op's entry, or of the empty slot where that would go.
  std::size_t slot_of(std::string_view op) const;
  void grow();

  // Every session fills a table with hundreds of ops, so this is one hashed array, and not a node for each.
  std::vector<const KernelEntry*> slots_;  // their number is 0 or a power of two, and at most half are taken
  std::size_t count_ = 0;
  std::vector<const Pass*> passes_;
};

/// Adds the ops that every set has, such as Const and Placeholder.
void add_structural_ops(KernelTable& table);
void add_standard_kernels(KernelTable& table);

}  // namespace detail

template <class Kernels>
concept KernelSetPolicy = requires(detail::KernelTable& table) { Kernels::template add_to<Cpu>(table); };

/// Every op that Runnel implements. It is compiled once, in the library. An accelerator brings its own kernels for
/// them.
struct StandardKernels {
  template <class DeviceKind>
  static void add_to([[maybe_unused]] detail::KernelTable& table) {
    if constexpr (std::same_as<DeviceKind, Cpu>) detail::add_standard_kernels(table);
  }
};

/// For a `KernelSet`: the products in bfloat16 and int8, which `Options::precision` needs. A model that is narrow by
/// itself runs without them too, but then computes in float32. `StandardKernels` has them.
struct NarrowKernels {
  template <class DeviceKind>
  static void add_to([[maybe_unused]] detail::KernelTable& table) {
    if constexpr (std::same_as<DeviceKind, Cpu>)
      table.add(detail::passes_in(detail::PassList<detail::NarrowProducts>()));
  }
};

/// The ops that a program can run; it links these and no others. A member is an op or another set, and replaces an
/// earlier op of the same name. Each op needs a kernel for the CPU, which folds constants and is every device's
/// fallback.
///
///     using Tiny = KernelSet<Only<ops::MatMul, DType::float32>, ops::BiasAdd, ops::Relu>;
///     using Extended = KernelSet<StandardKernels, MyOwnOp>;
template <class... Members>
struct KernelSet {
  static_assert(((Operator<Members> || KernelSetPolicy<Members>) && ...),
                "Each member of a KernelSet must be another set, or an op with a name, a signature and infer().");

  template <class DeviceKind>
  static void add_to(detail::KernelTable& table) {
    if constexpr ((detail::BuiltInOp<Members> || ...)) detail::refuse_parts_of_fast_math();
    (add_member<Members, DeviceKind>(table), ...);
  }

 private:
  template <class Member, class DeviceKind>
  static void add_member([[maybe_unused]] detail::KernelTable& table) {
    if constexpr (!Operator<Member>) {
      Member::template add_to<DeviceKind>(table);
    } else if constexpr (std::same_as<DeviceKind, Cpu> ||
                         !std::derived_from<Kernel<detail::WholeOp<Member>, DeviceKind>, detail::NoKernel>) {
      static_assert(
          !detail::has_fast_math || !detail::BuiltInOp<Member>,
          "With -ffast-math, -Ofast or a part of them, the kernels of this KernelSet would give wrong results. "
          "Compile this file with -fno-fast-math and -O3 in place of -Ofast, or use runnel_add_model or "
          "StandardKernels.");
      constexpr bool may_fuse =
          ((!Operator<Members> || detail::StartsClusters<Kernel<detail::WholeOp<Members>, Cpu>>) || ...);
      table.add(detail::kernel_entry<Member, DeviceKind, may_fuse>);
    }
  }
};

namespace detail {

/// A set whose CPU kernels are compiled in another source file, with that file's flags. `runnel kernels` writes both.
template <void (*add_cpu_kernels)(KernelTable&), class Set>
struct CompiledKernelSet : Set {
  template <class DeviceKind>
  static void add_to(KernelTable& table) {
    if constexpr (std::same_as<DeviceKind, Cpu>) {
      add_cpu_kernels(table);
    } else {
      Set::template add_to<DeviceKind>(table);
    }
  }
};

template <class Kernels, class DeviceKind = Cpu>
KernelTable table_of() {
  static_assert(KernelSetPolicy<Kernels>, "The kernels must be runnel::StandardKernels or a runnel::KernelSet.");
  KernelTable table;
  add_structural_ops(table);
  Kernels::template add_to<DeviceKind>(table);
  return table;
}
}  // namespace detail

/// The names of the ops that a set can run, sorted.
template <class Kernels = StandardKernels>
std::vector<std::string_view> supported_ops() {
  return detail::table_of<Kernels>().names();
}

}  // namespace runnel

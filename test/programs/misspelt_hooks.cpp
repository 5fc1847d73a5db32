// Ops and kernels whose hooks are wrong. misspelt_hooks.sh expects each error that a comment here names. Without
// MISTAKES, only the correct ones are left, which look much like them.

#include <runnel/kernels/kernel_set.hpp>

using namespace runnel;

namespace {

struct Plain : detail::KeepsShape {
  static constexpr std::string_view name = "Plain";
  static constexpr std::string_view signature = "x: T -> y: T";
};

struct Stateful : Plain {
  static constexpr bool stateful = true;
  static constexpr bool only_reads = false;
  static constexpr DTypeSet types = {DType::float32};
  static Attributes default_attributes() { return {}; }
  static Attributes defaults() { return default_attributes(); }
  static void gradient(Backward& /*op*/) {}
  using passes = detail::PassList<>;
};

struct HasHelpers : Plain {
  using Types = int;
  static constexpr DType type = DType::float32;
  static constexpr int bounds = 3;
  static float grad(float x) { return x; }
};

struct Gradient final : Plain {
  static constexpr bool stops_gradient = true;
};

struct Base {
  static Launch bind(Binding& op) { return op.view(); }
};

}  // namespace

template <std::derived_from<Plain> Op>
struct runnel::Kernel<Op, Cpu> : Base {};

/// Lists ops in a set, as a session does.
template <class DeviceKind, class... Ops>
void list(detail::KernelTable& table) {
  (KernelSet<Ops>::template add_to<DeviceKind>(table), ...);
}
template void list<Cpu, Plain, Stateful, HasHelpers, Gradient>(detail::KernelTable&);

#ifdef MISTAKES
// clang-format off
struct Doubled : Plain { static constexpr bool statefull = true; };              // error: of `stateful`
struct Dropped : Plain { static constexpr bool statful = true; };                // error: of `stateful`
struct Swapped : Plain { static constexpr bool staetful = true; };               // error: of `stateful`
struct Replaced : Plain { private: static bool statefal(); };                    // error: of `stateful`
struct Prefixed final : Plain { static constexpr bool is_stateful = true; };     // error: of `stateful`
struct Capital : Plain { static constexpr bool Stateful = true; };               // error: of `stateful`
struct Method : Plain { static bool stateful() { return false; } };            // error: constexpr bool stateful
struct Reads : Plain { static constexpr bool only_read = true; };                // error: of `only_reads`
struct Stops : Plain { static constexpr bool stop_gradient = true; };            // error: of `stops_gradient`
struct Singular : Plain { static constexpr DTypeSet type = dtypes::floats; };    // error: of `types`
struct Overrides : Stateful { static constexpr DTypeSet tpyes = dtypes::all; };  // error: of `types`
struct Hidden : Plain { private: static Attributes defaults(); };                // error: Attributes defaults()
struct Default : Plain { static Attributes defualts(); };                        // error: of `defaults`
struct Plural : Plain { static void gradients(Backward& op); };                  // error: of `gradient`
struct Template : Plain { static void gardient(auto& op); };                     // error: of `gradient`
struct Argument : Plain { static void gradient(Inference& op); };                // error: gradient(Backward&)
struct Rule : Plain { static void ifner(Inference& op); };                       // error: of `infer`
struct Pass : Plain { using pass = detail::PassList<>; };                        // error: of `passes`
struct NoList : Plain { using passes = int; };                                   // error: using passes
struct Unmet : Plain, detail::PadsWithZeros { static std::optional<Dims> zero_pading(Inference&); };  // error: zero_padding
struct Undeclared : Plain { static bool keeps_rows_apart(const detail::NodeView&); };  // error: from KeepsRowsApart

template void list<Cpu, Doubled, Dropped, Swapped, Replaced, Prefixed, Capital, Method, Reads, Stops, Singular,
                   Overrides, Hidden, Default, Plural, Template, Argument, Rule, Pass, NoList, Unmet,
                   Undeclared>(detail::KernelTable&);

template <int>
struct Device {};
template <> struct runnel::Kernel<Plain, Device<0>> { static Launch prepare(Binding&); };  // error: A Kernel needs
template <> struct runnel::Kernel<Plain, Device<1>> { static void bind(Binding&); };       // error: A Kernel needs
template <> struct runnel::Kernel<Plain, Device<2>> : Base { static Launch bnid(Binding&); };       // error: of `bind`
template <> struct runnel::Kernel<Plain, Device<3>> : Base { using pases = detail::PassList<>; };   // error: of `passes`
template <> struct runnel::Kernel<Plain, Device<4>> : Base, detail::ActsAsEpilogue { static int as_epilog(); };  // error: as_epilogue
template <> struct runnel::Kernel<Plain, Device<5>> : Base { static bool takes_epilogue(Inference&); };   // error: from TakesEpilogue

template <int... numbers>
void list_for_devices(detail::KernelTable& table) { (list<Device<numbers>, Plain>(table), ...); }
template void list_for_devices<0, 1, 2, 3, 4, 5>(detail::KernelTable&);
// clang-format on
#endif

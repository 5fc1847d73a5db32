#pragma once

// The hooks that only Runnel's own kernels have. A kernel declares each by deriving from a class of this header, so to
// misspell one is to name a class that does not exist. `KernelEntry::of` takes the member that the class asks for, so
// it must be there with the right type. It also refuses the member without the class.

namespace runnel::detail {

/// The base of a `Kernel` that has not been specialised.
struct NoKernel {};

/// A CPU's kernel that computes nothing. It only copies, in whatever memory it has put its ports.
struct ServesEveryDevice {};

// Each of these asks for the static member whose name and type are those of a field of `KernelEntry`.

struct HasReader {};         ///< `reader`
struct HasStarter {};        ///< `starter`
struct TakesEpilogue {};     ///< `takes_epilogue`
struct CompilesFormulas {};  ///< `device_formula`

// A kernel that serves many ops may have these two for only some. For the others, the member is never instantiated.

template <bool applies>
struct ActsAsEpilogueIf {};
using ActsAsEpilogue = ActsAsEpilogueIf<true>;  ///< `as_epilogue`

template <bool applies>
struct HasFormulaIf {};
using HasFormula = HasFormulaIf<true>;  ///< `formula`

}  // namespace runnel::detail

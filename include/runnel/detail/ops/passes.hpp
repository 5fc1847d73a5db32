#pragma once

// The planner's pipeline. Each pass has a file in detail/passes, and one in detail/schedule if it lays out memory.
// Naming a pass here does not link it: a program gets only those that the ops and kernels of its KernelSet list, and
// the few that every program needs.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace runnel::detail {

class Rewriter;
struct BindEnvironment;
struct PassContext;
struct ScheduleBuilder;

/// Changes how the values of a schedule lie in memory, once its kernels are bound. `results` are the values that it
/// gives.
using LayOut = void (*)(ScheduleBuilder&, std::span<const int> results, const BindEnvironment&);

/// The parts of the pipeline, in their order. Those that optimise are skipped if `Options::optimize` is off.
enum class PassStage : std::uint8_t {
  prune,       ///< cuts the program down to what its request needs
  place,       ///< gives each step a device
  effects,     ///< optimises what the program writes, which decides the variables that count as constants
  simplify,    ///< optimises, and leaves only TensorFlow's own ops, so that the result can be exported
  fuse,        ///< optimises, and may make ops of Runnel's own
  order,       ///< settles the order of the steps, and what follows from that
  specialize,  ///< optimises a copy of the program for one set of sizes; all other stages run once for a plan
};

/// The base of a pass, which adds its `name` and `static void run(Rewriter&, const PassContext&)`.
template <PassStage its_stage>
struct PassOf {
  static constexpr PassStage stage = its_stage;
  /// Whether `run` goes into loops by itself. Otherwise the pipeline calls it for each loop's body too.
  static constexpr bool enters_loops = false;
  /// The ops that the pass adds to a program, if the KernelSet has them.
  static constexpr std::array<std::string_view, 0> makes{};
  /// If set, `Simplify` offers it each step before folding that in the ordinary way. It may fill in the values of the
  /// step's outputs, or return false to keep the step from being folded.
  static constexpr bool (*fold)(Rewriter&, const PassContext&, int step) = nullptr;
  /// If set, each optimised schedule for one CPU calls it.
  static constexpr LayOut lay_out = nullptr;
};

/// An op or a kernel names the passes that it needs as its member `using passes = PassList<...>`.
template <class... Passes>
struct PassList {};

/// Drops the steps that need not run, the variables of loops that nothing needs, and the constants that nothing reads.
struct Prune : PassOf<PassStage::prune> {
  static constexpr std::string_view name = "prune";
  static constexpr bool enters_loops = true;
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Gives each step a device that has a kernel for its op.
struct PlaceSteps : PassOf<PassStage::place> {
  static constexpr std::string_view name = "place";
  static constexpr bool enters_loops = true;
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Makes one step of the nodes that stand for the ranks of an NCCL collective.
struct JoinRanks : PassOf<PassStage::place> {
  static constexpr std::string_view name = "join-ranks";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Lets the session's process group adapt the program to its rank.
struct Replicate : PassOf<PassStage::place> {
  static constexpr std::string_view name = "replicate";
  static constexpr bool enters_loops = true;
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Drops the steps that assign to a variable the value that it has. Keras's exports from JAX do that to every variable
/// which is not trainable.
struct DropIdleAssignments : PassOf<PassStage::effects> {
  static constexpr std::string_view name = "drop-idle-assignments";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Infers types, folds constants and variables, drops branches that are never taken, and merges equal steps.
struct Simplify : PassOf<PassStage::simplify> {
  static constexpr std::string_view name = "simplify";
  static constexpr bool enters_loops = true;
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Cancels transposes against each other or absorbs them into matrix products, after turning NCHW layers into NHWC.
struct FoldTransposes : PassOf<PassStage::simplify> {
  static constexpr std::string_view name = "fold-transposes";
  static constexpr std::array<std::string_view, 1> makes{"Transpose"};
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Keeps weights narrow, and held once. `fold` takes the steps that widen or rearrange them, within the sweep of
/// `Simplify`, since what follows must see their results as constants. `run` moves a scale of weights behind their
/// product, and lets a Gather share a product's weights.
struct FoldWeights : PassOf<PassStage::simplify> {
  static constexpr std::string_view name = "fold-weights";
  static bool fold(Rewriter& rewriter, const PassContext& context, int id);
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Turns Pow by a small whole constant into multiplications.
struct ExpandPowers : PassOf<PassStage::simplify> {
  static constexpr std::string_view name = "expand-powers";
  static constexpr std::array<std::string_view, 1> makes{"Mul"};
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Turns a MatMul between two reshapes, which is how TensorFlow writes a dense layer on a sequence, into one product.
struct FoldReshapes : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "fold-reshapes";
  static constexpr std::array<std::string_view, 1> makes{"BatchMatMulV2"};
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Turns a convolution between SpaceToBatchND and BatchToSpaceND into a dilated one.
struct DilateConvolutions : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "dilate-convolutions";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Turns the product that a loop takes of each item of a sequence into one tall product before the loop.
struct HoistFromLoops : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "hoist-from-loops";
  /// The op by which the loop then reads an item. Its first input is a feed of the body.
  static constexpr std::string_view take_item = "_TakeItem";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Lets each thread run a recurrent layer's whole loop on its own part of the batch.
struct SplitRecurrences : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "split-recurrences";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Makes one step of a product, a softmax with its scales and masks, and another product, which stores no scores.
struct FuseAttention : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "fuse-attention";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Writes the updates of a tensor's parts into the tensor itself, instead of stacking the parts again, and gives a
/// chain of updates one buffer. So a language model's cache is not copied for each token.
struct UpdateInPlace : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "update-in-place";
  static constexpr std::string_view update_part = "_UpdatePart";
  static void run(Rewriter& rewriter, const PassContext& context);
  static void lay_out(ScheduleBuilder& builder, std::span<const int> results, const BindEnvironment& environment);
};

/// Makes one product of those that give attention its queries, keys and values.
struct JoinProjections : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "join-projections";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Skips the zeros in a product with a constant matrix that is zero outside a band, which is how JAX writes a resize.
struct BandProducts : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "band-products";
  static constexpr std::array<std::string_view, 1> makes{"Transpose"};
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Moves zero padding into the steps that can pad by themselves.
struct AbsorbPadding : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "absorb-padding";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// The same for the padding of a quantised convolution.
struct AbsorbQuantizedPadding : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "absorb-quantized-padding";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Turns elementwise steps from one quantised tensor to another into a lookup in a table.
struct TabulateFunctions : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "tabulate-functions";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Takes an average pool before the 1x1 convolution that it follows, which then has fewer pixels.
struct HoistPools : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "hoist-pools";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Moves biases, batch norms, residual additions and clamps into the product or convolution before them.
struct FuseEpilogues : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "fuse-epilogues";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Lets a convolution compute only the pixels that the strided 1x1 convolutions after it read.
struct HoistStrides : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "hoist-strides";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Moves concatenations, batch norms, clamps and gates into the 1x1 convolution after them, and concatenations into a
/// 3x3 one too.
struct FusePrologues : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "fuse-prologues";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Rounds the weights of products, convolutions and embeddings to `Options::precision`, and has the products compute in
/// it. `NarrowKernels` lists it.
struct NarrowProducts : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "narrow-products";
  /// A node with this attribute is computed in int8 at any precision.
  static constexpr std::string_view int8_attribute = "dynamic_int8";
  static void run(Rewriter& rewriter, const PassContext& context);
  /// Stores a float32 value as bfloat16 if the kernel that makes it and all that read it can have it so.
  static void lay_out(ScheduleBuilder& builder, std::span<const int> results, const BindEnvironment& environment);
};

/// Makes one step of each cluster of elementwise steps, or puts it into the epilogue of the product before it.
struct FuseClusters : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "fuse-clusters";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Swaps each weight that folding has made for an equal one that another of the model's plans holds.
struct ShareWeights : PassOf<PassStage::fuse> {
  static constexpr std::string_view name = "share-weights";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Moves each write to a list below the other readers of the old list, so that the write need not copy it.
struct DelayListWrites : PassOf<PassStage::order> {
  static constexpr std::string_view name = "delay-list-writes";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Splits each collective among processes into a start and an end, so that the steps between them overlap it.
struct SplitCollectives : PassOf<PassStage::order> {
  static constexpr std::string_view name = "split-collectives";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Tells each step which lists it is the last to need, and so may change in place.
struct MarkConsumedLists : PassOf<PassStage::order> {
  static constexpr std::string_view name = "mark-consumed-lists";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// `DilateConvolutions` again, for the paddings that a graph computes from sizes which were unknown until now.
struct DilateSizedConvolutions : DilateConvolutions {
  static constexpr std::string_view name = "dilate-sized-convolutions";
  static constexpr PassStage stage = PassStage::specialize;
};

/// `FuseClusters` again, for the steps about which the symbols proved too little.
struct FuseSizedClusters : FuseClusters {
  static constexpr std::string_view name = "fuse-sized-clusters";
  static constexpr PassStage stage = PassStage::specialize;
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Makes one step of a depthwise convolution and the 1x1 convolutions around it, if the images between them are large.
struct ChainLines : PassOf<PassStage::specialize> {
  static constexpr std::string_view name = "chain-lines";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Makes one step of an optimiser's op and the product that is its gradient, which is then never stored.
struct FuseUpdates : PassOf<PassStage::specialize> {
  static constexpr std::string_view name = "fuse-updates";
  static void run(Rewriter& rewriter, const PassContext& context);
};

/// Has each step whose result only a concatenation reads write it where the concatenation would copy it. Any step can
/// do so if its part is contiguous. If the last axis is joined, its kernel must be one that `takes_output_pitch`.
struct JoinInPlace : PassOf<PassStage::specialize> {
  static constexpr std::string_view name = "join-in-place";
  static constexpr std::nullptr_t run = nullptr;  // the program stays as it is
  static void lay_out(ScheduleBuilder& builder, std::span<const int> results, const BindEnvironment& environment);
};

// clang-format off
/// The order in which they run, with a line for each stage.
using Pipeline = PassList<
    Prune,
    PlaceSteps, JoinRanks, Replicate,
    DropIdleAssignments,
    Simplify, FoldTransposes, FoldWeights, ExpandPowers,
    FoldReshapes, DilateConvolutions, HoistFromLoops, SplitRecurrences, FuseAttention, UpdateInPlace, JoinProjections,
    BandProducts, AbsorbPadding, AbsorbQuantizedPadding, TabulateFunctions, HoistPools, FuseEpilogues, HoistStrides,
    FusePrologues, NarrowProducts, FuseClusters, ShareWeights,
    DelayListWrites, SplitCollectives, MarkConsumedLists,
    DilateSizedConvolutions, FuseSizedClusters, ChainLines, FuseUpdates, JoinInPlace>;
// clang-format on

/// Those that every KernelSet has.
using StandardPasses = PassList<Prune, PlaceSteps, Replicate, Simplify, ShareWeights>;

/// A pass as data.
struct Pass {
  std::string_view name;
  int position;  // in the pipeline
  PassStage stage;
  bool enters_loops;
  std::span<const std::string_view> makes;
  void (*run)(Rewriter&, const PassContext&);
  bool (*fold)(Rewriter&, const PassContext&, int step);
  LayOut lay_out;
};

/// -1 if the pass is not in the list.
template <class P, class... Passes>
constexpr int position_in(PassList<Passes...> /*list*/) {
  int position = 0;
  return ((++position, std::same_as<P, Passes>) || ...) ? position - 1 : -1;
}

template <class P>
constexpr Pass pass_data() {
  static_assert(position_in<P>(Pipeline()) >= 0, "A pass needs its place in runnel::detail::Pipeline.");
  return {P::name, position_in<P>(Pipeline()), P::stage, P::enters_loops, P::makes, P::run, P::fold, P::lay_out};
}

/// Hidden, or the loader would make two plug-ins share one.
template <class... Passes>
[[gnu::visibility("hidden")]] inline constexpr std::array<Pass, sizeof...(Passes)> pass_array{pass_data<Passes>()...};

template <class... Passes>
constexpr std::span<const Pass> passes_in(PassList<Passes...> /*list*/) {
  return pass_array<Passes...>;
}

/// The `passes` of an op or a kernel, which need not have any.
template <class T>
constexpr auto passes_of() {
  if constexpr (requires { typename T::passes; }) {
    return typename T::passes();
  } else {
    return PassList<>();
  }
}

template <class... A, class... B>
constexpr PassList<A..., B...> operator+(PassList<A...> /*a*/, PassList<B...> /*b*/) {
  return {};
}

}  // namespace runnel::detail

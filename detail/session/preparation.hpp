#pragma once

#include "../executors/run.hpp"
#include "session_state.hpp"

#include <runnel/session/prepared_call.hpp>

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace runnel::detail {

/// What a `PreparedCall` holds: a plan, and a variant for each combination of the sizes that may vary. Binding a kernel
/// allocates, so none may be left to a run. A variant therefore has a schedule of its own or, if there would be too
/// many and the examples of its batch are independent, runs those of smaller batches one after another.
class Preparation {
 public:
  // preparation.cpp: all that happens beforehand
  Preparation(std::shared_ptr<SessionState> session, const CallSpec& spec, std::shared_ptr<Scratchpad> scratchpad);

  const Plan& plan() const { return *plan_; }
  const Shape& output_shape(std::size_t fetch, std::span<const Index> sizes) const;
  std::size_t workspace_size() const { return memory_bytes_ + lists_.bytes(); }
  void reserve(Scratchpad& scratchpad) const;
  std::vector<std::string> allocating_nodes() const;

  // prepared_call.cpp: a run
  void run(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs, RunControl& control) const;

 private:
  /// The limit if most variants run in parts, and so hold only the shapes of their fetches.
  static constexpr Index max_combinations = Index{1} << 18U;
  /// Each varying dimension has at least two sizes, so more than this many would exceed `max_combinations`.
  static constexpr std::size_t max_varying = 18;
  /// The parts of a batch are the powers of this, as far as they are bound.
  static constexpr Index part_ratio = 4;
  using Sizes = std::array<Index, max_varying>;

  struct Axis {
    Index size;
    int varying = none;  // its position in `varying_`

    Index size_at(const Sizes& sizes) const { return varying == none ? size : sizes[varying]; }
  };

  /// It runs in parts if it has neither a schedule nor an error.
  struct Variant {
    std::unique_ptr<const Schedule> schedule{};
    std::unique_ptr<const Error> error{};  // why the model does not take these sizes
    std::vector<Shape> fetch_shapes{};     // only if it runs in parts
    /// The bytes of its largest frame, plus room for the fetches in case the caller's outputs overlap its inputs.
    std::size_t memory_bytes = 0;
    bool needs_tensors = false;  // a feed or a fetch holds strings, or has a shape that only the data can tell
  };

  std::vector<Axis> axes_of(const CallSpec::Feed& feed, const PartialShape& declared);
  void warm_up(const Schedule& schedule) const;

  // prepared_sizes.cpp
  void bind_variants();
  static void check_schedule_count(Index count);
  std::string find_batch();
  void bind_parts(Index most_larger);
  void bind_variant(Index number);
  void compose_variant(Index number);
  Sizes sizes_at(Index number) const;
  std::vector<Fact> feed_facts(const Sizes& sizes) const;
  Dims feed_dims(std::size_t feed, const Sizes& sizes) const;

  // prepared_call.cpp
  /// The number of the variant of these sizes. Fails if the call or the model does not take them.
  Index number_of(const Sizes& sizes) const;
  /// The number of the variant that differs from this one only in the size of its batch.
  Index with_batch(Index number, Index batch) const;
  /// Whether a variant can run as a part of a larger batch.
  bool is_part(Index number) const { return variants_[number].schedule != nullptr && !variants_[number].needs_tensors; }
  /// How many examples the next part of a variant takes, when `rest` are left.
  Index part_size(Index number, Index rest) const;
  DType feed_dtype(std::size_t feed) const { return plan_->program().values[plan_->program().feeds[feed].value].dtype; }
  Sizes sizes_of(std::span<const InputBuffer> inputs) const;
  void check_input(std::size_t position, const InputBuffer& input, const Sizes& sizes) const;
  void check_room(std::size_t position, const OutputBuffer& output, DType dtype, const Shape& shape) const;
  /// Fails if the output overlaps an earlier one. The run consists of `repeats` times what the schedule does.
  bool lands_on_an_input(std::size_t fetch, std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                         const Schedule& schedule, Index repeats) const;
  void run_in_place(const Variant& variant, std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                    RunControl& control) const;
  void run_in_parts(Index number, Index batch, std::span<const InputBuffer> inputs,
                    std::span<const OutputBuffer> outputs, RunControl& control) const;
  void run_in_parts_to_new_tensors(Index number, Index batch, std::span<const InputBuffer> inputs,
                                   std::span<const OutputBuffer> outputs, RunControl& control) const;
  /// Without a schedule, it has the session find a plan and bind that.
  void run_through_tensors(const Schedule* schedule, const Sizes& sizes, std::span<const InputBuffer> inputs,
                           std::span<const OutputBuffer> outputs, RunControl& control) const;

  static std::optional<std::span<const Index>> dims_of(const InputBuffer& input);
  static Index size_of_input(const InputBuffer& input) { return input.tensor_ ? input.tensor_->size() : input.size_; }
  static const void* data_of(const InputBuffer& input) { return input.tensor_ ? input.tensor_->data() : input.data_; }
  static void* data_of(const OutputBuffer& output) {
    return output.tensor_ ? output.tensor_->mutable_data() : output.data_;
  }

  std::shared_ptr<SessionState> session_;
  const SignatureDef* signature_;
  Request names_;
  std::shared_ptr<Plan> plan_;
  std::vector<std::vector<Axis>> feed_axes_;
  std::vector<Dimension> varying_;
  int batch_ = none;               // which of `varying_` may run in parts
  Reservation reservation_;        // counts the variants against the limits
  std::vector<Variant> variants_;  // the first of `varying_` counts fastest
  Index bound_count_ = 0;
  std::size_t memory_bytes_ = 0;
  ListNeeds lists_;
  std::shared_ptr<Scratchpad> scratchpad_;
};

}  // namespace runnel::detail

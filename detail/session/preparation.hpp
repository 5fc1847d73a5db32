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

/// What a `PreparedCall` holds: a plan, and a schedule for each combination of the sizes that may vary. Binding a
/// kernel allocates, so none may be left to a run.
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
  /// Each varying dimension has at least two sizes, so more than this many would exceed `max_variants`.
  static constexpr std::size_t max_varying = 15;
  using Sizes = std::array<Index, max_varying>;

  struct Axis {
    Index size;
    int varying = none;  // its position in `varying_`
  };

  struct Variant {
    std::optional<Schedule> schedule{};
    std::optional<Error> error{};  // why the model does not take these sizes
    /// The bytes of its frame, plus room for the fetches in case the caller's outputs overlap its inputs.
    std::size_t memory_bytes = 0;
    bool needs_tensors = false;  // a feed or a fetch holds strings, or has a shape that only the data can tell
  };

  std::vector<Axis> axes_of(const CallSpec::Feed& feed, const PartialShape& declared);
  void bind_variants();
  Variant bind_variant(const Sizes& sizes);
  void warm_up(const Schedule& schedule) const;

  const Variant& variant_at(const Sizes& sizes) const;
  Sizes sizes_of(std::span<const InputBuffer> inputs) const;
  void check_input(std::size_t position, const InputBuffer& input, const BufferAssignment& expected) const;
  void check_room(std::size_t position, const OutputBuffer& output, DType dtype, const Shape& shape) const;
  void run_in_place(const Variant& variant, std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                    RunControl& control) const;
  void run_through_tensors(const Schedule& schedule, bool is_as_prepared, std::span<const InputBuffer> inputs,
                           std::span<const OutputBuffer> outputs, RunControl& control) const;

  static std::optional<std::span<const Index>> dims_of(const InputBuffer& input);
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
  std::vector<Variant> variants_;  // the first of `varying_` counts fastest
  std::size_t memory_bytes_ = 0;
  ListNeeds lists_;
  std::shared_ptr<Scratchpad> scratchpad_;
};

}  // namespace runnel::detail

#include <runnel/session/prepared_call.hpp>

#include "../runtime/stream_variables.hpp"
#include "preparation.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

namespace runnel {
namespace detail {
namespace {

bool overlap(const void* a, std::size_t a_bytes, const void* b, std::size_t b_bytes) {
  const auto ends_after = [](const void* start, std::size_t bytes, const void* other) {
    return std::less<const void*>()(other, static_cast<const std::byte*>(start) + bytes);
  };
  return a_bytes > 0 && b_bytes > 0 && ends_after(a, a_bytes, b) && ends_after(b, b_bytes, a);
}

bool has_form(const Tensor& tensor, DType dtype, const Shape& shape) {
  return tensor && same_storage(tensor.dtype(), dtype) && tensor.shape() == shape;
}

}  // namespace

std::optional<std::span<const Index>> Preparation::dims_of(const InputBuffer& input) {
  if (input.tensor_ != nullptr) return input.tensor_->shape().dims();
  if (input.rank_ == 0) return std::nullopt;
  require(input.rank_ <= InputBuffer::max_dims, "a range can have {} dims, not {}; borrow it as a Tensor",
          InputBuffer::max_dims, input.rank_);
  return std::span(input.dims_).first(input.rank_);
}

/// Works out the varying sizes from the inputs. A wrong input may give wrong sizes, which is harmless since all inputs
/// are then checked against the schedule.
Preparation::Sizes Preparation::sizes_of(std::span<const InputBuffer> inputs) const {
  Sizes sizes;
  sizes.fill(unknown_dim);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<std::span<const Index>> dims = dims_of(inputs[i]);
    if (!dims) continue;
    if (dims->size() != feed_axes_[i].size()) {
      fail(Code::invalid_argument, "the feed {} was prepared with {} dimensions, but has the shape {}",
           quote(names_.feeds[i]), feed_axes_[i].size(), *dims);
    }
    for (std::size_t axis = 0; axis < dims->size(); ++axis) {
      if (const int which = feed_axes_[i][axis].varying; which != none) sizes[which] = (*dims)[axis];
    }
  }
  // A size that one input settles may let another input's length settle a further size, so this goes round several
  // times.
  for (std::size_t turn = 0; turn < inputs.size() * varying_.size(); ++turn) {
    const std::size_t i = turn % inputs.size();
    Index rest = inputs[i].size_;
    int unknown_axes = 0;
    int which = none;
    for (const Axis& axis : feed_axes_[i]) {
      const Index size = axis.varying == none ? axis.size : sizes[axis.varying];
      if (!is_known(size)) which = axis.varying;
      unknown_axes += size > 0 ? 0 : 1;
      if (size > 0) rest = ceil_div(rest, size);
    }
    if (unknown_axes == 1 && which != none) sizes[which] = rest;
  }
  return sizes;
}

const Preparation::Variant& Preparation::variant_at(const Sizes& sizes) const {
  Index number = 0;
  for (std::size_t i = varying_.size(); i-- > 0;) {
    const Dimension& dimension = varying_[i];
    if (sizes[i] < 0 || sizes[i] > dimension.size) {
      const std::string name = dimension.name.empty() ? "that varies" : quote(dimension.name);
      require(sizes[i] != unknown_dim, "the inputs' lengths do not tell the dimension {}; give their dims too", name);
      fail(Code::invalid_argument, "the dimension {} is {}, but was prepared for 0 to {}", name, sizes[i],
           dimension.size);
    }
    number = number * (dimension.size + 1) + sizes[i];
  }
  if (variants_[number].error) throw Error(*variants_[number].error);
  return variants_[number];
}

void Preparation::check_input(std::size_t position, const InputBuffer& input, const BufferAssignment& expected) const {
  const DType dtype = input.tensor_ != nullptr ? input.tensor_->dtype() : input.dtype_;
  const Index size = input.tensor_ != nullptr ? input.tensor_->size() : input.size_;
  const std::optional<std::span<const Index>> dims = dims_of(input);
  const bool has_shape = !dims || std::ranges::equal(*dims, expected.shape.dims());
  if (same_storage(dtype, expected.dtype) && size == expected.shape.size() && has_shape) return;
  fail(Code::invalid_argument, "the feed {} must be {} {}, but is {} {}", quote(names_.feeds[position]), expected.dtype,
       expected.shape, dtype, has_shape ? detail::format("with {} elements", size) : text_of(*dims));
}

void Preparation::check_room(std::size_t position, const OutputBuffer& output, DType dtype, const Shape& shape) const {
  if (same_storage(output.dtype_, dtype) && output.size_ >= shape.size()) return;
  fail(Code::invalid_argument, "the fetch {} is {} {}, but its buffer has {} elements of {}",
       quote(names_.fetches[position]), dtype, shape, output.size_, output.dtype_);
}

void Preparation::run(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                      RunControl& control) const {
  require(inputs.size() == names_.feeds.size() && outputs.size() == names_.fetches.size(),
          "the call has {} feeds and {} fetches, but was given {} inputs and {} outputs", names_.feeds.size(),
          names_.fetches.size(), inputs.size(), outputs.size());
  const Variant& variant = varying_.empty() ? variants_.front() : variant_at(sizes_of(inputs));
  const Schedule& schedule = *variant.schedule;
  for (std::size_t i = 0; i < inputs.size(); ++i) check_input(i, inputs[i], schedule.feed(i));
  const auto is_on_device = [](const auto& buffer) {
    return buffer.tensor_ != nullptr && *buffer.tensor_ && !buffer.tensor_->is_on_host();
  };
  const std::optional<StepGate::Pass> pass = pass_gate(*plan_, control);
  const bool is_as_prepared =
      plan_->is_current() && control.options.results_on == nullptr && std::ranges::none_of(inputs, is_on_device);
  bool needs_tensors = variant.needs_tensors || !is_as_prepared || std::ranges::any_of(outputs, is_on_device);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const BufferAssignment& fetch = schedule.fetch(i);
    if (outputs[i].tensor_ != nullptr) {
      needs_tensors = needs_tensors || !has_form(*outputs[i].tensor_, fetch.dtype, fetch.shape);
    } else if (fetch.kind != BufferAssignment::Kind::dynamic) {
      check_room(i, outputs[i], fetch.dtype, fetch.shape);
    } else {
      fail(Code::invalid_argument, "the shape of the fetch {} depends on the data, so its output must be a Tensor",
           quote(names_.fetches[i]));
    }
  }
  needs_tensors ? run_through_tensors(schedule, is_as_prepared, inputs, outputs, control)
                : run_in_place(variant, inputs, outputs, control);
}

void Preparation::run_in_place(const Variant& variant, std::span<const InputBuffer> inputs,
                               std::span<const OutputBuffer> outputs, RunControl& control) const {
  const Schedule& schedule = *variant.schedule;
  const ScratchpadPool::Lease lease =
      plan_->resources().scratchpads->lease(control.options.workspace, scratchpad_.get());
  std::byte* const memory = lease.pad->memory(variant.memory_bytes, control.limits.budget);
  Run run(*plan_, schedule, memory, *lease.pad, control);
  Frame& frame = run.frame();
  for (std::size_t i = 0; i < inputs.size(); ++i) frame.set_feed(i, data_of(inputs[i]));

  // A result that would land on an input waits in the workspace until the run is over.
  std::byte* staging = memory + schedule.frame_bytes();
  bool any_waits = false;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    void* const target = data_of(outputs[i]);
    const std::size_t bytes = schedule.fetch(i).bytes();
    frame.set_fetch(i, target);
    for (std::size_t other = 0; other < i; ++other) {
      if (!overlap(target, bytes, data_of(outputs[other]), schedule.fetch(other).bytes())) continue;
      fail(Code::invalid_argument, "the outputs for {} and {} overlap", quote(names_.fetches[other]),
           quote(names_.fetches[i]));
    }
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      if (!overlap(target, bytes, data_of(inputs[input]), schedule.feed(input).bytes())) continue;
      frame.set_fetch(i, std::exchange(staging, staging + round_up(bytes, Buffer::alignment)));
      any_waits = true;
      break;
    }
  }

  run.execute();
  const auto copy = [&](std::size_t i, const void* from, void* to) {
    if (from != to) copy_elements(schedule.fetch(i).dtype, from, to, schedule.fetch(i).shape.size());
  };
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (schedule.fetches[i].copy) copy(i, frame.address(schedule.fetches[i].value), frame.fetch_address(i));
  }
  for (std::size_t i = 0; any_waits && i < outputs.size(); ++i) copy(i, frame.fetch_address(i), data_of(outputs[i]));
}

void Preparation::run_through_tensors(const Schedule& schedule, bool is_as_prepared,
                                      std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                                      RunControl& control) const {
  std::vector<Feed> feeds;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Address data = inputs[i].tensor_ != nullptr ? address_of(*inputs[i].tensor_) : inputs[i].data_;
    feeds.push_back({names_.feeds[i], borrow_at(schedule.feed(i).dtype, schedule.feed(i).shape, data)});
  }
  const auto feed_at = [&](std::size_t i) -> const Tensor& { return feeds[i].value; };
  const std::vector<Tensor> results =
      is_as_prepared ? run_on_tensors(*plan_, schedule, feed_at, control, scratchpad_.get())
                     : run_on_tensors(*session_->plan_for(signature_, feeds, names_.fetches, names_.targets, &control),
                                      feed_at, control);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& result = results[i];
    Tensor* const tensor = outputs[i].tensor_;
    if (tensor != nullptr && !has_form(*tensor, result.dtype(), result.shape())) {
      *tensor = result;
      continue;
    }
    if (tensor == nullptr) check_room(i, outputs[i], result.dtype(), result.shape());
    const Address target = tensor != nullptr && !tensor->is_on_host() ? address_of(*tensor) : data_of(outputs[i]);
    copy_between(result.dtype(), address_of(result), target, result.size());
    if (target.memory != nullptr) DeviceContext::of(target.memory)->finish();
  }
}

}  // namespace detail

void PreparedCall::run(detail::Items<InputBuffer> inputs, detail::Items<OutputBuffer> outputs,
                       const RunOptions& options) const {
  detail::RunScope scope(*preparation().plan().resources().limits, options);
  preparation_->run(inputs, outputs, scope.control());
}

Status PreparedCall::try_run(detail::Items<InputBuffer> inputs, detail::Items<OutputBuffer> outputs,
                             const RunOptions& options) const noexcept {
  return detail::status_of([&] { run(inputs, outputs, options); });
}

const Shape& PreparedCall::output_shape(std::size_t fetch, detail::Items<Index> sizes) const {
  return preparation().output_shape(fetch, sizes);
}

std::size_t PreparedCall::workspace_size() const { return preparation().workspace_size(); }

void PreparedCall::reserve(Workspace& workspace) const { preparation().reserve(*detail::scratchpad_of(workspace)); }

State PreparedCall::make_state() const {
  State state;
  reserve(state);
  return state;
}

void PreparedCall::reserve(State& state) const {
  const detail::Plan& plan = preparation().plan();
  const detail::DeviceTurn turn(plan.devices());
  const detail::Occupancy::Hold reservation = detail::variables_of(state).occupancy.acquire("state");
  detail::variables_of(state).add(plan.resources().states, plan.written_variables());
}

std::vector<std::string> PreparedCall::allocating_nodes() const { return preparation().allocating_nodes(); }

bool PreparedCall::is_current() const { return preparation().plan().is_current(); }

const detail::Preparation& PreparedCall::preparation() const {
  require(preparation_ != nullptr, "the call is empty: it was default-constructed or moved from");
  return *preparation_;
}

}  // namespace runnel

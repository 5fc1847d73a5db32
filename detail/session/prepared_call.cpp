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

/// A shape has so few dimensions that a loop compares them sooner than a call of memcmp.
inline bool has_form(const Tensor& tensor, DType dtype, const Shape& shape) {
  return tensor && same_storage(tensor.dtype(), dtype) &&
         std::ranges::equal(tensor.shape().dims(), shape.dims(), std::equal_to());
}

/// Runs a schedule whose feeds and fetches have their addresses, and copies the fetches that no step writes there.
void execute_into_fetches(Run& run, const Schedule& schedule) {
  run.execute();
  const Frame& frame = run.frame();
  for (std::size_t i = 0; i < schedule.fetches.size(); ++i) {
    if (!schedule.fetches[i].copy) continue;
    const void* const from = frame.address(schedule.fetches[i].value);
    if (from != frame.fetch_address(i))
      copy_elements(schedule.fetch(i).dtype, from, frame.fetch_address(i), schedule.fetch(i).shape.size());
  }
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
      const Index size = axis.size_at(sizes);
      if (!is_known(size)) which = axis.varying;
      unknown_axes += size > 0 ? 0 : 1;
      if (size > 0) rest = ceil_div(rest, size);
    }
    if (unknown_axes == 1 && which != none) sizes[which] = rest;
  }
  return sizes;
}

Index Preparation::number_of(const Sizes& sizes) const {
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
  return number;
}

Index Preparation::with_batch(Index number, Index batch) const {
  Index stride = 1;
  for (int i = 0; i < batch_; ++i) stride *= varying_[i].size + 1;
  return number + (batch - number / stride % (varying_[batch_].size + 1)) * stride;
}

Index Preparation::part_size(Index number, Index rest) const {
  Index size = 1;
  while (size * part_ratio <= rest && is_part(with_batch(number, size * part_ratio))) size *= part_ratio;
  return size;
}

void Preparation::check_input(std::size_t position, const InputBuffer& input, const Sizes& sizes) const {
  const DType dtype = input.tensor_ != nullptr ? input.tensor_->dtype() : input.dtype_;
  const std::optional<std::span<const Index>> dims = dims_of(input);
  const auto size_of_axis = [&](const Axis& axis) { return axis.size_at(sizes); };
  const bool has_shape = !dims || std::ranges::equal(*dims, feed_axes_[position], {}, {}, size_of_axis);
  Index expected_size = 1;
  for (const Axis& axis : feed_axes_[position]) expected_size *= size_of_axis(axis);
  if (same_storage(dtype, feed_dtype(position)) && size_of_input(input) == expected_size && has_shape) return;
  fail(Code::invalid_argument, "the feed {} must be {} {}, but is {} {}", quote(names_.feeds[position]),
       feed_dtype(position), feed_dims(position, sizes), dtype,
       has_shape ? detail::format("with {} elements", size_of_input(input)) : text_of(*dims));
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
  Sizes sizes;  // none is read unless some vary, and clearing them all would show in the time of a tiny model
  if (!varying_.empty()) sizes = sizes_of(inputs);
  const Index number = varying_.empty() && !variants_[0].error ? 0 : number_of(sizes);
  const Variant& variant = variants_[number];
  const bool is_whole = variant.schedule != nullptr;
  const Schedule& schedule = is_whole ? *variant.schedule : *variants_[with_batch(number, 1)].schedule;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Tensor* const tensor = inputs[i].tensor_;
    const bool fits =
        varying_.empty() && tensor != nullptr && has_form(*tensor, schedule.feed(i).dtype, schedule.feed(i).shape);
    if (!fits) check_input(i, inputs[i], sizes);
  }
  const auto is_on_device = [](const auto& buffer) {
    return buffer.tensor_ != nullptr && *buffer.tensor_ && !buffer.tensor_->is_on_host();
  };
  const std::optional<StepGate::Pass> pass = pass_gate(*plan_, control);
  const bool is_as_prepared =
      plan_->is_current() && control.options.results_on == nullptr && std::ranges::none_of(inputs, is_on_device);
  const bool stays_on_host = is_as_prepared && std::ranges::none_of(outputs, is_on_device);
  bool needs_tensors = variant.needs_tensors || !stays_on_host;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const BufferAssignment& fetch = schedule.fetch(i);
    const Shape& shape = is_whole ? fetch.shape : variant.fetch_shapes[i];
    if (outputs[i].tensor_ != nullptr) {
      needs_tensors = needs_tensors || !has_form(*outputs[i].tensor_, fetch.dtype, shape);
    } else if (fetch.kind != BufferAssignment::Kind::dynamic) {
      check_room(i, outputs[i], fetch.dtype, shape);
    } else {
      fail(Code::invalid_argument, "the shape of the fetch {} depends on the data, so its output must be a Tensor",
           quote(names_.fetches[i]));
    }
  }
  if (!needs_tensors) {
    is_whole ? run_in_place(variant, inputs, outputs, control)
             : run_in_parts(number, sizes[batch_], inputs, outputs, control);
  } else if (!is_whole && stays_on_host) {
    run_in_parts_to_new_tensors(number, sizes[batch_], inputs, outputs, control);
  } else {
    run_through_tensors(is_as_prepared ? variant.schedule.get() : nullptr, sizes, inputs, outputs, control);
  }
}

bool Preparation::lands_on_an_input(std::size_t fetch, std::span<const InputBuffer> inputs,
                                    std::span<const OutputBuffer> outputs, const Schedule& schedule,
                                    Index repeats) const {
  const void* const target = data_of(outputs[fetch]);
  const std::size_t bytes = schedule.fetch(fetch).bytes() * repeats;
  for (std::size_t other = 0; other < fetch; ++other) {
    if (!overlap(target, bytes, data_of(outputs[other]), schedule.fetch(other).bytes() * repeats)) continue;
    fail(Code::invalid_argument, "the outputs for {} and {} overlap", quote(names_.fetches[other]),
         quote(names_.fetches[fetch]));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (repeats == 1 && schedule.fetches[fetch].updated_feed == i && target == data_of(inputs[i])) continue;
    if (overlap(target, bytes, data_of(inputs[i]), size_of_input(inputs[i]) * size_of(feed_dtype(i)))) return true;
  }
  return false;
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
    frame.set_fetch(i, data_of(outputs[i]));
    if (!lands_on_an_input(i, inputs, outputs, schedule, 1)) continue;
    frame.set_fetch(i, std::exchange(staging, staging + round_up(schedule.fetch(i).bytes(), Buffer::alignment)));
    any_waits = true;
  }

  execute_into_fetches(run, schedule);
  for (std::size_t i = 0; any_waits && i < outputs.size(); ++i) {
    if (frame.fetch_address(i) == data_of(outputs[i])) continue;
    copy_elements(schedule.fetch(i).dtype, frame.fetch_address(i), data_of(outputs[i]), schedule.fetch(i).shape.size());
  }
}

void Preparation::run_in_parts(Index number, Index batch, std::span<const InputBuffer> inputs,
                               std::span<const OutputBuffer> outputs, RunControl& control) const {
  const Schedule& one = *variants_[with_batch(number, 1)].schedule;
  const ScratchpadPool::Lease lease =
      plan_->resources().scratchpads->lease(control.options.workspace, scratchpad_.get());
  std::byte* const memory = lease.pad->memory(variants_[number].memory_bytes, control.limits.budget);

  // If a result would land on an input, they all wait at the start of the workspace until the last part has run.
  bool waits = false;
  for (std::size_t i = 0; i < outputs.size(); ++i) waits = lands_on_an_input(i, inputs, outputs, one, batch) || waits;
  const auto staging = [&](std::size_t fetch) {
    std::byte* start = memory;
    for (std::size_t i = 0; i < fetch; ++i) start += round_up(one.fetch(i).bytes() * batch, Buffer::alignment);
    return start;
  };

  for (Index first = 0; first < batch;) {
    const Index count = part_size(number, batch - first);
    const Schedule& schedule = *variants_[with_batch(number, count)].schedule;
    Run run(*plan_, schedule, staging(outputs.size()), *lease.pad, control);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const bool has_batch = !feed_axes_[i].empty() && feed_axes_[i].front().varying == batch_;
      const std::size_t skipped = has_batch ? first * one.feed(i).bytes() : 0;
      run.frame().set_feed(i, static_cast<const std::byte*>(data_of(inputs[i])) + skipped);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      std::byte* const result = waits ? staging(i) : static_cast<std::byte*>(data_of(outputs[i]));
      run.frame().set_fetch(i, result + first * one.fetch(i).bytes());
    }
    execute_into_fetches(run, schedule);
    first += count;
  }
  for (std::size_t i = 0; waits && i < outputs.size(); ++i) {
    copy_elements(one.fetch(i).dtype, staging(i), data_of(outputs[i]), one.fetch(i).shape.size() * batch);
  }
}

/// The tensors that have another shape than their results are replaced only afterwards, since they may be inputs too.
void Preparation::run_in_parts_to_new_tensors(Index number, Index batch, std::span<const InputBuffer> inputs,
                                              std::span<const OutputBuffer> outputs, RunControl& control) const {
  const Schedule& one = *variants_[with_batch(number, 1)].schedule;
  std::vector<Tensor> results(outputs.size());
  std::vector<OutputBuffer> targets(outputs.begin(), outputs.end());
  Reservation reservation(control.limits.budget);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Shape& shape = variants_[number].fetch_shapes[i];
    if (outputs[i].tensor_ == nullptr || has_form(*outputs[i].tensor_, one.fetch(i).dtype, shape)) continue;
    reservation.add(control.limits.budget.check_tensor(one.fetch(i).dtype, shape));
    targets[i] = results[i] = Tensor::uninitialized(one.fetch(i).dtype, shape);
  }
  run_in_parts(number, batch, inputs, targets, control);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (results[i]) *outputs[i].tensor_ = std::move(results[i]);
  }
}

void Preparation::run_through_tensors(const Schedule* schedule, const Sizes& sizes, std::span<const InputBuffer> inputs,
                                      std::span<const OutputBuffer> outputs, RunControl& control) const {
  std::vector<Feed> feeds;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Address data = inputs[i].tensor_ != nullptr ? address_of(*inputs[i].tensor_) : inputs[i].data_;
    feeds.push_back({names_.feeds[i], borrow_at(feed_dtype(i), feed_dims(i, sizes), data)});
  }
  const auto feed_at = [&](std::size_t i) -> const Tensor& { return feeds[i].value; };
  const auto take = [&](std::size_t i, const Tensor& result) {
    Tensor* const tensor = outputs[i].tensor_;
    if (tensor == nullptr || !has_form(*tensor, result.dtype(), result.shape()) || !tensor->is_on_host()) return false;
    copy_elements(result.dtype(), result.data(), data_of(outputs[i]), result.size());
    return true;
  };
  const std::vector<Tensor> results =
      schedule != nullptr
          ? run_on_tensors(*plan_, *schedule, feed_at, control, scratchpad_.get(), take)
          : run_on_tensors(*session_->plan_for(signature_, feeds, names_.fetches, names_.targets, &control), feed_at,
                           control);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& result = results[i];
    if (!result) continue;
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

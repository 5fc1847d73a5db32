// Binds the schedules of a prepared call: one for each combination of its sizes, or for enough parts of its batch.

#include "../ir/batch_independence.hpp"
#include "preparation.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

/// A bound step takes about a kilobyte. A call that would have more than so many looks for a batch to run in parts.
constexpr Index affordable_steps = 32'768;

/// How many schedules that is. It does not depend on the executor or the limits, and so neither do the results.
Index affordable_schedules(const Program& program) {
  Index steps = 0;
  program.for_each_part([&](const Program& part) { steps += std::ssize(part.steps); });
  constexpr Index least_steps = 4;  // what a schedule costs by itself
  constexpr Index least_schedules = 32;
  return std::max(affordable_steps / (steps + least_steps), least_schedules);
}

}  // namespace

void Preparation::bind_variants() {
  Index count = 1;
  for (const Dimension& dimension : varying_) {
    count *= std::min(dimension.size, max_combinations) + 1;
    if (count <= max_combinations) continue;
    fail(Code::resource_exhausted,
         "the bounds allow more combinations of sizes than the limit of {}, or of {} with a batch of independent "
         "examples",
         PreparedCall::max_variants, max_combinations);
  }
  const Index affordable = affordable_schedules(plan_->program());
  const std::string why_whole = count > affordable ? find_batch() : "";
  try {
    check_schedule_count(batch_ == none ? count : count / (varying_[batch_].size + 1));
    reservation_.add(count * sizeof(Variant));
    variants_.resize(count);
    if (batch_ != none) bind_parts(affordable / 2);
    for (Index number = 0; number < count; ++number) {
      if (variants_[number].schedule != nullptr || variants_[number].error != nullptr) continue;
      batch_ != none&& is_part(with_batch(number, 1)) ? compose_variant(number) : bind_variant(number);
    }
  } catch (const Error&) {
    if (count <= affordable) throw;
    rethrow_in(detail::format("preparing {} combinations of sizes{}; lower the bounds", count, why_whole));
  }

  bool any_is_of_use = false;
  for (Index number = 0; number < count; ++number) {
    const Sizes sizes = sizes_at(number);
    const bool is_empty = std::ranges::count(std::span(sizes).first(varying_.size()), 0) > 0;
    any_is_of_use = any_is_of_use || (!is_empty && variants_[number].error == nullptr);
    memory_bytes_ = std::max(memory_bytes_, variants_[number].memory_bytes);
  }
  if (!any_is_of_use) throw Error(*variants_.back().error);
}

void Preparation::check_schedule_count(Index count) {
  if (count <= PreparedCall::max_variants) return;
  fail(Code::resource_exhausted, "more combinations of sizes must be bound than the limit of {}",
       PreparedCall::max_variants);
}

/// Sets `batch_` if the examples along some varying dimension are independent. If not, it returns words that say why.
std::string Preparation::find_batch() {
  if (plan_->devices().if_partitioning() != nullptr || names_.fetches.empty()) return "";
  // The plan's own program is fused, and the proof knows only TensorFlow's ops.
  const Program program = session_->runnable_program(signature_, names_);
  Sizes unknown;
  unknown.fill(unknown_dim);
  const std::vector<Fact> feeds = feed_facts(unknown);
  std::string why_not;
  for (int dimension = 0; dimension < std::ssize(varying_); ++dimension) {
    std::vector<bool> has_batch;
    bool can_be_cut = true;
    for (const std::vector<Axis>& axes : feed_axes_) {
      const PartialShape& declared = program.feeds[has_batch.size()].declared_shape;
      has_batch.push_back(!axes.empty() && axes.front().varying == dimension);
      const bool is_fixed = has_batch.back() && declared.rank() > 0 && is_known(declared[0]);
      const Index mentions = std::ranges::count(axes, dimension, &Axis::varying);
      can_be_cut = can_be_cut && !is_fixed && mentions == (has_batch.back() ? 1 : 0);
    }
    if (!can_be_cut) continue;
    const std::optional<std::string> coupling = find_batch_coupling(program, feeds, has_batch);
    if (!coupling) {
      batch_ = dimension;
      return "";
    }
    why_not = ", each by itself since " + *coupling + " may mix the examples of a batch";
  }
  return why_not;
}

/// Binds one example at each combination of the other sizes, and up to `most_larger` larger parts. Those go to the
/// smallest inputs, since a run on little data spends most of its time on loading the weights.
void Preparation::bind_parts(Index most_larger) {
  std::vector<std::pair<Index, Index>> larger;  // the product of the sizes, and the number of the variant
  const Index bound = varying_[batch_].size;
  for (Index number = 0; number < std::ssize(variants_); ++number) {
    const Sizes sizes = sizes_at(number);
    if (sizes[batch_] != 1) continue;
    bind_variant(number);
    Index volume = 1;
    for (std::size_t i = 0; i < varying_.size(); ++i) volume *= sizes[i];
    for (Index part = 1; part < bound && is_part(number);) {
      part = std::min(part * part_ratio, bound);
      larger.emplace_back(volume * part, with_batch(number, part));
    }
  }
  std::ranges::sort(larger);
  for (Index i = 0; i < std::min(most_larger, std::ssize(larger)); ++i) bind_variant(larger[i].second);
}

/// A model may take only some sizes, such as none shorter than its filter. So an error is kept for the runs that use
/// these sizes, and does not fail the preparation.
void Preparation::bind_variant(Index number) {
  check_schedule_count(++bound_count_);
  const std::vector<Fact> feeds = feed_facts(sizes_at(number));
  Variant& variant = variants_[number];
  try {
    variant.schedule = std::make_unique<const Schedule>(plan_->new_schedule(feeds));
  } catch (const Error& error) {
    if (error.code() == Code::resource_exhausted) throw;
    reservation_.add(sizeof(Error) + 2 * error.message().size());
    variant.error = std::make_unique<const Error>(error);
    return;
  }
  const Schedule& schedule = *variant.schedule;
  reservation_.add(schedule.estimated_bytes());
  variant.memory_bytes = schedule.frame_bytes();
  variant.needs_tensors = std::ranges::count(feeds, DType::string, &Fact::dtype) > 0;
  for (std::size_t i = 0; i < schedule.fetches.size(); ++i) {
    const BufferAssignment& fetch = schedule.fetch(i);
    variant.memory_bytes += round_up(fetch.bytes(), Buffer::alignment);
    if (fetch.kind == BufferAssignment::Kind::dynamic || fetch.dtype == DType::string) variant.needs_tensors = true;
  }
  lists_.count = std::max(lists_.count, schedule.lists.count);
  lists_.include(schedule.lists.each);
}

/// Works out what a variant that runs in parts gives and needs.
void Preparation::compose_variant(Index number) {
  const Index batch = sizes_at(number)[batch_];
  Variant& variant = variants_[number];
  for (Index rest = batch; rest > 0;) {
    const Index part = part_size(number, rest);
    variant.memory_bytes = std::max(variant.memory_bytes, variants_[with_batch(number, part)].schedule->frame_bytes());
    rest %= part;
  }
  const Schedule& one = *variants_[with_batch(number, 1)].schedule;
  variant.fetch_shapes.reserve(one.fetches.size());
  for (std::size_t i = 0; i < one.fetches.size(); ++i) {
    const Shape& shape = one.fetch(i).shape;
    reservation_.add(sizeof(Shape) + (shape.rank() + 2) * sizeof(Index));
    variant.fetch_shapes.emplace_back(with_dim(shape.dims(), 0, shape[0] * batch));
    variant.memory_bytes += round_up(one.fetch(i).bytes() * batch, Buffer::alignment);
  }
}

Preparation::Sizes Preparation::sizes_at(Index number) const {
  Sizes sizes{};
  for (std::size_t i = 0; i < varying_.size(); number /= varying_[i++].size + 1)
    sizes[i] = number % (varying_[i].size + 1);
  return sizes;
}

std::vector<Fact> Preparation::feed_facts(const Sizes& sizes) const {
  std::vector<Fact> feeds(feed_axes_.size());
  for (std::size_t i = 0; i < feeds.size(); ++i) feeds[i] = {feed_dtype(i), feed_dims(i, sizes)};
  return feeds;
}

Dims Preparation::feed_dims(std::size_t feed, const Sizes& sizes) const {
  Dims dims;
  for (const Axis& axis : feed_axes_[feed]) dims.push_back(axis.size_at(sizes));
  return dims;
}

}  // namespace runnel::detail

#include "preparation.hpp"

#include <algorithm>
#include <cstring>
#include <set>

namespace runnel::detail {

Preparation::Preparation(std::shared_ptr<SessionState> session, const CallSpec& spec,
                         std::shared_ptr<Scratchpad> scratchpad)
    : session_(std::move(session)),
      signature_(session_->signature(spec.signature)),
      names_{{}, spec.fetches, spec.targets},
      scratchpad_(std::move(scratchpad)) {
  session_->check_open();
  const DeviceTurn turn(session_->resources().engine.devices());
  std::vector<Feed> feeds;
  for (const CallSpec::Feed& feed : spec.feeds) feeds.push_back({names_.feeds.emplace_back(feed.name), {}});
  plan_ = session_->plan_for(signature_, feeds, spec.fetches, spec.targets);
  std::ranges::for_each(plan_->written_variables(), &Variable::expect_changes);
  std::ranges::for_each(plan_->program().variables, &Variable::expect_to_stay);
  // either of those may have outdated the plan
  plan_ = session_->plan_for(signature_, feeds, spec.fetches, spec.targets);
  for (const Program::Input& input : plan_->program().feeds) {
    feed_axes_.push_back(axes_of(spec.feeds[feed_axes_.size()], input.declared_shape));
  }
  bind_variants();
  reserve(*scratchpad_);
  const auto largest = std::find_if(variants_.rbegin(), variants_.rend(), [](const Variant& v) { return !v.error; });
  warm_up(*largest->schedule);
}

std::vector<Preparation::Axis> Preparation::axes_of(const CallSpec::Feed& feed, const PartialShape& declared) {
  std::vector<Axis> axes;
  if (feed.shape.empty()) {
    require(!declared.has_rank() || declared.is_complete(),
            "the feed {} needs a shape, since the model declares only {}", quote(feed.name), declared);
    for (const Index size : declared.dims()) axes.push_back({size});
  }
  for (const Dimension& dimension : feed.shape) {
    require(dimension.size >= (dimension.varies ? 1 : 0), "the feed {} cannot have a {} of {}", quote(feed.name),
            dimension.varies ? "bound" : "dimension", dimension.size);
    axes.push_back({dimension.size});
    if (!dimension.varies) continue;
    auto known = std::ranges::find(varying_, dimension.name, &Dimension::name);
    if (known == varying_.end()) known = varying_.insert(known, dimension);
    require(known->size == dimension.size,
            "the dimensions named {} have the bounds {} and {}; give different dimensions different names",
            quote(dimension.name), known->size, dimension.size);
    axes.back().varying = static_cast<int>(known - varying_.begin());
  }
  return axes;
}

void Preparation::bind_variants() {
  Index count = 1;
  for (const Dimension& dimension : varying_) {
    count *= std::min(dimension.size, PreparedCall::max_variants) + 1;
    if (count <= PreparedCall::max_variants) continue;
    fail(Code::resource_exhausted, "the bounds allow more combinations of sizes than the limit of {}",
         PreparedCall::max_variants);
  }
  variants_.reserve(count);
  bool any_is_of_use = false;
  for (Index number = 0; number < count; ++number) {
    Sizes sizes{};
    bool is_empty = false;
    for (Index rest = number, i = 0; i < std::ssize(varying_); rest /= varying_[i++].size + 1) {
      sizes[i] = rest % (varying_[i].size + 1);
      is_empty = is_empty || sizes[i] == 0;
    }
    const Variant& variant = variants_.emplace_back(bind_variant(sizes));
    if (variant.error) continue;
    any_is_of_use = any_is_of_use || !is_empty;
    memory_bytes_ = std::max(memory_bytes_, variant.memory_bytes);
    lists_.count = std::max(lists_.count, variant.schedule->lists.count);
    lists_.include(variant.schedule->lists.each);
  }
  if (!any_is_of_use) throw Error(*variants_.back().error);
}

/// A model may take only some sizes, such as none shorter than its filter. So an error is kept for the runs that use
/// these sizes, and does not fail the preparation.
Preparation::Variant Preparation::bind_variant(const Sizes& sizes) {
  const Program& program = plan_->program();
  std::vector<Fact> feeds;
  for (const std::vector<Axis>& axes : feed_axes_) {
    Dims dims;
    for (const Axis& axis : axes) dims.push_back(axis.varying == none ? axis.size : sizes[axis.varying]);
    const DType dtype = program.values[program.feeds[feeds.size()].value].dtype;
    require(dtype != DType::invalid, "the graph does not tell the dtype of the feed {}",
            quote(names_.feeds[feeds.size()]));
    feeds.push_back({dtype, Shape(dims)});
  }
  Variant variant;
  try {
    const Schedule& schedule = variant.schedule.emplace(plan_->new_schedule(feeds));
    variant.memory_bytes = schedule.frame_bytes();
    variant.needs_tensors = std::ranges::count(feeds, DType::string, &Fact::dtype) > 0;
    for (std::size_t i = 0; i < schedule.fetches.size(); ++i) {
      const BufferAssignment& fetch = schedule.fetch(i);
      variant.memory_bytes += round_up(fetch.bytes(), Buffer::alignment);
      if (fetch.kind == BufferAssignment::Kind::dynamic || fetch.dtype == DType::string) variant.needs_tensors = true;
    }
  } catch (const Error& error) {
    if (error.code() == Code::resource_exhausted) throw;
    variant.error = error;
  }
  return variant;
}

void Preparation::reserve(Scratchpad& scratchpad) const {
  const Occupancy::Hold reservation = scratchpad.occupancy.acquire("workspace");
  const MemoryBudget& budget = session_->limits().budget;
  std::memset(scratchpad.memory(memory_bytes_, budget), 0, memory_bytes_);  // so that the system maps its pages now
  scratchpad.lists.reserve(lists_, budget);
}

/// Runs on zeros, which brings the code and the weights into the caches. Steps that have an effect are left out, and
/// so it does not matter how it ends.
void Preparation::warm_up(const Schedule& schedule) const {
  const MemoryBudget& budget = session_->limits().budget;
  std::vector<Tensor> feeds;
  std::vector<Tensor> results;
  for (std::size_t i = 0; i < schedule.feeds.size(); ++i) {
    feeds.push_back(budget.zeros(schedule.feed(i).dtype, schedule.feed(i).shape));
  }
  for (std::size_t i = 0; i < schedule.fetches.size(); ++i) {
    const BufferAssignment& fetch = schedule.fetch(i);
    results.push_back(fetch.kind == BufferAssignment::Kind::dynamic ? Tensor()
                                                                    : budget.zeros(fetch.dtype, fetch.shape));
  }
  const std::vector<InputBuffer> inputs(feeds.begin(), feeds.end());
  const std::vector<OutputBuffer> outputs(results.begin(), results.end());
  const RunOptions options{.timeout = std::chrono::milliseconds(50)};
  RunControl control{.limits = session_->limits(), .options = options, .is_warm_up = true};
  constexpr int most_runs = 8;
  for (int i = 0; i < most_runs && status_of([&] { run(inputs, outputs, control); }).ok();) ++i;
}

const Shape& Preparation::output_shape(std::size_t fetch, std::span<const Index> sizes) const {
  require(fetch < names_.fetches.size(), "the call has no fetch {}: it has {}", fetch, names_.fetches.size());
  require(sizes.empty() || sizes.size() == varying_.size(), "the call has {} varying dimensions, not {}",
          varying_.size(), sizes.size());
  Sizes chosen{};
  for (std::size_t i = 0; i < varying_.size(); ++i) chosen[i] = sizes.empty() ? varying_[i].size : sizes[i];
  const BufferAssignment& place = variant_at(chosen).schedule->fetch(fetch);
  if (place.kind == BufferAssignment::Kind::dynamic) {
    fail(Code::failed_precondition, "the shape of the fetch {} depends on the data", quote(names_.fetches[fetch]));
  }
  return place.shape;
}

std::vector<std::string> Preparation::allocating_nodes() const {
  std::set<std::string> names;
  for (const Variant& variant : variants_) {
    if (variant.error) continue;
    for (const Step* step : variant.schedule->allocating_steps) names.insert(step->operation->name);
    for (std::size_t i = 0; i < names_.feeds.size(); ++i) {
      if (variant.schedule->feed(i).dtype == DType::string) names.insert(names_.feeds[i]);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace runnel::detail

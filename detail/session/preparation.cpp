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
      reservation_(session_->limits().budget),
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
    require(feed_dtype(feed_axes_.size() - 1) != DType::invalid, "the graph does not tell the dtype of the feed {}",
            quote(names_.feeds[feed_axes_.size() - 1]));
  }
  bind_variants();
  reserve(*scratchpad_);
  const auto largest =
      std::find_if(variants_.rbegin(), variants_.rend(), [](const Variant& v) { return v.schedule != nullptr; });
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
  const Variant& variant = variants_[number_of(chosen)];
  if (variant.schedule == nullptr) return variant.fetch_shapes[fetch];
  const BufferAssignment& place = variant.schedule->fetch(fetch);
  if (place.kind == BufferAssignment::Kind::dynamic) {
    fail(Code::failed_precondition, "the shape of the fetch {} depends on the data", quote(names_.fetches[fetch]));
  }
  return place.shape;
}

std::vector<std::string> Preparation::allocating_nodes() const {
  std::set<std::string> names;
  for (const Variant& variant : variants_) {
    if (variant.schedule == nullptr) continue;
    for (const Step* step : variant.schedule->allocating_steps) names.insert(step->operation->name);
    for (std::size_t i = 0; i < names_.feeds.size(); ++i) {
      if (variant.schedule->feed(i).dtype == DType::string) names.insert(names_.feeds[i]);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace runnel::detail

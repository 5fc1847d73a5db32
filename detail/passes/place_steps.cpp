#include "../ir/colocation.hpp"
#include "pipeline.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace runnel::detail {
namespace {

void refuse_if_collective(const Step& step) {
  const Ranks* const ranks = step.op().ranks;
  if (ranks == nullptr) return;
  fail(Code::not_found, "{}: no device of this session has a kernel for {}; the GPUs of runnel::cuda do",
       step.operation->description(), ranks->other_op);
}

using Assignments = std::map<const Step*, Assignment>;

/// Places steps that must be on one device. Binding may still move one to the CPU, for its dtypes or shapes.
class GroupPlacer {
 public:
  GroupPlacer(const DeviceSet& devices, Colocation::Request request)
      : devices_(&devices), request_(std::move(request)) {
    ranked_.resize(devices.all().size());
    std::iota(ranked_.begin(), ranked_.end(), 0);
    std::ranges::sort(ranked_, {}, [this](DeviceId id) { return std::pair(distance(id), id); });
    if (!devices.is_soft()) std::erase_if(ranked_, [this](DeviceId id) { return distance(id) > 0; });
  }

  void place(std::vector<const Step*> steps, Assignments& assignments) const {
    const auto apart = std::ranges::partition(steps, [this](const Step* step) { return !goes_apart(*step); });
    for (const Step* const& step : apart) place_together({&step, 1}, assignments);
    place_together({steps.begin(), apart.begin()}, assignments);
  }

 private:
  /// TensorFlow colocates a gradient's arithmetic on shapes and indices with the op itself, and its "GPU kernels" for
  /// that compute on the host. So such a step must not take its whole group to the CPU.
  bool goes_apart(const Step& step) const {
    const auto is_index = [](DType dtype) { return dtypes::indices.contains(dtype); };
    return devices_->is_soft() && !takes(ranked_.front(), step) && step.operation->is_pure() &&
           std::ranges::all_of(step.operation->output_dtypes, is_index);
  }

  void place_together(std::span<const Step* const> steps, Assignments& assignments) const {
    const auto takes_all = [&](DeviceId id) {
      return std::ranges::all_of(steps, [&](const Step* step) { return takes(id, *step); });
    };
    const auto chosen = std::ranges::find_if(ranked_, takes_all);
    if (chosen != ranked_.end()) {
      for (const Step* step : steps) assignments[step] = {*chosen, is_required(), reason(*chosen, *step)};
    } else if (devices_->is_soft() && steps.size() > 1) {
      for (const Step* const& step : steps) place_together({&step, 1}, assignments);
    } else {
      refuse(steps);
    }
  }

  /// Ranks a device: 0 if it matches the request, 1 if it only has the requested type, and otherwise 2.
  int distance(DeviceId id) const {
    const DeviceName& name = (*devices_)[id].name;
    return request_.device.agrees_with(name) ? 0 : (request_.device.type == name.type ? 1 : 2);
  }

  bool takes(DeviceId id, const Step& step) const { return devices_->kernel(id, *step.operation->kernel) != nullptr; }
  bool is_required() const { return !devices_->is_soft() && request_.device.type; }

  std::string_view reason(DeviceId chosen, const Step& step) const {
    if (chosen == ranked_.front()) return distance(chosen) == 0 ? "" : "the device that it asks for is not there";
    return takes(ranked_.front(), step) ? "it is colocated with a node that has no kernel on the preferred device"
                                        : "the preferred device has no kernel for the op";
  }

  [[noreturn]] void refuse(std::span<const Step* const> steps) const {
    const std::string asked =
        detail::format("the node {} asks for {}", quote(request_.node), quote(to_string(request_.device)));
    if (ranked_.empty()) {
      std::vector<std::string> names;
      for (const DeviceSet::Device& device : devices_->all()) names.push_back(to_string(device.name));
      fail(Code::invalid_argument, "{}, but soft placement is off, and the devices are {}", asked, join(names));
    }
    const auto is_taken = [this](const Step* step) { return takes(ranked_.front(), *step); };
    const Step& step = **std::ranges::find_if_not(steps, is_taken);
    if (std::ranges::count(devices_->all(), nullptr, &DeviceEntry::collectives) == std::ssize(devices_->all())) {
      refuse_if_collective(step);
    }
    fail(Code::invalid_argument, "{}: {} has no kernel for it, {}, and soft placement is off",
         step.operation->description(), (*devices_)[ranked_.front()].short_name, asked);
  }

  const DeviceSet* devices_;
  Colocation::Request request_;
  std::vector<DeviceId> ranked_;
};

}  // namespace

void PlaceSteps::run(Rewriter& rewriter, const PassContext& context) {
  Colocation* const colocation = context.colocation;
  std::map<DeviceRequestId, std::vector<const Step*>> groups;
  rewriter.program().for_each_part([&](const Program& part) {
    for (const Step& step : part.steps) {
      if (!step.is<Step::Compute>()) continue;
      colocation != nullptr ? groups[colocation->group(step.requested_device)].push_back(&step)
                            : refuse_if_collective(step);
    }
  });
  if (colocation == nullptr) return;  // each step is on device 0 already

  const DeviceSet& devices = *context.environment.devices;
  Assignments assignments;
  for (const auto& [group, steps] : groups)
    GroupPlacer(devices, colocation->request_of(group)).place(steps, assignments);
  rewriter.rewrite_each_part([&](Rewriter& part) {
    for (const StepId id : part.steps()) {
      // The host runs all control flow.
      part.edit(id).assignment = assignments.try_emplace(&part.step(id), Assignment{devices.host_id()}).first->second;
    }
  });
}

}  // namespace runnel::detail

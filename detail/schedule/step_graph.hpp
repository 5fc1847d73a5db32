#pragma once

// Describes a schedule for `RunMetadata`: as partition graphs, and as a list of the devices that steps run on.

#include "../devices/device_set.hpp"
#include "schedule.hpp"

#include <runnel/executors/run_options.hpp>

namespace runnel::detail {

/// A graph for each device that takes part, with a node for each step, to be read and not to be run. A loop is one
/// node. An input in the host's memory may name a node of another graph.
std::vector<Graph> partition_graphs(const Schedule& schedule, const DeviceSet& devices);

void list_placement(const Schedule& schedule, const DeviceSet& devices, std::vector<Placement>& report);

}  // namespace runnel::detail

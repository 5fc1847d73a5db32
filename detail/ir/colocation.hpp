#pragma once

#include "../devices/device_set.hpp"

#include <runnel/graph/graph.hpp>

#include <string>
#include <vector>

namespace runnel::detail {

/// The number of a node's request for a device. The nodes of a graph, or of one call, have consecutive numbers.
using DeviceRequestId = int;

/// Records the devices that nodes request, and the groups of nodes that must share a device. A device name is parsed
/// only when a run needs a node of its group.

class Colocation {
 public:
  explicit Colocation(const DeviceSet& devices) : devices_(&devices) {}

  /// Adds the nodes of the graph or of one call, joined as their `_class` says. Returns the first one's number.
  DeviceRequestId add_nodes(const Graph& graph, const std::string& prefix, DeviceRequestId caller);
  /// Puts a node that uses a variable or a table in the group of that resource, whose request wins over the node's own.
  void follow(DeviceRequestId user, DeviceRequestId resource);

  DeviceRequestId group(DeviceRequestId device_request);

  struct Request {
    DeviceName device{};
    std::string node{};  // the node that requested the device, for error messages
  };
  /// Merges the requests of a group's members. If they conflict, the first wins under soft placement; otherwise this
  /// fails.
  Request request_of(DeviceRequestId group) const;

 private:
  struct DeviceRequest {
    std::string node;
    std::string device;
    DeviceRequestId caller;
    DeviceRequestId parent;
    DeviceRequestId next_member;  // the members of a group form a circular list
    bool is_soft = false;         // it yields to the other members, as if soft placement were on
  };

  void join(DeviceRequestId a, DeviceRequestId b);
  DeviceName parsed(const DeviceRequest& device_request) const;

  const DeviceSet* devices_;
  std::vector<DeviceRequest> requests_;
};

/// With one CPU and no soft placement, fails unless the node asks for that CPU or for nothing.
void require_asks_for_host(const Node& node, const DeviceSet& devices);

}  // namespace runnel::detail

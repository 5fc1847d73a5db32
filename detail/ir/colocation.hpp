#pragma once

#include "../devices/device_set.hpp"

#include <runnel/graph/graph.hpp>

#include <string>
#include <vector>

namespace runnel::detail {

/// The number of a node's request for a device. The nodes of a graph, or of one call, are numbered in a row.
using DeviceRequestId = int;

/// The devices that nodes ask for, and which nodes must share one. A name is read only once a run needs its group.

class Colocation {
 public:
  explicit Colocation(const DeviceSet& devices) : devices_(&devices) {}

  /// Adds the nodes of the graph or of one call, joined as their `_class` says. Returns the first one's number.
  DeviceRequestId add_nodes(const Graph& graph, const std::string& prefix, DeviceRequestId caller);
  /// A node that uses a variable or a table goes where that is, whatever it asks for.
  void follow(DeviceRequestId user, DeviceRequestId resource);

  DeviceRequestId group(DeviceRequestId device_request);

  struct Request {
    DeviceName device{};
    std::string node{};  // that asks for it
  };
  /// What the members of a group ask for together. If they clash, the first wins with soft placement, and it fails
  /// without.
  Request request_of(DeviceRequestId group) const;

 private:
  struct DeviceRequest {
    std::string node;
    std::string device;
    DeviceRequestId caller;
    DeviceRequestId parent;
    DeviceRequestId next_member;  // in a ring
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

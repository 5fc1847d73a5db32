#pragma once

#include "../devices/device_set.hpp"

#include <runnel/graph/graph.hpp>

#include <string>
#include <vector>

namespace runnel::detail {

/// What a node asks of the placer. A graph's nodes are numbered in a row.
using DeviceRequestId = int;

/// The devices that nodes ask for, and which nodes must share one. A name is read only once a run needs its group.
/// What lowering calls is virtual, so that a program with one CPU does not link it.
class Colocation {
 public:
  explicit Colocation(const DeviceSet& devices) : devices_(&devices) {}
  Colocation(const Colocation&) = delete;
  Colocation& operator=(const Colocation&) = delete;
  Colocation(Colocation&&) = delete;
  Colocation& operator=(Colocation&&) = delete;
  virtual ~Colocation() = default;

  /// Adds the nodes of the graph or of one call, joined as their `_class` says. Returns the first one's number.
  virtual DeviceRequestId add_nodes(const Graph& graph, const std::string& prefix, DeviceRequestId caller);
  /// A node that uses a variable or a table goes where that is, whatever it asks for.
  virtual void follow(DeviceRequestId user, DeviceRequestId resource);

  DeviceRequestId group(DeviceRequestId device_request);

  struct Request {
    DeviceName device{};
    std::string node{};  // that asks for it
  };
  /// What the members of a group ask for together. With soft placement the first has its way, and else a clash fails.
  Request request_of(DeviceRequestId group) const;

 private:
  struct DeviceRequest {
    std::string node;
    std::string device;
    DeviceRequestId caller;
    DeviceRequestId parent;
    DeviceRequestId next_member;  // in a ring
    bool gives_way = false;
  };

  void join(DeviceRequestId a, DeviceRequestId b);
  DeviceName parsed(const DeviceRequest& device_request) const;

  const DeviceSet* devices_;
  std::vector<DeviceRequest> requests_;
};

}  // namespace runnel::detail

#include "colocation.hpp"

#include "program.hpp"

#include <algorithm>
#include <map>
#include <variant>

namespace runnel::detail {

DeviceRequestId Colocation::add_nodes(const Graph& graph, const std::string& prefix, DeviceRequestId caller) {
  const auto first = static_cast<DeviceRequestId>(requests_.size());
  std::map<std::string_view, DeviceRequestId> named;  // a group may be named for a node that has been cut out
  for (const Node& node : graph.nodes()) {
    const auto id = static_cast<DeviceRequestId>(requests_.size());
    requests_.push_back({prefix + node.name, devices_->asked_by(node), caller, id, id});
  }
  for (DeviceRequestId id = first; id < std::ssize(requests_); ++id) {
    const auto* classes = std::get_if<std::vector<std::string>>(graph.nodes()[id - first].attributes.find("_class"));
    if (classes == nullptr) continue;
    for (const std::string_view entry : *classes) {
      constexpr std::string_view location = "loc:@";
      if (!entry.starts_with(location)) continue;
      const Node* other = graph.find(entry.substr(location.size()));
      join(id, other != nullptr ? first + static_cast<DeviceRequestId>(other - graph.nodes().data())
                                : named.try_emplace(entry, id).first->second);
    }
  }
  return first;
}

void Colocation::follow(DeviceRequestId user, DeviceRequestId resource) {
  requests_[user].is_soft = true;
  join(user, resource);
}

DeviceRequestId Colocation::group(DeviceRequestId device_request) {
  while (requests_[device_request].parent != device_request)
    device_request = requests_[device_request].parent = requests_[requests_[device_request].parent].parent;
  return device_request;
}

void Colocation::join(DeviceRequestId a, DeviceRequestId b) {
  a = group(a);
  b = group(b);
  if (a == b) return;
  requests_[std::max(a, b)].parent = std::min(a, b);
  std::swap(requests_[a].next_member, requests_[b].next_member);
}

DeviceName Colocation::parsed(const DeviceRequest& device_request) const {
  try {
    DeviceName name = DeviceName::parse(device_request.device);
    return devices_->is_soft() ? DeviceName{.type = std::move(name.type), .index = name.index} : name;
  } catch (...) {
    rethrow_in("node " + quote(device_request.node));
  }
}

Colocation::Request Colocation::request_of(DeviceRequestId group) const {
  std::vector<const DeviceRequest*> members{&requests_[group]};
  while (members.back()->next_member != group) members.push_back(&requests_[members.back()->next_member]);
  std::ranges::sort(members, {}, [](const DeviceRequest* device_request) {
    return std::pair(device_request->is_soft, device_request);
  });

  Request request;
  const auto merge_request = [&](const DeviceRequest& device_request, bool is_soft) {
    const DeviceName asked = parsed(device_request);
    if (!is_soft && !asked.agrees_with(request.device)) {
      fail(Code::invalid_argument, "the nodes {} and {} must share a device, but ask for {} and {}",
           quote(request.node), quote(device_request.node), quote(to_string(request.device)),
           quote(device_request.device));
    }
    if (request.device == DeviceName()) request.node = device_request.node;
    request.device.complete_from(asked);
  };
  for (const DeviceRequest* member : members) merge_request(*member, devices_->is_soft() || member->is_soft);
  // If a node of a function leaves part of its device open, the nodes that call the function fill it in.
  for (const DeviceRequest* member : members) {
    for (DeviceRequestId call = member->caller; call != none; call = requests_[call].caller)
      merge_request(requests_[call], true);
  }
  return request;
}

void require_asks_for_host(const Node& node, const DeviceSet& devices) {
  const std::string asked = devices.asked_by(node);
  require(DeviceName::parse(asked).agrees_with(devices.host().name),
          "the node {} asks for {}, but soft placement is off, and the one device is {}", quote(node.name),
          quote(asked), to_string(devices.host().name));
}

}  // namespace runnel::detail

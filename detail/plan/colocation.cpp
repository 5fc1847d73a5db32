#include "colocation.hpp"

#include "program.hpp"

#include <algorithm>
#include <map>
#include <variant>

namespace runnel::detail {

WishId Colocation::add_nodes(const Graph& graph, const std::string& prefix, WishId caller) {
  const auto first = static_cast<WishId>(wishes_.size());
  std::map<std::string_view, WishId> named;  // a group may be named for a node that has been cut out
  for (const Node& node : graph.nodes()) {
    const auto id = static_cast<WishId>(wishes_.size());
    wishes_.push_back({prefix + node.name, devices_->asked_by(node), caller, id, id});
  }
  for (WishId id = first; id < std::ssize(wishes_); ++id) {
    const auto* classes = std::get_if<std::vector<std::string>>(graph.nodes()[id - first].attributes.find("_class"));
    if (classes == nullptr) continue;
    for (const std::string_view entry : *classes) {
      constexpr std::string_view location = "loc:@";
      if (!entry.starts_with(location)) continue;
      const Node* other = graph.find(entry.substr(location.size()));
      join(id, other != nullptr ? first + static_cast<WishId>(other - graph.nodes().data())
                                : named.try_emplace(entry, id).first->second);
    }
  }
  return first;
}

void Colocation::follow(WishId user, WishId resource) {
  wishes_[user].gives_way = true;
  join(user, resource);
}

WishId Colocation::group(WishId wish) {
  while (wishes_[wish].parent != wish) wish = wishes_[wish].parent = wishes_[wishes_[wish].parent].parent;
  return wish;
}

void Colocation::join(WishId a, WishId b) {
  a = group(a);
  b = group(b);
  if (a == b) return;
  wishes_[std::max(a, b)].parent = std::min(a, b);
  std::swap(wishes_[a].next_member, wishes_[b].next_member);
}

DeviceName Colocation::parsed(const Wish& wish) const {
  try {
    DeviceName name = DeviceName::parse(wish.device);
    return devices_->is_soft() ? DeviceName{.type = std::move(name.type), .index = name.index} : name;
  } catch (...) {
    rethrow_in("node " + quote(wish.node));
  }
}

Colocation::Request Colocation::request_of(WishId group) const {
  std::vector<const Wish*> members{&wishes_[group]};
  while (members.back()->next_member != group) members.push_back(&wishes_[members.back()->next_member]);
  std::ranges::sort(members, {}, [](const Wish* wish) { return std::pair(wish->gives_way, wish); });

  Request request;
  const auto hear = [&](const Wish& wish, bool may_lose) {
    const DeviceName asked = parsed(wish);
    if (!may_lose && !asked.agrees_with(request.device)) {
      fail(Code::invalid_argument, "the nodes {} and {} must share a device, but ask for {} and {}",
           quote(request.node), quote(wish.node), quote(to_string(request.device)), quote(wish.device));
    }
    if (request.device == DeviceName()) request.node = wish.node;
    request.device.complete_from(asked);
  };
  for (const Wish* member : members) hear(*member, devices_->is_soft() || member->gives_way);
  // What a node of a function leaves open, its calls decide.
  for (const Wish* member : members) {
    for (WishId call = member->caller; call != none; call = wishes_[call].caller) hear(wishes_[call], true);
  }
  return request;
}

}  // namespace runnel::detail

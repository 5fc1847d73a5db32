#pragma once

#include "../devices/device_set.hpp"

#include <runnel/graph/graph.hpp>

#include <string>
#include <vector>

namespace runnel::detail {

/// What a node asks of the placer. A graph's nodes are numbered in a row.
using WishId = int;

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
  virtual WishId add_nodes(const Graph& graph, const std::string& prefix, WishId caller);
  /// A node that uses a variable or a table goes where that is, whatever it asks for.
  virtual void follow(WishId user, WishId resource);

  WishId group(WishId wish);

  struct Request {
    DeviceName device{};
    std::string node{};  // that asks for it
  };
  /// What the members of a group ask for together. With soft placement the first has its way, and else a clash fails.
  Request request_of(WishId group) const;

 private:
  struct Wish {
    std::string node;
    std::string device;
    WishId caller;
    WishId parent;
    WishId next_member;  // in a ring
    bool gives_way = false;
  };

  void join(WishId a, WishId b);
  DeviceName parsed(const Wish& wish) const;

  const DeviceSet* devices_;
  std::vector<Wish> wishes_;
};

}  // namespace runnel::detail

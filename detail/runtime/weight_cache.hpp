#pragma once

// The caches for what kernels make once and keep: packed weights, copies on accelerators, and state.

#include "../core/weight.hpp"
#include "handle_holders.hpp"

#include <runnel/core/function_ref.hpp>
#include <runnel/core/tensor.hpp>

#include <bit>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

namespace runnel::detail {

/// Objects made once for each key. With `std::weak_ptr`, one lasts only while something else holds it.
template <class Pointer>
class ObjectCache {
 public:
  using Make = FunctionRef<std::shared_ptr<void>()>;

  std::shared_ptr<void> get(const std::string& key, Make make) {
    const std::scoped_lock lock(mutex_);
    if (const auto entry = objects_.find(key); entry != objects_.end()) {
      if (std::shared_ptr<void> object = std::weak_ptr<void>(entry->second).lock()) return object;
    }
    // Sweeping only when the size has doubled keeps the cost of a key constant.
    if (objects_.size() >= next_sweep_) {
      std::erase_if(objects_, [](const auto& entry) { return entry.second.use_count() == 0; });
      next_sweep_ = 2 * objects_.size() + 1;
    }
    std::shared_ptr<void> object = make();
    objects_[key] = object;
    return object;
  }

  std::map<std::string, Pointer> all() {
    const std::scoped_lock lock(mutex_);
    return {objects_.begin(), objects_.end()};
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, Pointer> objects_;
  std::size_t next_sweep_ = 0;
};

/// The packed weights that any plan of a model is using.
class SharedWeights : public ObjectCache<std::weak_ptr<void>> {
 public:
  bool keeps_wide_weights = true;  // see `LoadOptions`
};

/// What a session keeps between its runs.
class KernelStates {
 public:
  /// What a checkpoint holds for the variable of this name, as a frozen tensor; else no tensor.
  using InitialValue = std::function<Tensor(const std::string& variable)>;

  explicit KernelStates(MemoryBudget its_budget, InitialValue initial_value = {})
      : budget(std::move(its_budget)), initial_value_(std::move(initial_value)) {}

  Tensor initial_value(const std::string& variable) const {
    return initial_value_ ? initial_value_(variable) : Tensor();
  }

  const MemoryBudget budget;
  ObjectCache<std::shared_ptr<void>> of_nodes;
  ObjectCache<std::shared_ptr<void>> resources;
  /// The `RandomSupply` of each node. They are kept apart, so that a checkpoint can hold them.
  ObjectCache<std::shared_ptr<void>> random_supplies;
  /// The plans of the session's dataset functions share these holders.
  std::shared_ptr<HandleHolders> holders = std::make_shared<HandleHolders>();
  /// If set, it is called with each resource that a node has made, and returns the one to use, which may be another
  /// session's.
  std::function<Handle(const std::string& container, Handle made)> share;
  /// If set, it is called with the resource of each node, and fails if the model could not restore or initialise that.
  std::function<void(const Object& resource, const std::string& node)> check_available;

 private:
  InitialValue initial_value_;
};

/// Where the kernels of one plan keep what outlives a binding.
class WeightCache {
 public:
  WeightCache(std::shared_ptr<SharedWeights> weights, std::shared_ptr<KernelStates> states)
      : weights_(std::move(weights)), states_(std::move(states)) {}

  std::shared_ptr<void> packed(const std::string& key, SharedWeights::Make make) {
    return kept_.get(key, [&] { return weights_->get(key, make); });
  }
  /// Returns an equal constant that another plan of the model holds already, or else this one.
  Tensor shared(const Tensor& constant) {
    const auto bytes = [](const Tensor& tensor) {
      return std::string_view(static_cast<const char*>(tensor.data()), tensor.byte_size());
    };
    const auto twin_for = [&](const std::string& key) {
      return *std::static_pointer_cast<Tensor>(
          packed(detail::format("{} {} {}", constant.dtype(), constant.shape(), key),
                 [&] { return std::make_shared<Tensor>(Weight::wrap(constant)); }));
    };
    if (const std::shared_ptr<const NarrowWeight> narrow = narrow_form(constant)) return twin_for(recipe_of(*narrow));
    Tensor result = constant;
    Tensor elements;
    Weight::read(constant, [&](const Tensor& read) { elements = read; });
    const Tensor twin = twin_for(std::to_string(std::hash<std::string_view>()(bytes(elements))));
    Weight::read(twin, [&](const Tensor& others) {
      if (bytes(others) == bytes(elements)) result = twin;
    });
    return result;
  }
  /// Returns the result of `arrange` on a constant, in an accelerator's memory. It is made and uploaded only once.
  Tensor uploaded(const Tensor& constant, DeviceMemory& memory, std::string_view layout,
                  FunctionRef<Tensor(const Tensor&)> arrange) {
    struct Uploaded {
      Tensor source;  // while it lives, no other tensor can have the identity in the key
      Tensor copy;
    };
    const std::string key =
        detail::format("{} on {} {} {} {}", std::bit_cast<std::uintptr_t>(Weight::identity(constant)),
                       std::bit_cast<std::uintptr_t>(&memory), constant.dtype(), constant.shape(), layout);
    const std::shared_ptr<void> object = packed(key, [&] {
      const auto made = std::make_shared<Uploaded>(Uploaded{constant, {}});
      Weight::read(constant, [&](const Tensor& elements) { made->copy = copied_to(&memory, arrange(elements)); });
      return made;
    });
    return static_cast<const Uploaded*>(object.get())->copy;
  }
  std::shared_ptr<void> state(const std::string& node, SharedWeights::Make make) {
    return states_->of_nodes.get(node, make);
  }
  /// Returns the session's resource with this key, which starts with the name of an op. The first call makes it.
  template <class T>
  std::shared_ptr<T> resource(const std::string& key) {
    return std::static_pointer_cast<T>(states_->resources.get(key, [] { return std::make_shared<T>(); }));
  }
  KernelStates& states() const { return *states_; }
  bool keeps_wide_weights() const { return weights_->keeps_wide_weights; }

 private:
  /// Equal recipes give equal elements, which then need not be computed to be compared.
  static std::string recipe_of(const NarrowWeight& narrow) {
    std::string recipe =
        detail::format("from {} {} ", std::bit_cast<std::uintptr_t>(Weight::identity(narrow.source)), narrow.run);
    for (const std::vector<float>* values : {&narrow.before, &narrow.scale, &narrow.after}) {
      if (!values->empty())
        recipe.append(reinterpret_cast<const char*>(values->data()), values->size() * sizeof(float));
    }
    return recipe;
  }

  /// Holds all that this plan has packed, so that evicting a schedule never causes a weight to be packed again.
  ObjectCache<std::shared_ptr<void>> kept_;
  std::shared_ptr<SharedWeights> weights_;
  std::shared_ptr<KernelStates> states_;
};

}  // namespace runnel::detail

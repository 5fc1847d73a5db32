#pragma once

#include "crew.hpp"
#include "stage.hpp"

#include <memory>
#include <optional>
#include <thread>

namespace runnel::detail {

/// One walk through a whole pipeline. Threads that ask for elements at once take turns.
class Reading {
 public:
  /// The watch is for the pool's threads.
  Reading(StagePtr stage, std::optional<PoolRef> pool, Watch watch, Allowance allowance = {});

  /// Nothing at the end. It throws an element's error.
  std::optional<Components> next(const RunControl* run = nullptr);

 private:
  StagePtr stage_;
  std::shared_ptr<Crew> crew_;
  std::thread::id reader_;  // whose turn it is; guarded by the crew's lock
  Cursor cursor_;
};

}  // namespace runnel::detail

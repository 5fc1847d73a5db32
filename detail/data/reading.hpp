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
  Reading(StagePtr stage, std::optional<PoolRef> pool, Watch watch, MemoryBudget budget = {});
  Reading(const Reading&) = delete;
  Reading(Reading&&) = delete;
  Reading& operator=(const Reading&) = delete;
  Reading& operator=(Reading&&) = delete;
  /// Waits for the calls that are under way.
  ~Reading();

  /// Nothing at the end. It throws an element's error.
  std::optional<Components> next(const RunControl* run = nullptr);

  /// Fails if this thread is in one of the pipeline's own functions, from where it would wait for itself.
  void require_outside();

 private:
  struct Walk {
    StagePtr stage;
    std::shared_ptr<Crew> crew;
    Reservation reservation;
    Cursor cursor;
  };

  void require_outside(const Crew::Lock& lock) const;

  std::unique_ptr<Walk> walk_;
  std::thread::id reader_;  // whose turn it is; guarded by the crew's lock
};

}  // namespace runnel::detail

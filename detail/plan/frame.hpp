#pragma once

#include "schedule.hpp"

#include <runnel/core/buffer.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace runnel::detail {

/// The values of one schedule, in memory that belongs to a workspace or to the enclosing frame.
class Frame {
 public:
  /// `memory` has `frame_bytes`.
  Frame(const Schedule& schedule, std::byte* memory);
  Frame(const Frame&) = delete;
  Frame(Frame&&) = delete;
  Frame& operator=(const Frame&) = delete;
  Frame& operator=(Frame&&) = delete;
  ~Frame();

  /// `feed` gives the address of each feed whose place is the caller's memory.
  void start(FunctionRef<const void*(std::size_t)> feed);
  /// Runs every step, as part of a step of the enclosing frame.
  void run_nested(const RunContext& outer);
  /// Runs a step whose shapes only the data could tell.
  void bind_and_run(const Step& step, const BindEnvironment& environment, const RunContext& context);
  std::vector<Tensor> fetches() const;
  /// Lets go of all that the run made.
  void end() noexcept;

  const Schedule& schedule() const { return *schedule_; }
  void* const* operands() const { return operands_; }
  std::byte* arena() const { return arena_; }

  void* address(ValueId value) const;
  const Shape& shape(ValueId value) const { return is_late(value) ? tensors_[value].shape() : place(value).shape; }
  DType dtype(ValueId value) const { return place(value).dtype; }
  bool flag(ValueId value) const { return *static_cast<const bool*>(address(value)); }
  /// All that there is to know of a value. It may borrow the frame's memory.
  Fact fact(ValueId value) const;

  /// Gives `value` what `from` holds in `source`. With `may_move`, a handle leaves its old place.
  void assign(ValueId value, const Frame& source, ValueId from, bool may_move);
  void drop(ValueId late_value) { tensors_[late_value] = Tensor(); }

 private:
  const Place& place(ValueId value) const { return schedule_->places[value]; }
  bool is_late(ValueId value) const { return place(value).kind == Place::Kind::late; }
  Handle* handle(ValueId value) const { return static_cast<Handle*>(address(value)); }
  Tensor tensor(ValueId value) const;
  void check_promise(ValueId value, const Shape& shape) const;

  const Schedule* schedule_;
  void** feeds_;
  void** operands_;
  std::byte* arena_;
  std::vector<Tensor> tensors_;  // by value, if the schedule holds any
};

/// The memory of one run. It outlives the run and serves later ones, of any plan; it only grows.
class Workspace {
 public:
  Frame& start(std::shared_ptr<const Schedule> schedule, FeedAt feeds);
  void end() noexcept;

  std::vector<Handle>* lists() { return &lists_; }

 private:
  std::vector<Handle> lists_;
  std::shared_ptr<const Schedule> schedule_;
  Buffer memory_;
  std::optional<Frame> frame_;
};

/// The workspaces that no run is using: as many as there have been runs at once.
class WorkspacePool {
 public:
  std::unique_ptr<Workspace> take();
  void give_back(std::unique_ptr<Workspace> workspace) noexcept;

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
  std::size_t made_ = 0;
};

}  // namespace runnel::detail

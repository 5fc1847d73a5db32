#pragma once

#include "../ir/program.hpp"
#include "../runtime/list_pool.hpp"
#include "graph_segment.hpp"
#include "step_order.hpp"

#include <runnel/trace/trace.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace runnel::detail {

/// Where a value is during a run.
struct BufferAssignment {
  enum class Kind : std::uint8_t {
    unused,
    constant,
    /// The caller's memory, or the enclosing frame's: a feed, or a fetch that is written where the caller wants it.
    outside,
    arena,
    /// Strings, or an accelerator's arena, in a tensor that is made when the run starts.
    heap,
    /// A tensor made by its step, since only then is its shape known.
    dynamic,
    /// A variable's own tensor, which its step borrows.
    borrowed,
    /// The memory of `owner`.
    view,
  };

  Kind kind = Kind::unused;
  ValueId owner = none;  // itself, unless it is a view
  DType dtype = DType::invalid;
  Shape shape{};
  /// In the arena; or its position among the feeds and then the fetches, or among the held tensors.
  std::size_t offset = 0;
  Tensor constant{};
  bool is_weight = false;          // a constant of the whole plan, not just of these shapes
  DeviceMemory* memory = nullptr;  // null for the host's. A late value is wherever its step makes it.
  Quantization quantization{};

  std::size_t bytes() const { return shape.size() * size_of(dtype); }
};

/// A step with nothing left to decide.
struct ReadyStep {
  Launch launch;
  std::size_t first_operand = 0;
  std::size_t scratch_offset = 0;
  int input_count = 0;
  int guard = none;  // which of its operands is the flag
};

/// The feed at each position of the plan's request.
using FeedAt = FunctionRef<const Tensor&(std::size_t)>;

/// A program bound to the shapes of its feeds: every kernel chosen, every value given a place.
struct Schedule {
  struct Fetch {
    ValueId value;
    bool copy;  // no step writes it into the caller's memory
  };

  /// A constant's address, or else an offset in the arena.
  struct Address {
    const void* constant = nullptr;
    std::size_t offset = 0;
  };

  /// An operand whose address differs from run to run.
  struct MovingOperand {
    std::size_t position;
    std::size_t number;  // its place's `offset`
  };

  /// An accelerator's part of the arena, and the operands that lie in it.
  struct DeviceArena {
    DeviceMemory* memory;
    std::size_t held;
    std::vector<MovingOperand> operands{};
  };

  struct Source {
    const Step* step;
    double operations;
    Assignment assignment;
    const Schedule* body;                     // of a loop that has been bound
    std::optional<std::size_t> output_bytes;  // unless an output is late
  };

  /// What `sources` point to: the specialised program, whose facts are gone, and the steps that partitioning has added.
  std::unique_ptr<Program> program;
  std::vector<std::unique_ptr<Step>> added_steps;
  std::vector<ReadyStep> steps;
  std::vector<Source> sources;    // of each step
  std::vector<Address> operands;  // of all steps
  std::vector<MovingOperand> outside_operands;
  std::vector<MovingOperand> heap_operands;
  std::vector<MovingOperand> borrowed_operands;  // in the order of their numbers
  std::vector<BufferAssignment> buffers;
  std::size_t arena_bytes = 0;
  std::vector<DeviceArena> device_arenas;
  std::vector<GraphSegment> segments;
  const DeviceSet* devices = nullptr;  // null if all runs on one CPU
  DeviceMemory* results_memory = nullptr;
  /// If steps may overlap, and that saves time.
  std::optional<StepOrder::Precedence> precedence;

  // These three count what is in its loops too.
  bool binds_late = false;
  std::vector<const Step*> allocating_steps;
  ListNeeds lists;

  std::vector<ValueId> feeds;
  std::vector<Fetch> fetches;
  std::vector<ValueId> held;     // the heap, late and lent values
  std::vector<ValueId> handles;  // the arena values that must be constructed and destroyed
  /// For each carried value of a loop, where its next value waits if that is another carried value; else none.
  std::vector<ValueId> staging;

  /// A frame's memory holds the addresses of the feeds, the fetches and the operands; the held tensors; and the arena.
  std::size_t address_count() const { return feeds.size() + fetches.size() + operands.size(); }
  std::size_t arena_start() const {
    return round_up(address_count() * sizeof(void*) + held.size() * sizeof(Tensor), Buffer::alignment);
  }
  std::size_t frame_bytes() const { return arena_start() + arena_bytes; }

  const BufferAssignment& feed(std::size_t position) const { return buffers[feeds[position]]; }
  const BufferAssignment& fetch(std::size_t position) const { return buffers[fetches[position].value]; }

  bool fits(FeedAt feed_at, const DeviceMemory* results) const {
    for (std::size_t i = 0; i < feeds.size(); ++i) {
      const Tensor& given = feed_at(i);
      if (!given || !same_storage(given.dtype(), feed(i).dtype) || given.shape() != feed(i).shape) return false;
      if (memory_of(given) != feed(i).memory) return false;
    }
    return results == results_memory;
  }

  /// Of each step. They are made when a trace first asks.
  const std::shared_ptr<const std::vector<TraceLabel>>& labels() const;

 private:
  struct Labels {
    std::once_flag once;
    std::shared_ptr<const std::vector<TraceLabel>> labels;
  };

  std::unique_ptr<Labels> labels_ = std::make_unique<Labels>();
};

/// Fails unless a feed of this dtype and shape is one that the program takes.
void check_feed(const Program& program, std::size_t position, const Fact& feed);
/// The dtype, the shape and the memory of a feed, which must be a tensor.
Fact feed_fact(const Program& program, std::size_t position, const Tensor& feed);

/// Checks the feeds, and binds the program to their shapes. The schedule refers to the program and the environment.
Schedule make_schedule(const Program& program, std::span<const Fact> feeds, const BindEnvironment& environment,
                       bool overlaps_steps, DeviceMemory* results_memory, StopCheck stop = {});

/// The same for a loop's body or a callee, whose fetches stay in its frame. The facts may be incomplete.
Schedule make_nested_schedule(const Program& program, std::span<const Fact> arguments,
                              const BindEnvironment& environment, StopCheck stop);

}  // namespace runnel::detail

#pragma once

#include "../core/made_once.hpp"
#include "../ir/program.hpp"
#include "../runtime/list_pool.hpp"
#include "graph_segment.hpp"
#include "step_order.hpp"

#include <runnel/trace/trace.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace runnel::detail {

/// Says which memory holds a value during a run.
struct BufferAssignment {
  enum class Kind : std::uint8_t {
    unused,
    constant,
    /// The caller's memory, or the enclosing frame's: a feed, or a fetch that is written where the caller wants it.
    external,
    arena,
    /// Strings, or an accelerator's arena, in a tensor that is made when the run starts.
    heap,
    /// A tensor made by its step, since only then is its shape known.
    dynamic,
    /// A variable's own tensor, which its step borrows.
    borrowed,
    /// A view, which shares the buffer of `owner`.
    view,
  };

  Kind kind = Kind::unused;
  ValueId owner = none;  // the value itself, unless it is a view
  DType dtype = DType::invalid;
  Shape shape{};
  /// For an arena value, its offset in bytes. For an external one, its position among the feeds and then the fetches.
  /// For a heap, dynamic or borrowed one, its position among the held tensors.
  std::size_t offset = 0;
  Tensor constant{};
  bool is_weight = false;  // a constant of the whole plan, not just of these shapes
  /// Null for the host's memory. A dynamic value lies wherever its step makes it.
  DeviceMemory* memory = nullptr;
  Quantization quantization{};
  /// The concatenation inside which this arena value is written, or `none`. Until the arena is laid out, `offset`
  /// counts from the start of that.
  ValueId whole = none;

  std::size_t bytes() const { return shape.size() * size_of(dtype); }
};

/// A step in the form in which a frame runs it, with nothing left to decide.
struct ReadyStep {
  Launch launch;
  std::size_t first_operand = 0;
  std::size_t scratch_offset = 0;
  int input_count = 0;
  int guard = none;  // which of its operands is the flag
};

/// The feed at each position of the plan's request.
using FeedAt = FunctionRef<const Tensor&(std::size_t)>;

/// A program bound to the shapes of its feeds: every kernel is chosen, and every value is assigned a buffer.
struct Schedule {
  struct Fetch {
    ValueId value;
    bool copy;  // whether it must be copied out, since no step writes it into the caller's memory
    /// The position of the feed that it is an update of, if the two may be the same memory.
    std::optional<std::size_t> updated_feed{};
  };

  /// A constant's address, or else an offset in the arena.
  struct Address {
    const void* constant = nullptr;
    std::size_t offset = 0;
  };

  /// An operand whose address differs from run to run.
  struct RelocatedOperand {
    std::size_t position;
    std::size_t number;  // the `offset` of its buffer assignment
  };

  /// An accelerator's part of the arena, and the operands that lie in it.
  struct DeviceArena {
    DeviceMemory* memory;
    std::size_t held;
    std::vector<RelocatedOperand> operands{};
  };

  struct Source {
    const Step* step;
    double operations;
    Assignment assignment;
    const Schedule* body;                     // the body's schedule, if it is a loop that is bound already
    std::optional<std::size_t> output_bytes;  // unknown if an output is dynamic
  };

  /// These two own the steps that `sources` point to: the specialised program, whose facts are gone, and the steps that
  /// partitioning has added.
  std::unique_ptr<Program> program;
  std::vector<std::unique_ptr<Step>> added_steps;
  std::vector<ReadyStep> steps;
  std::vector<Source> sources;    // one for each of `steps`
  std::vector<Address> operands;  // those of all the steps, one after another
  std::vector<RelocatedOperand> external_operands;
  std::vector<RelocatedOperand> heap_operands;
  std::vector<RelocatedOperand> borrowed_operands;  // sorted by `number`
  std::vector<BufferAssignment> buffers;
  std::size_t arena_bytes = 0;
  std::vector<DeviceArena> device_arenas;
  std::vector<GraphSegment> segments;
  /// Of a loop's body: the accelerator, if there is one, in whose segment all its steps can be.
  DeviceMemory* gathers_on = nullptr;
  bool checks_data = false;            // whether an accelerator's work for it may fail on bad data
  const DeviceSet* devices = nullptr;  // null if all runs on one CPU
  DeviceMemory* results_memory = nullptr;
  /// Says which steps wait for which. It is set only if steps may overlap, and that would save time.
  std::optional<StepOrder::Precedence> precedence;

  // These four also cover the bodies of the schedule's loops.
  bool has_dynamic_steps = false;
  std::vector<const Step*> allocating_steps;
  ListNeeds lists;
  std::size_t kernel_bytes = 0;  // an estimate, without the kernels that it shares with an earlier schedule

  std::vector<ValueId> feeds;
  std::vector<Fetch> fetches;
  std::vector<ValueId> held;     // the heap, dynamic and borrowed values
  std::vector<ValueId> handles;  // the arena values that must be constructed and destroyed
  /// For each carried value of a loop whose next value is also a carried value, a temporary that keeps the next value
  /// from being overwritten too soon. For the others, `none`.
  std::vector<ValueId> staging;

  /// A frame's memory holds the addresses of the feeds, the fetches and the operands; the held tensors; and the arena.
  std::size_t address_count() const { return feeds.size() + fetches.size() + operands.size(); }
  std::size_t arena_start() const {
    return round_up(address_count() * sizeof(void*) + held.size() * sizeof(Tensor), Buffer::alignment);
  }
  std::size_t frame_bytes() const { return arena_start() + arena_bytes; }

  /// Roughly the memory that the schedule itself takes.
  std::size_t estimated_bytes() const;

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

  /// Returns the trace label of each step. They are made when a trace first asks for them.
  const std::shared_ptr<const std::vector<TraceLabel>>& labels() const;

 private:
  using Labels = MadeOnce<std::shared_ptr<const std::vector<TraceLabel>>>;

  std::unique_ptr<Labels> labels_ = std::make_unique<Labels>();
};

/// Fails unless a feed of this dtype and shape is one that the program takes.
void check_feed(const Program& program, std::size_t position, const Fact& feed);
/// The dtype, the shape and the memory of a feed, which must be a tensor.
Fact feed_fact(const Program& program, std::size_t position, const Tensor& feed);

/// Checks the feeds, and binds the program to their shapes. The schedule refers to the program and the environment.
Schedule make_schedule(const Program& program, std::span<const Fact> feeds, const BindEnvironment& environment,
                       bool overlaps_steps, DeviceMemory* results_memory, StopCheck stop = {});

/// Binds a loop's body or a callee to its arguments, whose facts may be incomplete. Its fetches stay in its own frame.
Schedule make_nested_schedule(const Program& program, std::span<const Fact> arguments,
                              const BindEnvironment& environment, StopCheck stop);

}  // namespace runnel::detail

#pragma once

// What a session needs of the processes that it works with. It names neither MPI nor NCCL.

#include <runnel/core/function_ref.hpp>
#include <runnel/devices/collectives.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace runnel::detail {

class KernelStates;
class Rewriter;

/// What one process asks of an exchange among them all.
struct Contribution {
  enum class Kind : std::uint8_t { reduce, gather, send, receive, leave };

  Kind kind = Kind::reduce;
  DType dtype = DType::invalid;
  Shape shape{};  // the shape of one rank's tensor
  Reduction reduction = Reduction::sum;
  bool divides = false;  // whether the result is divided by the number of ranks
  /// If set, the processes only agree on the exchange, and their accelerators then move the data.
  bool is_on_device = false;
  int group_size = 0;
  int group_key = 0;
  int instance_key = 0;
  std::chrono::duration<double> timeout{};  // unless it is positive, the group's timeout applies
};

class ProcessGroup {
 public:
  /// An exchange under way. It has memory of its own, so it can be abandoned; but then none can follow it.
  class Pending;

  ProcessGroup() = default;
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup(ProcessGroup&&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ProcessGroup& operator=(ProcessGroup&&) = delete;
  virtual ~ProcessGroup() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// How long a rank waits for the others, unless its contribution has a timeout of its own.
  virtual std::chrono::duration<double> timeout() const = 0;

  /// Makes a placed program this rank's: with random streams of its own, and with the steps that keep the ranks' copies
  /// of a model equal. It waits for nobody. `states` belongs to the program's session.
  virtual void adapt(Rewriter& program, KernelStates& states) = 0;

  /// Waits for nobody, and is done with `input` when it returns. All ranks start their exchanges in one order.
  virtual std::shared_ptr<Pending> start(const Contribution& own, const void* input) = 0;
  /// Makes progress on the exchanges that are under way, without waiting.
  virtual void advance() = 0;
  /// Returns the rank that sent, if one did. It fails on every rank if their contributions do not fit. `check` is
  /// called while it waits, and may throw.
  virtual int finish(Pending& exchange, void* output, FunctionRef<void()> check) = 0;
};

/// What an accelerator needs to join those of the other processes.
struct Membership {
  int rank;
  int size;
  /// Gives every rank the bytes of rank 0.
  FunctionRef<void(std::span<std::byte>)> share;
  /// How long the ranks may take to join.
  std::chrono::duration<double> timeout;
};

/// Collectives between one accelerator and those of the other processes. A specialisation is made from the device and
/// a `Membership`, and has two calls:
///
/// - `start(const Contribution&, int sender, const Tensor& input, const Tensor& output)` queues an exchange on which
/// the
///   processes have agreed. It follows the device's work so far, and overlaps later work, so it keeps the two tensors,
///   which may be one. The contribution's timeout is always set.
/// - `finish()` makes the device's later work wait for all the exchanges that have started.
template <class Device>
class ProcessCollectives {};

}  // namespace runnel::detail

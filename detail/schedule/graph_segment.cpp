#include "graph_segment.hpp"

#include "../runtime/operation.hpp"

#include <algorithm>
#include <exception>
#include <utility>
#include <vector>

namespace runnel::detail {
namespace {

/// Kernels and copies, with all that decides what they do.
struct QueuedWork {
  struct Piece {
    const QueuedKernel* kernel;  // null for a copy
    std::byte* scratch;
    std::size_t copied_bytes;

    bool operator==(const Piece&) const = default;
  };

  std::vector<Piece> pieces;
  std::vector<void*> addresses;  // each kernel's operands, and each copy's source and target

  bool operator==(const QueuedWork&) const = default;

  void launch(Stream& stream, const RunContext& context) const {
    void* const* operands = addresses.data();
    for (const auto& [kernel, scratch, copied_bytes] : pieces) {
      if (kernel == nullptr) {
        operands[0] != nullptr ? stream.copy(operands[0], operands[1], copied_bytes)
                               : stream.clear(operands[1], copied_bytes);
      } else {
        try {
          kernel->launch(Call(operands, kernel->input_count, scratch, context));
        } catch (...) {
          rethrow_in(kernel->operation->description());
        }
      }
      operands += kernel != nullptr ? kernel->port_count : 2;
    }
  }
};

class ReplayedBatch final : public WorkBatch {
 public:
  explicit ReplayedBatch(DeviceContext& device) : owner_(device.shared_from_this()), device_(&device) {}

  void gather(const RunContext& context, FunctionRef<void()> steps) override {
    if (device_->batch() != nullptr) return steps();
    context_ = &context;
    device_->set_batch(this);
    std::exception_ptr failure;
    try {
      steps();
    } catch (...) {
      failure = std::current_exception();
    }
    device_->set_batch(nullptr);
    flush();  // also after a failure, since the steps before it have run
    if (failure) std::rethrow_exception(failure);
  }

  void add_kernel(const QueuedKernel& kernel, const Call& call) override {
    for (int port = 0; port < kernel.port_count; ++port) held_.addresses.push_back(internals(call).operand(port));
    add({&kernel, internals(call).scratch(), 0});
  }

  void add_copy(const void* from, void* to, std::size_t bytes) override {
    held_.addresses.insert(held_.addresses.end(), {const_cast<void*>(from), to});
    add({nullptr, nullptr, bytes});
  }

  void flush() override {
    if (held_.pieces.empty()) return;
    // Entering the device flushes again, and must find nothing.
    std::swap(held_, leaving_);
    held_.pieces.clear();
    held_.addresses.clear();
    const auto launch = [this] { leaving_.launch(device_->stream(), *context_); };
    Stream::Recording* const recording = recording_of(leaving_, launch);
    recording != nullptr ? device_->replay(*recording) : device_->enter(nullptr, launch);
  }

 private:
  /// A long loop becomes several recordings, so that the device works on one while the host gathers the next.
  static constexpr std::size_t most_pieces = 1024;
  static constexpr std::size_t most_remembered = 64;

  struct Seen {
    QueuedWork work;
    bool was_tried = false;
    std::unique_ptr<Stream::Recording> recording{};
  };

  void add(const QueuedWork::Piece& piece) {
    held_.pieces.push_back(piece);
    if (held_.pieces.size() == most_pieces) flush();
  }

  /// A recording is made only when the same work comes a second time. By then the kernels have also done their one-time
  /// setup.
  Stream::Recording* recording_of(const QueuedWork& work, FunctionRef<void()> launch) {
    if (work.pieces.size() < GraphSegment::least_work) return nullptr;
    const auto seen = std::ranges::find(recent_, work, &Seen::work);
    if (seen == recent_.end()) {
      if (recent_.size() == most_remembered) recent_.erase(recent_.begin());
      recent_.push_back({work});
      return nullptr;
    }
    if (!std::exchange(seen->was_tried, true))
      device_->enter(nullptr, [&] { seen->recording = device_->stream().record(launch); });
    return seen->recording.get();
  }

  std::shared_ptr<DeviceMemory> owner_;  // the device's stream must outlive the recordings
  DeviceContext* device_;
  const RunContext* context_ = nullptr;
  QueuedWork held_;
  QueuedWork leaving_;
  std::vector<Seen> recent_;
};

}  // namespace

GraphSegment::GraphSegment(std::size_t first_step, std::size_t end_step, DeviceContext& device)
    : first(first_step), end(end_step), batch(std::make_unique<ReplayedBatch>(device)) {}

}  // namespace runnel::detail

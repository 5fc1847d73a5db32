#include "../devices/device_set.hpp"
#include "passes.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace runnel::detail {
namespace {

class EpilogueFuser {
 public:
  EpilogueFuser(Program& program, const DeviceSet& devices)
      : program_(&program),
        devices_(&devices),
        uses_(program.count_uses()),
        reader_(uses_.size(), none),
        kept_(program.steps.size(), true) {
    for (StepId id = 0; id < std::ssize(kept_); ++id) {
      for (const ValueId input : program.steps[id].inputs) reader_[input] = id;
    }
  }

  /// A fused step takes the place of the step that it absorbed, where a residual is sure to be ready. The sweep meets
  /// it again there, and tries the next link of the chain.
  void run() {
    for (StepId id = 0; id < std::ssize(kept_); ++id) {
      if (takes_epilogue(program_->steps[id])) absorb_reader(id);
    }
    program_->keep_steps(kept_);
  }

 private:
  bool takes_epilogue(const Step& step) const {
    const auto takes = step.operation.kernel->takes_epilogue;
    if (takes == nullptr) return false;
    const auto device_takes = devices_->kernel(step.device(), *step.operation.kernel)->takes_epilogue;
    // A per-channel vector is made for each part, so an absurd width is left for the run to refuse.
    constexpr Index max_channels = 1 << 24;
    const Fact& result = program_->values[step.first_output];
    if (result.dtype != DType::float32 || result.shape.rank() < 1) return false;
    Inference inference(step.operands(program_->values));
    return result.shape.back() > 0 && result.shape.back() <= max_channels && takes(inference) &&
           device_takes != nullptr && device_takes(inference);
  }

  void absorb_reader(StepId id) {
    Step& step = program_->steps[id];
    const ValueId result = step.first_output;
    if (uses_[result] != 1 || reader_[result] == none || !kept_[reader_[result]]) return;
    Step& reader = program_->steps[reader_[result]];
    const auto as_epilogue = reader.operation.kernel->as_epilogue;
    if (reader.guard != step.guard || reader.device() != step.device() ||
        !program_->values[reader.first_output].shape.has_rank())
      return;
    if (as_epilogue == nullptr || !reader.operation.variables.empty() ||
        reader.operation.output_dtypes[0] != DType::float32)
      return;
    for (ValueId other = reader.first_output + 1; other < reader.end_output(); ++other) {
      if (uses_[other] > 0) return;
    }

    Inference inference(reader.operands(program_->values));
    const auto input = static_cast<int>(std::ranges::find(reader.inputs, result) - reader.inputs.begin());
    std::optional<Epilogue> next = as_epilogue(inference, input, devices_->host().instructions);
    if (!next) return;
    const ValueId residual = next->residual ? reader.inputs[*next->residual] : none;
    if (residual != none) next->residual = static_cast<int>(step.inputs.size());
    if (!step.operation.epilogue.append(*std::move(next))) return;

    if (residual != none) step.inputs.push_back(residual);
    step.absorbed.push_back(reader.node());
    step.first_output = reader.first_output;
    step.pinned = step.pinned || reader.pinned;
    reader = std::move(step);
    kept_[id] = false;
  }

  Program* program_;
  const DeviceSet* devices_;
  std::vector<int> uses_;
  std::vector<StepId> reader_;  // the last one
  std::vector<bool> kept_;
};

void absorb_padding(Program& program) {
  std::vector<const Step*> producer(program.values.size());
  for (Step& step : program.steps) {
    if (step.output_count() > 0) producer[step.first_output] = &step;
    const auto absorb = step.operation.definition().absorb_padding;
    const Step* pad = absorb != nullptr ? producer[step.inputs[0]] : nullptr;
    if (pad == nullptr || pad->operation.definition().zero_padding == nullptr || pad->device() != step.device())
      continue;
    if (!program.values[pad->first_output].shape.has_rank()) continue;  // its rule may have failed, in a branch
    Inference inference(pad->operands(program.values));
    const std::optional<Dims> amounts = pad->operation.definition().zero_padding(inference);
    if (!amounts || !absorb(step.operation.attributes, *amounts)) continue;
    step.inputs[0] = pad->inputs[0];
    step.absorbed.push_back(pad->node());
  }
}

}  // namespace

void fuse(Program& program, const DeviceSet& devices) {
  program.inside_out([](Program& part) { absorb_padding(part); });
  prune(program);  // a dead reader would keep its input from being fused
  program.inside_out([&](Program& part) {
    EpilogueFuser(part, devices).run();
    part.clusters = program.offered_clusters;
  });
  prune(program);
}

}  // namespace runnel::detail

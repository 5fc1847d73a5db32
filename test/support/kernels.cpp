#include "kernels.hpp"

#include <runnel/kernels.hpp>

namespace runnel::test {
namespace {

struct RecordingExecutor {
  std::vector<std::string>* steps;

  void execute(Execution& execution) const {
    for (std::size_t step = 0; step < execution.step_count(); ++step) {
      steps->emplace_back(execution.node_name(step));
      execution.run_step(step);
    }
  }
};

}  // namespace

void FewKernels::add_for_cpu(detail::KernelTable& table) {
  KernelSet<ops::AddV2, ops::Assert, ops::BiasAdd, ops::CheckNumerics, ops::Conv2D, ops::Fill, ops::FusedBatchNormV3,
            ops::MatMul, ops::Mul, ops::Neg, ops::Pack, ops::Pad, ops::RandomUniform, ops::Relu, ops::Reshape,
            ops::Shape, ops::Split, ops::StridedSlice, ops::Sub, ops::Tanh, ops::Where>::add_to<Cpu>(table);
  KernelSet<ops::AssignAddVariableOp, ops::AssignVariableOp, ops::DestroyResourceOp, ops::Less, ops::ReadVariableOp,
            ops::TensorListFromTensor, ops::TensorListGetItem, ops::TensorListReserve, ops::TensorListSetItem,
            ops::TensorListStack, ops::VarHandleOp, ops::VarIsInitializedOp>::add_to<Cpu>(table);
  // What the SavedModels among the fixtures add.
  KernelSet<ops::Assign, ops::AssignVariableOp, ops::ConcatV2, ops::ReadVariableOp, ops::StatefulPartitionedCall,
            ops::VarHandleOp, ops::VariableV2>::add_to<Cpu>(table);
  // What the tests of saving add.
  KernelSet<ops::LookupTableExportV2, ops::LookupTableFindV2, ops::LookupTableImportV2, ops::LookupTableInsertV2,
            ops::MutableHashTableV2>::add_to<Cpu>(table);
  table.add<Cpu>(detail::ControlFlowOps{});
  table.add<Cpu>(detail::FileOps{});
  table.add<Cpu>(detail::NcclOps{});
  KernelSet<ops::EnsureShape>::add_to<Cpu>(table);  // for their gradients
}

Outcome run_graph(const Graph& graph, const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                  const std::vector<std::string>& targets, const Options& options) {
  Outcome outcome;
  const Session<SingleThreadedCpu, RecordingExecutor, FewKernels> session(Model(graph), {}, {&outcome.steps}, options);
  outcome.results = session.run(feeds, fetches, targets);
  return outcome;
}

}  // namespace runnel::test

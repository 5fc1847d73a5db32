#pragma once

#include <runnel/kernels.hpp>
#include <runnel/runnel.hpp>

namespace fashion {

namespace ops = runnel::ops;

template <class Op>
using Float = runnel::Only<Op, runnel::DType::float32>;

/// Only what the network needs, so that the demo is soon built. `runnel kernels MODEL` prints such a list. AddV2 is for
/// the model that examples/train saves.
using Kernels =
    runnel::KernelSet<Float<ops::AddV2>, Float<ops::BiasAdd>, Float<ops::Conv2D>, Float<ops::MatMul>, Float<ops::Relu>,
                      Float<ops::Softmax>, ops::AssignVariableOp, ops::MaxPool, ops::Pack, ops::ReadVariableOp,
                      ops::Reshape, ops::RestoreV2, ops::Shape, ops::Squeeze, ops::StridedSlice, ops::VarHandleOp>;

using Session = runnel::Session<runnel::SingleThreadedCpu, runnel::InlineExecutor, Kernels>;

}  // namespace fashion

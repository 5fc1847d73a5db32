#pragma once

// All that a program needs to load and run models. It includes no kernel and no other library; for a KernelSet of
// your own, add <runnel/kernels.hpp>.

#include <runnel/core/error.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/devices/thread_pool.hpp>
#include <runnel/devices/thread_pool_cpu.hpp>
#include <runnel/executors/graph_executor.hpp>
#include <runnel/executors/graph_runner.hpp>
#include <runnel/executors/parallel_executor.hpp>
#include <runnel/executors/shape_refiner.hpp>
#include <runnel/graph/function.hpp>
#include <runnel/graph/graph.hpp>
#include <runnel/io/graph_def.hpp>
#include <runnel/io/npy.hpp>
#include <runnel/session/model.hpp>
#include <runnel/session/requests.hpp>
#include <runnel/session/session.hpp>
#include <runnel/trace/trace.hpp>

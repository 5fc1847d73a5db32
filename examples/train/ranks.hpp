#pragma once

// All that differs between one process and many.

#include <runnel/runnel.hpp>
#include <runnel/train.hpp>

#include <unistd.h>

#include <algorithm>
#include <thread>

#ifdef RUNNEL_WITH_MPI

#include <runnel/mpi/training.hpp>

struct Ranks {
  runnel::mpi::Communicator world = runnel::mpi::Communicator::initialize();

  int own() const { return world.rank(); }
  int count() const { return world.size(); }
  static int threads() { return 1; }            // mpirun starts a rank for each core
  static bool has_terminal() { return false; }  // mpirun feigns one, even if it writes to a file
  auto devices(const runnel::ThreadPoolCpu& cpu) const { return runnel::Devices(cpu, world); }
  auto minimize(const runnel::Value& loss, const runnel::Optimizer& optimizer) const {
    return runnel::mpi::minimize(world, loss, optimizer);
  }
  auto restore_latest(const runnel::CheckpointFolder& checkpoints, const runnel::AnySession& session) const {
    return runnel::mpi::restore_latest(world, checkpoints, session);
  }
};

#else

struct Ranks {
  static int own() { return 0; }
  static int count() { return 1; }
  static int threads() { return static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, 8U)); }
  static bool has_terminal() { return isatty(STDOUT_FILENO) == 1; }
  static auto devices(const runnel::ThreadPoolCpu& cpu) { return cpu; }
  static auto minimize(const runnel::Value& loss, const runnel::Optimizer& optimizer) {
    return runnel::minimize(loss, optimizer);
  }
  static auto restore_latest(const runnel::CheckpointFolder& checkpoints, const runnel::AnySession& session) {
    return checkpoints.restore_latest(session);
  }
};

#endif

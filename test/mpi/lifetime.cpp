// MPI starts once in a process, so each of these cases is a job of its own. The program stands between Runnel and MPI,
// through the profiling interface, and fails if a call breaks the rules for threads.

#include <runnel/mpi/communicator.hpp>

#include <atomic>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string_view>
#include <thread>

namespace {

using runnel::Tensor;
using runnel::mpi::Communicator;

void expect(bool holds, std::string_view what) {
  if (holds) return;
  std::cerr << "FAILED: " << what << '\n';
  std::_Exit(1);
}

template <class Call>
int watched(const Call& call) {
  static std::atomic<int> callers = 0;
  int level = 0;
  PMPI_Query_thread(&level);
  expect(++callers == 1 || level == MPI_THREAD_MULTIPLE, "one thread at a time calls MPI");
  std::this_thread::yield();  // so that a second one would get its chance
  const int status = call();
  --callers;
  return status;
}

void exchange(const Communicator& ranks, int times) {
  for (int i = 0; i < times; ++i) {
    expect(ranks.broadcast(Tensor::scalar(i + ranks.rank())).item<int>() == i, "a broadcast gives rank 0's number");
  }
}

/// The second communicator is made, used and destroyed while the first is in use.
void exchange_on_two_threads(const Communicator& first) {
  const std::jthread other([] { exchange(Communicator(MPI_COMM_WORLD), 100); });
  exchange(first, 200);
}

void start_as_host(int level) {
  int given = 0;
  MPI_Init_thread(nullptr, nullptr, level, &given);
  expect(given == level, "MPI gives the level that is asked for");
}

bool is_finalized() {
  int flag = 0;
  MPI_Finalized(&flag);
  return flag != 0;
}

void run_case(std::string_view name) {
  if (name == "two_threads") {
    exchange_on_two_threads(Communicator::initialize());
  } else if (name == "two_threads_of_a_host") {
    start_as_host(MPI_THREAD_SERIALIZED);
    exchange_on_two_threads(Communicator(MPI_COMM_WORLD));
    MPI_Finalize();
  } else if (name == "funneled") {
    start_as_host(MPI_THREAD_FUNNELED);
    std::jthread([] {
      try {
        exchange(Communicator(MPI_COMM_WORLD), 1);
        expect(false, "another thread is refused");
      } catch (const runnel::Error& error) {
        expect(error.code() == runnel::Code::failed_precondition, error.what());
      }
    }).join();
    MPI_Finalize();
  } else if (name == "outliving") {
    std::optional<Communicator> world = Communicator::initialize();
    std::optional<Communicator> later(std::in_place, MPI_COMM_WORLD);
    world.reset();
    exchange(*later, 3);
    later.reset();
    expect(is_finalized(), "the last communicator finalises MPI");
  } else {
    expect(name == "last_on_another_thread", "the case is known");
    std::optional<Communicator> world = Communicator::initialize();
    std::jthread([&] { world.reset(); }).join();
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): they replace MPI's functions
int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
  return watched([&] { return PMPI_Test(request, flag, status); });
}

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm* newcomm, MPI_Request* request) {
  return watched([&] { return PMPI_Comm_idup(comm, newcomm, request); });
}

int MPI_Comm_free(MPI_Comm* comm) {
  return watched([&] { return PMPI_Comm_free(comm); });
}

int MPI_Finalize() {
  int is_main = 0;
  PMPI_Is_thread_main(&is_main);
  expect(is_main != 0, "the main thread finalises MPI");
  return PMPI_Finalize();
}
// NOLINTEND(readability-identifier-naming)

/// `mpirun` fails if a rank ends without having finalised MPI.
int main(int argc, char** argv) try {
  expect(argc >= 2, "a case is named");
  run_case(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "FAILED: " << error.what() << '\n';
  return 1;
}

// A host that starts and ends MPI itself.

#include <runnel/mpi/communicator.hpp>

#include <cstdio>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  {
    const runnel::mpi::Communicator world(MPI_COMM_WORLD);
    std::printf("%d\n", world.broadcast(runnel::Tensor::scalar(42 + world.rank())).item<int>());
  }
  MPI_Finalize();
}

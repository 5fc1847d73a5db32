#include "network.hpp"

int main() {
  const network::Session session(network::load());
  runnel::write_npy("y.npy", session.run(runnel::read_npy("x.npy")));
}

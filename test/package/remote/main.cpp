#include <runnel/remote/session.hpp>
#include <runnel/runnel.hpp>

int main(int argc, char** argv) {
  const runnel::remote::RemoteSession session(argc > 1 ? argv[1] : "", runnel::load_model("model"));
  runnel::write_npy("y.npy", session.run({{"x", runnel::read_npy("x.npy")}}, {"y"})[0]);
}

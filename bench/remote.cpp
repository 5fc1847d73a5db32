// Times one case of bench/compare_remote.py through RemoteSession, and prints the median in seconds.

#include <runnel/remote/session.hpp>
#include <runnel/runnel.hpp>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <iostream>

int main(int argc, char** argv) try {
  using namespace runnel;
  using Clock = std::chrono::steady_clock;
  require(argc == 6, "usage: runnel_remote_timer TARGET GRAPH X.npy Y.npy RUNS");
  const remote::RemoteSession session(argv[1], load_model(argv[2]));
  const std::vector<Feed> feeds{{"x", read_npy(argv[3])}};
  const Tensor expected = read_npy(argv[4]);
  std::vector<double> times(std::stoi(argv[5]));
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    const Tensor y = session.run(feeds, {"y"})[0];
    time = std::chrono::duration<double>(Clock::now() - start).count();
    require(y.shape() == expected.shape() && std::memcmp(y.data(), expected.data(), y.byte_size()) == 0, "y is wrong");
  }
  std::ranges::sort(times);
  std::cout << times.at(times.size() / 2) << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

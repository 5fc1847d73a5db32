// Succeeds if two .npy files of float32 differ nowhere by more than 1e-6.

#include <runnel/io/npy.hpp>

#include <algorithm>
#include <cmath>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const runnel::Tensor a = runnel::read_npy(argv[1]);
  const runnel::Tensor b = runnel::read_npy(argv[2]);
  const auto is_close = [](float x, float y) { return std::abs(x - y) <= 1e-6F; };
  return a.shape() == b.shape() && std::ranges::equal(a.values<float>(), b.values<float>(), is_close) ? 0 : 1;
}

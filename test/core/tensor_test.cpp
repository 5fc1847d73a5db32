#include "support/checks.hpp"

#include <runnel/core/eigen.hpp>
#include <runnel/core/tensor.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace runnel::test {

TEST_CASE("copies and reshapes of a tensor share its elements, and clones do not") {
  Tensor original = Tensor::of<float>({2, 2}, {1, 2, 3, 4});
  const Tensor copy = original;
  const Tensor flat = original.reshaped({4});
  const Tensor clone = original.clone();
  original.mutable_values<float>()[0] = 9;
  original = Tensor();
  CHECK(elements<float>(copy) == std::vector<float>{9, 2, 3, 4});
  CHECK(difference(flat, Tensor::of<float>({4}, {9, 2, 3, 4})).empty());
  CHECK(elements<float>(clone) == std::vector<float>{1, 2, 3, 4});
}

TEST_CASE("a new tensor is zero or empty, and starts on a cache line") {
  const Tensor zeros(DType::int64, {3});
  CHECK(elements<std::int64_t>(zeros) == std::vector<std::int64_t>{0, 0, 0});
  CHECK(std::bit_cast<std::uintptr_t>(zeros.data()) % 64 == 0);
  CHECK(elements<std::string>(Tensor(DType::string, {2})) == std::vector<std::string>{"", ""});
}

TEST_CASE("a tensor borrows memory without copying, and keeps const memory const") {
  std::array<float, 3> samples = {1, 2, 3};
  Tensor::borrow({3}, samples).mutable_values<float>()[1] = 5;
  CHECK(samples[1] == 5);
  Tensor read_only = Tensor::borrow({1, 3}, std::as_const(samples));
  CHECK(read_only.data() == samples.data());
  check_error([&] { read_only.mutable_data(); }, Code::failed_precondition, {"const"});
  check_error([&] { read_only.reshaped({3}).mutable_data(); }, Code::failed_precondition, {"const"});
}

TEST_CASE("a tensor frees the memory that it has adopted when its last view is gone") {
  std::array<float, 2> samples = {1, 2};
  int deletions = 0;
  Tensor view = Tensor::adopt(DType::float32, {2}, {samples.data(), [&](void*) { ++deletions; }}).reshaped({1, 2});
  CHECK(view.data() == samples.data());
  CHECK(deletions == 0);
  view = Tensor();
  CHECK(deletions == 1);
}

TEST_CASE("misusing a tensor names the cause") {
  const Tensor pair = Tensor::of<float>({2}, {1, 2});
  check_error([&] { pair.values<double>(); }, Code::invalid_argument, {"float32", "float64"});
  check_error([&] { pair.item<float>(); }, Code::invalid_argument, {"one element", "[2]"});
  check_error([&] { pair.reshaped({3}); }, Code::invalid_argument, {"[3]", "not 2"});
  check_error([] { Tensor::of<int>({2, 2}, {1}); }, Code::invalid_argument, {"4 elements"});
  check_error([] { Tensor().shape(); }, Code::invalid_argument, {"empty"});
  check_error([] { Tensor(DType::float32, {Index{1} << 50U}); }, Code::resource_exhausted, {"1 TiB"});
}

TEST_CASE("a tensor prints as nested lists, and a long one by its edges") {
  CHECK(to_string(Tensor::of<int>({2, 2}, {1, 2, 3, 4})) == "[[1, 2],\n [3, 4]]");
  CHECK(to_string(Tensor::scalar(0.1F)) == "0.1");
  CHECK(to_string(Tensor::scalar<std::string>("a\"\x1b")) == R"("a\"\x1b")");
  CHECK(to_string(Tensor(DType::int32, {5000})) == "[0, 0, 0, ..., 0, 0, 0]");
}

TEST_CASE("tensors are Eigen matrices") {
  Tensor tensor = Tensor::of<double>({2, 3}, {1, 2, 3, 4, 5, 6});
  CHECK(as_matrix<double>(tensor)(1, 0) == 4);
  as_mutable_matrix<double>(tensor)(0, 2) = 0;
  const Tensor transposed = to_tensor(as_matrix<double>(tensor).transpose());
  CHECK(difference(transposed, Tensor::of<double>({3, 2}, {1, 4, 2, 5, 0, 6})).empty());
}

TEST_CASE("every half-precision number survives a float, and ties round to even") {
  int changed = 0;
  for (unsigned bits = 0; bits <= 0xffffU; ++bits) {
    const auto half = static_cast<float>(std::bit_cast<Half>(static_cast<std::uint16_t>(bits)));
    const auto brain = static_cast<float>(std::bit_cast<BFloat16>(static_cast<std::uint16_t>(bits)));
    changed += static_cast<int>(std::isnan(half) ? !std::isnan(float(Half(half))) : Half(half).bits != bits);
    changed += static_cast<int>(std::isnan(brain) ? !std::isnan(float(BFloat16(brain))) : BFloat16(brain).bits != bits);
  }
  CHECK(changed == 0);
  CHECK(float(Half(2049.0F)) == 2048);
  CHECK(float(Half(2051.0F)) == 2052);
  CHECK(float(Half(65519.0F)) == 65504);
  CHECK(float(Half(65520.0F)) == std::numeric_limits<float>::infinity());
  CHECK(float(Half(0x1p-25F)) == 0);
  CHECK(float(BFloat16(257.0F)) == 256);
  CHECK(float(BFloat16(259.0F)) == 260);
}

}  // namespace runnel::test

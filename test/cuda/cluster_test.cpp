#include "cluster_cases.hpp"

namespace runnel::test {

TEST_CASE("a cluster's functions agree with the CPU's, on NaN and infinity too") {
  const cuda::Gpu gpu = gpu_or_skip();
  CHECK(unary_cluster().check(gpu, rounding_of(DType::float32)) == 1);
  CHECK(binary_cluster().check(gpu, rounding_of(DType::float32)) == 1);
  CHECK(gradient_cluster().check(gpu, {1e-5, 1e-6}) == 1);
  CHECK(choosing_cluster().check(gpu) == 1);
}

TEST_CASE("a cluster in half precision is one kernel, which rounds after every op") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    CAPTURE(to_string(dtype));
    CHECK(unary_cluster(dtype).check(gpu, rounding_of(dtype)) == 1);
    CHECK(layer_norm_cluster(5, 131, dtype).check(gpu, {2 * rounding_of(dtype).relative, 1e-5}) == 1);

    // In float32 the sum would keep all of `x`, and the product would not overflow float16.
    OpCases cases;
    const std::string x = cases.fed(random_numbers(dtype, {3, 50}, 1, 400));
    const std::string large = cases.fixed(floats_as(dtype, Tensor::scalar(4096.0F)));
    const std::string coarse = cases.result("Sub", {cases.step("AddV2", {x, large}), large});
    cases.result("RealDiv", {cases.step("Square", {coarse}), large});
    CHECK(cases.check(gpu) == 1);
  }
}

TEST_CASE("a cluster takes rows for one warp and for many") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const Index length : {2, 33, 129, 4096}) {
    CAPTURE(length);
    CHECK(rows_cluster(awkward_numbers(DType::float32, {3, length})).check(gpu, rounding_of(DType::float32)) == 1);
  }
}

TEST_CASE("a layer norm and the gates of an LSTM are one kernel each") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const auto& [rows, width] : {std::pair{1, 3}, {5, 131}}) {
    CAPTURE(rows, width);
    CHECK(layer_norm_cluster(rows, width).check(gpu, rounding_of(DType::float32)) == 1);
    CHECK(lstm_cluster(rows, width).check(gpu, rounding_of(DType::float32)) == 1);
  }
}

TEST_CASE("a cluster broadcasts along any axes") {
  const cuda::Gpu gpu = gpu_or_skip();
  OpCases cases;
  std::string x = cases.fed(random_floats({2, 3, 5, 67}));
  for (const Shape& shape : {Shape{}, Shape{67}, Shape{3, 1, 67}, Shape{2, 1, 5, 1}}) {
    x = cases.step("Sub", {cases.fed(random_floats(shape, 2)), x});
  }
  cases.result("Mul", {x, cases.fixed(Tensor::scalar(0.1F))});
  CHECK(cases.check(gpu) == 1);
}

TEST_CASE("a cluster on the GPU rounds after every op") {
  const cuda::Gpu gpu = gpu_or_skip();
  OpCases cases;
  const std::string x = cases.fed(Tensor::of<float>({2}, {1, 1 - 0x1p-13F}));
  const std::string rest = cases.step("Sub", {cases.fixed(Tensor::scalar(1.0F)), cases.step("Mul", {x, x})});
  cases.result("AddV2", {rest, cases.fixed(Tensor::scalar(1e-9F))});
  CHECK(cases.check(gpu) == 1);
}

}  // namespace runnel::test

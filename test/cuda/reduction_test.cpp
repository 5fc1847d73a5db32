#include "op_cases.hpp"

namespace runnel::test {

TEST_CASE("the GPU reduces along any axes") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : {DType::float32, DType::float16, DType::int32, DType::int64}) {
    CAPTURE(to_string(dtype));
    OpCases cases;
    const std::string x = cases.fed(random_numbers(dtype, {3, 2, 131}));
    for (const std::vector<int>& axes : {std::vector{0}, {1}, {-1}, {0, 2}, {0, 1}, {0, 1, 2}, {}}) {
      for (const char* op : {"Sum", "Mean", "Max", "Min"}) cases.result(op, {x, cases.integers(axes)});
    }
    cases.result("Prod", {x, cases.integers({0, 1})}, {{"keep_dims", true}});
    cases.check(gpu, rounding_of(dtype));
  }
}

TEST_CASE("the GPU shares out long reductions") {
  const cuda::Gpu gpu = gpu_or_skip();
  OpCases cases;
  const std::string row = cases.fed(random_floats({2, 9001}));
  const std::string columns = cases.fed(random_floats({2003, 3}));
  for (const char* op : {"Mean", "Min"}) {
    cases.result(op, {row, cases.integer(1)});
    cases.result(op, {columns, cases.integer(0)});
  }
  cases.check(gpu, rounding_of(DType::float32));
}

TEST_CASE("the GPU reduces NaN, infinity, booleans and nothing") {
  const cuda::Gpu gpu = gpu_or_skip();
  OpCases cases;
  for (const DType dtype : float_dtypes) {
    for (const Shape& shape : {Shape{4, 2}, Shape{2, 40}, Shape{0, 3}}) {
      const std::string x = cases.fed(awkward_numbers(dtype, shape));
      for (const int axis : {0, 1}) {
        for (const char* op : {"Sum", "Mean", "Prod", "Max", "Min"}) cases.result(op, {x, cases.integer(axis)});
      }
    }
  }
  const std::string flags = cases.fed(random_numbers(DType::boolean, {2, 70}));
  for (const int axis : {0, 1}) {
    for (const char* op : {"All", "Any"}) cases.result(op, {flags, cases.integer(axis)});
  }
  cases.check(gpu, rounding_of(DType::float16));
}

TEST_CASE("the GPU finds the first of equal extremes") {
  const cuda::Gpu gpu = gpu_or_skip();
  OpCases cases;
  for (const Tensor& values : {random_numbers(DType::int32, {3, 300}), awkward_numbers(DType::float32, {3, 300}),
                               awkward_numbers(DType::float16, {3, 3})}) {
    const std::string x = cases.fed(values);
    for (const int axis : {0, 1}) {
      cases.result("ArgMax", {x, cases.integer(axis)});
      cases.result("ArgMin", {x, cases.integer(axis)}, {{"output_type", DType::int32}});
    }
  }
  cases.check(gpu);
}

TEST_CASE("the GPU's softmax takes rows of any length, and large logits") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : float_dtypes) {
    CAPTURE(to_string(dtype));
    OpCases cases;
    for (const Index length : {0, 1, 2, 31, 32, 129, 1000}) {
      for (const Tensor& x : {awkward_numbers(dtype, {3, length}), random_numbers(dtype, {2, length}, 2, 200)}) {
        for (const char* op : {"Softmax", "LogSoftmax"}) cases.result(op, {cases.fed(x)});
      }
    }
    cases.check(gpu, rounding_of(dtype));
  }
}

TEST_CASE("the GPU's batch norm infers and trains, in both layouts") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : float_dtypes) {
    CAPTURE(to_string(dtype));
    OpCases cases;
    std::vector<std::string> inputs{"", cases.fed(random_floats({3}, 2)), cases.fed(random_floats({3}, 3)),
                                    cases.fed(random_floats({3}, 4)), cases.fed(Tensor::of<float>({3}, {1, 2, 3}))};
    for (const Shape& shape : {Shape{1, 3, 2, 3}, Shape{2, 3, 25, 3}}) {
      inputs[0] = cases.fed(random_numbers(dtype, shape));
      for (const char* format : {"NHWC", "NCHW"}) {
        cases.result("FusedBatchNormV3", inputs, {{"data_format", format}, {"is_training", false}}, 3);
        cases.result("FusedBatchNormV3", inputs, {{"data_format", format}}, 5);
        cases.result("FusedBatchNormV2", inputs, {{"data_format", format}, {"exponential_avg_factor", 0.25F}}, 3);
      }
    }
    cases.check(gpu, rounding_of(dtype), {.optimize = false});
  }
}

TEST_CASE("the CPU does the reductions that the GPU declines") {
  const cuda::Gpu gpu = gpu_or_skip();
  OpCases cases;
  const std::string doubles = cases.fed(random_numbers(DType::float64, {3, 5}));
  cases.result("Sum", {doubles, cases.integer(0)});
  cases.result("ArgMax", {doubles, cases.integer(0)});
  cases.result("Softmax", {doubles});
  cases.result("Max", {cases.fed(Tensor(DType::int32, {0, 99})), cases.integer(0)});
  cases.check_declined(gpu);
}

}  // namespace runnel::test

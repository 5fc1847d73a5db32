// The kernels of a backward pass, but for those of convolutions and pools.

#include "op_cases.hpp"

namespace runnel::test {

TEST_CASE("the GPU has the gradient of every activation") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : float_dtypes) {
    CAPTURE(to_string(dtype));
    OpCases cases;
    const std::string x = cases.fed(awkward_numbers(dtype, {7, 11}));
    const std::string y = cases.fed(random_numbers(dtype, {7, 11}, 2, 8));
    for (const char* op : gradient_functions) {
      cases.result(op, {x, y}, {{"T", dtype}});
      cases.result(op, {y, x}, {{"T", dtype}});
    }
    cases.result("LeakyReluGrad", {x, y}, {{"T", dtype}, {"alpha", 0.7F}});
    cases.check(gpu, {5 * rounding_of(dtype).relative, 1e-5}, {.optimize = false});
  }
}

TEST_CASE("the GPU's cross entropies take rows of any length, large logits, and labels that are broadcast") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : float_dtypes) {
    for (const Index classes : {3, 10, 300}) {
      CAPTURE(to_string(dtype), classes);
      OpCases cases;
      const std::string logits = cases.fed(random_numbers(dtype, {4, classes}, 1, 100));
      for (const Shape& shape : {Shape{4, classes}, Shape{1, classes}})
        cases.result("SoftmaxCrossEntropyWithLogits", {logits, cases.fed(random_numbers(dtype, shape, 2, 1))}, {}, 2);
      for (const Tensor& labels : {Tensor::of<int>({4}, {2, 0, 1, 2}), Tensor::of<Index>({4}, {classes - 1, 0, 0, 1})})
        cases.result("SparseSoftmaxCrossEntropyWithLogits", {logits, cases.fed(labels)}, {}, 2);
      cases.result("L2Loss", {cases.fed(random_numbers(dtype, {4, classes}, 3, 1))});
      cases.check(gpu, {5 * rounding_of(dtype).relative, 1e-4});
    }
  }
}

TEST_CASE("the GPU has the gradients of biases and batch norms, in both layouts") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : float_dtypes) {
    for (const char* layout : {"NHWC", "NCHW"}) {
      for (const Shape& shape : {Shape{2, 3, 4, 3}, Shape{3, 5, 90, 5}}) {
        CAPTURE(to_string(dtype), layout, shape);
        OpCases cases;
        const std::string dy = cases.fed(random_numbers(dtype, shape, 1, 1));
        const std::string x = cases.fed(random_numbers(dtype, shape, 2));
        const std::string some = cases.fed(random_floats({shape[1]}, 3));
        const std::string variance = cases.step("Exp", {some});
        cases.result("BiasAddGrad", {dy}, {{"data_format", layout}});
        for (const bool is_training : {true, false}) {
          cases.result("FusedBatchNormGradV3", {dy, x, some, some, variance, some},
                       {{"data_format", layout}, {"is_training", is_training}}, 3);
        }
        cases.check(gpu, {5 * rounding_of(dtype).relative, 1e-4});
      }
    }
  }
}

TEST_CASE("the GPU takes a gradient back through a strided slice") {
  OpCases cases;
  cases.result("StridedSliceGrad",
               {cases.integers({4, 5, 6}), cases.integers({1, 4, 1}), cases.integers({2, 0, 6}),
                cases.integers({1, -2, 3}), cases.fed(random_floats({2, 2}))},
               {{"shrink_axis_mask", 1}});
  cases.check(gpu_or_skip());
}

TEST_CASE("the GPU sums segments in the order of their rows, and skips negative ids") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : float_dtypes) {
    OpCases cases;
    const std::string ids = cases.fed(Tensor::of<int>({2, 4}, {3, 0, 3, -1, 7, 3, 0, 3}));
    cases.result("UnsortedSegmentSum", {cases.fed(random_numbers(dtype, {2, 4, 33})), ids, cases.integer(8)});
    cases.result("UnsortedSegmentSum",
                 {cases.fed(Tensor(dtype, {0, 3})), cases.fed(Tensor(DType::int64, {0})), cases.integer(2)});
    cases.check(gpu);
  }
}

TEST_CASE("the GPU draws the random numbers that the CPU draws, run after run") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : float_dtypes) {
    CAPTURE(to_string(dtype));
    OpCases cases;
    const std::string shape = cases.integers({7, 19});
    const std::string seed = cases.fed(Tensor::of<Index>({2}, {5, 6}));
    const std::string key = cases.fed(Tensor::of<std::uint64_t>({1}, {7}));
    const std::string counter = cases.fed(Tensor::of<std::uint64_t>({2}, {~std::uint64_t{3}, 1}));
    for (const char* op : {"RandomUniform", "RandomStandardNormal"})
      cases.result(op, {shape}, {{"dtype", dtype}, {"seed", 1}, {"seed2", 2}});
    for (const char* op : {"StatelessRandomUniform", "StatelessRandomNormal"}) {
      cases.result(op, {shape, seed}, {{"dtype", dtype}});
      cases.result(op + std::string("V2"), {shape, key, counter, cases.integer(1)}, {{"dtype", dtype}});
    }
    const Model model(cases.graph);
    const Session on_cpu(model);
    const Session on_gpu(model, Devices(gpu));
    for (int run = 0; run < 3; ++run) {
      RunMetadata metadata;
      const std::vector<Tensor> expected = on_cpu.run(cases.feeds, cases.fetches);
      const std::vector<Tensor> got =
          on_gpu.run(cases.feeds, cases.fetches, {},
                     {.metadata = &metadata, .trace_level = TraceLevel::none, .output_placement = true});
      for (std::size_t i = 0; i < got.size(); ++i) {
        CAPTURE(run, cases.fetches[i]);
        const bool is_uniform = cases.fetches[i].find("Uniform") != std::string::npos;
        CHECK(difference(got[i], expected[i], is_uniform ? Tolerance{} : rounding_of(dtype)) == "");
      }
      CHECK(std::ranges::count_if(metadata.placement, [](const Placement& step) {
              return step.op.find("Random") != std::string::npos && step.device == "GPU:0";
            }) == 6);
    }
  }
}

}  // namespace runnel::test

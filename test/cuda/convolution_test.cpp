#include "layer_support.hpp"
#include "op_cases.hpp"

#include <runnel/detail/ops/window.hpp>

namespace runnel::test::layers {
namespace {

/// How a window moves over a batch of two images of 9 by 8 pixels.
struct Sweep {
  Index height;
  Index width;
  detail::Spatial strides{1, 1};
  std::string padding = "SAME";
  Dims amounts{};  // top, bottom, left and right
  detail::Spatial dilations{1, 1};
  bool channels_first = false;

  Dims image(Index channels) const { return detail::image_dims(channels_first, 2, 9, 8, channels); }
  Dims per_axis(Index y, Index x) const { return detail::image_dims(channels_first, 1, y, x, 1); }

  Attributes attributes() const {
    Dims all(amounts.empty() ? 0 : 8);
    std::ranges::copy(amounts, all.begin() + (amounts.empty() ? 0 : channels_first ? 4 : 2));
    return {{"strides", per_axis(strides.y, strides.x)},
            {"dilations", per_axis(dilations.y, dilations.x)},
            {"ksize", per_axis(height, width)},
            {"padding", padding},
            {"explicit_paddings", all},
            {"data_format", channels_first ? "NCHW" : "NHWC"}};
  }

  Layer convolution(const char* op, Index channels, Index depth, Index outputs, DType dtype = DType::float32) const {
    return {op, attributes(), small_integers(image(channels), 1, dtype),
            small_integers({height, width, depth, outputs}, 2, dtype)};
  }
};

/// Calls `check(sweep, dtype)` for many windows, in both formats and all dtypes.
void for_each_sweep(FunctionRef<void(const Sweep&, DType)> check) {
  std::vector<Sweep> sweeps = {{1, 1},
                               {1, 1, {2, 3}},
                               {3, 3},
                               {3, 3, {2, 2}},
                               {2, 4},
                               {4, 5, {3, 2}},
                               {9, 8, {1, 1}, "VALID"},
                               {3, 2, {2, 4}, "VALID"},
                               {2, 2, {100, 100}, "VALID"},
                               {11, 10},
                               {3, 3, {1, 1}, "EXPLICIT", {2, 0, 0, 1}},
                               {3, 3, {2, 2}, "EXPLICIT", {1, 0, 2, 1}},
                               {1, 1, {1, 1}, "EXPLICIT", {0, 2, 3, 3}},
                               {3, 2, {1, 1}, "SAME", {}, {2, 3}},
                               {2, 3, {2, 1}, "VALID", {}, {4, 2}}};
  for (Sweep& sweep : sweeps) {
    for (const bool channels_first : {false, true}) {
      sweep.channels_first = channels_first;
      CAPTURE(sweep.height, sweep.width, sweep.strides.y, sweep.padding, sweep.amounts, sweep.dilations.y,
              channels_first);
      for (const DType dtype : float_types) check(sweep, dtype);
    }
  }
}

TEST_CASE("Conv2D takes any stride, dilation and padding") {
  const cuda::Gpu gpu = gpu_or_skip();
  for_each_sweep([&](const Sweep& sweep, DType dtype) { sweep.convolution("Conv2D", 3, 3, 5, dtype).check(gpu); });
}

TEST_CASE("Conv2D takes groups") {
  const cuda::Gpu gpu = gpu_or_skip();
  for_each_sweep([&](const Sweep& sweep, DType dtype) {
    sweep.convolution("Conv2D", 4, 2, 6, dtype).check(gpu);
    sweep.convolution("Conv2D", 3, 1, 6, dtype).check(gpu);
  });
}

TEST_CASE("Conv2D takes wide layers") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const bool channels_first : {false, true}) {
    CAPTURE(channels_first);
    Sweep{.height = 1, .width = 1, .channels_first = channels_first}.convolution("Conv2D", 65, 65, 33).check(gpu);
    // The CPU may use Winograd's method here, whose transforms round.
    Sweep{.height = 3, .width = 3, .channels_first = channels_first}
        .convolution("Conv2D", 32, 32, 24)
        .check(gpu, {0, 1e-2});
  }
}

TEST_CASE("A convolution spoils only the outputs that read what is not finite") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const bool channels_first : {false, true}) {
    Layer layer = Sweep{.height = 3, .width = 3, .channels_first = channels_first}.convolution("Conv2D", 32, 32, 24);
    layer.x = with_special_values(layer.x);
    check_on_gpu(gpu, layer.graph(), layer.feeds(), {"y"}, {0, 1e-2});
  }
}

TEST_CASE("A depthwise convolution takes any window and multiplier") {
  const cuda::Gpu gpu = gpu_or_skip();
  for_each_sweep([&](const Sweep& sweep, DType dtype) {
    for (const Index multiplier : {1, 2})
      sweep.convolution("DepthwiseConv2dNative", 3, 3, multiplier, dtype).check(gpu);
  });
}

/// The gradients of a layer's images and of its filter. cuDNN need not have a deterministic algorithm for a dilated
/// one.
void check_gradients(const cuda::Gpu& gpu, const Sweep& sweep, const Layer& forward) {
  const auto sizes_of = [](const Tensor& tensor) {
    const Dims& dims = tensor.shape().dims();
    return Tensor::of<std::int32_t>({4}, std::vector<std::int32_t>(dims.begin(), dims.end()));
  };
  OpCases cases;
  const std::string dy = cases.fed(small_integers(forward.on_cpu().shape(), 3, forward.x.dtype()));
  cases.result(forward.op + "BackpropInput", {cases.fixed(sizes_of(forward.x)), cases.fixed(forward.w), dy},
               forward.attributes);
  cases.result(forward.op + "BackpropFilter", {cases.fed(forward.x), cases.fixed(sizes_of(forward.w)), dy},
               forward.attributes);
  if (sweep.dilations.y > 1) {
    cases.check_results(gpu);
  } else {
    cases.check(gpu);
  }
}

TEST_CASE("The gradients of a convolution take any window") {
  const cuda::Gpu gpu = gpu_or_skip();
  for_each_sweep([&](const Sweep& sweep, DType dtype) {
    check_gradients(gpu, sweep, sweep.convolution("Conv2D", 4, sweep.height == 2 ? 2 : 4, 6, dtype));
  });
  for (const bool channels_first : {false, true}) {
    const Sweep pointwise{.height = 1, .width = 1, .channels_first = channels_first};
    check_gradients(gpu, pointwise, pointwise.convolution("Conv2D", 65, 65, 33));
  }
}

TEST_CASE("The gradients of a depthwise convolution take any window") {
  const cuda::Gpu gpu = gpu_or_skip();
  for_each_sweep([&](const Sweep& sweep, DType dtype) {
    check_gradients(gpu, sweep, sweep.convolution("DepthwiseConv2dNative", 3, 3, sweep.height % 2 + 1, dtype));
  });
}

TEST_CASE("The gradients of pooling take any window, and go to the first of equal maxima") {
  const cuda::Gpu gpu = gpu_or_skip();
  for_each_sweep([&](const Sweep& sweep, DType dtype) {
    if (sweep.dilations.y > 1 || sweep.padding == "EXPLICIT") return;
    const Tensor images = small_integers(sweep.image(3), 1, dtype);
    const Layer forward{"MaxPool", sweep.attributes(), dtype == DType::float32 ? with_special_values(images) : images};
    OpCases cases;
    const auto list = [&](const Dims& dims) { return cases.integers({dims.begin(), dims.end()}); };
    const std::string x = cases.fed(forward.x);
    const std::string y = cases.fed(forward.on_cpu());
    const std::string dy = cases.fed(small_integers(forward.on_cpu().shape(), 3, dtype));
    cases.result("MaxPoolGrad", {x, y, dy}, sweep.attributes());
    cases.result("MaxPoolGradV2",
                 {x, y, dy, list(sweep.per_axis(sweep.height, sweep.width)),
                  list(sweep.per_axis(sweep.strides.y, sweep.strides.x))},
                 sweep.attributes());
    cases.result("AvgPoolGrad", {list(sweep.image(3)), dy}, sweep.attributes());
    cases.check(gpu, rounding_of(dtype));
  });
}

TEST_CASE("A convolution applies its epilogue, and keeps what is not finite") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (Layer layer :
       {Sweep{3, 3, {2, 2}}.convolution("Conv2D", 3, 3, 5), Sweep{1, 1}.convolution("Conv2D", 40, 40, 5),
        Sweep{2, 2}.convolution("Conv2D", 1, 1, 5), Sweep{3, 3}.convolution("DepthwiseConv2dNative", 3, 3, 2)}) {
    layer.x = with_special_values(layer.x);
    layer.has_constant_weights = true;
    layer.check_epilogues(gpu);
  }
}

TEST_CASE("Pooling takes any window, and leaves out the padding") {
  const cuda::Gpu gpu = gpu_or_skip();
  for_each_sweep([&](const Sweep& sweep, DType dtype) {
    if (sweep.dilations.y > 1 || (sweep.height == 1 && sweep.padding == "EXPLICIT")) return;
    const Tensor images = small_integers(sweep.image(3), 1, dtype);
    Layer{"MaxPool", sweep.attributes(), images}.check(gpu);
    if (sweep.padding != "EXPLICIT") Layer{"AvgPool", sweep.attributes(), images}.check(gpu);
  });
}

TEST_CASE("Pooling treats what is not finite as the CPU does") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Tensor images = Tensor::of<float>({1, 1, 10, 1}, {nan, 1, 2, nan, -infinity, -infinity, infinity, 3, nan, nan});
  for (const char* op : {"MaxPool", "AvgPool"}) Layer{op, Sweep{1, 2, {1, 2}}.attributes(), images}.check(gpu);
}

TEST_CASE("MaxPoolV2 takes its window from constants") {
  const Graph graph = graph_of({placeholder("x"),
                                constant("size", Tensor::of<std::int32_t>({4}, {1, 3, 2, 1})),
                                constant("strides", Tensor::of<std::int32_t>({4}, {1, 2, 1, 1})),
                                {"y", "MaxPoolV2", {"x", "size", "strides"}, {{"padding", "SAME"}}}});
  check_on_gpu(gpu_or_skip(), graph, {{"x", small_integers({2, 9, 8, 3}, 1)}}, {"y"});
}

TEST_CASE("The CPU gets the windows that the GPU does not take") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Sweep sweep{3, 3};
  sweep.convolution("Conv2D", 3, 3, 5, DType::float64).check_falls_back(gpu);
  sweep.convolution("DepthwiseConv2dNative", 3, 3, 1, DType::float64).check_falls_back(gpu);
  Layer{"MaxPool", sweep.attributes(), small_integers(sweep.image(3), 1, DType::int32)}.check_falls_back(gpu);

  const Attributes along_channels{{"ksize", Dims{1, 1, 1, 2}}, {"strides", Dims{1, 1, 1, 2}}, {"padding", "VALID"}};
  Layer{"MaxPool", along_channels, small_integers(sweep.image(4), 1)}.check_falls_back(gpu);

  Layer only_padding = Sweep{1, 1, {1, 1}, "EXPLICIT", {1, 1, 0, 0}}.convolution("Conv2D", 3, 3, 5);
  only_padding.x = Tensor(DType::float32, {1, 0, 4, 3});
  only_padding.check_falls_back(gpu);
}

TEST_CASE("A layer takes an empty batch") {
  const cuda::Gpu gpu = gpu_or_skip();
  Layer layer = Sweep{3, 3}.convolution("Conv2D", 3, 3, 5);
  layer.x = Tensor(DType::float32, {0, 9, 8, 3});
  CHECK(layer.on(gpu).shape() == Shape{0, 9, 8, 5});
}

}  // namespace
}  // namespace runnel::test::layers

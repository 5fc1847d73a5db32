#include "op_cases.hpp"

namespace runnel::test {
namespace {

/// Checks what `add` adds to the cases with elements of each size. It gets a function that feeds a tensor of a shape.
template <class Add>
void check_each_element_size(const Add& add) {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : {DType::int8, DType::float16, DType::float32, DType::float64, DType::complex128}) {
    CAPTURE(to_string(dtype));
    OpCases cases;
    unsigned seed = 0;
    add(cases, [&](const Shape& shape) { return cases.fed(random_numbers(dtype, shape, ++seed, 100)); });
    cases.check(gpu);
  }
}

}  // namespace

TEST_CASE("the GPU joins and splits, with ragged and empty parts") {
  check_each_element_size([](OpCases& cases, const auto& fed) {
    const std::string x = fed({3, 6, 16});
    cases.result("ConcatV2", {x, fed({3, 6, 0}), fed({3, 6, 5}), x, cases.integer(-1)});
    cases.result("ConcatV2", {fed({0, 6, 16}), x, cases.integer(0)});
    cases.result("Concat", {cases.integer(1), fed({3, 1, 16}), x});
    cases.result("Split", {cases.integer(1), x}, {{"num_split", 3}}, 3);
    cases.result("SplitV", {x, cases.integers({3, 0, -1, 8}), cases.integer(2)}, {{"num_split", 4}}, 4);
    for (const int axis : {0, 2, -1}) cases.result("Pack", {x, fed({3, 6, 16})}, {{"axis", axis}});
    cases.result("Pack", {fed({}), fed({})});
    cases.result("Unpack", {x}, {{"axis", 1}, {"num", 6}}, 6);
  });
}

TEST_CASE("the GPU slices, transposes and repeats") {
  check_each_element_size([](OpCases& cases, const auto& fed) {
    const std::string x = fed({3, 5, 32});
    for (const int start : {0, 1, 2, 4, 16}) {
      cases.result("Slice", {x, cases.integers({1, 0, start}), cases.integers({2, -1, 16})});
    }
    cases.result("Slice", {x, cases.integers({0, 0, 0}), cases.integers({1, 5, 32})});
    cases.result("Slice", {x, cases.integers({1, 2, 3}), cases.integers({1, 0, 4})});
    cases.result("StridedSlice",
                 {x, cases.integers({-1, 4, 1}), cases.integers({0, 0, 30}), cases.integers({1, -2, 3})},
                 {{"shrink_axis_mask", 1}});
    for (const std::vector<int>& order : {std::vector{2, 1, 0}, {1, 0, 2}, {0, 2, 1}}) {
      cases.result("Transpose", {x, cases.integers(order)});
    }
    cases.result("ReverseV2", {x, cases.integers({0, -1})});
    cases.result("ReverseV2", {x, cases.integers({1})});
    cases.result("Tile", {x, cases.integers({2, 1, 3})});
    cases.result("BroadcastTo", {fed({5, 1}), cases.integers({2, 5, 7})});
    cases.result("Fill", {cases.integers({3, 101}), fed({})});
  });
}

TEST_CASE("the GPU pads, and moves blocks of pixels") {
  check_each_element_size([](OpCases& cases, const auto& fed) {
    const std::string x = fed({4, 4, 6, 8});
    const std::string amounts = cases.pairs({0, 1, 3, 0, 2, 2, 0, 0});
    cases.result("Pad", {x, amounts});
    cases.result("Pad", {fed({0, 3}), cases.pairs({1, 1, 0, 2})});
    cases.result("PadV2", {x, amounts, fed({})});
    for (const char* mode : {"REFLECT", "SYMMETRIC"}) cases.result("MirrorPad", {x, amounts}, {{"mode", mode}});
    for (const char* op : {"SpaceToDepth", "DepthToSpace"}) {
      for (const char* format : {"NHWC", "NCHW"}) cases.result(op, {x}, {{"block_size", 2}, {"data_format", format}});
    }
    cases.result("SpaceToBatchND", {x, cases.integers({3, 2}), cases.pairs({1, 1, 0, 2})});
    cases.result("BatchToSpaceND", {x, cases.integers({2, 2}), cases.pairs({1, 0, 2, 1})});
  });
}

TEST_CASE("the GPU gathers, selects and codes") {
  check_each_element_size([](OpCases& cases, const auto& fed) {
    const std::string x = fed({3, 5, 6});
    const std::string narrow = cases.fed(Tensor::of<int>({3, 2}, {2, 0, 1, 1, 0, 2}));
    const std::string wide = cases.fed(Tensor::of<Index>({4}, {4, 0, 3, 3}));
    cases.result("Gather", {x, narrow});
    for (const int axis : {1, -1}) {
      cases.result("GatherV2", {x, wide, cases.integer(axis)});
      cases.result("GatherV2", {x, narrow, cases.integer(axis)}, {{"batch_dims", 1}});
    }
    cases.result("Select", {cases.fed(Tensor::of<bool>({3}, {true, false, true})), x, fed({3, 5, 6})});
    cases.result("SelectV2", {cases.fed(random_numbers(DType::boolean, {5, 6})), fed({}), fed({3, 1, 6})});
    for (const int axis : {0, 1, -1})
      cases.result("OneHot", {narrow, cases.integer(2), fed({}), fed({})}, {{"axis", axis}});
  });
}

TEST_CASE("the GPU resizes by the nearest pixel, and makes zeros and ones") {
  const cuda::Gpu gpu = gpu_or_skip();
  OpCases cases;
  for (const DType dtype : {DType::float32, DType::float16}) {
    const std::string x = cases.fed(awkward_numbers(dtype, {2, 5, 4, 3}));
    cases.result("ResizeNearestNeighbor", {x, cases.integers({3, 9})});
    cases.result("ResizeNearestNeighbor", {x, cases.integers({11, 3})}, {{"half_pixel_centers", true}});
    cases.result("ZerosLike", {x});
    cases.result("OnesLike", {x});
  }
  cases.check(gpu, {}, {.optimize = false});
}

TEST_CASE("an index that the GPU finds out of range fails the run, and only that one") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Model model(graph_of({placeholder("i", {2}, DType::int32),
                              constant("table", Tensor::of<float>({3}, {5, 6, 7})),
                              {"pick{0}", "Gather", {"table", "i"}}}));
  const Session session(model, Devices(gpu));
  const auto pick = [&](int index) { return session.run({{"i", Tensor::of<int>({2}, {0, index})}}, {"pick{0}"})[0]; };
  for (int repeat = 0; repeat < 3; ++repeat) {
    check_error([&] { pick(3); }, Code::invalid_argument, {"pick{0}", "index 3 is outside [0, 3)"});
    check_error([&] { pick(-1); }, Code::invalid_argument, {"index -1"});
    CHECK(elements<float>(pick(2)) == std::vector<float>{5, 7});
  }
}

TEST_CASE("a slice on the GPU starts where each run says") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Model model(graph_of({placeholder("x", {2, 3}),
                              placeholder("begin", {2}, DType::int32),
                              constant("size", Tensor::of<int>({2}, {2, 1})),
                              {"y", "Slice", {"x", "begin", "size"}}}));
  const Session session(model, Devices(gpu));
  const auto column = [&](int start) {
    const Tensor x = Tensor::of<float>({2, 3}, {0, 1, 2, 3, 4, 5});
    return elements<float>(session.run({{"x", x}, {"begin", Tensor::of<int>({2}, {0, start})}}, {"y"})[0]);
  };
  for (const int start : {0, 2, 1, 0, 2}) {
    CHECK(column(start) == std::vector{static_cast<float>(start), static_cast<float>(start + 3)});
  }
  check_error([&] { column(3); }, Code::invalid_argument, {"\"y\"", "Slice"});
}

TEST_CASE("the CPU moves strings, and arrays of too many axes") {
  const cuda::Gpu gpu = gpu_or_skip();
  OpCases cases;
  cases.result("Transpose",
               {cases.fed(random_floats(Dims(12, 2))), cases.integers({11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0})});
  cases.result("Gather", {cases.fed(Tensor::of<std::string>({2}, {"a", "b"})), cases.fed(Tensor(DType::int32, {99}))});
  cases.check_declined(gpu);
}

}  // namespace runnel::test

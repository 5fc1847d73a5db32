#include "layer_support.hpp"
#include "product_layout.hpp"

namespace runnel::test::layers {
namespace {

Layer product(const char* op, Attributes attributes, const Shape& left, const Shape& right,
              DType dtype = DType::float32) {
  return {op, std::move(attributes), small_integers(left, 1, dtype), small_integers(right, 2, dtype)};
}

Dims matrices(Dims batch, Index rows, Index columns, bool are_transposed) {
  batch.push_back(are_transposed ? columns : rows);
  batch.push_back(are_transposed ? rows : columns);
  return batch;
}

/// A letter always has the same size. Summing over 'k' takes cuBLASLt, and summing over fewer elements does not.
Layer einsum(const std::string& left, const std::string& right, const std::string& result,
             DType dtype = DType::float32) {
  const auto shape_of = [](const std::string& term) {
    Dims dims;
    for (const char letter : term)
      dims.push_back(letter == 'k' ? 67 : letter == 'z' ? 0 : letter == 'u' ? 1 : letter - 'a' + 2);
    return dims;
  };
  if (right.empty()) return {"Einsum", {{"equation", left + "->" + result}}, small_integers(shape_of(left), 1, dtype)};
  return product("Einsum", {{"equation", left + "," + right + "->" + result}}, shape_of(left), shape_of(right), dtype);
}

TEST_CASE("MatMul takes either operand either way round, at any size") {
  const cuda::Gpu gpu = gpu_or_skip();
  const std::vector<std::array<Index, 3>> sizes = {{1, 1, 1},    {3, 5, 7},    {1, 129, 33},  {33, 129, 1}, {1, 200, 1},
                                                   {37, 65, 19}, {64, 64, 64}, {600, 1, 500}, {4, 0, 5}};
  for (const auto& [rows, depth, columns] : sizes) {
    for (const int flags : {0, 1, 2, 3}) {
      const bool left = flags % 2 == 1;
      const bool right = flags >= 2;
      CAPTURE(rows, depth, columns, left, right);
      for (const DType dtype : float_types) {
        product("MatMul", {{"transpose_a", left}, {"transpose_b", right}}, matrices({}, rows, depth, left),
                matrices({}, depth, columns, right), dtype)
            .check(gpu);
      }
    }
  }
}

TEST_CASE("A batch of products may be longer than cuBLASLt takes") {
  product("BatchMatMulV2", {}, {70'001, 1, 3}, {70'001, 3, 3}).check(gpu_or_skip());
}

TEST_CASE("Batches of products are broadcast") {
  const cuda::Gpu gpu = gpu_or_skip();
  const std::vector<std::array<Dims, 2>> batches = {{Dims{3}, Dims{3}},       {Dims{2, 3}, Dims{}},
                                                    {Dims{}, Dims{2, 3}},     {Dims{2, 1}, Dims{1, 3}},
                                                    {Dims{2, 3}, Dims{2, 1}}, {Dims{2, 1, 4}, Dims{3, 4}}};
  for (const auto& [left_batch, right_batch] : batches) {
    for (const int flags : {0, 1, 2, 3}) {
      const bool left = flags % 2 == 1;
      const bool right = flags >= 2;
      for (const Index depth : {3, 65}) {
        CAPTURE(left_batch, right_batch, left, right, depth);
        product("BatchMatMulV2", {{"adj_x", left}, {"adj_y", right}}, matrices(left_batch, 5, depth, left),
                matrices(right_batch, depth, 7, right), float_types[flags % 2])
            .check(gpu);
      }
    }
  }
  product("BatchMatMul", {}, {2, 3, 40}, {2, 40, 5}).check(gpu);
  product("BatchMatMulV3", {{"Tout", DType::float32}}, {2, 3, 40}, {40, 5}).check(gpu);
}

TEST_CASE("A batch may be longer than cuBLASLt's") {
  product("BatchMatMulV2", {}, {70000, 2, 2}, {70000, 2, 1}).check(gpu_or_skip());
}

TEST_CASE("Einsum takes its axes in any order") {
  const cuda::Gpu gpu = gpu_or_skip();
  const auto orders_of = [](std::string term) {
    std::vector<std::string> orders;
    do {
      orders.push_back(term);
    } while (std::ranges::next_permutation(term).found);
    return orders;
  };
  for (const std::string& left : orders_of("abk")) {
    for (const std::string& right : orders_of("ack")) {
      for (const std::string& result : orders_of("abc")) {
        CAPTURE(left, right, result);
        const Layer layer = einsum(left, right, result);
        check_on_gpu(gpu, layer.graph(), layer.feeds(), {"y"});
      }
    }
  }
}

TEST_CASE("Einsum contracts, broadcasts and takes diagonals") {
  const cuda::Gpu gpu = gpu_or_skip();
  const std::vector<std::array<std::string, 3>> equations = {
      {"abk", "kcd", "abcd"}, {"abck", "kcd", "abd"}, {"akbc", "cdk", "bda"}, {"abck", "adck", "acdb"},
      {"ab", "cd", "cadb"},   {"ab", "ab", "ab"},     {"k", "k", ""},         {"aak", "kb", "ab"},
      {"auk", "kb", "ba"},    {"az", "zb", "ab"},     {"bcd", "dce", "eb"},   {"abc", "", "cab"},
      {"aba", "", "ab"}};
  for (const auto& [left, right, result] : equations) {
    CAPTURE(left, right, result);
    for (const DType dtype : float_types) einsum(left, right, result, dtype).check(gpu);
  }
  product("Einsum", {{"equation", "...ij,...jk->...ik"}}, {2, 1, 1, 3, 40}, {4, 1, 40, 5}).check(gpu);
}

TEST_CASE("A product applies its epilogue, and keeps what is not finite") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (Layer layer : {product("MatMul", {}, {5, 3}, {3, 7}), product("MatMul", {}, {9, 70}, {70, 11}),
                      product("MatMul", {}, {9, 70}, {70, 1}), product("BatchMatMulV2", {}, {2, 5, 70}, {2, 70, 3}),
                      einsum("abk", "kcd", "abcd"), einsum("abk", "cdk", "acbd"), einsum("abe", "cde", "acbd")}) {
    layer.x = with_special_values(layer.x);
    layer.check_epilogues(gpu);
  }
  product("MatMul", {}, {4, 0}, {0, 5}).check_epilogues(gpu);
}

TEST_CASE("Products and convolutions in half precision apply their epilogues too") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Attributes window{{"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"}};
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    CAPTURE(to_string(dtype));
    const Tensor images = small_integers({1, 4, 4, 2}, 1, dtype);
    for (const Layer& layer :
         {product("MatMul", {}, {5, 3}, {3, 7}, dtype), product("MatMul", {}, {8, 40}, {40, 8}, dtype),
          Layer{"Conv2D", window, images, small_integers({2, 2, 2, 3}, 2, dtype)},
          Layer{"DepthwiseConv2dNative", window, images, small_integers({3, 3, 2, 1}, 2, dtype)}})
      layer.check_epilogues(gpu);
  }
}

TEST_CASE("With the precision bfloat16, products and convolutions round their operands") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Attributes window{{"strides", Dims{1, 2, 2, 1}}, {"padding", "SAME"}};
  for (Layer layer :
       {Layer{"MatMul", {{"transpose_b", true}}, random_floats({128, 128}, 1), random_floats({128, 128}, 2)},
        Layer{"Conv2D", window, random_floats({2, 8, 8, 16}, 1), random_floats({3, 3, 16, 32}, 2)}}) {
    for (const bool is_constant : {false, true}) {
      CAPTURE(layer.op, is_constant);
      layer.has_constant_weights = is_constant;
      const Session session(Model(layer.graph()), Devices(gpu), InlineExecutor(), {.precision = Precision::bfloat16});
      const Tensor got = session.run(layer.feeds(), {"y"})[0];
      // Each of some 128 terms is off by up to 2^-8 of its size, and cuDNN rounds its result too.
      CHECK(difference(got, layer.on_cpu(), {4e-3, 5e-2}) == "");
      CHECK(difference(got, layer.on_cpu(), {0, 1e-3}) != "");
    }
  }
}

TEST_CASE("A product takes the caller's device memory, however that is aligned") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Tensor whole = small_integers({64 * 64 + 1}, 1);
  Layer layer{"MatMul", {}, Tensor::of<float>({64, 64}, whole.values<float>().subspan(1)), small_integers({64, 64}, 2)};
  const Tensor expected = layer.on_cpu();
  const Tensor uploaded = gpu.upload(whole);
  layer.x = gpu.borrow(DType::float32, {64, 64}, static_cast<float*>(uploaded.device_data()) + 1);
  CHECK(difference(layer.on(gpu), expected) == "");
}

TEST_CASE("A product of float16 sums in float32") {
  // Each half of the sum is beyond float16, and the whole is 0.
  Layer layer{"MatMul", {}, Tensor(DType::float16, {8, 4096}), Tensor(DType::float16, {4096, 8})};
  std::ranges::fill(layer.x.mutable_values<Half>(), Half(8.0F));
  const std::span<Half> weights = layer.w.mutable_values<Half>();
  std::ranges::fill(weights, Half(8.0F));
  std::ranges::fill(weights.first(weights.size() / 2), Half(-8.0F));
  CHECK(difference(layer.on(gpu_or_skip()), Tensor(DType::float16, {8, 8})) == "");
}

TEST_CASE("Products and convolutions use TF32 only where that is allowed") {
  const cuda::Gpu exact = gpu_or_skip();
  const cuda::Gpu rounding = gpu_or_skip(0, {.allow_tf32 = true});
  const Attributes window{{"strides", Dims{1, 2, 2, 1}}, {"padding", "VALID"}};
  for (const Layer& layer :
       {Layer{"MatMul", {}, random_floats({128, 128}, 1), random_floats({128, 128}, 2)},
        Layer{"Conv2D", window, random_floats({2, 16, 16, 32}, 1), random_floats({2, 2, 32, 32}, 2)}}) {
    CAPTURE(layer.op);
    // TF32 is off by about 3e-3 here. The libraries are free not to use it.
    layer.check(exact, {0, 5e-5});
    layer.check(rounding, {0, 2e-2});
  }
}

TEST_CASE("The CPU gets the products that the GPU does not take") {
  const cuda::Gpu gpu = gpu_or_skip();
  product("MatMul", {}, {3, 4}, {4, 5}, DType::float64).check_falls_back(gpu);
  product("MatMul", {}, {30, 4}, {4, 5}, DType::int32).check_falls_back(gpu);
  product("BatchMatMulV3", {{"Tout", DType::float32}}, {3, 4}, {4, 5}, DType::float16).check_falls_back(gpu);
  einsum("abc", "cd", "ad").check_falls_back(gpu);
  einsum("ab", "", "a").check_falls_back(gpu);
  einsum("a", "", "aa").check_falls_back(gpu);
}

TEST_CASE("The products of attention are laid out without a copy", "[host]") {
  // "tnh,snh->nts" for 128 tokens and 4 heads of 64
  const auto layout = detail::nvidia::lay_out_product(
      {{4, 64, 64, Index{128} * 128}, {128, 256, 0, 128}, {128, 0, 256, 1}, {64, 1, 1, 0}});
  CHECK_FALSE((layout.left || layout.right || layout.result));
  CHECK(layout.matrices.result.count == 4);
  CHECK(layout.matrices.left.lie_by_rows());
  CHECK(layout.matrices.right.lie_by_columns());
}

}  // namespace
}  // namespace runnel::test::layers

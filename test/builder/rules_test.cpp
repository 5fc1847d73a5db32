#include "op_cases.hpp"

#include <set>

namespace runnel::test {
namespace {

Value list_of(const Value& rows) { return apply_op("TensorListFromTensor", {rows, -1}); }

Value stacked(const Value& list) {
  return apply_op("TensorListStack", {list, {2}}, {{"element_dtype", DType::float64}});
}

/// Every op on lists that has a gradient, on rows of two elements.
Values list_ops(const Values& x) {
  const Attributes items{{"element_dtype", DType::float64}};
  const Value list = list_of(x[0]);
  const Value second = apply_op("TensorListGetItem", {list, 1, {2}}, items);
  const Value popped =
      apply_op("TensorListPopBack", {apply_op("TensorListPushBack", {list, x[1] * second}), {2}}, items);
  const Value grown = apply_op("TensorListSetItem", {popped, 4, x[1]}, {{"resize_if_index_out_of_bounds", true}});
  const Value scattered = apply_op("TensorListScatter", {x[0], {2, 0, 1}, {2}});
  return {popped.output(1),
          apply_op("TensorListGetItem", {list, 1, {2}}, items),
          stacked(grown),
          stacked(apply_op("TensorListSetItem", {scattered, 0, x[1]})),
          stacked(apply_op("TensorListScatterV2", {x[0], {3, 0, 1}, {2}, 5})),
          stacked(apply_op("TensorListScatterIntoExistingList", {list, square(x[0]), {1, 4, 3}})),
          stacked(apply_op("TensorListResize", {list, 2})),
          apply_op("TensorListGather", {list, {2, 2, 0}, {2}}, items)};
}

void check_single_precision(const Formula& narrow, const Formula& wide, const std::vector<Tensor>& at) {
  const Formula with_casts = [&](Values x) {
    for (Value& input : x) input = cast(input, DType::float32);
    return narrow(x);
  };
  check_gradients_are(with_casts, at, central_differences(wide, at, 1e-6), {1e-4, 1e-5});
}

Formula batch_norm(const std::string& op, bool is_training, bool channels_first) {
  return [=](const Values& x) {
    const Value images = channels_first ? transpose(x[0], {0, 3, 1, 2}) : x[0];
    const Value y =
        apply_op(op, {images, x[1], x[2], {0.1, -0.2, 0.3}, {1, 2, 0.5}},
                 {{"is_training", is_training}, {"epsilon", 0.01F}, {"data_format", channels_first ? "NCHW" : "NHWC"}});
    return Values{channels_first ? transpose(y, {0, 2, 3, 1}) : y};
  };
}

}  // namespace

TEST_CASE("each op's gradient is its central difference") {
  int number = 0;
  for (const OpCase& one : op_cases()) {
    CAPTURE(one.op, number++);
    CHECK_NOTHROW(check_gradients(one, one.point()));
  }
}

TEST_CASE("the gradients of lists are their central differences") {
  check_gradients(list_ops, {doubles({3, 2}), doubles({2})});
}

// TensorFlow defines these for float32 alone, so the differences are those of the same function written out in float64.
TEST_CASE("the gradients of batch norms, LRN and ResizeBilinear are their central differences") {
  const std::vector<Tensor> at{doubles({2, 2, 2, 3}), doubles({3}), others({3})};
  for (const bool is_training : {true, false}) {
    const Formula written_out = [&](const Values& x) {
      const Value centred = is_training ? x[0] - reduce_mean(x[0], {0, 1, 2}) : x[0] - Input{0.1, -0.2, 0.3};
      const Value spread = is_training ? reduce_mean(square(centred), {0, 1, 2})
                                       : GraphBuilder::of(x[0]).constant({1, 2, 0.5}, DType::float64);
      return Values{centred * rsqrt(spread + 0.01) * x[1] + x[2]};
    };
    for (const char* op : {"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}) {
      CAPTURE(op, is_training);
      for (const bool first : {false, true})
        check_single_precision(batch_norm(op, is_training, first), written_out, at);
    }
  }

  const Attributes response{{"depth_radius", 1}, {"bias", 2.0F}, {"alpha", 0.5F}, {"beta", 0.75F}};
  check_single_precision(
      [&](const Values& x) { return Values{apply_op("LRN", {x[0]}, response)}; },
      [](const Values& x) {
        return Values{x[0] * pow(2 + 0.5 * matmul(square(x[0]), {{1, 1, 0}, {1, 1, 1}, {0, 1, 1}}), -0.75)};
      },
      {at[0]});

  check_single_precision(
      [](const Values& x) { return Values{apply_op("ResizeBilinear", {x[0], {3, 4}}, {{"align_corners", true}})}; },
      [](const Values& x) {
        const Value taller = einsum("ih,bhwc->biwc", {{{1, 0}, {0.5, 0.5}, {0, 1}}, x[0]});
        return Values{einsum("jw,biwc->bijc", {{{3, 0}, {2, 1}, {1, 2}, {0, 3}}, taller}) / 3};
      },
      {at[0]});
}

TEST_CASE("the gradients of a symmetric matrix's factors are their central differences") {
  const Formula factors = [](const Values& x) {
    const Value symmetric = matmul(x[0], transpose(x[0], {1, 0}));
    // The squares do not depend on the eigenvectors' signs.
    return Values{apply_op("Cholesky", {symmetric}), square(apply_op("SelfAdjointEigV2", {symmetric}).output(1))};
  };
  check_gradients(factors, {doubles({3, 5})});
}

TEST_CASE("the gradients of variables are those of their values") {
  GraphBuilder g;
  const Value table = g.variable("table", doubles({2, 3, 2}));
  const auto picks = [](const Value& x, bool is_variable) {
    const Attributes dtype{{"dtype", DType::float64}};
    const Input indices{{2, 2}, {0, 1}};
    const Value batched = is_variable
                              ? apply_op("ResourceGather", {x, indices}, {{"dtype", DType::float64}, {"batch_dims", 1}})
                              : apply_op("GatherV2", {x, indices, 1}, {{"batch_dims", 1}});
    const Value deep =
        is_variable ? apply_op("ResourceGatherNd", {x, {1, 2}}, dtype) : apply_op("GatherNd", {x, {1, 2}});
    return reduce_sum(sin(batched) * deep) + reduce_sum(square(gather(x, {1, 1}))) + reduce_sum(exp(x));
  };
  const Value gradient = gradients(picks(table, true) * std::cos(1.0), {table})[0];
  const Formula of_tensor = [&](const Values& x) { return Values{picks(x[0], false)}; };
  CHECK(difference(Session(g.model()).run({}, {gradient})[0],
                   central_differences(of_tensor, {doubles({2, 3, 2})}, 1e-6)[0], {1e-6, 1e-7}) == "");
}

TEST_CASE("no gradient rule is left untested") {
  // The tests above and those of the collectives have these.
  std::set<std::string, std::less<>> tested{
      "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", "LRN",           "ResizeBilinear",
      "ReadVariableOp", "ResourceGather",   "ResourceGatherNd", "NcclAllReduce", "NcclReduce",
      "NcclBroadcast",  "PreventGradient",  "Cholesky"};
  for (const OpCase& one : op_cases()) tested.insert(one.op);
  const Model lists = Weighted(list_ops, {doubles({3, 2}), doubles({2})}, true).builder.model();
  for (const Node& node : lists.graph().nodes()) tested.insert(node.op);
  for (const auto& [op, rule] : detail::gradients_of<StandardKernels>()) {
    CAPTURE(op);
    CHECK((rule == nullptr || tested.contains(op)));
  }
}

TEST_CASE("a flat op passes no gradient") {
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {3});
  for (const char* op : {"Sign", "Ceil", "Floor", "Rint", "Round", "ZerosLike", "OnesLike", "StopGradient"}) {
    CAPTURE(op);
    CHECK_FALSE(gradients(apply_op(op, {x}), {x})[0].has_value());
  }
  for (const char* op : {"FloorDiv", "TruncateDiv"}) CHECK_FALSE(gradients(apply_op(op, {x, x}), {x})[0].has_value());
  CHECK_FALSE(gradients(cast(argmax(x), DType::float32), {x})[0].has_value());
}

TEST_CASE("the gradient of a product survives zeros and underflow") {
  const Formula product = [](const Values& x) { return Values{apply_op("Prod", {x[0], 0})}; };
  check_gradients([&](const Values& x) { return gradients(product(x)[0], x); }, {Tensor::of<double>({3}, {0, 2, 3})});

  GraphBuilder g;
  const Value x = g.constant({1e-25, 1e-25, 1e10});
  const Value slope = gradients(product({x})[0], {x})[0];
  CHECK(difference(Session(g.model()).run({}, {slope})[0], Tensor::of<float>({3}, {1e-15F, 1e-15F, 0}), {1e-6, 0}) ==
        "");
}

TEST_CASE("a gradient has a gradient") {
  const Formula network = [](const Values& x) {
    const Value features = reshape(average_pool(relu(conv2d(x[0], x[1])), 2), {2, -1});
    const Value hidden = tanh(matmul(features, x[2])) + sigmoid(slice(features, {0, 0}, {-1, 1}));
    return Values{softmax_cross_entropy(hidden, {0, 2}), sqrt(reduce_sum(square(gather(x[2], {1, 1})), 1))};
  };
  check_gradients(derivative_of(network), {doubles({2, 2, 2, 1}), others({2, 2, 1, 2}, -0.5, 1), doubles({2, 3})});
}

}  // namespace runnel::test

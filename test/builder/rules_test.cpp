#include "op_cases.hpp"

#include <complex>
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
  const Value pieces = apply_op("TensorListSplit", {x[0], {-1, 2}, {2, 0, 1}});
  return {popped.output(1),
          apply_op("TensorListGetItem", {list, 1, {2}}, items),
          stacked(grown),
          stacked(apply_op("TensorListSetItem", {scattered, 0, x[1]})),
          stacked(apply_op("TensorListScatterV2", {x[0], {3, 0, 1}, {2}, 5})),
          stacked(apply_op("TensorListScatterIntoExistingList", {list, square(x[0]), {1, 4, 3}})),
          stacked(apply_op("TensorListResize", {list, 2})),
          apply_op("TensorListConcat", {pieces}, items),
          apply_op("TensorListConcatV2", {pieces, {-1, 2}, {2, 0, 1}}, items),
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

Formula written_batch_norm(bool is_training) {
  return [=](const Values& x) {
    const Value centred = is_training ? x[0] - reduce_mean(x[0], {0, 1, 2}) : x[0] - Input{0.1, -0.2, 0.3};
    const Value spread = is_training ? reduce_mean(square(centred), {0, 1, 2})
                                     : GraphBuilder::of(x[0]).constant({1, 2, 0.5}, DType::float64);
    return Values{centred * rsqrt(spread + 0.01) * x[1] + x[2]};
  };
}

Value complex_of(const Value& real, const Value& imaginary) {
  return apply_op("Complex", {real, imaginary}, {{"Tout", DType::complex128}});
}

/// With each complex result as its two parts.
Values in_parts(const Values& results) {
  Values parts;
  for (const Value& y : results) {
    if (y.dtype() != DType::complex128) {
      parts.push_back(y);
      continue;
    }
    for (const char* part : {"Real", "Imag"}) parts.push_back(apply_op(part, {y}, {{"Tout", DType::float64}}));
  }
  return parts;
}

/// The same function of complex numbers: its inputs are the real parts, and then the imaginary ones.
Formula on_complex_numbers(const Formula& formula) {
  return [formula](const Values& parts) {
    Values inputs;
    for (std::size_t i = 0; i < parts.size() / 2; ++i)
      inputs.push_back(complex_of(parts[i], parts[parts.size() / 2 + i]));
    return in_parts(formula(inputs));
  };
}

/// The imaginary parts are all positive, and so keep away from the cuts along the real axis.
std::vector<Tensor> with_imaginary_parts(std::vector<Tensor> at) {
  for (std::size_t i = 0, count = at.size(); i < count; ++i) at.push_back(doubles(at[i].shape(), 0.1, 0.6, 2 + i));
  return at;
}

void check_complex_gradients(const Formula& formula, const std::vector<Tensor>& at) {
  check_gradients(on_complex_numbers(formula), with_imaginary_parts(at));
}

bool takes_complex_numbers(const OpCase& one) {
  try {
    const std::vector<Tensor> at = with_imaginary_parts(one.point());
    const Weighted function(on_complex_numbers(one), at, true);
    Session(function.builder.model()).run(function.feeds(at), {function.loss});
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Each op that only takes complex numbers, or only gives them. The input has the shape [3, 4, 5].
Values complex_ops(const Values& x) {
  const Attributes real{{"Tout", DType::float64}, {"Treal", DType::float64}};
  const Value signal = apply_op("Imag", {x[0]}, real);
  Values results{
      conj(x[0]), apply_op("Angle", {x[0]}, real), apply_op("ComplexAbs", {x[0]}, real),
      cast(signal, DType::complex128),
      apply_op("MatrixLogarithm", {slice(x[0], {0, 0, 0}, {2, 3, 3}) + Input{{3, 0, 0}, {0, 3, 0}, {0, 0, 3}}})};
  Dims lengths;
  for (const std::string axes : {"", "2D", "3D"}) {
    lengths.insert(lengths.begin(), 3);
    for (const std::string op : {"FFT", "IFFT"}) results.push_back(apply_op(op + axes, {x[0]}));
    for (const Index last : {4, 5}) {
      lengths.back() = last;
      results.push_back(apply_op("RFFT" + axes, {signal, lengths}, {{"Tcomplex", DType::complex128}}));
      results.push_back(apply_op("IRFFT" + axes, {x[0], lengths}, real));
    }
  }
  return results;
}

Values optional_ops(const Values& x) {
  const Attributes parts{{"output_types", std::vector{DType::float64, DType::int32, DType::float64}},
                         {"output_shapes", std::vector{x[0].shape(), PartialShape(), x[1].shape()}}};
  const Value optional = apply_op("OptionalFromValue", {x[0], 7, x[1]});
  return {apply_op("OptionalGetValue", {optional}, parts), apply_op("OptionalGetValue", {optional}, parts).output(2)};
}

}  // namespace

TEST_CASE("each op's gradient is its central difference") {
  int number = 0;
  for (const OpCase& one : op_cases()) {
    CAPTURE(one.op, number++);
    CHECK_NOTHROW(check_gradients(one, one.point()));
  }
}

TEST_CASE("each op's gradient of complex numbers is its central difference") {
  int checked = 0;
  for (const OpCase& one : op_cases()) {
    if (one.op == "ClipByValue" || !takes_complex_numbers(one)) continue;  // whose rule needs an order
    CAPTURE(one.op, checked++);
    CHECK_NOTHROW(check_complex_gradients(one, one.point()));
  }
  CHECK(checked > 200);
}

TEST_CASE("the gradients of Fourier transforms and of complex parts are their central differences") {
  check_complex_gradients(complex_ops, {doubles({3, 4, 5})});
}

TEST_CASE("the gradient of a complex number has those of its two parts") {
  GraphBuilder g;
  const Value z = g.constant(Tensor::scalar(std::complex<float>(3, -4)));
  const Value slope = gradients(square(apply_op("ComplexAbs", {z})), {z})[0];
  CHECK(Session(g.model()).run({}, {slope})[0].item<std::complex<float>>() == std::complex<float>(6, -8));
}

TEST_CASE("the gradients of lists and optionals are their central differences") {
  for (const auto formula : {list_ops, optional_ops}) check_gradients(formula, {doubles({3, 2}), doubles({2})});
}

TEST_CASE("the gradient of an exclusive CumulativeLogsumexp is its central difference") {
  for (const bool reverse : {false, true}) {
    const Formula finite_part = [=](const Values& x) {
      const Value sums = apply_op("CumulativeLogsumexp", {x[0], 0}, {{"exclusive", true}, {"reverse", reverse}});
      return Values{slice(sums, {reverse ? 0 : 1}, {5})};
    };
    check_gradients(finite_part, {doubles({6})});
  }
}

// TensorFlow defines these for float32 alone, so the differences are those of the same function written out in float64.
TEST_CASE("the gradients of batch norms, LRN and ResizeBilinear are their central differences") {
  const std::vector<Tensor> at{doubles({2, 2, 2, 3}), doubles({3}), others({3})};
  for (const bool is_training : {true, false}) {
    for (const char* op : {"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}) {
      CAPTURE(op, is_training);
      for (const bool first : {false, true})
        check_single_precision(batch_norm(op, is_training, first), written_batch_norm(is_training), at);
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
    const Value symmetric = apply_op("BatchMatMulV2", {x[0], x[0]}, {{"adj_y", true}});
    // The squared magnitudes do not depend on the eigenvectors' signs or phases.
    const Value vectors = apply_op("SelfAdjointEigV2", {symmetric}).output(1);
    return Values{apply_op("Cholesky", {symmetric}), vectors * conj(vectors)};
  };
  check_gradients(factors, {doubles({3, 5})});
  check_complex_gradients(factors, {doubles({3, 5})});
}

// The results are products in which the vectors' signs and phases cancel, as does the choice of any further columns.
TEST_CASE("the gradients of singular vectors, eigenvectors and full factors are their central differences") {
  const auto outer = [](const Value& a, const Value& b) {
    return apply_op("BatchMatMulV2", {a, b}, {{"adj_y", true}});
  };
  for (const Shape& shape : {Shape{2, 4, 2}, Shape{1, 2, 2}, Shape{1, 2, 5}}) {
    for (const bool is_full : {false, true}) {
      CAPTURE(shape.dims(), is_full);
      const Formula factors = [&](const Values& x) {
        const auto columns = [](const Value& vectors, int first, int count) {
          return slice(vectors, {0, 0, first}, {-1, -1, count});
        };
        const Value s = apply_op("Svd", {x[0]}, {{"full_matrices", is_full}});
        const Value q = apply_op("Qr", {x[0]}, {{"full_matrices", is_full}});
        Values results{s, outer(columns(s.output(1), 0, 1), columns(s.output(2), 0, 1)), q.output(1)};
        for (const Value& vectors : {s.output(1), s.output(2), q})
          results.push_back(outer(columns(vectors, 1, -1), columns(vectors, 1, -1)));
        return results;
      };
      check_gradients(factors, {doubles(shape)});
      check_complex_gradients(factors, {doubles(shape)});
    }
  }
  for (const bool has_vectors : {false, true}) {
    const Formula spectrum = [=](const Values& x) {
      const Value e = apply_op("Eig", {x[0]}, {{"Tout", DType::complex128}, {"compute_v", has_vectors}});
      // A sum over the eigenvalues does not depend on their order.
      if (!has_vectors) return in_parts({reduce_sum(exp(e), -1)});
      return in_parts({outer(e.output(1) * expand_dims(exp(e), -2), e.output(1))});
    };
    check_gradients(spectrum, {doubles({3, 3, 3})});
    check_complex_gradients(spectrum, {doubles({3, 3})});
  }
}

TEST_CASE("the gradient of a batch norm's gradient is its central difference") {
  const std::vector<Tensor> at{doubles({2, 2, 2, 3}), doubles({3}, 0.5, 1), others({3})};
  for (const bool is_training : {true, false}) {
    for (const char* op : {"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}) {
      for (const bool first : {false, true}) {
        CAPTURE(op, is_training, first);
        const auto slopes_of = [](const Formula& norm) {
          return [=](const Values& x) { return gradients(reduce_sum(sin(norm(x)[0])), x); };
        };
        check_single_precision(slopes_of(batch_norm(op, is_training, first)),
                               slopes_of(written_batch_norm(is_training)), at);
      }
    }
  }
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
      "FusedBatchNorm",       "FusedBatchNormV2",    "FusedBatchNormV3", "LRN",           "ResizeBilinear",
      "ReadVariableOp",       "ResourceGather",      "ResourceGatherNd", "NcclAllReduce", "NcclReduce",
      "NcclBroadcast",        "PreventGradient",     "Cholesky",         "Eig",           "FusedBatchNormGrad",
      "FusedBatchNormGradV2", "FusedBatchNormGradV3"};
  for (const OpCase& one : op_cases()) tested.insert(one.op);
  const std::vector<Tensor> rows{doubles({3, 2}), doubles({2})};
  for (const Model& model :
       {Weighted(list_ops, rows, true).builder.model(), Weighted(optional_ops, rows, true).builder.model(),
        Weighted(on_complex_numbers(complex_ops), with_imaginary_parts({doubles({3, 4, 5})}), true).builder.model(),
        load_model(RUNNEL_TEST_DIR "/fixtures/gradients/ops.pb")}) {  // see recorded_gradients_test.cpp
    for (const Node& node : model.graph().nodes()) tested.insert(node.op);
  }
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

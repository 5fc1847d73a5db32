#include "support/checks.hpp"

#include <runnel/core/quantization.hpp>

#include <limits>

namespace runnel::test {

TEST_CASE("a quantised tensor holds plain integers, under a dtype of its own") {
  const Tensor plain = Tensor::of<std::int8_t>({2}, {-3, 4});
  const Tensor codes = plain.reinterpreted(DType::qint8);
  CHECK(codes.dtype() == DType::qint8);
  CHECK(codes.data() == plain.data());
  CHECK(elements<std::int8_t>(codes.clone()) == std::vector<std::int8_t>{-3, 4});
  CHECK(to_string(codes) == "[-3, 4]");
  CHECK(Tensor(DType::quint16, {3}).byte_size() == 6);
  CHECK(to_string(dtypes::quantized) == "qint8, quint8, qint16, quint16, qint32");
  check_error([&] { codes.values<std::uint8_t>(); }, Code::invalid_argument, {"qint8", "uint8"});
  check_error([&] { codes.reinterpreted(DType::quint8); }, Code::invalid_argument, {"qint8", "quint8"});
}

TEST_CASE("a quantisation checks its scales, and the tensor that it is given to") {
  const Quantization whole = Quantization::per_tensor(0.5F, 200);
  const Quantization columns = Quantization::per_axis(1, {1, 2, 3}, {0, 0, 0});
  CHECK(to_string(whole) == "scale 0.5, zero point 200");
  CHECK(whole == Quantization::per_tensor(0.5F, 200));
  CHECK(whole != Quantization::per_tensor(0.5F, 201));
  CHECK(whole != Quantization());
  whole.check_fits(DType::quint8, {});
  columns.check_fits(DType::int8, {2, unknown_dim});

  constexpr Code bad = Code::invalid_argument;
  check_error([] { Quantization::per_tensor(0, 0); }, bad, {"positive"});
  check_error([] { Quantization::per_tensor(std::numeric_limits<float>::quiet_NaN(), 0); }, bad, {"finite"});
  check_error([] { Quantization::per_axis(-1, {1}, {0}); }, bad, {"axis"});
  check_error([] { Quantization::per_axis(0, {1, 2}, {0}); }, bad, {"zero point"});
  check_error([&] { whole.check_fits(DType::qint8, {}); }, bad, {"200", "qint8"});
  check_error([&] { whole.check_fits(DType::float32, {}); }, bad, {"float32"});
  check_error([&] { columns.check_fits(DType::qint8, {3, 2}); }, bad, {"[3, 2]", "3 scales along axis 1"});
  check_error([&] { columns.check_fits(DType::qint8, {3}); }, bad, {"[3]"});
}

TEST_CASE("scales follow their axis through a reshape, if it stays whole") {
  const Quantization middle = Quantization::per_axis(1, {1, 2, 3}, {0, 0, 0});
  CHECK(middle.reshaped({4, 3, 2}, {2, 2, 3, 2}).axis() == 2);
  CHECK(middle.reshaped({unknown_dim, 3, 2}, {unknown_dim, 1, 3, 1, 2}).axis() == 2);
  CHECK(middle.reshaped({1, 3, unknown_dim}, {3, unknown_dim}).axis() == 0);
  CHECK(middle.reshaped({3, 3, 1}, {3, 3}).scales().data() == middle.scales().data());
  CHECK_FALSE(middle.reshaped({4, 3, 2}, {4, 6}));
  CHECK_FALSE(middle.reshaped({4, 3, 2}, {2, 3, 4}));
  CHECK_FALSE(middle.reshaped({4, 3, 2}, PartialShape::unknown()));
  CHECK(Quantization::per_tensor(2, 1).reshaped({4, 3, 2}, PartialShape::unknown()) == Quantization::per_tensor(2, 1));
}

}  // namespace runnel::test

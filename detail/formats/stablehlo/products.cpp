// Products, convolutions, transforms and linear algebra.

#include "translation.hpp"

#include <algorithm>
#include <array>

namespace runnel::detail::stablehlo {
namespace {

/// An operand of a product, with a label for each of its axes.
struct Factor {
  Array array;
  Dims contracted;
  Dims labels;

  /// The axes that its term holds, in the term's order.
  Dims held() const {
    Dims axes = array.axes();
    std::erase(axes, unit_axis);
    return axes;
  }
  Dims held_labels() const {
    Dims found;
    for (const Index axis : held()) found.push_back(labels[axis]);
    return found;
  }
  bool ends_contracted() const { return !held().empty() && includes(contracted, held().back()); }
  /// Whether the term of a matrix has its second axis first.
  bool is_transposed() const { return held() == Dims{1, 0}; }
};

std::string letters_of(const Dims& labels) {
  constexpr std::string_view alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string letters;
  for (const Index label : labels) letters += alphabet.at(label);
  return letters;
}

/// The order in which to store a product. Labels below `rank` are its axes. If `rows` ends in a contracted axis and
/// `weights` does not, the innermost axis of `weights` stays innermost, as in a dense layer. With batch axes, the free
/// axes of `rows` then take the place of the contracted one, so that attention's result is laid out like its values.
Dims result_order(const Factor& rows, const Factor& weights, Index batch_count, Index rank) {
  const auto among = [](const Factor& factor, Index first, Index last) {
    Dims labels = factor.held_labels();
    std::erase_if(labels, [&](Index label) { return label < first || label >= last; });
    return labels;
  };
  const Dims free_rows = among(rows, batch_count, rank);
  if (batch_count == 0 || weights.ends_contracted() || !rows.ends_contracted())
    return joined(joined(among(rows, 0, batch_count), free_rows), among(weights, batch_count, rank));
  Dims order = weights.held_labels();
  const auto is_contracted = [&](Index label) { return label >= rank; };
  order.insert(std::ranges::find_if(order, is_contracted), free_rows.begin(), free_rows.end());
  std::erase_if(order, is_contracted);
  return order;
}

Arrays dot_general(const Site& site) {
  const DType dtype = site.result_type().dtype;
  const std::array<Dims, 2> batches{site.integers("lhs_batching_dimensions"), site.integers("rhs_batching_dimensions")};
  std::array factors{Factor{as_factor(site[0], dtype), site.integers("lhs_contracting_dimensions"), {}},
                     Factor{as_factor(site[1], dtype), site.integers("rhs_contracting_dimensions"), {}}};
  const auto& [a, b] = factors;
  const auto shared = [&](std::size_t i) {
    return PartialShape(dims_of(picked(factors[i].array.shape(), joined(batches[i], factors[i].contracted))));
  };
  require(batches[0].size() == batches[1].size() && compatible(shared(0), shared(1)),
          "its operands do not fit each other");
  const Index batch_count = std::ssize(batches[0]);
  const Index rank = a.array.rank() + b.array.rank() - batch_count - (2 * std::ssize(a.contracted));
  Sizes shape = picked(a.array.shape(), batches[0]);
  for (std::size_t i = 0; i < 2; ++i) {
    Factor& factor = factors[i];
    factor.labels.resize(factor.array.rank());
    for (Index label = 0; const Index axis : batches[i]) factor.labels[axis] = label++;
    for (Index label = rank; const Index axis : factor.contracted) factor.labels[axis] = label++;
    for (const Index axis : other_axes(factor.array.rank(), joined(batches[i], factor.contracted))) {
      factor.labels[axis] = std::ssize(shape);
      shape.push_back(factor.array.shape()[axis]);
    }
  }

  if (a.array.rank() == 2 && b.array.rank() == 2 && rank == 2 && batch_count == 0) {
    const auto stored = [](const Factor& x) { return x.array.arranged(x.is_transposed() ? Dims{1, 0} : Dims{0, 1}); };
    const Attributes turns{{"transpose_a", (a.contracted[0] == 0) != a.is_transposed()},
                           {"transpose_b", (b.contracted[0] == 1) != b.is_transposed()}};
    return {Array(cast(make("MatMul", {stored(a), stored(b)}, turns), dtype), shape)};
  }
  const bool swaps = b.ends_contracted() && !a.ends_contracted();
  const Factor& rows = swaps ? b : a;
  const Factor& weights = swaps ? a : b;
  const Dims order = result_order(rows, weights, batch_count, rank);
  const std::string equation =
      detail::format("{},{}->{}", letters_of(rows.held_labels()), letters_of(weights.held_labels()), letters_of(order));
  const Terms operands{rows.array.arranged(rows.held()), weights.array.arranged(weights.held())};
  return {Array(cast(make("Einsum", operands, {{"equation", equation}}), dtype), shape, order)};
}

Arrays convolution_with(const Site& site, const Sizes& padding) {
  const DType dtype = site.result_type().dtype;
  const auto order_of = [&](std::string_view before, std::string_view space, std::string_view after) {
    return joined(joined({site.integer(before)}, site.integers(space)), {site.integer(after)});
  };
  const Dims filter_order =
      joined(site.integers("kernel_spatial_dimensions"),
             {site.integer("kernel_input_feature_dimension"), site.integer("kernel_output_feature_dimension")});
  const Dims reversals = site.integers("window_reversal");
  Dims reversed = first_axes(std::ssize(reversals));
  std::erase_if(reversed, [&](Index axis) { return reversals[axis] == 0; });
  const Array result = convolve({
      .input = transpose(as_factor(site[0], dtype),
                         order_of("input_batch_dimension", "input_spatial_dimensions", "input_feature_dimension")),
      .filter = reverse(transpose(as_factor(site[1], dtype), filter_order), reversed),
      .strides = site.integers("window_strides"),
      .spacings = site.integers("lhs_dilation"),
      .dilations = site.integers("rhs_dilation"),
      .padding = padding,
      .feature_groups = site.integer("feature_group_count"),
      .batch_groups = site.integer("batch_group_count"),
  });
  return {untranspose(result.with(cast(result.term(), dtype)),
                      order_of("output_batch_dimension", "output_spatial_dimensions", "output_feature_dimension"))};
}

Arrays fourier_transform(const Site& site) {
  constexpr std::array<std::array<std::string_view, 3>, 4> ops{{{"FFT", "FFT2D", "FFT3D"},
                                                                {"IFFT", "IFFT2D", "IFFT3D"},
                                                                {"RFFT", "RFFT2D", "RFFT3D"},
                                                                {"IRFFT", "IRFFT2D", "IRFFT3D"}}};
  const Index kind = site.integer("fft_type");
  const Dims lengths = site.integers("fft_length");
  const Type type = site.result_type();
  require(kind >= 0 && kind < 4 && !lengths.empty() && lengths.size() <= 3 && site[0].rank() > 0 &&
              site[0].rank() == std::ssize(type.dims),
          "its type, lengths or rank are not valid");
  Terms inputs{site[0].dense()};
  Attributes attributes;
  Sizes shape = site[0].shape();
  if (kind >= 2) {
    inputs.push_back(site.graph().integers(lengths));
    attributes.set(kind == 2 ? "Tcomplex" : "Treal", type.dtype);
    shape.back() = kind == 2 ? (lengths.back() / 2) + 1 : lengths.back();
  }
  return {Array(make(ops[kind][lengths.size() - 1], inputs, attributes, type.dtype), shape)};
}

Array transposed_matrices(const Array& x) {
  require(x.rank() >= 2, "it takes matrices");
  return transpose(x, joined(first_axes(x.rank() - 2), {x.rank() - 1, x.rank() - 2}));
}

/// The transpose of a Hermitian matrix's upper factor is the lower factor of its transpose.
Arrays cholesky(const Site& site) {
  const auto turned = [&](const Array& x) { return site.integer("lower") != 0 ? x : transposed_matrices(x); };
  const Array x = turned(site[0]);
  return {turned({make("Cholesky", {x.dense()}), x.shape()})};
}

/// TensorFlow solves `a x = b`. So `x a = b` is solved transposed.
Arrays triangular_solve(const Site& site) {
  enum : std::uint8_t { plain = 1, adjoint = 3 };
  const bool is_left = site.integer("left_side") != 0;
  const Index form = site.integer("transpose_a");
  const bool turns = (form != plain) == is_left;
  Array a = turns ? transposed_matrices(site[0]) : site[0];
  require(a.rank() >= 2, "it takes matrices");
  if (form == adjoint && dtypes::complexes.contains(a.dtype())) a = a.with(make("Conj", {a.term()}));
  if (site.integer("unit_diagonal") != 0) {
    const auto count_along = [&](Index axis) { return iota(site.graph(), DType::int32, a.shape(), axis); };
    a = elementwise({a, count_along(a.rank() - 2), count_along(a.rank() - 1)},
                    [](const Terms& x) { return where(test("Equal", {x[1], x[2]}), x[0].like(1), x[0]); });
  }
  const auto turned = [&](const Array& x) { return is_left ? x : transposed_matrices(x); };
  const Array b = turned(site[1]);
  const Attributes attributes{{"lower", (site.integer("lower") != 0) != turns}};
  return {turned({make("MatrixTriangularSolve", {a.dense(), b.dense()}, attributes), b.shape()})};
}

constexpr auto product_table = std::to_array<Translator>({
    {"cholesky", cholesky},
    {"convolution", [](const Site& site) { return convolution_with(site, sizes_of(site.integers("padding"))); }},
    {"dot_general", dot_general},
    {"dynamic_conv", [](const Site& site) { return convolution_with(site, elements_of(site[2])); }},
    {"fft", fourier_transform},
    {"triangular_solve", triangular_solve},
});

}  // namespace

Array as_factor(const Array& x, DType result) {
  return x.with(cast(cast(x.term(), result), product_dtype(result))).filled();
}

DType product_dtype(DType result) {
  if (!dtypes::integers.contains(result) && result != DType::boolean) return result;
  return size_of(result) == 8 ? DType::int64 : DType::int32;
}

Translators product_translators() { return product_table; }

}  // namespace runnel::detail::stablehlo

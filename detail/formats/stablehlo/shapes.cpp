// The ops that make arrays, or only move their elements. A "dynamic" one takes as operands what the other has as
// attributes.

#include "translation.hpp"

#include <array>

namespace runnel::detail::stablehlo {
namespace {

Sizes attribute_sizes(const Site& site, std::string_view name) { return sizes_of(site.integers(name)); }

/// The shape of the result, which an operand spells out.
Sizes shape_from(const Site& site, std::size_t operand) {
  Sizes shape = elements_of(site[operand]);
  const Dims declared = site.result_type().dims;
  require(shape.size() == declared.size(), "its shape has {} sizes, but its result has {} axes", shape.size(),
          declared.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (is_known(declared[axis])) shape[axis] = declared[axis];
  }
  return shape;
}

/// The operands from `first` on, which are scalars.
Sizes starts_from(const Site& site, std::size_t first) {
  Sizes starts;
  for (std::size_t i = first; i < site.operands.size(); ++i) {
    require(site[i].rank() == 0, "the start of a slice must be a scalar");
    starts.push_back(elements_of(site[i])[0]);
  }
  return starts;
}

Arrays add_leading_axes(const Site& site) {
  const Sizes shape = site.fixed_shape();
  const Dims added = first_axes(std::ssize(site.integers("broadcast_sizes")));
  return {broadcast(site[0], shape, other_axes(std::ssize(shape), added))};
}

Arrays dimension_size(const Site& site) {
  const Size size = picked(site[0].shape(), {site.integer("dimension")})[0];
  return {Array(size.as_term(site.graph()), Sizes())};
}

Arrays fixed_slice(const Site& site) {
  return {slice(site[0], attribute_sizes(site, "start_indices"), attribute_sizes(site, "limit_indices"),
                site.integers("strides"))};
}

Arrays symbolic_slice(const Site& site) {
  const Sizes strides = elements_of(site[3]);
  if (!are_fixed(strides)) fail(Code::unimplemented, "a symbolic stride is not implemented");
  return {slice(site[0], elements_of(site[1]), elements_of(site[2]), dims_of(strides))};
}

Arrays fixed_pad(const Site& site) {
  return {pad(site[0], site[1], attribute_sizes(site, "edge_padding_low"), attribute_sizes(site, "edge_padding_high"),
              attribute_sizes(site, "interior_padding"))};
}

Arrays count_along(const Site& site, const Sizes& shape) {
  return {iota(site.graph(), site.result_type().dtype, shape, site.integer("iota_dimension"))};
}

Arrays spread_to(const Site& site, const Sizes& shape) {
  return {broadcast(site[0], shape, site.integers("broadcast_dimensions"))};
}

constexpr auto shape_table = std::to_array<Translator>({
    {"broadcast", add_leading_axes},
    {"broadcast_in_dim", [](const Site& site) { return spread_to(site, site.fixed_shape()); }},
    {"concatenate", [](const Site& site) { return Arrays{concatenate(site.operands, site.integer("dimension"))}; }},
    {"constant", [](const Site& site) { return Arrays{site.translation.constant(site.attribute("value"))}; }},
    {"dynamic_broadcast_in_dim", [](const Site& site) { return spread_to(site, shape_from(site, 1)); }},
    {"dynamic_iota", [](const Site& site) { return count_along(site, shape_from(site, 0)); }},
    {"dynamic_pad",
     [](const Site& site) {
       return Arrays{pad(site[0], site[1], elements_of(site[2]), elements_of(site[3]), elements_of(site[4]))};
     }},
    {"dynamic_reshape", [](const Site& site) { return Arrays{reshape(site[0], shape_from(site, 1))}; }},
    {"dynamic_slice",
     [](const Site& site) {
       return Arrays{dynamic_slice(site[0], starts_from(site, 1), attribute_sizes(site, "slice_sizes"))};
     }},
    {"dynamic_update_slice",
     [](const Site& site) { return Arrays{dynamic_update(site[0], site[1], starts_from(site, 2))}; }},
    {"get_dimension_size", dimension_size},
    {"iota", [](const Site& site) { return count_along(site, site.fixed_shape()); }},
    {"pad", fixed_pad},
    {"real_dynamic_slice", symbolic_slice},
    {"reshape", [](const Site& site) { return Arrays{reshape(site[0], site.fixed_shape())}; }},
    {"reverse", [](const Site& site) { return Arrays{reverse(site[0], site.integers("dimensions"))}; }},
    {"slice", fixed_slice},
    {"transpose", [](const Site& site) { return Arrays{transpose(site[0], site.integers("permutation"))}; }},
});

}  // namespace

Translators shape_translators() { return shape_table; }

}  // namespace runnel::detail::stablehlo

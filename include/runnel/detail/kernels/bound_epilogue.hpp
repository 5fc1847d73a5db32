#pragma once

#include <runnel/detail/kernels/epilogue.hpp>
#include <runnel/detail/kernels/layer_parameters.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/kernels/launch.hpp>

#include <concepts>
#include <optional>
#include <utility>

namespace runnel::detail {

void map_block(const ClusterLoop& loop, const Call& call, float* values, Index position, Index rows, Index columns,
               Index row_stride);

/// Whether an epilogue's `map` reads nothing but the result and scalars.
bool ignores_position(const ClusterLoop& loop);

/// A bias that is not constant reaches an epilogue as its `map`. If the epilogue only adds such an input, with a value
/// for each of so many columns, and perhaps takes a Relu, this replaces the `map` by a clamp or by nothing, and returns
/// the input, so that the bias can be added in registers.
std::optional<int> extract_changing_bias(Epilogue& epilogue, Index columns);

/// An `Epilogue` as the vector loops want it. For any type but float32 it is empty.
template <class T>
class BoundEpilogue {
 public:
  /// `columns` is the length of the result's rows, if they follow each other and the channels count along them.
  explicit BoundEpilogue(Epilogue epilogue, Index columns = 0)
      : parts_(std::move(epilogue)), bias_input_(extract_changing_bias(parts_, columns)) {
    // The last panel reads whole vectors.
    for (std::vector<float>* values : {&parts_.bias, &parts_.scale, &parts_.shift}) {
      if (!values->empty()) values->resize(values->size() + max_panel_columns);
    }
  }

  /// For the element `position` of the output, which is in `channel`.
  EpilogueArgs at([[maybe_unused]] const Call& call, [[maybe_unused]] Index channel,
                  [[maybe_unused]] Index position) const {
    if constexpr (std::same_as<T, float>) {
      const LayerParameters* twin = internals(call).context().parameters;
      const auto from = [&](const std::vector<float>& values, const float* LayerParameters::* twins) {
        return values.empty() ? nullptr : (twin != nullptr ? twin->*twins : values.data()) + channel;
      };
      return {bias_input_ ? call.input<float>(*bias_input_) + channel : from(parts_.bias, &LayerParameters::bias),
              from(parts_.scale, &LayerParameters::scale), from(parts_.shift, &LayerParameters::shift),
              parts_.residual ? call.input<float>(*parts_.residual) + position : nullptr,
              parts_.clamp ? &*parts_.clamp : nullptr};
    }
    return {};
  }

  LayerParameters parameters(std::string form, const std::byte* weights) const {
    return {std::move(form), weights, parts_.bias.data(), parts_.scale.data(), parts_.shift.data()};
  }

  bool is_empty() const {
    return parts_.bias.empty() && parts_.scale.empty() && parts_.shift.empty() && !parts_.residual && !parts_.clamp &&
           !maps() && !bias_input_;
  }
  bool maps() const { return parts_.map != nullptr; }

  /// Applies the last part to a block of the result that has had all the others. The block starts at `values`, which is
  /// the element `position` of the output, and its rows lie `row_stride` apart.
  void map([[maybe_unused]] const Call& call, [[maybe_unused]] T* values, [[maybe_unused]] Index position,
           [[maybe_unused]] Index rows, [[maybe_unused]] Index columns, [[maybe_unused]] Index row_stride) const {
    if constexpr (std::same_as<T, float>) {
      if (maps()) map_block(*parts_.map, call, values, position, rows, columns, row_stride);
    }
  }

 private:
  Epilogue parts_;
  std::optional<int> bias_input_;
};

}  // namespace runnel::detail

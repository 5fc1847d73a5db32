#pragma once

#include <runnel/kernels/binding.hpp>

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

namespace runnel::detail {

/// Binds a kernel whose output is `convert` of each string of input 0.
template <class Result, class Convert>
Launch map_strings(const Binding& op, Convert convert) {
  return [size = op.shape(0).size(), convert = std::move(convert)](const Call& call) {
    const auto* texts = call.input<std::string>(0);
    std::transform(texts, texts + size, call.output<Result>(), std::cref(convert));
  };
}

}  // namespace runnel::detail

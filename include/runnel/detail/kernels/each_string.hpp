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
    StopCheck stop = call.stop_check();
    for (Index i = 0; i < size; ++i) {
      call.output<Result>()[i] = convert(texts[i]);
      stop.after(std::ssize(texts[i]) + 1);
    }
  };
}

}  // namespace runnel::detail

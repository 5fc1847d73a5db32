#include "text_guard.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace runnel::detail {

Launch with_room_for_text(Launch launch, const Binding& op) {
  std::size_t strings = 0;
  for (int output = 0; output < op.output_count(); ++output) {
    if (op.output_dtype(output) == DType::string) strings += op.output_shape(output).size();
  }
  if (!launch || strings < 2) return launch;
  Dims counts(op.input_count());
  for (int input = 0; input < op.input_count(); ++input) {
    if (op.dtype(input) == DType::string && internals(op).needs().reads(input)) counts[input] = op.shape(input).size();
  }
  return [inner = std::move(launch), strings, counts, budget = internals(op).budget()](const Call& call) {
    std::size_t longest = 0;
    for (int input = 0; input < std::ssize(counts); ++input) {
      for (Index i = 0; i < counts[input]; ++i) longest = std::max(longest, call.input<std::string>(input)[i].size());
    }
    budget.check_room(checked_bytes(longest, strings));
    inner(call);
  };
}

}  // namespace runnel::detail

#include <runnel/detail/kernels/tensor_message.hpp>

#include "../formats/tensorflow/tensor_proto.hpp"

namespace runnel::detail {

std::string serialize_tensor(const Tensor& tensor, bool packs_strings) {
  return encode_tensor(tensor, packs_strings ? StringLayout::packed : StringLayout::listed);
}

Tensor deserialize_tensor(std::string_view bytes, const MemoryBudget& budget) {
  std::string reason;
  try {
    LoadBudget own(budget.limits());
    const Attribute parsed = parse_tensor(Message(bytes), own);
    if (const auto* problem = std::get_if<UnreadableAttribute>(&parsed)) fail(problem->code, "{}", problem->reason);
    // The parser gives a weight, which only a model's constants should be.
    budget.check_room(own.tensor_bytes());
    Tensor tensor = std::get<Tensor>(parsed).clone();
    budget.count(tensor);
    return tensor;
  } catch (const protozero::exception& problem) {
    reason = problem.what();
  } catch (const Error& problem) {
    if (problem.code() == Code::resource_exhausted) throw;
    reason = problem.message();
  }
  fail(Code::invalid_argument, "the bytes are not a serialised tensor: {}", reason);
}

}  // namespace runnel::detail

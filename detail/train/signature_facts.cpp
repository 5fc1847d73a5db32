#include "signature_facts.hpp"

#include "../session/names.hpp"
#include "utf8_name.hpp"

#include <runnel/executors/shape_refiner.hpp>
#include <runnel/graph/endpoints.hpp>

#include <set>

namespace runnel::detail {
namespace {

template <class Keyed>
void check_keys(const std::vector<Keyed>& items) {
  std::set<std::string_view> seen;
  for (const Keyed& item : items) {
    require_utf8_name("a key", item.key);
    require(seen.insert(item.key).second, "the key {} is there twice", quote(item.key));
  }
}

std::string with_port(const std::string& tensor) {
  const TensorName name = TensorName::parse(tensor);
  require(name.port != TensorName::control, "{} is a control edge, not a tensor", quote(tensor));
  return detail::format("{}:{}", name.node, name.port);
}

Fact known_of(RefinerState& refiner, const std::string& tensor) try {
  return refine(refiner, tensor, false);
} catch (const Error& error) {
  if (error.code() != Code::unimplemented) throw;
  return {};  // TensorFlow may still be able to run it
}

/// `may_widen` is for an input that cuts the graph, as at a batch of the training data.
void complete_tensor_info(TensorInfo& info, RefinerState& refiner, bool may_widen) {
  const Fact fact = known_of(refiner, info.tensor);
  if (info.dtype == DType::invalid) info.dtype = fact.dtype;
  if (!info.shape.has_rank()) info.shape = fact.shape;
  require(info.dtype != DType::invalid, "the dtype of {} is not known, so it must be given", quote(info.key));
  require(!dtypes::handles.contains(info.dtype), "{} is a {} handle; name a node that reads it", quote(info.key),
          info.dtype);
  require(
      (fact.dtype == info.dtype || fact.dtype == DType::invalid) && (may_widen || compatible(fact.shape, info.shape)),
      "{} is said to be {} {}, but the tensor {} is {} {}", quote(info.key), info.dtype, info.shape, quote(info.tensor),
      fact.dtype, fact.shape);
}

void in_each_signature(std::vector<SignatureDef>& signatures, FunctionRef<void(SignatureDef&)> action) {
  for (SignatureDef& signature : signatures) {
    try {
      action(signature);
    } catch (...) {
      rethrow_in("the signature " + quote(signature.key));
    }
  }
}

}  // namespace

void complete_inputs(std::vector<SignatureDef>& signatures, const Model& model, const KernelTable& kernels) {
  check_keys(signatures);
  const std::shared_ptr<RefinerState> refiner = make_refiner(model.graph(), kernels, {});
  in_each_signature(signatures, [&](SignatureDef& signature) {
    require(!signature.outputs.empty(), "it has no output");
    require(signature.key != "__saved_model_init_op", "TensorFlow keeps that key for itself");
    check_keys(signature.inputs);
    check_keys(signature.outputs);
    for (TensorInfo& output : signature.outputs) {
      output.tensor = with_port(resolve_names(model, model.default_signature(), {{}, {output.tensor}}).fetches[0]);
    }
    for (TensorInfo& input : signature.inputs) {
      input.tensor = with_port(resolve_names(model, model.default_signature(), {{input.tensor}, {}}).feeds[0]);
      const Node* node = producer_of(model.graph(), input.tensor);
      complete_tensor_info(input, *refiner, node != nullptr && !is_input(*node));
    }
  });
}

void complete_outputs(std::vector<SignatureDef>& signatures, const Graph& graph, const KernelTable& kernels) {
  const std::shared_ptr<RefinerState> refiner = make_refiner(graph, kernels, {});
  in_each_signature(signatures, [&](SignatureDef& signature) {
    for (TensorInfo& output : signature.outputs) complete_tensor_info(output, *refiner, false);
  });
}

}  // namespace runnel::detail

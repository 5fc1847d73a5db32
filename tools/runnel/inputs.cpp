#include "inputs.hpp"

#include <algorithm>

namespace runnel::cli {

Inputs::Inputs(const Model& model, const std::string& signature_key)
    : model_(&model), signature_(signature_key.empty() ? model.default_signature() : &model.signature(signature_key)) {}

std::vector<std::string> Inputs::names() const {
  return (signature_ != nullptr ? default_request(*signature_) : default_request(*model_)).feeds;
}

bool Inputs::knows(const std::string& name) const {
  return find_feed(*model_, signature_, name) != nullptr ||
         model_->graph().find(name.substr(0, name.rfind(':'))) != nullptr;
}

TensorInfo Inputs::describe(const std::string& name) const {
  if (const TensorInfo* input = find_feed(*model_, signature_, name)) return *input;
  TensorInfo input{name, name.find(':') == std::string::npos ? name + ":0" : name};
  try {
    if (!refiner_) refiner_.emplace(model_->graph());
    input.dtype = refiner_->dtype(name);
    input.shape = refiner_->shape(name);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the run reports it, unless the feed cuts that part off
  }
  return input;
}

}  // namespace runnel::cli

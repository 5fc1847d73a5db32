#include "names.hpp"

#include "../core/quote_each.hpp"
#include "startup.hpp"

#include <runnel/graph/endpoints.hpp>

#include <algorithm>
#include <map>

namespace runnel {
namespace detail {
namespace {

const TensorInfo* find_key_or_tensor(const Model& model, const SignatureDef* signature, std::string_view name,
                                     bool inputs_first) {
  if (signature != nullptr) {
    for (const bool among_inputs : {inputs_first, !inputs_first}) {
      const std::vector<TensorInfo>& infos = among_inputs ? signature->inputs : signature->outputs;
      if (const auto found = std::ranges::find(infos, name, &TensorInfo::key); found != infos.end()) return &*found;
    }
  }
  return model.find_tensor(name);
}

class NameResolver {
 public:
  NameResolver(const Model& model, const SignatureDef* signature) : model_(model), signature_(signature) {}

  std::string resolve(const std::string& name, std::string_view use) const {
    const bool is_fed = use == "feed";
    const TensorInfo* info = is_fed ? find_feed(model_, signature_, name) : find_fetch(model_, signature_, name);
    if (info != nullptr) return info->tensor;
    const std::string_view node = TensorName::parse(name).node;
    if (model_.signatures().empty() || model_.graph().find(node) != nullptr) return name;
    const Code code = use == "target" ? Code::not_found : Code::invalid_argument;
    if (signature_ == nullptr) {
      fail(code, "the {} {} names no node of the graph; to use keys, choose one of the signatures {}", use, quote(name),
           quote_each(model_.signatures(), &SignatureDef::key));
    }
    fail(code, "the {} {} is neither a node of the graph nor a key of the signature {}, whose {} are {}", use,
         quote(name), quote(signature_->key), is_fed ? "inputs" : "outputs",
         quote_each(is_fed ? signature_->inputs : signature_->outputs, &TensorInfo::key));
  }

 private:
  const Model& model_;
  const SignatureDef* signature_;
};

}  // namespace

Request resolve_names(const Model& model, const SignatureDef* signature, Request request) {
  const NameResolver resolver(model, signature);
  for (std::string& name : request.feeds) name = resolver.resolve(name, "feed");
  for (std::string& name : request.fetches) name = resolver.resolve(name, "fetch");
  for (std::string& name : request.targets) {
    const std::string resolved = resolver.resolve(name, "target");
    if (resolved != name) name = TensorName::parse(resolved).node;
  }
  return request;
}

Request only_names(const Model& model) {
  Request names = default_request(model);
  require(names.feeds.size() == 1 && names.fetches.size() == 1,
          "a run needs names unless the model has one input and one output, but its inputs are {} and its outputs {}",
          quote_each(names.feeds), quote_each(names.fetches));
  return names;
}

std::vector<std::string> unsupported_ops(const Model& model, const SignatureDef* signature, const Request& names,
                                         const KernelTable& kernels) {
  const Request asked = resolve_names(model, signature != nullptr ? signature : model.default_signature(), names);
  return DryRun(model, kernels).missing_ops(asked);
}

void rethrow_with_keys(const Error& error, const SignatureDef& signature) {
  // All names are found before any is replaced, since one input's key may be the name of another's node.
  std::string message(error.message());
  std::map<std::size_t, std::pair<std::size_t, std::string>, std::greater<>> replacements;
  for (const TensorInfo& input : signature.inputs) {
    for (const std::string& name : {quote(input.tensor), quote(TensorName::parse(input.tensor).node)}) {
      if (const std::size_t at = message.find(name); at != std::string::npos)
        replacements.try_emplace(at, name.size(), quote(input.key));
    }
  }
  for (const auto& [at, replacement] : replacements) message.replace(at, replacement.first, replacement.second);
  throw Error(error.code(), message);
}

}  // namespace detail

const TensorInfo* find_feed(const Model& model, const SignatureDef* signature, std::string_view name) {
  return detail::find_key_or_tensor(model, signature, name, true);
}

const TensorInfo* find_fetch(const Model& model, const SignatureDef* signature, std::string_view name) {
  return detail::find_key_or_tensor(model, signature, name, false);
}

Request default_request(const SignatureDef& signature) {
  Request request;
  for (const TensorInfo& input : signature.inputs) request.feeds.push_back(input.key);
  for (const TensorInfo& output : signature.outputs) request.fetches.push_back(output.key);
  return request;
}

Request default_request(const Model& model) {
  if (const SignatureDef* signature = model.default_signature()) return default_request(*signature);
  require(model.signatures().empty(), "the model has no default signature; choose one of {}",
          detail::quote_each(model.signatures(), &SignatureDef::key));
  Request request{{}, output_names(model.graph())};
  for (const Node& node : model.graph().nodes()) {
    if (must_be_fed(node)) request.feeds.push_back(node.name);
  }
  return request;
}

}  // namespace runnel

// The subgraph of each signature is laid into the graph itself, with a node for each tensor, so that any can be fed or
// fetched. A subgraph that control flow calls becomes a function.

#include "reader.hpp"

#include "translation.hpp"

#include <algorithm>
#include <map>

namespace runnel::detail {
namespace tflite {
namespace {

class Reader {
 public:
  Reader(const File& file, LoadBudget& budget) : budget_(budget), emit_(parsed_.graph, budget), model_{file, emit_} {
    for (const auto add : {&add_arithmetic, &add_arrays, &add_layers, &add_recurrent_layers, &add_state})
      add(builtins_);
    find_state(model_);
  }

  ParsedModel read() && {
    const std::string init_node = emit_.reserve_name("reset_variables");
    const std::vector<SignatureEntry>& signatures = model_.file.signatures;
    infos_of(0);  // where two subgraphs have the same name for a tensor, it is that of the first
    if (signatures.empty()) add_signature(signature_by_names());
    for (const SignatureEntry& signature : signatures) add_signature(signature);
    // A function may call others, which are then added to the list.
    // NOLINTNEXTLINE(modernize-loop-convert)
    for (std::size_t i = 0; i < model_.called.size(); ++i) add_function(model_.called[i]);
    add_init_node(init_node);

    std::ranges::stable_sort(parsed_.signatures, {}, &SignatureDef::key);
    for (auto& [name, info] : named_) parsed_.tensors.push_back(std::move(info));
    return std::move(parsed_);
  }

 private:
  /// For a file from before there were signatures.
  SignatureEntry signature_by_names() const {
    const Subgraph& subgraph = model_.file.subgraphs[0];
    const auto by_name = [&](const Dims& indices) {
      SignatureEntry::Tensors tensors;
      for (const Index index : indices) tensors.emplace_back(subgraph.tensors[index].name, index);
      return tensors;
    };
    return {"serving_default", 0, by_name(subgraph.inputs), by_name(subgraph.outputs)};
  }

  void add_signature(const SignatureEntry& entry) {
    const std::vector<TensorInfo>& infos = infos_of(entry.subgraph);
    const auto side = [&](const SignatureEntry::Tensors& tensors) {
      std::map<std::string, TensorInfo> by_key;
      for (const auto& [key, index] : tensors) {
        const TensorInfo& info = infos[index];
        require(!info.tensor.empty(), "the signature {} has the tensor {}, which nothing computes", quote(entry.key),
                quote(info.key));
        budget_.count_tensor(DType::string, {}, key.size() + info.tensor.size());
        // Names need not differ, and a key that is taken gives way to the name of the node.
        const std::string& free = key.empty() || by_key.contains(key) ? info.tensor : key;
        by_key[free] = {free, info.tensor, info.dtype, info.shape, info.quantization};
      }
      std::vector<TensorInfo> sorted;
      for (auto& [key, info] : by_key) sorted.push_back(std::move(info));
      return sorted;
    };
    parsed_.signatures.push_back({entry.key, side(entry.inputs), side(entry.outputs)});
  }

  /// Lays a subgraph into the graph, unless it is there already. A tensor that nothing computes has no node.
  const std::vector<TensorInfo>& infos_of(Index number) {
    if (const auto found = laid_out_.find(number); found != laid_out_.end()) return found->second;
    const Subgraph& subgraph = model_.file.subgraphs[number];
    SubgraphScope scope{model_, number, emit_, Outputs(subgraph.tensors.size())};
    for (const TensorEntry& tensor : subgraph.tensors) scope.node_names.push_back(emit_.reserve_name(tensor.name));
    for (const Index index : subgraph.inputs) {
      const TensorEntry& tensor = subgraph.tensors[index];
      if (scope.tensors[index] || tensor.is_variable) continue;
      scope.tensors[index] = emit_.add_named(scope.node_names[index], "Placeholder", {},
                                             {{"dtype", tensor.dtype}, {"shape", tensor.shape}}, tensor.dtype);
    }
    translate_operators(scope, builtins_);

    std::map<Index, Output> results;
    for (const Index index : subgraph.outputs) results[index] = scope.tensor(index);
    // A run that fetches an output also updates the state, as one of LiteRT does.
    if (const Output effects = emit_.take_effects()) {
      for (auto& [index, result] : results) {
        emit_.scope = scope.node_names[index];
        result = emit_.add("Identity", {result, effects}, {{"T", result.dtype}});
      }
    }
    const std::set<Index> fed(subgraph.inputs.begin(), subgraph.inputs.end());
    std::vector<TensorInfo>& infos = laid_out_[number];
    for (Index index = 0; index < std::ssize(subgraph.tensors); ++index) {
      const TensorEntry& tensor = subgraph.tensors[index];
      const bool is_fed = fed.contains(index);
      const Output& output = results.contains(index) && !is_fed ? results[index] : scope.tensors[index];
      infos.push_back({tensor.name, output ? output.name + ":0" : "", tensor.dtype, tensor.shape, tensor.quantization});
      if (output && output.dtype != DType::resource) named_.try_emplace(tensor.name, infos.back());
    }
    return infos;
  }

  void add_function(Index number) {
    const Subgraph& subgraph = model_.file.subgraphs[number];
    Emitter body = Emitter::of_function(emit_, model_.function_of(number).name);
    SubgraphScope scope{model_, number, body, Outputs(subgraph.tensors.size())};
    for (const Index index : subgraph.inputs) scope.define(index, body.add_argument(subgraph.tensors[index].dtype));
    translate_operators(scope, builtins_);
    Outputs results;
    for (const Index index : subgraph.outputs) results.push_back(scope.tensor(index));
    body.finish(results);
  }

  void add_init_node(const std::string& name) {
    emit_.scope = name;
    for (const Outputs& start : model_.starts) emit_.add_effect("AssignVariableOp", start, {}, {});
    for (const std::string& function : model_.initializers) {
      emit_.add_effect("StatefulPartitionedCall", {}, {{"f", FunctionName{function}}, {"Tout", std::vector<DType>()}},
                       {});
    }
    const Output effects = emit_.take_effects();
    if (!effects) return;
    emit_.add_named(name, "NoOp", {effects}, {}, DType::invalid);
    parsed_.init_node = name;
  }

  LoadBudget& budget_;
  ParsedModel parsed_{ModelFormat::tflite};
  Emitter emit_;
  ModelScope model_;
  Translators builtins_;
  std::map<Index, std::vector<TensorInfo>> laid_out_;
  std::map<std::string, TensorInfo> named_;
};

}  // namespace
}  // namespace tflite

ParsedModel read_tflite(std::string_view bytes, const ReadOptions& options) {
  require(options.tags.empty(), "a TFLite model has no tags");
  const tflite::File file = tflite::parse_file(bytes, options.budget);
  return tflite::Reader(file, options.budget).read();
}

}  // namespace runnel::detail

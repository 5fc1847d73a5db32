#include "import.hpp"

#include "protos.hpp"

#include <algorithm>
#include <set>

namespace runnel::libtensorflow {
namespace {

using ImportOptions = TF_ImportGraphDefOptions;

class Importer {
 public:
  Importer(GraphEdit& edit, const Graph& source, const ImportOptions& options)
      : edit_(edit), source_(source), options_(options) {
    for (const auto& [key, output] : options.input_map) {
      if (key.second == InputName::control) {
        checked(edit.graph(), output.oper);
      } else {
        checked(edit.graph(), output);
      }
    }
    choose_names();
  }

  TF_ImportGraphDefResults run() {
    for (const auto& entry : source_.functions()) edit_.add(TF_Function{entry.second, Origin::imported});
    for (const std::size_t position : inputs_first()) edit_.add(renamed(position), Origin::imported);
    return results();
  }

 private:
  void choose_names() {
    prefix_ = options_.prefix.ends_with('/') ? options_.prefix.substr(0, options_.prefix.size() - 1) : options_.prefix;
    if (!prefix_.empty()) prefix_ = (options_.uniquifies_prefix ? edit_.free_name(prefix_) : prefix_) + '/';
    std::set<std::string> made;
    const auto is_reserved = [&](const std::string& name) {
      return source_.find(name) != nullptr || made.contains(name);
    };
    for (const Node& node : source_.nodes()) {
      const bool may_change = prefix_.empty() && options_.uniquifies_names;
      const std::string& name =
          names_.emplace_back(may_change ? edit_.free_name(node.name, is_reserved) : prefix_ + node.name);
      require(edit_.graph().find(name) == nullptr, "the graph has a node {} already", quote(name));
      if (may_change && name != node.name) made.insert(name);
    }
  }

  const TF_Output* mapping_of(InputName input) const {
    if (options_.input_map.empty()) return nullptr;
    const auto entry = options_.input_map.find({std::string(input.node), input.port});
    return entry != options_.input_map.end() ? &entry->second : nullptr;
  }

  std::size_t source_of(const Node& node, InputName input) const {
    const std::optional<std::size_t> position = source_.position(input.node);
    if (!position)
      fail(Code::invalid_argument, "the node {} has the input {}, which names no node", quote(node.name),
           quote(input.node));
    return *position;
  }

  /// Keeps the file's order as far as it can. The edge that closes a loop of TensorFlow 1 does not count.
  std::vector<std::size_t> inputs_first() const {
    const std::span<const Node> nodes = source_.nodes();
    std::vector<int> awaited(nodes.size());
    std::vector<std::vector<std::size_t>> consumers(nodes.size());
    std::set<std::size_t> ready;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      for (const std::string& text : nodes[i].inputs) {
        const InputName input = InputName::parse(text);
        if (mapping_of(input) != nullptr) continue;
        const std::size_t source = source_of(nodes[i], input);
        if (nodes[i].op.ends_with("Merge") && nodes[source].op.ends_with("NextIteration")) continue;
        consumers[source].push_back(i);
        ++awaited[i];
      }
      if (awaited[i] == 0) ready.insert(i);
    }
    std::vector<std::size_t> order;
    while (!ready.empty()) {
      for (const std::size_t consumer : consumers[order.emplace_back(ready.extract(ready.begin()).value())]) {
        if (--awaited[consumer] == 0) ready.insert(consumer);
      }
    }
    require(order.size() == nodes.size(), "{} nodes are in a cycle, or come after one", nodes.size() - order.size());
    return order;
  }

  Node renamed(std::size_t position) const {
    Node node = source_.nodes()[position];
    bool follows_imported_node = false;
    for (std::string& text : node.inputs) {
      const InputName input = InputName::parse(text);
      const TF_Output* mapped = mapping_of(input);
      follows_imported_node = follows_imported_node || mapped == nullptr;
      const std::string& name = mapped != nullptr ? mapped->oper->name : names_[source_of(node, input)];
      const int port = mapped != nullptr ? mapped->index : input.port;
      text = port == InputName::control ? '^' + name : port == 0 ? name : name + ':' + std::to_string(port);
    }
    if (!follows_imported_node) {
      for (const TF_Operation* first : options_.control_dependencies)
        node.inputs.push_back('^' + checked(edit_.graph(), first).name);
    }
    node.name = names_[position];
    if (node.device.empty()) node.device = options_.default_device;
    rename_in_attributes(node);
    mend_old_shape(node);
    return node;
  }

  void rename_in_attributes(Node& node) const {
    const auto* frame = std::get_if<std::string>(node.attributes.find("frame_name"));
    if (frame != nullptr && node.op.ends_with("Enter")) node.attributes.set("frame_name", prefix_ + *frame);
    const auto* groups = std::get_if<std::vector<std::string>>(node.attributes.find("_class"));
    if (groups == nullptr) return;
    constexpr std::string_view mark = "loc:@";
    std::vector<std::string> renamed_groups = *groups;
    for (std::string& group : renamed_groups) {
      if (!group.starts_with(mark)) continue;
      if (const auto member = source_.position(group.substr(mark.size()))) group = std::string(mark) + names_[*member];
    }
    node.attributes.set("_class", std::move(renamed_groups));
  }

  /// A graph has one version for all its nodes. In the oldest files, a scalar shape meant an unknown one.
  void mend_old_shape(Node& node) const {
    constexpr int last_old_version = 21;
    if (source_.producer_version() > last_old_version || (node.op != "Placeholder" && node.op != "Variable")) return;
    const auto* shape = std::get_if<PartialShape>(node.attributes.find("shape"));
    if (shape != nullptr && shape->rank() == 0) node.attributes.set("shape", PartialShape::unknown());
  }

  TF_Operation* imported(std::string_view name) const {
    const std::optional<std::size_t> position = source_.position(name);
    return position ? edit_.graph().find(names_[*position]) : nullptr;
  }

  bool has_output(const ImportOptions::Source& output) const {
    const TF_Operation* operation = imported(output.first);
    return operation != nullptr && output.second >= InputName::control &&
           output.second < std::ssize(operation->outputs);
  }

  TF_ImportGraphDefResults results() const {
    TF_ImportGraphDefResults results;
    for (const ImportOptions::Source& output : options_.return_outputs) {
      const TF_Output* mapped = mapping_of({output.first, output.second});
      require(mapped != nullptr || has_output(output), "the GraphDef has no output {} of a node {} to return",
              output.second, quote(output.first));
      results.outputs.push_back(mapped != nullptr ? *mapped : TF_Output{imported(output.first), output.second});
    }
    for (const std::string& name : options_.return_operations) {
      require(imported(name) != nullptr, "the GraphDef has no node {} to return", quote(name));
      results.operations.push_back(imported(name));
    }
    std::set<std::pair<std::string_view, int>> used;
    for (const Node& node : source_.nodes().first(options_.input_map.empty() ? 0 : source_.nodes().size())) {
      for (const std::string& text : node.inputs)
        used.emplace(InputName::parse(text).node, InputName::parse(text).port);
    }
    for (const auto& [key, output] : options_.input_map) {
      if (has_output(key) || used.contains(key)) continue;
      results.missing_texts.push_back(key.first);
      results.missing_indices.push_back(key.second);
    }
    for (const std::string& name : results.missing_texts) results.missing_names.push_back(name.c_str());
    return results;
  }

  GraphEdit& edit_;
  const Graph& source_;
  const ImportOptions& options_;
  std::string prefix_;
  std::vector<std::string> names_;  // what each node of the source is called in the graph
};

template <class Change>
void change_options(ImportOptions* options, const Change& change) {
  if (options->mistake.code == TF_OK) guarded(&options->mistake, change);
}

std::unique_ptr<TF_ImportGraphDefResults> import_bytes(TF_Graph* graph, const TF_Buffer* graph_def,
                                                       const ImportOptions* options) {
  const TF_Status& mistake = given(options, "the import's options").mistake;
  if (mistake.code != TF_OK) throw Error(static_cast<Code>(mistake.code), mistake.message);
  const Graph source = graph_from_proto(bytes_in(&given(graph_def, "the GraphDef")));
  GraphEdit edit(graph);
  auto results = std::make_unique<TF_ImportGraphDefResults>(import_graph(edit, source, *options));
  edit.commit();
  return results;
}

}  // namespace

TF_ImportGraphDefResults import_graph(GraphEdit& edit, const Graph& source, const ImportOptions& options) {
  return Importer(edit, source, options).run();
}

}  // namespace runnel::libtensorflow

using namespace runnel;
using namespace runnel::libtensorflow;

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() {
  return guarded(nullptr, [] { return new TF_ImportGraphDefOptions; });
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* opts) { delete opts; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* opts, const char* prefix) {
  change_options(opts, [&] { opts->prefix = given_text(prefix); });
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* opts, const char* device) {
  change_options(opts, [&] { opts->default_device = given_text(device); });
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* opts, unsigned char uniquify_names) {
  opts->uniquifies_names = uniquify_names != 0;
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* opts, unsigned char uniquify_prefix) {
  opts->uniquifies_prefix = uniquify_prefix != 0;
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* opts, const char* src_name, int src_index,
                                             TF_Output dst) {
  change_options(opts, [&] { opts->input_map[{std::string(given_text(src_name)), src_index}] = dst; });
}

void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* opts, const char* src_name,
                                                    TF_Operation* dst) {
  TF_ImportGraphDefOptionsAddInputMapping(opts, src_name, InputName::control, {dst, InputName::control});
}

void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* opts, TF_Operation* oper) {
  change_options(opts, [&] { opts->control_dependencies.push_back(oper); });
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* opts, const char* oper_name, int index) {
  change_options(opts, [&] { opts->return_outputs.emplace_back(given_text(oper_name), index); });
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* opts) {
  return static_cast<int>(opts->return_outputs.size());
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* opts, const char* oper_name) {
  change_options(opts, [&] { opts->return_operations.emplace_back(given_text(oper_name)); });
}

int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* opts) {
  return static_cast<int>(opts->return_operations.size());
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph, const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status) {
  return guarded(status, [&] { return import_bytes(graph, graph_def, options).release(); });
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def, const TF_ImportGraphDefOptions* options,
                            TF_Status* status) {
  guarded(status, [&] { import_bytes(graph, graph_def, options); });
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options, TF_Output* return_outputs,
                                             int num_return_outputs, TF_Status* status) {
  guarded(status, [&] {
    const std::span room = given(return_outputs, num_return_outputs);
    const std::size_t asked = given(options, "the import's options").return_outputs.size();
    require(room.size() == asked, "the options ask for {} outputs, but there is room for {}", asked, room.size());
    std::ranges::copy(import_bytes(graph, graph_def, options)->outputs, room.begin());
  });
}

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* num_outputs, TF_Output** outputs) {
  *num_outputs = static_cast<int>(results->outputs.size());
  *outputs = results->outputs.data();
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* num_opers,
                                              TF_Operation*** opers) {
  *num_opers = static_cast<int>(results->operations.size());
  *opers = results->operations.data();
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* num_missing_unused_input_mappings, const char*** src_names,
                                                        int** src_indexes) {
  *num_missing_unused_input_mappings = static_cast<int>(results->missing_names.size());
  *src_names = results->missing_names.data();
  *src_indexes = results->missing_indices.data();
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results) { delete results; }

#include "session.hpp"

#include "protos.hpp"
#include "tensor.hpp"

#include <algorithm>
#include <set>

using namespace runnel;
using namespace runnel::libtensorflow;

namespace {

GraphOwner shared_graph(TF_Graph& graph) {
  ++graph.owners;
  return GraphOwner(&graph);
}

const Config& local_config(const TF_SessionOptions* options) {
  const std::string& target = given(options, "the session's options").target;
  if (target.starts_with("grpc://"))
    fail(Code::unimplemented, "a session on the server {} is not implemented", quote(target));
  if (!target.empty()) fail(Code::not_found, "there is no session of the target {}", quote(target));
  return options->config;
}

Origin origin_of(TF_Graph& graph, const FileUse& use) {
  const std::scoped_lock lock(graph.mutex);
  if (use.function.empty()) {
    const TF_Operation* operation = graph.find(use.node);
    return operation != nullptr ? operation->origin : Origin::imported;
  }
  const auto entry = graph.functions.find(use.function);
  return entry != graph.functions.end() ? entry->second.function.origin : Origin::imported;
}

bool leads_to_files(const TF_Operation& fed) {
  const std::scoped_lock lock(fed.graph->mutex);
  std::set<const TF_Operation*> seen;
  for (std::vector pending{&fed}; !pending.empty();) {
    const TF_Operation& next = *pending.back();
    pending.pop_back();
    if (may_use_files(fed.graph->node_of(next), fed.graph->core)) return true;
    for (const TF_Operation::Output& output : next.outputs) {
      for (const TF_Input consumer : output.consumers) {
        if (seen.insert(consumer.oper).second) pending.push_back(consumer.oper);
      }
    }
  }
  return false;
}

std::string name_of_tensor(const TF_Graph& graph, TF_Output tensor) {
  checked(graph, tensor.oper);
  return tensor_name(tensor);
}

std::vector<std::string> tensor_names(const TF_Graph& graph, const TF_Output* tensors, int count) {
  std::vector<std::string> names;
  names.reserve(given(tensors, count).size());
  for (const TF_Output tensor : given(tensors, count)) names.push_back(name_of_tensor(graph, tensor));
  return names;
}

/// With a caret, so that none is taken for the key of a signature.
std::vector<std::string> target_names(const TF_Graph& graph, const TF_Operation* const* targets, int count) {
  std::vector<std::string> names;
  for (const TF_Operation* target : given(targets, count)) names.push_back('^' + checked(graph, target).name);
  return names;
}

void give_results(std::vector<Tensor> results, TF_Tensor** to) {
  std::vector<std::unique_ptr<TF_Tensor>> tensors;
  tensors.reserve(results.size());
  for (Tensor& result : results) tensors.push_back(c_tensor(std::move(result)));
  hand_over(tensors, to);
}

}  // namespace

RunOptions runnel::libtensorflow::parse_run_options(const TF_Buffer* buffer) {
  constexpr std::uint32_t timeout_field = 2;
  if (buffer == nullptr) return {};
  return {.timeout = timeout_of(
              reading("a RunOptions", [&] { return detail::number_field(bytes_in(buffer), timeout_field); }))};
}

TF_Session::TF_Session(TF_Graph& its_graph, Model model, const TF_SessionOptions* options)
    : graph(shared_graph(its_graph)),
      revision(0),
      node_count(model.graph().nodes().size()),
      function_count(model.graph().functions().size()),
      runtime(std::move(model), local_config(options), [this](const FileUse& use) {
        if (origin_of(*graph, use) == Origin::imported) files.check(use);
      }) {}

void TF_Session::catch_up() {
  if (revision == graph->revision) return;
  const std::scoped_lock lock(mutex);
  const std::scoped_lock graph_lock(graph->mutex);
  Graph more;
  more.set_producer_version(graph->core.producer_version());
  for (const Node& node : graph->core.nodes().subspan(node_count)) more.add(node);
  for (const std::string& name : std::span(graph->function_names).subspan(function_count))
    more.share_function(graph->functions.at(name).function.function);
  if (!more.nodes().empty() || !more.functions().empty()) runtime.session().extend(more);
  node_count = graph->operations.size();
  function_count = graph->function_names.size();
  feeds_paths.clear();
  revision = graph->revision.load();
}

std::vector<Feed> TF_Session::feeds_of(const TF_Output* inputs, TF_Tensor* const* values, int count) {
  std::vector<Feed> feeds;
  const std::span tensors = given(values, count);
  feeds.reserve(tensors.size());
  for (const TF_Output input : given(inputs, count)) {
    const Feed& feed = feeds.emplace_back(Feed{name_of_tensor(*graph, input), value_of(tensors[feeds.size()])});
    if (feed.value.dtype() != DType::string) continue;
    const std::scoped_lock lock(mutex);
    if (!feeds_paths.contains(input.oper)) feeds_paths[input.oper] = leads_to_files(*input.oper);
    if (feeds_paths[input.oper]) files.allow_fed(feed.value);
  }
  return feeds;
}

TF_SessionOptions* TF_NewSessionOptions() {
  return guarded(nullptr, [] { return new TF_SessionOptions; });
}

void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  guarded(nullptr, [&] { options->target = given_text(target); });
}

void TF_SetConfig(TF_SessionOptions* options, const void* proto, size_t proto_len, TF_Status* status) {
  guarded(status, [&] { given(options, "the session's options").config = Config::parse(proto, proto_len); });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* opts, TF_Status* status) {
  return guarded(status, [&] { return new TF_Session(given(graph, "the graph"), Model(Graph()), opts); });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] { given(session, "the session").runtime.session().close(); });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] { delete session; });
}

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status) {
  return guarded(status, [&] { return new TF_DeviceList(given(session, "the session").runtime.devices()); });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int ninputs, const TF_Output* outputs, TF_Tensor** output_values,
                   int noutputs, const TF_Operation* const* target_opers, int ntargets, TF_Buffer* run_metadata,
                   TF_Status* status) {
  guarded(status, [&] {
    std::ranges::fill(given(output_values, noutputs), nullptr);
    require(run_metadata == nullptr || run_metadata->data == nullptr, "the buffer for the run's metadata is not empty");
    given(session, "the session").catch_up();
    const TF_Graph& graph = *session->graph;
    give_results(session->runtime.session().run(
                     session->feeds_of(inputs, input_values, ninputs), tensor_names(graph, outputs, noutputs),
                     target_names(graph, target_opers, ntargets), parse_run_options(run_options)),
                 output_values);
  });
}

void TF_SessionPRunSetup(TF_Session* session, const TF_Output* inputs, int ninputs, const TF_Output* outputs,
                         int noutputs, const TF_Operation* const* target_opers, int ntargets, const char** handle,
                         TF_Status* status) {
  guarded(status, [&] {
    given(handle, "the place for the handle") = nullptr;
    given(session, "the session").catch_up();
    const TF_Graph& graph = *session->graph;
    const Request request{tensor_names(graph, inputs, ninputs), tensor_names(graph, outputs, noutputs),
                          target_names(graph, target_opers, ntargets)};
    const std::shared_ptr<TF_Session::OpenRun> run(
        new TF_Session::OpenRun{{}, session->runtime.session().partial_run(request)});
    const std::scoped_lock lock(session->mutex);
    const std::string name = std::to_string(++session->partial_run_count);
    auto text = std::make_unique<char[]>(name.size() + 1);
    std::ranges::copy(name, text.get());
    session->partial_runs.emplace(name, run);
    *handle = text.release();
  });
}

// The targets are those of the set-up, and each runs as soon as it has its feeds.
void TF_SessionPRun(TF_Session* session, const char* handle, const TF_Output* inputs, TF_Tensor* const* input_values,
                    int ninputs, const TF_Output* outputs, TF_Tensor** output_values, int noutputs,
                    const TF_Operation* const* /*target_opers*/, int /*ntargets*/, TF_Status* status) {
  guarded(status, [&] {
    std::ranges::fill(given(output_values, noutputs), nullptr);
    const std::vector<Feed> feeds = given(session, "the session").feeds_of(inputs, input_values, ninputs);
    const std::vector<std::string> fetches = tensor_names(*session->graph, outputs, noutputs);
    std::unique_lock lock(session->mutex);
    const auto entry = session->partial_runs.find(given_text(handle));
    require(entry != session->partial_runs.end(), "the partial run {} has ended, or was never set up",
            quote(given_text(handle)));
    const auto [name, open] = *entry;
    lock.unlock();

    const std::scoped_lock stage(open->mutex);
    give_results(open->run.run(feeds, fetches), output_values);
    lock.lock();
    if (open->run.has_ended()) session->partial_runs.erase(name);
  });
}

void TF_DeletePRunHandle(const char* handle) { delete[] handle; }

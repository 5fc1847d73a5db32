#include "import.hpp"
#include "protos.hpp"
#include "session.hpp"

#include <runnel/session/model_files.hpp>

#include <fstream>
#include <set>
#include <sstream>

using namespace runnel;
using namespace runnel::libtensorflow;

namespace {

std::string binary_saved_model(const Model& model) {
  const std::filesystem::path path = model_paths(model).at("saved_model.pb");
  if (path.extension() != ".pb") return read_model_bytes(model).files.at("saved_model.pb");
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

std::string meta_graph_of(const Model& model, const std::vector<std::string>& tags) {
  using detail::FieldsOf;
  using detail::Proto;
  const std::string saved_model = binary_saved_model(model);
  for (const std::string_view graph :
       detail::repeated_field(saved_model, FieldsOf{Proto::saved_model}("meta_graphs"))) {
    const std::string_view info = detail::bytes_field(graph, FieldsOf{Proto::meta_graph}("meta_info_def"));
    const std::vector<std::string_view> own = detail::repeated_field(info, FieldsOf{Proto::meta_info}("tags"));
    if (std::set(own.begin(), own.end()) == std::set<std::string_view>(tags.begin(), tags.end()))
      return std::string(graph);
  }
  fail(Code::not_found, "the SavedModel has no graph with the tags [{}]", detail::join(tags));
}

}  // namespace

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* session_options, const TF_Buffer* run_options,
                                         const char* export_dir, const char* const* tags, int tags_len, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  return guarded(status, [&] {
    parse_run_options(run_options);
    const std::filesystem::path folder = given_text(export_dir);
    if (std::error_code error;
        !exists(folder / "saved_model.pb", error) && !exists(folder / "saved_model.pbtxt", error))
      fail(Code::not_found, "there is no SavedModel in {}: it has no saved_model.pb", quote(folder.string()));
    LoadOptions options{.allow_read = {folder}};
    for (const char* tag : given(tags, tags_len)) options.tags.emplace_back(given_text(tag));
    const Model model = load_model(folder, options);
    // `load_model` would choose a graph if it is given no tag, but here the tags must be equal.
    const bool needs_meta_graph = meta_graph_def != nullptr || options.tags.empty();
    const std::string meta_graph =
        needs_meta_graph ? reading("a SavedModel", [&] { return meta_graph_of(model, options.tags); }) : "";
    // The session starts before the graph is locked, since its initialisers may ask about files.
    auto session = std::make_unique<TF_Session>(given(graph, "the graph"), model, session_options);

    GraphEdit edit(graph);
    require(graph->operations.empty() && graph->functions.empty(), "the graph to load a SavedModel into is not empty");
    import_graph(edit, model.graph(), {});
    if (meta_graph_def != nullptr) fill_buffer(meta_graph_def, meta_graph);
    edit.commit();
    graph->core.set_producer_version(model.graph().producer_version());
    return session.release();
  });
}

#include <runnel/io/graph_def.hpp>
#include <runnel/session/model.hpp>

#include "../kernels/stores.hpp"

namespace runnel {

Model::Model(Graph graph)
    : graph_(std::make_shared<const Graph>(std::move(graph))), weights_(std::make_shared<detail::SharedWeights>()) {}

Model load_model(const std::filesystem::path& path) {
  std::error_code unreadable;  // reading reports that better
  if (std::filesystem::is_directory(path, unreadable)) {
    const std::string name = detail::quote(path.string());
    if (exists(path / "saved_model.pb", unreadable) || exists(path / "saved_model.pbtxt", unreadable)) {
      fail(Code::unimplemented, "{} is a SavedModel, which Runnel cannot load yet; freeze it, as docs/models.md shows",
           name);
    }
    fail(Code::invalid_argument, "{} is a folder; name the GraphDef file itself", name);
  }
  return Model(read_graph_def(path));
}

}  // namespace runnel

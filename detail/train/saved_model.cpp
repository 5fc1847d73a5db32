#include <runnel/core/files.hpp>
#include <runnel/train/saved_model.hpp>

#include "../devices/device_set.hpp"
#include "../io/checkpoint_writer.hpp"
#include "../io/durable.hpp"
#include "../io/file.hpp"
#include "../session/model_parts.hpp"
#include "complete_attributes.hpp"
#include "saver_nodes.hpp"
#include "signature_facts.hpp"

#include <algorithm>
#include <array>

namespace runnel {
namespace detail {
namespace {

ServingGraph graph_to_save(const Model& model, const KernelTable& kernels, std::vector<SignatureDef> signatures,
                           std::span<const SessionObject> objects) {
  const bool are_its_own = signatures.empty();
  if (are_its_own) {
    signatures = detail::parts_of(model).signatures;
    require(!signatures.empty(), "the model has no signature of its own, so one must be given");
  } else {
    complete_inputs(signatures, model, kernels);
  }
  ServingGraph serving = prune_for_serving(model, kernels, std::move(signatures), objects);
  serving.model.graph = with_complete_attributes(serving.model.graph, kernels);
  if (!are_its_own) complete_outputs(serving.model.signatures, serving.model.graph, kernels);
  add_saver(serving);
  return serving;
}

std::map<std::string, Tensor> values_to_save(const SessionState& session, const ServingGraph& serving) {
  const DeviceTurn turn(session.resources().engine.devices());
  std::map<std::string, Tensor> tensors;
  for (const ServingGraph::Object& object : serving.objects) {
    const std::vector<Tensor> values = object.state->snapshot();
    if (values.empty())
      fail(Code::failed_precondition, "the variable {} is not initialised", quote(object.state->name));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string key = object.state->keys()[i];
      require(tensors.emplace(key, values[i]).second, "two tensors would be saved as {}", quote(key));
    }
  }
  return tensors;
}

/// The old folder goes as a whole, so it must hold nothing but a model.
void require_replaceable(const std::filesystem::path& folder) {
  constexpr std::array<std::string_view, 7> parts_of_a_model = {
      "saved_model.pb", "saved_model.pbtxt", "fingerprint.pb", "keras_metadata.pb", "variables", "assets", "debug"};
  const std::vector<std::string> names = names_in(folder);
  const bool is_model = std::ranges::any_of(names, [](const auto& name) { return name.starts_with("saved_model."); });
  const auto require_known = [](bool is_known, const std::string& name) {
    if (!is_known) fail(Code::already_exists, "it holds {}, which replacing the folder would remove", quote(name));
  };
  for (const std::string& name : names) {
    require_known(is_model && std::ranges::count(parts_of_a_model, name) > 0, name);
    if (name != "variables") continue;
    for (const std::string& file : names_in(folder / name)) {
      require_known(file.starts_with("variables."), "variables/" + file);
    }
  }
}

void write_model_files(const std::filesystem::path& folder, const ServingGraph& serving,
                       const std::map<std::string, Tensor>& values, const Files* files) {
  const auto write = [&](const std::string& name, std::span<const std::string_view> parts) {
    const std::filesystem::path path = (folder / name).lexically_normal();
    make_folders(path.parent_path());
    write_synced_file(path, parts);
  };
  const auto write_whole = [&](const std::string& name, std::string_view bytes) { write(name, {&bytes, 1}); };
  for (const auto& [name, path] : serving.asset_paths) write_whole("assets/" + name, read_model_file(files, path));
  make_folders(folder / "variables");
  if (!values.empty()) {
    BundleWriter bundle;
    for (const auto& [key, value] : values) bundle.add(key, "", value);
    write(shard_path("variables/variables", 0, 1), bundle.data());
    write_whole(index_path("variables/variables"), bundle.index());
  }
  write_whole("saved_model.pb", serving.model.serialize());
}

/// With no link and no closing slash, so that it has a parent and a name.
std::filesystem::path real_path_of_folder(const std::filesystem::path& folder) {
  require(!folder.empty(), "the folder's path cannot be empty");
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(std::filesystem::absolute(folder), error);
  if (error) fail_with_errno("find", folder, error.value());
  require(real.has_relative_path(), "the root folder cannot be replaced");
  return real.has_filename() ? real : real.parent_path();
}

}  // namespace
}  // namespace detail

void save_model(const AnySession& session, const std::filesystem::path& folder,
                const std::vector<SignatureDef>& signatures) try {
  using namespace detail;
  const SessionState& state = *detail::state_of(session);
  const Model model = state.extended_model();
  const std::vector<SessionObject> objects = objects_of(state, model);
  const ServingGraph serving = graph_to_save(model, state.kernels(), signatures, objects);
  const std::map<std::string, Tensor> values = values_to_save(state, serving);

  const std::filesystem::path real = real_path_of_folder(folder);
  const std::string name = real.filename().string();
  const LockedFolder parent(real.parent_path(), LockedFolder::Use::writing);
  if (parent.has(name)) require_replaceable(real);
  parent.remove_draft(name);
  try {
    write_model_files(parent.path() / LockedFolder::draft_of(name), serving, values,
                      detail::parts_of(model).files.get());
    parent.replace_folder_by_draft(name);
  } catch (...) {
    parent.remove_draft(name);
    throw;
  }
} catch (...) {
  detail::rethrow_in("cannot save the model in " + detail::quote(folder.string()));
}

}  // namespace runnel

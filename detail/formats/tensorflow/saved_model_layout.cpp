#include "saved_model_layout.hpp"

#include "bundle.hpp"

#include <algorithm>
#include <array>

namespace runnel::detail {

bool is_checkpoint_file(std::string_view name) {
  if (!name.starts_with(variables_prefix)) return false;
  name.remove_prefix(variables_prefix.size());
  return name == index_path("") || is_ending_of_shard(name);
}

bool is_part_of_format(std::string_view name) {
  constexpr std::array<std::string_view, 8> parts{graph_file_name,     text_graph_file_name, fingerprint_file_name,
                                                  "keras_metadata.pb", "tfhub_module.pb",    "assets",
                                                  "assets.extra",      "variables"};
  return std::ranges::count(parts, name.substr(0, name.find('/'))) > 0;
}

std::filesystem::path asset_path(const std::filesystem::path& folder, const std::string& name) {
  const std::filesystem::path relative = (std::filesystem::path("assets") / name).lexically_normal();
  if (*relative.begin() != "assets") {
    fail(Code::permission_denied, "the name of the asset {} leads out of the folder assets/", quote(name));
  }
  return folder / relative;
}

}  // namespace runnel::detail

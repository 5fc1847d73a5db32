#include "model_folder.hpp"

#include <string>

namespace runnel::detail {
namespace {

bool is_hexadecimal(const std::string& name) { return name.find_first_not_of("0123456789abcdef") == std::string::npos; }

/// The store that a file is kept in, or empty. A stranger's link can lead to any folder, such as that of the user's
/// downloads, so a folder counts as a store only by a layout that nothing else has.
std::filesystem::path store_of(const std::filesystem::path& file) {
  std::filesystem::path folder = file.parent_path();
  if (folder.filename() == "blobs") return folder;  // Hugging Face's cache
  // DVC splits each file's hash after two digits.
  const std::string start = folder.filename().string();
  const std::string rest = file.filename().string();
  if (start.size() == 2 && rest.size() >= 30 && is_hexadecimal(start + rest)) return folder.parent_path();
  for (std::filesystem::path above = folder; above.has_relative_path(); above = above.parent_path()) {
    const std::string& name = above.native();
    if (name.ends_with("/nix/store") || name.ends_with("/gnu/store") || name.ends_with("/annex/objects")) return above;
  }
  return {};
}

}  // namespace

std::filesystem::path ModelFolder::mirrored() const {
  return linked_graph.stem() == "saved_model" ? linked_graph.parent_path() : std::filesystem::path();
}

std::optional<std::filesystem::path> ModelFolder::own_target(const std::filesystem::path& link) const {
  std::error_code dangles;
  std::filesystem::path real = std::filesystem::canonical(link, dangles);
  const std::filesystem::path name = link.lexically_normal().lexically_relative(path);
  if (linked_graph.empty() || dangles || name.empty() || *name.begin() == "..") return std::nullopt;
  const bool is_mirrored = !mirrored().empty() && real == mirrored() / name;
  const bool is_stored = !store_of(linked_graph).empty() && store_of(real) == store_of(linked_graph);
  return is_mirrored || is_stored ? std::optional(std::move(real)) : std::nullopt;
}

}  // namespace runnel::detail

#include <runnel/train/saved_model.hpp>

#include "../files/durable.hpp"
#include "../files/file.hpp"
#include "saved_files.hpp"
#include "saved_replacement.hpp"

namespace runnel {
namespace detail {
namespace {

/// The absolute path, with no link and no closing slash, so that it has a parent and a name.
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
  SavedContent content = content_to_save(*detail::state_of(session), signatures);
  const std::filesystem::path real = real_path_of_folder(folder);
  const std::string name = real.filename().string();
  const LockedFolder parent(real.parent_path(), LockedFolder::Use::writing);
  const bool replaces = parent.has(name) && !names_in(real).empty();
  if (replaces) require_graph_carried_over(real, content);
  parent.remove_staged(name);
  try {
    const std::filesystem::path staged = parent.path() / LockedFolder::staging_name(name);
    write_model_files(staged, content, real);
    if (replaces) require_files_carried_over(real, staged, content);
    parent.commit_folder(name);
  } catch (...) {
    parent.remove_staged(name);
    throw;
  }
} catch (...) {
  detail::rethrow_in("cannot save the model in " + detail::quote(folder.string()));
}

}  // namespace runnel

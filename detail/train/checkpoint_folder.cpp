#include <runnel/train/checkpoint.hpp>

#include "../io/checkpoint.hpp"
#include "checkpoint_files.hpp"
#include "session_snapshot.hpp"

#include <algorithm>
#include <charconv>

namespace runnel {
namespace detail {
namespace {

/// TensorFlow's list of a folder's checkpoints. A save counts from the moment at which this is replaced.
constexpr const char* state_file = "checkpoint";
/// In the same format, the checkpoints that a save is about to make or to remove. So what a killed save leaves is known
/// by name, and nothing has to be removed on a guess.
constexpr const char* journal_file = ".checkpoint.journal";

std::string name_for_step(std::int64_t step) { return detail::format("step-{}", step); }

/// The number that ends a name such as "model-300".
std::optional<std::int64_t> step_in_name(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  if (dash == std::string_view::npos) return std::nullopt;
  const std::string_view digits = name.substr(dash + 1);
  std::int64_t step = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), step);
  return error == std::errc() && stop == digits.data() + digits.size() ? std::optional(step) : std::nullopt;
}

bool is_foreign_name(const std::string& name) { return name != name_for_step(step_in_name(name).value_or(0)); }

/// The latest comes last. Empty if there is no such file.
std::vector<std::string> read_checkpoint_list(const LockedFolder& folder, const std::string& file) try {
  if (!folder.has(file)) return {};
  return parse_checkpoint_list(read_file(folder.path() / file));
} catch (...) {
  rethrow_in("the file " + quote(file));
}

void write_checkpoint_list(const LockedFolder& folder, const std::string& file, const std::vector<std::string>& names) {
  std::string text = detail::format("model_checkpoint_path: {}\n", quote(names.back()));
  for (const std::string& name : names) text += detail::format("all_model_checkpoint_paths: {}\n", quote(name));
  folder.replace_file(file, text);
}

/// Removes the checkpoints that the journal names and the state file does not, and the leftovers of the others.
void settle_journal(const LockedFolder& folder) {
  const std::vector<std::string> listed = read_checkpoint_list(folder, state_file);
  std::vector<std::string> journal = read_checkpoint_list(folder, journal_file);
  std::erase_if(journal, is_foreign_name);
  folder.sync();  // a killed save may not have synced the state file's name
  for (const std::string& name : journal) {
    if (std::ranges::count(listed, name) == 0) folder.remove_file(index_path(name));
    remove_leftovers(folder, name);
  }
  folder.sync();
  folder.remove_file(journal_file);
  folder.remove_draft(journal_file);
}

void add_checkpoint(const LockedFolder& folder, const std::string& name, const BundleWriter& bundle, int keep) {
  std::vector<std::string> kept = read_checkpoint_list(folder, state_file);
  std::erase_if(kept, is_foreign_name);
  const bool is_its_own = std::erase(kept, name) > 0 || !folder.has(index_path(name));
  kept.push_back(name);
  const auto first_kept = kept.end() - std::min<Index>(keep, std::ssize(kept));
  std::vector<std::string> journal(kept.begin(), first_kept);
  kept.erase(kept.begin(), first_kept);
  if (is_its_own) journal.push_back(name);

  if (!journal.empty()) write_checkpoint_list(folder, journal_file, journal);
  write_checkpoint(folder, name, bundle);
  write_checkpoint_list(folder, state_file, kept);
}

}  // namespace
}  // namespace detail

CheckpointFolder::CheckpointFolder(std::filesystem::path path, int keep) : path_(std::move(path)), keep_(keep) {
  require(!path_.empty(), "the path of a checkpoint folder cannot be empty");
  require(keep >= 1, "a checkpoint folder must keep at least one checkpoint, not {}", keep);
}

std::filesystem::path CheckpointFolder::save(const AnySession& session, std::int64_t step) const try {
  using namespace detail;
  require(step >= 0, "a step cannot be negative");
  const SessionSnapshot snapshot(*detail::state_of(session));
  const LockedFolder folder(path_, LockedFolder::Use::writing);
  settle_journal(folder);
  try {
    add_checkpoint(folder, name_for_step(step), snapshot.bundle(), keep_);
  } catch (...) {
    settle_journal(folder);
    throw;
  }
  settle_journal(folder);
  return path_ / name_for_step(step);
} catch (...) {
  detail::rethrow_in(detail::format("cannot save step {} in {}", step, detail::quote(path_.string())));
}

std::optional<std::int64_t> CheckpointFolder::restore_latest(const AnySession& session) const try {
  using namespace detail;
  if (std::error_code unknown; !std::filesystem::exists(path_, unknown) && !unknown) return std::nullopt;
  const LockedFolder folder(path_, LockedFolder::Use::reading);
  const std::vector<std::string> names = read_checkpoint_list(folder, state_file);
  if (names.empty()) return std::nullopt;
  const std::optional<std::int64_t> step = step_in_name(names.back());
  if (!step) {
    fail(Code::failed_precondition, "its name {} ends in no step; restore_checkpoint can read it", quote(names.back()));
  }
  restore_session(*detail::state_of(session), read_checkpoint(folder, names.back()));
  return step;
} catch (...) {
  detail::rethrow_in("cannot restore the latest checkpoint in " + detail::quote(path_.string()));
}

}  // namespace runnel

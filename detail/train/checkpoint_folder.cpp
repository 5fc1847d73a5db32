#include <runnel/train/checkpoint.hpp>

#include "../formats/tensorflow/checkpoint_list.hpp"
#include "checkpoint_files.hpp"
#include "checkpoint_history.hpp"
#include "session_snapshot.hpp"

#include <algorithm>

namespace runnel {
namespace detail {
namespace {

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
  folder.remove_staged(journal_file);
}

/// Refuses to overwrite a checkpoint that the list lacks, since that may be all that is left of another run. The one
/// exception is the checkpoint that this run resumed from.
void require_may_replace(const LockedFolder& folder, const std::string& name) {
  if (latest_checkpoint(folder) == name) return;
  fail(Code::already_exists,
       "it would replace the checkpoint {}, which the file {} does not list; move or remove that, or use a new folder",
       quote(name), quote(state_file));
}

void add_checkpoint(const LockedFolder& folder, const std::string& name, const BundleWriter& bundle, int keep) {
  std::vector<std::string> kept = read_checkpoint_list(folder, state_file);
  std::erase_if(kept, [&](const std::string& old) { return is_foreign_name(old) || !folder.has(index_path(old)); });
  const bool is_its_own = std::erase(kept, name) > 0 || !folder.has(index_path(name));
  if (!is_its_own) require_may_replace(folder, name);
  kept.push_back(name);
  const auto first_kept = kept.end() - std::min<Index>(keep, std::ssize(kept));
  std::vector<std::string> journal(kept.begin(), first_kept);
  kept.erase(kept.begin(), first_kept);
  if (is_its_own) journal.push_back(name);

  if (!journal.empty()) write_checkpoint_list(folder, journal_file, journal);
  write_checkpoint(folder, name, bundle);
  write_checkpoint_list(folder, state_file, kept);
}

/// If the latest checkpoint is damaged, this fails. Taking an older one in its place would lose steps with nobody
/// knowing.
Checkpoint read_latest(const LockedFolder& folder, const std::string& name) try {
  require_within_folder(name);
  return read_checkpoint(folder, name);
} catch (const Error& error) {
  if (error.code() != Code::data_loss && error.code() != Code::not_found) throw;
  fail(error.code(), "{}; {}", error.message(), describe_whole_checkpoints(folder, name));
}

}  // namespace
}  // namespace detail

CheckpointFolder::CheckpointFolder(std::filesystem::path path, int keep) : path_(std::move(path)), keep_(keep) {
  require(!path_.empty(), "the path of a checkpoint folder cannot be empty");
  require(keep >= 1, "a checkpoint folder must keep at least one checkpoint, not {}", keep);
}

std::filesystem::path CheckpointFolder::save(const AnySession& session, std::int64_t step,
                                             const std::vector<NamedIterator>& iterators) const try {
  using namespace detail;
  require(step >= 0, "a step cannot be negative");
  const SessionSnapshot snapshot(*detail::state_of(session), SessionSnapshot::IfEmpty::refuse, iterators);
  const LockedFolder folder(path_, LockedFolder::Use::writing);
  // Without the list, nothing tells which of the journal's checkpoints counted, so they all stay.
  if (!folder.has(state_file)) folder.remove_file(journal_file);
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

std::optional<std::int64_t> CheckpointFolder::restore_latest(const AnySession& session,
                                                             const std::vector<NamedIterator>& iterators) const try {
  using namespace detail;
  if (std::error_code unknown; !std::filesystem::exists(path_, unknown) && !unknown) return std::nullopt;
  const LockedFolder folder(path_, LockedFolder::Use::reading);
  const std::optional<std::string> name = latest_checkpoint(folder);
  if (!name) return std::nullopt;
  const std::optional<std::int64_t> step = step_in_name(*name);
  if (!step)
    fail(Code::failed_precondition, "its name {} ends in no step; restore_checkpoint can read it", quote(*name));
  restore_session(*detail::state_of(session), read_latest(folder, *name), iterators);
  return step;
} catch (...) {
  detail::rethrow_in("cannot restore the latest checkpoint in " + detail::quote(path_.string()));
}

}  // namespace runnel

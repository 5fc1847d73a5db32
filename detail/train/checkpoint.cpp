#include <runnel/train/checkpoint.hpp>

#include "checkpoint_files.hpp"
#include "session_snapshot.hpp"

namespace runnel {
namespace detail {
namespace {

std::string name_of_prefix(const std::filesystem::path& prefix) {
  std::string name = prefix.filename().string();
  require(!name.empty() && name != "." && name != "..", R"(a prefix must end in a name, as "run/model" does)");
  return name;
}

}  // namespace
}  // namespace detail

void save_checkpoint(const AnySession& session, const std::filesystem::path& prefix,
                     const std::vector<NamedIterator>& iterators) try {
  using namespace detail;
  const std::string name = name_of_prefix(prefix);
  const SessionSnapshot snapshot(*detail::state_of(session), SessionSnapshot::IfEmpty::refuse, iterators);
  write_checkpoint(LockedFolder(prefix.parent_path(), LockedFolder::Use::writing), name, snapshot.bundle());
} catch (...) {
  detail::rethrow_in("cannot save the checkpoint " + detail::quote(prefix.string()));
}

void restore_checkpoint(const AnySession& session, const std::filesystem::path& prefix,
                        const std::vector<NamedIterator>& iterators) try {
  using namespace detail;
  const std::string name = name_of_prefix(prefix);
  const Checkpoint checkpoint = read_checkpoint(LockedFolder(prefix.parent_path(), LockedFolder::Use::reading), name);
  restore_session(*detail::state_of(session), checkpoint, iterators);
} catch (...) {
  detail::rethrow_in("cannot restore the checkpoint " + detail::quote(prefix.string()));
}

}  // namespace runnel

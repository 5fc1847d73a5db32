#pragma once

#include <runnel/data/iterator.hpp>
#include <runnel/session/session.hpp>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {
class IteratorPositions;
}  // namespace detail

/// An iterator of your own, whose position a checkpoint is to hold. It refers to the iterator, which must outlive it.
class NamedIterator {
 public:
  template <class... Ts>
  NamedIterator(std::string name, data::Iterator<Ts...>& iterator)
      : name_(std::move(name)), pipeline_(&iterator.untyped_.pipeline()) {}

  const std::string& name() const { return name_; }

 private:
  friend class detail::IteratorPositions;

  std::string name_;
  detail::PipelineIterator* pipeline_;
};

/// Writes the session's variables, its mutable tables and the positions of its random ops and iterators as a TensorFlow
/// checkpoint: PREFIX.index and PREFIX.data-00000-of-00001. They are on the disk when it returns. Whenever it fails or
/// is killed, the prefix has either the checkpoint that it had, or the new one. It waits for the runs that are writing
/// to the session, so it never holds half a step.
void save_checkpoint(const AnySession& session, const std::filesystem::path& prefix,
                     const std::vector<NamedIterator>& iterators = {});

/// Gives the session all that a checkpoint holds for it, by name. If a variable is missing there, or has another dtype
/// or shape, it fails and changes nothing. An iterator for which it has no position stays where it is.
void restore_checkpoint(const AnySession& session, const std::filesystem::path& prefix,
                        const std::vector<NamedIterator>& iterators = {});

/// The last few checkpoints of a run, listed in TensorFlow's file `checkpoint`.
///
///     const CheckpointFolder checkpoints("run", 3);
///     for (std::int64_t step = checkpoints.restore_latest(session).value_or(0); step < steps;) {
///       session.run(feeds, {}, {"train"});
///       if (++step % 100 == 0) checkpoints.save(session, step);
///     }
class CheckpointFolder {
 public:
  /// The first save makes the folder.
  explicit CheckpointFolder(std::filesystem::path path, int keep = 5);

  /// Saves under the prefix PATH/step-STEP, which it returns. Only then does it remove those of its own checkpoints
  /// that are too many.
  std::filesystem::path save(const AnySession& session, std::int64_t step,
                             const std::vector<NamedIterator>& iterators = {}) const;

  /// Restores the checkpoint that was saved last, and returns its step; or nothing, if none has been saved. If the
  /// list is lost or stale, it goes by the files. If that checkpoint is damaged, the error names those that are whole.
  std::optional<std::int64_t> restore_latest(const AnySession& session,
                                             const std::vector<NamedIterator>& iterators = {}) const;

 private:
  std::filesystem::path path_;
  int keep_;
};

}  // namespace runnel

#pragma once

// Which files the nodes of an imported graph or function may use. A model is data, and the programs that load one here
// cannot be changed to say what they allow. So what they feed stands for that, and else the environment.

#include <runnel/executors/request.hpp>
#include <runnel/graph/graph.hpp>

#include <deque>
#include <filesystem>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace runnel::libtensorflow {

class FilePolicy {
 public:
  /// It reads RUNNEL_ALLOW_READ and RUNNEL_ALLOW_WRITE.
  FilePolicy();

  /// Allows the paths in a tensor of strings, with what lies below them and the files of a checkpoint of that prefix.
  void allow_fed(const Tensor& paths);
  /// Fails with PermissionDenied unless the file is allowed.
  void check(const FileUse& use) const;

 private:
  bool was_fed(std::string_view path) const;

  std::vector<std::filesystem::path> readable_;
  std::vector<std::filesystem::path> writable_;

  mutable std::mutex mutex_;  // guards the two members below
  /// They are kept after their runs, since an iterator reads its files in later ones. The oldest make room for new
  /// ones.
  std::multiset<std::string, std::less<>> fed_;
  std::deque<decltype(fed_)::iterator> oldest_first_;
};

/// Whether the node, or a function of `library` that it calls, has an op that may take a path.
bool may_use_files(const Node& node, const Graph& library);

}  // namespace runnel::libtensorflow

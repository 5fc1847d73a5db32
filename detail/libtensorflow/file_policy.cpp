#include "file_policy.hpp"

#include "status.hpp"

#include <runnel/graph/function.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <sstream>

namespace runnel::libtensorflow {
namespace {

namespace fs = std::filesystem;

constexpr const char* read_variable = "RUNNEL_ALLOW_READ";
constexpr const char* write_variable = "RUNNEL_ALLOW_WRITE";

/// The folders are separated by colons. One that does not exist allows nothing.
std::vector<fs::path> folders_in(const char* variable) {
  std::vector<fs::path> folders;
  std::istringstream list{
      std::string(given_text(std::getenv(variable)))};  // NOLINT(concurrency-mt-unsafe): nothing here sets one
  for (std::string name; std::getline(list, name, ':');) {
    std::error_code absent;
    if (fs::path folder = fs::canonical(name, absent); !absent) folders.push_back(std::move(folder));
  }
  return folders;
}

bool is_in_any(const fs::path& path, const std::vector<fs::path>& folders) {
  const auto holds_it = [&](const fs::path& folder) { return std::ranges::mismatch(folder, path).in1 == folder.end(); };
  return std::ranges::any_of(folders, holds_it);
}

}  // namespace

FilePolicy::FilePolicy() : readable_(folders_in(read_variable)), writable_(folders_in(write_variable)) {}

void FilePolicy::allow_fed(const Tensor& paths) {
  constexpr Index most_kept = 1 << 16;
  const std::scoped_lock lock(mutex_);
  for (const std::string& path : paths.values<std::string>()) {
    if (!path.empty() && path.size() < PATH_MAX) oldest_first_.push_back(fed_.insert(path));
  }
  for (; std::ssize(oldest_first_) > most_kept + paths.size(); oldest_first_.pop_front())
    fed_.erase(oldest_first_.front());
}

/// A saver adds endings to its prefix, and writes first into a folder beside it.
bool FilePolicy::was_fed(std::string_view path) const {
  constexpr auto endings = std::to_array<std::string_view>({"/", ".index", ".data-", "_temp", "-00"});
  const std::scoped_lock lock(mutex_);
  for (std::size_t length = path.size(); length > 0; --length) {
    const std::string_view rest = path.substr(length);
    if (rest.find("..") != std::string_view::npos) return false;
    const bool is_boundary =
        rest.empty() || path[length - 1] == '/' ||
        std::ranges::any_of(endings, [&](std::string_view ending) { return rest.starts_with(ending); });
    if (is_boundary && fed_.contains(path.substr(0, length))) return true;
  }
  return false;
}

void FilePolicy::check(const FileUse& use) const {
  const fs::path real = use.real_path;
  if (is_in_any(real, writable_) || (!use.writes && is_in_any(real, readable_)) || was_fed(use.path)) return;
  fail(Code::permission_denied,
       "an imported graph may not {} {}, which the program has not fed it; if you trust it, name the file's directory "
       "in the environment variable {}",
       use.writes ? "write" : "read", quote(use.path), use.writes ? write_variable : read_variable);
}

bool may_use_files(const Node& node, const Graph& library) {
  constexpr auto words = std::to_array<std::string_view>({"File", "Save", "Restore", "Checkpoint", "Dataset"});
  std::vector<const Node*> pending{&node};
  std::set<const Function*> seen;
  const auto enter = [&](const std::string& name) {
    const Function* function = library.find_function(name);
    if (function == nullptr || !seen.insert(function).second) return;
    for (const Node& inner : function->body.nodes()) pending.push_back(&inner);
  };
  while (!pending.empty()) {
    const Node& next = *pending.back();
    pending.pop_back();
    if (std::ranges::any_of(words, [&](std::string_view word) { return next.op.find(word) != std::string::npos; }))
      return true;
    enter(next.op);
    for (const auto& entry : next.attributes) {
      if (const auto* callee = std::get_if<FunctionName>(&entry.second)) enter(callee->name);
      if (const auto* callees = std::get_if<std::vector<FunctionName>>(&entry.second)) {
        for (const FunctionName& callee : *callees) enter(callee.name);
      }
    }
  }
  return false;
}

}  // namespace runnel::libtensorflow

#include "checkpoint_list.hpp"

#include "../protobuf/message.hpp"
#include "bundle.hpp"
#include "text_format.hpp"

#include <algorithm>
#include <set>

namespace runnel::detail {
namespace {

/// Whether the path is absolute, on POSIX or on Windows.
bool is_absolute_prefix(std::string_view prefix) { return prefix.starts_with('/') || prefix.find(":/") == 1; }

class PrefixResolver {
 public:
  PrefixResolver(const std::filesystem::path& folder, HasFile has_file) : folder_(folder), has_file_(has_file) {
    std::error_code unknown;
    own_path_ = (std::filesystem::absolute(folder / ".", unknown)).lexically_normal().string();
  }

  std::string resolve(std::string written) const {
    std::ranges::replace(written, '\\', '/');
    const std::string prefix = std::filesystem::path(written).lexically_normal().string();
    return is_absolute_prefix(prefix) ? resolve_absolute(prefix) : resolve_relative(prefix);
  }

 private:
  bool is_here(const std::string& prefix) const { return has_file_(folder_ / index_path(prefix)); }

  /// Early versions of TensorFlow wrote "run/model" into run/checkpoint: a path from their working directory.
  std::string resolve_relative(const std::string& prefix) const {
    const std::size_t name = prefix.rfind('/') + 1;
    const bool names_this_folder = name > 0 && own_path_.ends_with('/' + prefix.substr(0, name));
    return names_this_folder && !is_here(prefix) ? prefix.substr(name) : prefix;
  }

  /// Takes the longest ending of the path that is a checkpoint here, so "/old/best/model" is "best/model" before it is
  /// "model". While the path itself still has a checkpoint, this folder can only be a copy of one that has a list too.
  std::string resolve_absolute(const std::string& prefix) const {
    if (own_path_.size() > 1 && prefix.starts_with(own_path_)) return prefix.substr(own_path_.size());
    const bool is_still_there = has_file_(index_path(prefix));
    for (std::size_t start = prefix.find('/') + 1; start != 0; start = prefix.find('/', start) + 1) {
      const bool may_be_copy = !is_still_there || has_file_(prefix.substr(0, start) + "checkpoint");
      if (may_be_copy && is_here(prefix.substr(start))) return prefix.substr(start);
    }
    return prefix;
  }

  const std::filesystem::path& folder_;
  HasFile has_file_;
  std::string own_path_;  // absolute, with a closing slash
};

}  // namespace

std::vector<std::string> parse_checkpoint_list(std::string_view text, const std::filesystem::path& folder,
                                               HasFile has_file) {
  constexpr FieldsOf field{Proto::checkpoint_state};
  const std::string wire = text_to_wire(text, Proto::checkpoint_state);
  std::vector<std::string_view> paths = repeated_field(wire, field("all_model_checkpoint_paths"));
  if (paths.emplace_back(bytes_field(wire, field("model_checkpoint_path"))).empty()) {
    fail(Code::data_loss, "it names no latest checkpoint");
  }
  const PrefixResolver resolver(folder, has_file);
  std::set<std::string> seen;
  std::vector<std::string> prefixes;
  for (; !paths.empty(); paths.pop_back()) {
    std::string prefix = resolver.resolve(std::string(paths.back()));
    if (seen.insert(prefix).second) prefixes.push_back(std::move(prefix));
  }
  std::ranges::reverse(prefixes);
  return prefixes;
}

void require_within_folder(const std::string& prefix) {
  if (is_absolute_prefix(prefix) || prefix.starts_with("../")) {
    fail(Code::not_found, "the list's latest checkpoint {} is not in its folder; to use that one, give its own prefix",
         quote(prefix));
  }
}

}  // namespace runnel::detail

#include "open_model.hpp"

#include "formats.hpp"
#include "progress.hpp"
#include "text_file.hpp"

#include <runnel/io/quote.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

namespace runnel::cli {
namespace {

using Path = std::filesystem::path;

/// macOS adds a twin of each file to its archives.
bool is_litter(const Path& name) {
  return std::ranges::any_of(name,
                             [](const Path& part) { return part == "__MACOSX" || part.string().starts_with("._"); });
}

/// The entries of an archive, by their names.
class ArchiveListing {
 public:
  ArchiveListing(const std::string& path, std::size_t most_bytes) {
    constexpr std::size_t most_entries = 100'000;
    Progress progress;
    std::size_t seen = 0;
    std::size_t room = most_bytes;
    unpack_archive(path, 0, [&](const ArchiveEntry& entry) {
      // To pass over an entry of a .tar.gz is to decompress it, so those count that are not needed.
      if (entry.size > room)
        fail(Code::resource_exhausted, "the archive holds more than {} bytes; raise --limit-total-bytes", most_bytes);
      if (++seen > most_entries) fail(Code::resource_exhausted, "the archive has more than {} files", most_entries);
      room -= entry.size;
      if (!is_litter(entry.name)) links_[entry.name] = entry.link;
      progress.update([&] { return "listing the archive: " + std::to_string(seen) + " files"; });
      return false;
    });
  }

  bool has(const std::string& name) const { return links_.contains(name); }

  /// The graph of the only SavedModel, or of the highest of its numbered versions; else the only graph of another kind.
  Path graph() const {
    std::vector<std::string> graphs =
        names_where([](const Path& name) { return is_graph(name) && name.stem() == "saved_model"; });
    const auto folder_of = [](const Path& name) { return name.parent_path(); };
    const auto version_of = [&](const Path& name) { return folder_of(name).filename().string(); };
    const auto is_version = [&](const Path& name) {
      const bool is_number =
          !version_of(name).empty() && version_of(name).find_first_not_of("0123456789") == std::string::npos;
      return is_number && folder_of(folder_of(name)) == folder_of(folder_of(graphs.front()));
    };
    const auto is_beside_first = [&](const Path& name) { return folder_of(name) == folder_of(graphs.front()); };
    if (!graphs.empty() && std::ranges::all_of(graphs, is_beside_first)) return graphs.front();
    if (!graphs.empty() && std::ranges::all_of(graphs, is_version))
      return std::ranges::max(graphs, {}, [&](const Path& name) { return std::stold(version_of(name)); });
    if (graphs.empty())
      graphs = names_where([](const Path& name) { return is_graph(name) && name.extension() != ".pbtxt"; });
    if (graphs.empty())
      graphs = names_where(&is_graph);  // a .pbtxt file beside a binary graph is mostly a list of labels
    if (graphs.empty())
      fail(Code::not_found, "the archive has no saved_model.pb, nor any .pb, .pbtxt, .meta or .tflite file");
    std::vector<std::string> shown(std::min<std::size_t>(graphs.size(), 10));
    std::transform(graphs.begin(), graphs.begin() + std::ssize(shown), shown.begin(), quote_if_needed);
    require(graphs.size() == 1, "the archive has {} models, among them {}; unpack it, and name one", graphs.size(),
            shown);
    return graphs.front();
  }

  std::vector<std::string> names_where(FunctionRef<bool(const Path&)> holds) const {
    std::vector<std::string> names;
    for (const auto& [name, link] : links_) {
      if (holds(name)) names.push_back(name);
    }
    return names;
  }

  /// The entry that holds the bytes. A link is only ever followed within the archive.
  std::string target_of(std::string name) const {
    constexpr int most_links = 8;
    for (int step = 0; step < most_links && has(name) && !links_.at(name).empty(); ++step) name = links_.at(name);
    return name;
  }

 private:
  static bool is_graph(const Path& name) {
    const Path ending = name.extension();
    return ending == ".pb" || ending == ".pbtxt" || ending == ".meta" || ending == ".tflite";
  }

  std::map<std::string, std::string> links_;  // to the name that each stands for, or to "" for a file
};

/// Only these are unpacked, so that a model gets no more from an archive than from a folder.
bool is_needed_with(const Path& graph, const Path& name) {
  const Path within = name.lexically_relative(graph.has_parent_path() ? graph.parent_path() : ".");
  const bool is_checkpoint = name.extension() == ".index" || name.extension().string().starts_with(".data-") ||
                             name.filename() == "checkpoint";
  const bool is_asset = graph.stem() == "saved_model" && !within.empty() && *within.begin() == "assets";
  return name == graph || is_asset || (is_checkpoint && !within.empty() && *within.begin() != "..");
}

Model load_archive(const std::string& path, const ArchiveListing& listing, const LoadOptions& options) {
  const Path graph = listing.graph();
  const std::vector<std::string> needed =
      listing.names_where([&](const Path& name) { return is_needed_with(graph, name); });
  std::set<std::string> targets;
  for (const std::string& name : needed) targets.insert(listing.target_of(name));
  const ArchivedFiles unpacked = unpack_archive(
      path, options.limits.total_bytes, [&](const ArchiveEntry& entry) { return targets.contains(entry.name); });
  MemoryFiles files;
  for (const std::string& name : needed) {
    const auto found = unpacked.find(listing.target_of(name));
    if (found == unpacked.end())
      fail(Code::not_found, "{} is a link to a file that is not in the archive", quote(name));
    files[name.substr(graph.string().size() - graph.filename().string().size())] = found->second;
  }
  return load_model_from_memory(files, options);
}

}  // namespace

bool is_archive(const std::string& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return false;
  std::string start(262, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start.starts_with("PK\x03\x04") || start.starts_with("\x1f\x8b") || start.ends_with("ustar");
}

Model open_model(const std::string& path, const LoadOptions& options) {
  const Progress progress("loading the model");
  if (!is_archive(path)) return load_model(path, options);
  const auto listing = in_context(quote(path), [&] { return ArchiveListing(path, options.limits.total_bytes); });
  if (listing.has("model.weights.h5")) return load_model(path, options);  // which says what to do with a .keras file
  return in_context(quote(path), [&] { return load_archive(path, listing, options); });
}

Model open_model_to_run(const RunFlags& flags, Trace* trace) {
  const Activity activity(trace, "load the model");
  // Only a session that may write files could save its weights.
  LoadOptions options = flags.load;
  options.keep_wide_weights = !options.allow_write.empty();
  return open_model(flags.model, options);
}

}  // namespace runnel::cli

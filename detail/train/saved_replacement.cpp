#include "saved_replacement.hpp"

#include "../files/durable.hpp"
#include "../formats/protobuf/message_editor.hpp"
#include "../formats/tensorflow/meta_graph_writer.hpp"
#include "saved_files.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

[[noreturn]] void refuse_to_drop(const std::string& what) {
  fail(Code::already_exists, "it holds {}, which replacing the folder would remove; save under another name", what);
}

std::vector<std::string_view> meta_graphs_in(std::string_view graph_file) {
  return repeated_field(graph_file, FieldsOf{Proto::saved_model}("meta_graphs"));
}

/// Whether one is the other, or the other with more nodes and functions.
bool share_their_start(std::string_view meta_graph, std::string_view other) {
  constexpr FieldsOf field{Proto::graph};
  const std::string_view a = bytes_field(meta_graph, FieldsOf{Proto::meta_graph}("graph_def"));
  const std::string_view b = bytes_field(other, FieldsOf{Proto::meta_graph}("graph_def"));
  const auto agree = [](std::string_view x, std::string_view y, std::uint32_t list) {
    const std::vector<std::string_view> xs = repeated_field(x, list);
    const std::vector<std::string_view> ys = repeated_field(y, list);
    const auto [in_xs, in_ys] = std::ranges::mismatch(xs, ys);
    return in_xs == xs.end() || in_ys == ys.end();
  };
  return agree(a, b, field("node")) && agree(bytes_field(a, field("library")), bytes_field(b, field("library")),
                                             FieldsOf{Proto::library}("function"));
}

void require_signatures_carried_over(std::string_view old_meta_graph, std::string_view new_meta_graph) {
  constexpr std::uint32_t field = FieldsOf{Proto::meta_graph}("signature_def");
  for (const std::string_view signature : repeated_field(old_meta_graph, field)) {
    const MapEntry old(signature);
    if (!old.value.empty() && entry_of(new_meta_graph, field, old.key).empty()) {
      refuse_to_drop("the signature " + quote(old.key));
    }
  }
}

bool has_same_bytes(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(a, absent) || !std::filesystem::is_regular_file(b, absent)) return false;
  const InputFile first(a);
  const InputFile second(b);
  if (first.size() != second.size()) return false;
  constexpr std::uint64_t chunk = std::uint64_t{1} << 20U;
  for (std::uint64_t done = 0; done < first.size(); done += chunk) {
    std::string x(std::min(chunk, first.size() - done), '\0');
    std::string y = x;
    first.read(done, x);
    second.read(done, y);
    if (x != y) return false;
  }
  return true;
}

bool is_same_entry(const std::filesystem::path& old, const std::filesystem::path& fresh) {
  std::error_code absent;
  if (std::filesystem::is_symlink(old, absent) && std::filesystem::is_symlink(fresh, absent)) {
    return std::filesystem::read_symlink(old, absent) == std::filesystem::read_symlink(fresh, absent);
  }
  return std::filesystem::equivalent(old, fresh, absent) || has_same_bytes(old, fresh);
}

}  // namespace

void require_graph_carried_over(const std::filesystem::path& folder, const SavedContent& content) {
  if (std::error_code absent; !std::filesystem::exists(folder / graph_file_name, absent)) return;
  const std::string old_file = InputFile(folder / graph_file_name).read_all();
  if (old_file == content.graph_file) return;
  try {
    const std::vector<std::string_view> old = meta_graphs_in(old_file);
    if (old.size() == 1 && is_written_by_runnel(old[0]) && !is_in_place(content, folder)) return;
    if (content.form != SavedContent::Form::serving && !old.empty()) {
      const std::string source_file = graph_file_of(*content.source);
      if (std::ranges::equal(old, meta_graphs_in(source_file), share_their_start)) {
        const std::vector<std::string_view> fresh = meta_graphs_in(content.graph_file);
        for (std::size_t i = 0; i < old.size(); ++i) require_signatures_carried_over(old[i], fresh[i]);
        return;
      }
    }
  } catch (const protozero::exception&) {
    refuse_to_drop("a damaged " + quote(graph_file_name));
  }
  refuse_to_drop("a model with functions, objects or signatures of its own, in " + quote(graph_file_name));
}

void require_files_carried_over(const std::filesystem::path& folder, const std::filesystem::path& staged,
                                const SavedContent& content) {
  std::error_code absent;
  const bool is_model = is_in_place(content, folder) || std::filesystem::exists(folder / graph_file_name, absent) ||
                        std::filesystem::exists(folder / text_graph_file_name, absent);
  for (const std::string& name : paths_below(folder)) {
    const std::filesystem::file_status status = std::filesystem::symlink_status(folder / name, absent);
    const bool is_renewed =
        name == graph_file_name || name == fingerprint_file_name || name == "variables" || is_checkpoint_file(name);
    if (!std::filesystem::is_directory(status) && !(is_model && is_renewed) &&
        !is_same_entry(folder / name, staged / name)) {
      const bool differs = std::filesystem::exists(staged / name, absent);
      refuse_to_drop((differs ? "another version of " : "") + quote(name));
    }
    // If a staged folder were read-only, a failed save could not remove it.
    const bool is_writable =
        (status.permissions() & std::filesystem::perms::owner_write) != std::filesystem::perms::none;
    const bool is_alike = status.type() == std::filesystem::symlink_status(staged / name, absent).type();
    if (is_alike &&
        (std::filesystem::is_regular_file(status) || (std::filesystem::is_directory(status) && is_writable))) {
      copy_permissions(folder / name, staged / name);
    }
  }
}

}  // namespace runnel::detail

#include "checkpoint_history.hpp"

#include "../formats/tensorflow/checkpoint_list.hpp"
#include "checkpoint_files.hpp"

#include <runnel/core/status.hpp>

#include <algorithm>
#include <charconv>

namespace runnel::detail {
namespace {

/// The checkpoints whose index is in the folder and whose name ends in a step, the highest step first.
std::vector<std::string> numbered_checkpoints(const LockedFolder& folder) {
  const std::string ending = index_path("");
  std::vector<std::string> names;
  for (const std::string& file : names_in(folder.path())) {
    if (file.starts_with('.') || !file.ends_with(ending)) continue;
    std::string name = file.substr(0, file.size() - ending.size());
    if (step_in_name(name)) names.push_back(std::move(name));
  }
  std::ranges::sort(names, std::greater(), [](const std::string& name) { return std::pair(step_in_name(name), name); });
  return names;
}

/// The earliest of all times if there is no such checkpoint.
std::filesystem::file_time_type time_of_saving(const LockedFolder& folder, const std::string& name) {
  std::error_code absent;
  return std::filesystem::last_write_time(folder.path() / index_path(name), absent);
}

std::optional<std::string> latest_without_list(const LockedFolder& folder) {
  const std::vector<std::string> names = numbered_checkpoints(folder);
  if (names.empty()) return std::nullopt;
  if (const auto own = std::ranges::find_if_not(names, is_foreign_name); own != names.end()) return *own;
  fail(Code::failed_precondition,
       "it holds {}, but no file {} that says whether that is the latest; write one, with the line "
       "model_checkpoint_path: {}, or use a new folder for a new run",
       quote(names.front()), quote(state_file), quote(names.front()));
}

}  // namespace

std::string name_for_step(std::int64_t step) { return detail::format("step-{}", step); }

std::optional<std::int64_t> step_in_name(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  if (dash == std::string_view::npos) return std::nullopt;
  const std::string_view digits = name.substr(dash + 1);
  std::int64_t step = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), step);
  return error == std::errc() && stop == digits.data() + digits.size() ? std::optional(step) : std::nullopt;
}

bool is_foreign_name(const std::string& name) { return name != name_for_step(step_in_name(name).value_or(0)); }

std::vector<std::string> read_checkpoint_list(const LockedFolder& folder, const std::string& file) try {
  if (!folder.has(file)) return {};
  return parse_checkpoint_list(read_file(folder.path() / file), folder.path(), [](const std::filesystem::path& path) {
    std::error_code absent;
    return std::filesystem::is_regular_file(path, absent);
  });
} catch (...) {
  rethrow_in(detail::format("the file {} (remove it to go on from the highest step)", quote(file)));
}

void write_checkpoint_list(const LockedFolder& folder, const std::string& file, const std::vector<std::string>& names) {
  std::string text = detail::format("model_checkpoint_path: {}\n", quote(names.back()));
  for (const std::string& name : names) text += detail::format("all_model_checkpoint_paths: {}\n", quote(name));
  folder.replace_file(file, text);
}

std::optional<std::string> latest_checkpoint(const LockedFolder& folder) {
  std::vector<std::string> known = read_checkpoint_list(folder, state_file);
  if (known.empty()) return latest_without_list(folder);
  std::string listed = known.back();
  const std::optional<std::int64_t> listed_step = step_in_name(listed);
  if (!listed_step) return listed;
  // What the journal names and the list does not is from a save that never counted, or is due to be removed.
  std::ranges::copy(read_checkpoint_list(folder, journal_file), std::back_inserter(known));
  for (const std::string& name : numbered_checkpoints(folder)) {
    if (is_foreign_name(name) || std::ranges::count(known, name) > 0) continue;
    if (step_in_name(name) > listed_step && time_of_saving(folder, name) >= time_of_saving(folder, listed)) return name;
  }
  return listed;
}

std::string describe_whole_checkpoints(const LockedFolder& folder, const std::string& failed) {
  std::vector<std::string> whole;
  for (const std::string& name : numbered_checkpoints(folder)) {
    if (name != failed && status_of([&] { read_checkpoint(folder, name); }).ok()) {
      whole.push_back(quote((folder.path() / name).string()));
    }
  }
  if (whole.empty()) return "the folder has no other checkpoint that is whole";
  return "restore_checkpoint can restore one of those that are whole: " + join(whole);
}

}  // namespace runnel::detail

#include "saved_files.hpp"

#include <runnel/detail/text/hashes.hpp>
#include "../files/durable.hpp"
#include "../formats/protobuf/message.hpp"
#include "../formats/protobuf/message_writer.hpp"

#include <fcntl.h>

#include <algorithm>

namespace runnel::detail {
namespace {

/// A FingerprintDef for the same graph with another checkpoint.
std::string with_checkpoint_hash(std::string_view fingerprint, std::string_view index) {
  constexpr std::uint32_t checkpoint_hash = 5;
  constexpr std::uint32_t uuid = 7;
  const std::uint64_t hash = farm_fingerprint(index);
  MessageWriter writer;
  for (protozero::pbf_reader reader(fingerprint.data(), fingerprint.size()); reader.next();) {
    const std::uint32_t field = reader.tag();
    if (field != checkpoint_hash && reader.wire_type() == protozero::pbf_wire_type::varint) {
      writer.integer(field, reader.get_int64());
    } else if (field != checkpoint_hash && reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const std::string old = reader.get_string();
      writer.bytes(field, field == uuid ? std::to_string(chain_fingerprints(farm_fingerprint(old), hash)) : old);
    } else {
      reader.skip();
    }
  }
  return writer.integer(checkpoint_hash, static_cast<std::int64_t>(hash)).finish();
}

class StagedFolderWriter {
 public:
  StagedFolderWriter(std::filesystem::path staged, SavedContent& content, std::filesystem::path destination)
      : staged_(std::move(staged)), content_(content), destination_(std::move(destination)) {}

  void write() {
    make_folders(staged_ / "variables");
    copy_permissions(destination_, staged_);
    if (!content_.graph_file.empty()) write_whole(graph_file_name, content_.graph_file);
    for (const auto& [name, bytes] : content_.assets) write_whole("assets/" + name, bytes);
    std::string index;
    if (const BundleWriter* bundle = content_.variables->finish()) {
      write_synced_file(staged_ / shard_path(variables_prefix, 0, 1), bundle->data());
      write_whole(index_path(variables_prefix), index = bundle->index());
    }
    if (!content_.source) return;
    write_fingerprint(*content_.source, index);
    copy_other_files(*content_.source);
  }

 private:
  std::filesystem::path new_path(std::string_view name) const {
    std::filesystem::path path = (staged_ / name).lexically_normal();
    make_folders(path.parent_path());
    return path;
  }

  void write_whole(std::string_view name, std::string_view bytes) const {
    write_synced_file(new_path(name), {&bytes, 1});
  }

  /// A fingerprint hashes the graph in a canonical form that only TensorFlow can make. So a changed graph gets no
  /// fingerprint, and neither does one whose fingerprint was damaged: TensorFlow computes it when it needs one.
  void write_fingerprint(const ModelSource& source, std::string_view index) const try {
    const auto old = source.files.find(std::string(fingerprint_file_name));
    if (content_.form != SavedContent::Form::unchanged || old == source.files.end()) return;
    const std::string bytes = old->second.read_all();
    write_whole(fingerprint_file_name, index.empty() ? bytes : with_checkpoint_hash(bytes, index));
  } catch (const protozero::exception&) {
    return;
  }

  /// Whether this file of the source needs no copying, because the staged folder has it already or must not have it.
  bool is_settled(const std::string& name) const {
    if (name == graph_file_name || name == fingerprint_file_name || is_checkpoint_file(name)) return true;
    // A text graph and Keras's metadata would be wrong for a graph that is pruned for serving.
    const bool is_of_graph = name == text_graph_file_name || name == "keras_metadata.pb";
    if (is_of_graph && content_.form == SavedContent::Form::serving) return true;
    // A model that is saved inside its source's folder does not hold its own earlier saves.
    const std::string in_source = content_.source->folder + '/' + name + '/';
    if (!is_in_place(content_, destination_) && in_source.starts_with(destination_.string() + '/') &&
        destination_.string().starts_with(content_.source->folder + '/')) {
      return true;
    }
    std::error_code absent;
    return std::filesystem::exists(std::filesystem::symlink_status(staged_ / name, absent));
  }

  /// Hidden files, such as .env, may hold a user's secrets, so they are never copied to a folder that does not have
  /// them already.
  bool stays_behind(const std::string& name) const {
    const bool is_hidden = name.starts_with('.') || name.find("/.") != std::string::npos;
    std::error_code absent;
    return is_hidden && !is_in_place(content_, destination_) &&
           !std::filesystem::exists(std::filesystem::symlink_status(destination_ / name, absent));
  }

  void copy_other_files(const ModelSource& source) {
    for (const auto& [name, file] : source.files) {
      if (source.assets.contains(name) || name == text_graph_file_name) copy(name, file);
    }
    const bool in_place = is_in_place(content_, destination_) && std::filesystem::exists(destination_);
    if (in_place) keep_present_files();
    // What was deleted from beside a model stays deleted. Only a model that is gone is brought back with all it had.
    const bool is_there = in_place && (std::filesystem::exists(destination_ / graph_file_name) ||
                                       std::filesystem::exists(destination_ / text_graph_file_name));
    if (!is_there) copy_files_of_load(source);
    for (const auto& [name, target] : links_) link(name, target);  // last, so that nothing is written through one
  }

  void copy_files_of_load(const ModelSource& source) {
    for (const auto& [name, file] : source.files) {
      if (stays_behind(name)) continue;
      if (is_part_of_format(name)) {
        copy(name, file);
      } else if (file.is_intact()) {
        copy_if_readable(name, file);
      }
    }
    for (const std::string& name : source.subfolders) {
      if (!is_settled(name)) make_folders(staged_ / name);
    }
    for (const auto& [name, target] : source.links) {
      if (!stays_behind(name)) links_.emplace(name, target_from_staged(source, name, target));
    }
  }

  /// For a file that merely lay beside the model, such as a log that is growing. If that cannot be copied it is left
  /// out, and the save goes on.
  void copy_if_readable(const std::string& name, const FileSnapshot& file) const try {
    copy(name, file);
  } catch (const Error& error) {
    if (error.code() != Code::permission_denied && file.is_intact()) throw;
    std::filesystem::remove(staged_ / name);
  }

  void copy(const std::string& name, const FileSnapshot& file) const {
    if (is_settled(name) || links_.contains(name)) return;
    const Descriptor copy(new_path(name), O_WRONLY | O_CREAT | O_EXCL);
    if (file.permissions != 0) {
      std::error_code has_none;
      std::filesystem::permissions(copy.path(), static_cast<std::filesystem::perms>(file.permissions), has_none);
    }
    constexpr std::uint64_t chunk = std::uint64_t{1} << 20U;
    for (std::uint64_t done = 0; done < file.size; done += chunk) {
      std::string bytes = file.read(done, std::min(chunk, file.size - done));
      copy.write(bytes);
    }
    copy.sync();
    sync_path(copy.path().parent_path());
  }

  /// What was edited or added in the model's own folder since it was loaded stays as it is now. Hard links take no
  /// room, and leave a file that is open for writing, such as a log, in use.
  void keep_present_files() {
    for (const std::string& name : paths_below(destination_)) {
      if (is_settled(name)) continue;
      const std::filesystem::path present = destination_ / name;
      const std::filesystem::file_status status = std::filesystem::symlink_status(present);
      std::error_code error;
      if (std::filesystem::is_symlink(status)) {
        links_.emplace(name, std::filesystem::read_symlink(present));
      } else if (std::filesystem::is_directory(status)) {
        make_folders(staged_ / name);
      } else {
        std::filesystem::create_hard_link(present, new_path(name), error);
        sync_path((staged_ / name).parent_path());
        if (error && std::filesystem::is_regular_file(status)) copy(name, FileSnapshotter().take(present));
      }
    }
  }

  /// A relative link that leads out of the source's folder would lead elsewhere from another one.
  static std::filesystem::path target_from_staged(const ModelSource& source, const std::string& name,
                                                  const std::filesystem::path& target) {
    const std::filesystem::path reached = (std::filesystem::path(name).parent_path() / target).lexically_normal();
    return reached.string().starts_with("..") ? (source.folder / reached).lexically_normal() : target;
  }

  void link(const std::string& name, const std::filesystem::path& target) const {
    if (is_settled(name)) return;
    std::error_code error;
    std::filesystem::create_symlink(target, new_path(name), error);
    if (error) fail_with_errno("make the link", staged_ / name, error.value());
    sync_path((staged_ / name).parent_path());
  }

  std::filesystem::path staged_;
  SavedContent& content_;
  std::filesystem::path destination_;
  std::map<std::string, std::filesystem::path> links_;  // that are yet to be made
};

}  // namespace

void write_model_files(const std::filesystem::path& staged, SavedContent& content,
                       const std::filesystem::path& destination) {
  StagedFolderWriter(staged, content, destination).write();
}

std::vector<std::string> paths_below(const std::filesystem::path& folder) {
  std::vector<std::string> paths = names_in(folder);
  for (std::size_t next = 0; next < paths.size(); ++next) {
    const std::string path = paths[next];
    if (std::error_code gone; !std::filesystem::is_directory(std::filesystem::symlink_status(folder / path, gone)))
      continue;
    for (const std::string& name : names_in(folder / path)) paths.push_back(detail::format("{}/{}", path, name));
  }
  return paths;
}

}  // namespace runnel::detail

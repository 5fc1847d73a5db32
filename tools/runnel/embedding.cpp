#include "embedding.hpp"

#include "../../detail/formats/tensorflow/checkpoint.hpp"
#include "../../detail/formats/tensorflow/model_message.hpp"
#include "../../detail/session/model_parts.hpp"
#include "../../detail/session/storage.hpp"

#include <filesystem>
#include <map>

namespace runnel::cli {
namespace {

namespace fs = std::filesystem;

/// A `std::string_view` of any bytes. All but letters and digits are escaped, so nothing in them can end it.
std::string view_literal(std::string_view bytes) {
  constexpr std::size_t bytes_of_a_line = 4096;
  std::string text = "std::string_view(\"";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    const auto octal = [byte](unsigned shift) { return static_cast<char>('0' + (byte >> shift & 7U)); };
    const bool is_plain =
        (byte >= '.' && byte <= '9') || (byte >= 'A' && byte <= 'Z') || (byte >= 'a' && byte <= 'z') || byte == '_';
    is_plain ? text += bytes[i] : text += {'\\', octal(6), octal(3), octal(0)};
    if ((i + 1) % bytes_of_a_line == 0) text += "\"\n\"";
  }
  return text + "\", " + std::to_string(bytes.size()) + ')';
}

/// The files that a model was loaded from, by the names under which they are embedded.
std::map<std::string, fs::path> files_of(const Model& model, const RunFlags& flags) {
  const detail::ModelParts& parts = detail::parts_of(model);
  const fs::path graph = detail::Storage().graph_file(flags.model);
  std::map<std::string, fs::path> files{{"saved_model.pb", graph}};
  if (const auto& checkpoint = parts.checkpoint) {
    constexpr std::string_view prefix = "variables/variables";
    files[detail::index_path(prefix)] = detail::index_path(checkpoint->prefix());
    for (Index shard = 0, count = checkpoint->shard_count(); shard < count; ++shard) {
      const std::string path = detail::shard_path(checkpoint->prefix(), shard, count);
      if (fs::exists(path)) files[detail::shard_path(prefix, shard, count)] = path;
    }
  }
  for (const auto& held : parts.files->held)
    files[held.first.lexically_relative(parts.files->home).generic_string()] = held.first;
  return files;
}

std::string escaped_for_make(const fs::path& path) {
  std::string text;
  for (const char letter : fs::absolute(path).string()) {
    require(letter != '\n', "a dependency file cannot name {}", detail::quote(path.string()));
    if (letter == ' ' || letter == '#') text += '\\';
    text.append(letter == '$' ? 2 : 1, letter);
  }
  return text;
}

}  // namespace

std::string embedding_text(const Model& model, const RunFlags& flags, const std::string& name_space) {
  const std::map<std::string, fs::path> files = files_of(model, flags);
  const std::string graph = detail::read_file(files.at("saved_model.pb"));
  const detail::ModelMessage message(graph);  // so that text is embedded in binary
  std::string loading;
  if (message.type() == detail::Proto::graph && files.size() == 1) {
    loading = "runnel::Model(runnel::parse_binary_graph_def(" + view_literal(message.wire()) + ", limits), limits)";
  } else {
    loading = "runnel::load_model_from_memory(runnel::MemoryFiles{\n";
    for (const auto& [name, path] : files) {
      loading += "{std::string(" + view_literal(name) + "), " +
                 view_literal(name == "saved_model.pb" ? message.wire() : detail::read_file(path)) + "},\n";
    }
    loading += "}, {.tags = {";
    for (const std::string& tag : flags.load.tags) loading += "std::string(" + view_literal(tag) + "), ";
    loading += detail::format(R"(}}, .checkpoint = "{}", .limits = limits}}))",
                              detail::parts_of(model).checkpoint ? "variables/variables" : "");
  }
  return detail::format(R"({}
#include <runnel/io/graph_def.hpp>
#include <runnel/session/model.hpp>

namespace {} {{

runnel::Model load(const runnel::Limits& limits) {{
  return {};
}}

}}  // namespace {}
)",
                        notice, name_space, loading, name_space);
}

std::string dependency_rule(const std::string& target, const Model& model, const RunFlags& flags) {
  std::string rule = escaped_for_make(target) + ':';
  for (const auto& file : files_of(model, flags)) rule += ' ' + escaped_for_make(file.second);
  // It says which checkpoint of a folder is the latest.
  const fs::path& given = flags.load.checkpoint;
  const fs::path state = fs::is_directory(given) ? given / "checkpoint" : given;
  if (fs::is_regular_file(state)) rule += ' ' + escaped_for_make(state);
  return rule + '\n';
}

}  // namespace runnel::cli

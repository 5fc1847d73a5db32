#include "embedding.hpp"

#include "formatting.hpp"

#include <runnel/session/model_files.hpp>

#include <filesystem>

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

std::string escaped_for_make(const fs::path& path) {
  std::string text;
  for (const char letter : fs::absolute(path).string()) {
    require(letter != '\n', "a dependency file cannot name {}", quote(path.string()));
    if (letter == ' ' || letter == '#') text += '\\';
    text.append(letter == '$' ? 2 : 1, letter);
  }
  return text;
}

}  // namespace

std::string embedding_text(const Model& model, const RunFlags& flags, const std::string& name_space) {
  const ModelBytes bytes = read_model_bytes(model);
  std::string loading;
  if (bytes.is_graph_def && bytes.files.size() == 1) {
    // This way the program links neither the loader nor the reader of checkpoints.
    loading = "runnel::Model(runnel::parse_binary_graph_def(" + view_literal(bytes.files.begin()->second) +
              ", limits), limits)";
  } else {
    loading = "runnel::load_model_from_memory(runnel::MemoryFiles{\n";
    for (const auto& [name, content] : bytes.files) {
      loading += "{std::string(" + view_literal(name) + "), " + view_literal(content) + "},\n";
    }
    loading += "}, {.tags = {";
    for (const std::string& tag : flags.load.tags) loading += "std::string(" + view_literal(tag) + "), ";
    loading += fmt::format(R"(}}, .checkpoint = "{}", .limits = limits}}))", bytes.checkpoint);
  }
  return fmt::format(R"({}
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
  for (const auto& file : model_paths(model)) rule += ' ' + escaped_for_make(file.second);
  // A folder's file `checkpoint` says which of its checkpoints is the latest, so it is a dependency too.
  const fs::path& given = flags.load.checkpoint;
  const fs::path state = fs::is_directory(given) ? given / "checkpoint" : given;
  if (fs::is_regular_file(state)) rule += ' ' + escaped_for_make(state);
  return rule + '\n';
}

}  // namespace runnel::cli

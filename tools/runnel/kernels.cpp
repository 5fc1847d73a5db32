// `runnel kernels`.

#include "../../detail/io/checkpoint.hpp"
#include "../../detail/io/model_message.hpp"
#include "../../detail/plan/lowering.hpp"
#include "../../detail/plan/obstacles.hpp"
#include "../../detail/plan/passes.hpp"
#include "../../detail/session/model_parts.hpp"
#include "../../detail/session/names.hpp"
#include "../../detail/session/storage.hpp"
#include "commands.hpp"

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace runnel::cli {
namespace {

namespace fs = std::filesystem;

/// In tensors' own names.
std::vector<Request> requests_of(const Model& model, const RunFlags& flags) {
  std::vector<Request> requests = detail::starting_requests(model);
  const auto add = [&](const SignatureDef* signature, Request names) {
    if (!flags.feeds.empty()) names.feeds = flags.feeds;
    if (!flags.fetches.empty()) names.fetches = flags.fetches;
    names.targets = flags.targets;
    requests.push_back(detail::resolve_names(model, signature, std::move(names)));
  };
  const bool has_names = !flags.feeds.empty() || !flags.fetches.empty();
  if (!flags.signature.empty()) {
    add(&model.signature(flags.signature), detail::whole_request(model.signature(flags.signature)));
  } else if (has_names || model.signatures().empty()) {
    const bool names_all = !flags.feeds.empty() && !flags.fetches.empty();
    add(model.default_signature(), names_all ? Request() : detail::default_request(model));
  } else {
    for (const SignatureDef& signature : model.signatures()) add(&signature, detail::whole_request(signature));
  }
  return requests;
}

/// The members of the set, as C++. Their names are Runnel's own, and never the file's.
std::vector<std::string> members_for(const Model& model, const RunFlags& flags) {
  const detail::KernelTable all = detail::table_of<StandardKernels>();
  const detail::KernelTable in_every_set = detail::table_of<KernelSet<>>();
  std::map<std::string_view, std::set<DType>> used;
  const auto note = [&](const detail::KernelEntry& kernel, DType type) {
    if (in_every_set.find(kernel.op.name) == nullptr)
      used[kernel.op.name].insert(kernel.can_be_narrowed ? type : DType::invalid);
  };
  std::set<std::string> missing;
  for (const Request& request : requests_of(model, flags)) {
    detail::KernelStates states{detail::Allowance(flags.load.limits)};
    detail::Program program = detail::lower(model.graph(), request, all, states, nullptr, note);
    detail::prune(program);
    for (const std::string& op : detail::missing_ops_of(program)) missing.insert(detail::quote(op));
  }
  if (!missing.empty()) {
    std::cerr << "warning: Runnel does not implement " << detail::join(missing) << "; add your own to the set\n";
  }

  std::vector<std::string> members;
  for (const auto& [name, types] : used) {
    std::string member = detail::format("runnel::ops::{}", name.substr(name.starts_with('_') ? 1 : 0));
    if (!types.contains(DType::invalid)) {
      for (const DType type : types)
        member += ", runnel::DType::" + (type == DType::boolean ? "boolean" : to_string(type));
      member = detail::format("runnel::Only<{}>", member);
    }
    members.push_back(member);
  }
  return members;
}

constexpr std::string_view notice = "// Written by `runnel kernels`. Write it again when the model changes.\n";

std::string header_text(const std::vector<std::string>& members, const KernelsFlags& outputs) {
  const std::string list = members.empty() ? "" : "\n    " + detail::join(members, ",\n    ");
  const char* load = outputs.embedding.empty() ? "" : R"(
/// The model that is embedded in the program.
runnel::Model load(const runnel::Limits& limits = {});
)";
  return detail::format(R"({}#pragma once

#include <runnel/kernels.hpp>
#include <runnel/runnel.hpp>

namespace {} {{

using Kernels = runnel::KernelSet<{}>;

using Session = runnel::Session<runnel::SingleThreadedCpu, runnel::InlineExecutor, Kernels>;
{}
}}  // namespace {}
)",
                        notice, outputs.name_space, list, load, outputs.name_space);
}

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
      if (!fs::exists(path)) fail(Code::not_found, "the checkpoint lacks the file {}", detail::quote(path));
      files[detail::shard_path(prefix, shard, count)] = path;
    }
  }
  for (const auto& held : parts.files->held)
    files[held.first.lexically_relative(parts.files->home).generic_string()] = held.first;
  return files;
}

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

std::string escaped_for_make(const fs::path& path) {
  std::string text;
  for (const char letter : fs::absolute(path).string()) {
    require(letter != '\n', "a dependency file cannot name {}", detail::quote(path.string()));
    if (letter == ' ' || letter == '#') text += '\\';
    text.append(letter == '$' ? 2 : 1, letter);
  }
  return text;
}

bool is_identifier(std::string_view name) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  return !name.empty() && name.find_first_not_of(letters) == std::string_view::npos && name.front() > '9';
}

}  // namespace

void write_kernels(const RunFlags& flags, const KernelsFlags& outputs) {
  require(is_identifier(outputs.name_space) && outputs.name_space != "runnel",
          "the namespace must be one C++ identifier other than runnel, but is {}", detail::quote(outputs.name_space));
  const Model model = load_model(flags.model, flags.load);
  const std::string header = header_text(members_for(model, flags), outputs);
  if (!outputs.embedding.empty())
    detail::write_file(outputs.embedding, {embedding_text(model, flags, outputs.name_space)});
  if (!outputs.dependencies.empty()) {
    std::string rule = escaped_for_make(outputs.header) + ':';
    for (const auto& file : files_of(model, flags)) rule += ' ' + escaped_for_make(file.second);
    detail::write_file(outputs.dependencies, {rule, "\n"});
  }
  outputs.header.empty() ? void(std::cout << header) : detail::write_file(outputs.header, {header});
}

}  // namespace runnel::cli

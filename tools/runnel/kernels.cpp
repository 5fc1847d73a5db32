// `runnel kernels`.

#include "commands.hpp"
#include "embedding.hpp"
#include "formatting.hpp"
#include "open_model.hpp"

#include <runnel/builder/op_info.hpp>
#include <runnel/graph/function.hpp>
#include <runnel/io/output_file.hpp>
#include <runnel/session/requests.hpp>
#include <runnel/session/requirements.hpp>

#include <algorithm>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace runnel::cli {
namespace {

/// The requirements of each run that the flags describe.
std::vector<Requirements> requirements_of_runs(const Model& model, const RunFlags& flags) {
  const auto with_flags = [&](Request names) {
    if (!flags.feeds.empty()) names.feeds = flags.feeds;
    if (!flags.fetches.empty()) names.fetches = flags.fetches;
    names.targets = flags.targets;
    return names;
  };
  const auto of_signature = [&](const SignatureDef& signature) {
    return requirements_of(model, with_flags(default_request(signature)), signature.key);
  };
  if (!flags.signature.empty()) return {of_signature(model.signature(flags.signature))};
  if (!flags.feeds.empty() || !flags.fetches.empty() || model.signatures().empty()) {
    const bool names_all = !flags.feeds.empty() && !flags.fetches.empty();
    return {requirements_of(model, with_flags(names_all ? Request() : default_request(model)))};
  }
  std::vector<Requirements> runs;
  std::ranges::transform(model.signatures(), std::back_inserter(runs), of_signature);
  return runs;
}

/// A member of the set, as C++. Its name comes from Runnel's definition of the op, and never from the file.
std::string member_text(const OpInfo& op, const std::set<DType>& types) {
  std::string member = fmt::format("runnel::ops::{}", op.name.substr(op.name.starts_with('_') ? 1 : 0));
  if (!op.can_be_narrowed || types.contains(DType::invalid)) return member;
  for (const DType type : types) member += ", runnel::DType::" + (type == DType::boolean ? "boolean" : to_string(type));
  return fmt::format("runnel::Only<{}>", member);
}

/// Whether the model has products in bfloat16, or the layers of a dynamic-range .tflite file.
bool has_narrow_products(const Graph& graph) {
  const auto is_narrow = [](const Node& node) {
    const auto* type = std::get_if<DType>(node.attributes.find("T"));
    return node.attributes.find("dynamic_int8") != nullptr || (type != nullptr && *type == DType::bfloat16);
  };
  return std::ranges::any_of(graph.nodes(), is_narrow) || std::ranges::any_of(graph.functions(), [](const auto& entry) {
           return has_narrow_products(entry.second->body);
         });
}

std::vector<std::string> members_for(const Model& model, const RunFlags& flags) {
  std::map<std::string, std::set<DType>, std::less<>> used;
  std::set<std::string> missing;
  for (const Requirements& run : requirements_of_runs(model, flags)) {
    for (const auto& [op, types] : run.ops) used[op].insert(types.begin(), types.end());
    for (const std::string& op : run.missing_ops) missing.insert(quote(op));
  }
  if (!missing.empty()) {
    std::cerr << fmt::format("warning: Runnel does not implement {}; add your own to the set\n",
                             fmt::join(missing, ", "));
  }

  const std::vector<std::string_view> in_every_set = supported_ops<KernelSet<>>();
  std::vector<std::string> members;
  for (const OpInfo& op : describe_ops()) {
    const auto use = used.find(op.name);
    if (use != used.end() && !std::ranges::binary_search(in_every_set, op.name))
      members.push_back(member_text(op, use->second));
  }
  if (flags.precision != Precision::float32 || has_narrow_products(model.graph()))
    members.emplace_back("runnel::NarrowKernels");
  return members;
}

std::string set_text(const std::vector<std::string>& members) {
  return fmt::format("runnel::KernelSet<{}{}>", members.empty() ? "" : "\n    ", fmt::join(members, ",\n    "));
}

constexpr std::string_view compiled_set_include = "#include <runnel/kernels/compiled_kernel_set.hpp>\n";

std::string header_text(const std::string& set, const KernelsFlags& outputs) {
  const bool has_source = !outputs.source.empty();
  const std::string kernels = has_source ? fmt::format(R"(void add_cpu_kernels(runnel::KernelTable& table);

using Kernels = runnel::CompiledKernelSet<&add_cpu_kernels, {}>)",
                                                       set)
                                         : "using Kernels = " + set;
  const char* load = outputs.embedding.empty() ? "" : R"(
/// The model that is embedded in the program.
runnel::Model load(const runnel::Limits& limits = {});
)";
  return fmt::format(R"({}#pragma once

#include <runnel/kernels.hpp>
{}#include <runnel/runnel.hpp>

namespace {} {{

{};

using Session = runnel::Session<runnel::SingleThreadedCpu, runnel::InlineExecutor, Kernels>;
{}
}}  // namespace {}
)",
                     notice, has_source ? compiled_set_include : "", outputs.name_space, kernels, load,
                     outputs.name_space);
}

std::string source_text(const std::string& set, const std::string& name_space) {
  return fmt::format(R"({}
#include <runnel/kernels.hpp>
{}
namespace {} {{

void add_cpu_kernels(runnel::KernelTable& table) {{
  {}::add_to<runnel::Cpu>(table);
}}

}}  // namespace {}
)",
                     notice, compiled_set_include, name_space, set, name_space);
}

bool is_identifier(std::string_view name) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  return !name.empty() && name.find_first_not_of(letters) == std::string_view::npos && name.front() > '9';
}

}  // namespace

void write_kernels(const RunFlags& flags, const KernelsFlags& outputs) {
  require(is_identifier(outputs.name_space) && outputs.name_space != "runnel",
          "the namespace must be one C++ identifier other than runnel, but is {}", quote(outputs.name_space));
  require((outputs.embedding.empty() && outputs.dependencies.empty()) || !is_archive(flags.model),
          "--embed and --depfile need the model's own files; unpack {}", quote(flags.model));
  const Model model = open_model(flags.model, flags.load);
  const std::string set = set_text(members_for(model, flags));
  const std::string header = header_text(set, outputs);
  if (!outputs.source.empty()) write_file_atomically(outputs.source, source_text(set, outputs.name_space));
  if (!outputs.embedding.empty())
    write_file_atomically(outputs.embedding, embedding_text(model, flags, outputs.name_space));
  if (!outputs.dependencies.empty())
    write_file_atomically(outputs.dependencies, dependency_rule(outputs.header, model, flags));
  outputs.header.empty() ? void(std::cout << header) : write_file_atomically(outputs.header, header);
}

}  // namespace runnel::cli

// `runnel kernels`.

#include "../../detail/files/file.hpp"
#include "../../detail/session/names.hpp"
#include "../../detail/session/startup.hpp"
#include "commands.hpp"
#include "embedding.hpp"

#include <algorithm>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace runnel::cli {
namespace {

/// In tensors' own names.
std::vector<Request> requests_of(const Model& model, const RunFlags& flags) {
  std::vector<Request> requests;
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
  detail::DryRun session(model, all, {.note_kernel = note});
  for (const Request& request : requests_of(model, flags)) {
    for (const std::string& op : session.missing_ops(request)) missing.insert(detail::quote(op));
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

std::string set_text(const std::vector<std::string>& members) {
  return "runnel::KernelSet<" + (members.empty() ? "" : "\n    " + detail::join(members, ",\n    ")) + '>';
}

std::string header_text(const std::string& set, const KernelsFlags& outputs) {
  const std::string kernels = outputs.source.empty()
                                  ? "using Kernels = " + set
                                  : detail::format(R"(void add_cpu_kernels(runnel::detail::KernelTable& table);

using Kernels = runnel::detail::CompiledKernelSet<&add_cpu_kernels, {}>)",
                                                   set);
  const char* load = outputs.embedding.empty() ? "" : R"(
/// The model that is embedded in the program.
runnel::Model load(const runnel::Limits& limits = {});
)";
  return detail::format(R"({}#pragma once

#include <runnel/kernels.hpp>
#include <runnel/runnel.hpp>

namespace {} {{

{};

using Session = runnel::Session<runnel::SingleThreadedCpu, runnel::InlineExecutor, Kernels>;
{}
}}  // namespace {}
)",
                        notice, outputs.name_space, kernels, load, outputs.name_space);
}

std::string source_text(const std::string& set, const std::string& name_space) {
  return detail::format(R"({}
#include <runnel/kernels.hpp>

namespace {} {{

void add_cpu_kernels(runnel::detail::KernelTable& table) {{
  {}::add_to<runnel::Cpu>(table);
}}

}}  // namespace {}
)",
                        notice, name_space, set, name_space);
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
  const std::string set = set_text(members_for(model, flags));
  const std::string header = header_text(set, outputs);
  if (!outputs.source.empty()) detail::write_file(outputs.source, {source_text(set, outputs.name_space)});
  if (!outputs.embedding.empty())
    detail::write_file(outputs.embedding, {embedding_text(model, flags, outputs.name_space)});
  if (!outputs.dependencies.empty())
    detail::write_file(outputs.dependencies, {dependency_rule(outputs.header, model, flags)});
  outputs.header.empty() ? void(std::cout << header) : detail::write_file(outputs.header, {header});
}

}  // namespace runnel::cli

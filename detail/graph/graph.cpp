#include <runnel/graph/function.hpp>
#include <runnel/graph/graph.hpp>

#include "edit_distance.hpp"

#include <algorithm>
#include <charconv>

namespace runnel {

void Graph::add(Node node) {
  require(!node.name.empty(), "a node has no name");
  if (node.op.empty()) fail(Code::invalid_argument, "the node {} has no op", detail::quote(node.name));
  if (positions_.contains(node.name)) {
    fail(Code::invalid_argument, "two nodes are named {}", detail::quote(node.name));
  }
  nodes_.push_back(std::move(node));
  positions_.emplace(nodes_.back().name, nodes_.size() - 1);
}

const Node* Graph::find(std::string_view name) const {
  const auto position = positions_.find(name);
  return position == positions_.end() ? nullptr : &nodes_[position->second];
}

std::optional<std::size_t> Graph::position(std::string_view name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

void Graph::truncate(std::size_t count) {
  for (; nodes_.size() > count; nodes_.pop_back()) positions_.erase(nodes_.back().name);
}

void Graph::add_function(Function function) { share_function(std::make_shared<const Function>(std::move(function))); }

void Graph::share_function(std::shared_ptr<const Function> function) {
  require(function != nullptr, "the function is null");
  const std::string name = function->name;
  if (functions_.contains(name)) fail(Code::invalid_argument, "two functions are named {}", detail::quote(name));
  functions_.emplace(name, std::move(function));
}

void Graph::remove_function(std::string_view name) {
  if (const auto entry = functions_.find(name); entry != functions_.end()) functions_.erase(entry);
}

const Function* Graph::find_function(std::string_view name) const {
  const auto entry = functions_.find(name);
  return entry == functions_.end() ? nullptr : entry->second.get();
}

namespace detail {

TensorName TensorName::parse(std::string_view text) {
  if (text.starts_with('^')) return {text.substr(1), control};
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return {text, 0};
  int port = 0;
  const char* const last = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + colon + 1, last, port);
  if (error != std::errc() || stop != last || port < 0) return {text, 0};
  return {text.substr(0, colon), port};
}

std::string suggest_names(const Graph& graph, std::string_view name) {
  constexpr std::size_t most_suggested = 3;
  const std::size_t most_edits = std::clamp<std::size_t>((name.size() + 2) / 3, 1, 6);
  const std::string as_scope = std::string(name) + '/';
  std::vector<std::pair<std::size_t, std::string_view>> near;
  for (const Node& node : graph.nodes()) {
    // People often leave out the name scopes, or give only the scope of a layer.
    const std::string_view last_part = std::string_view(node.name).substr(node.name.rfind('/') + 1);
    std::size_t edits =
        std::min(edit_distance(name, node.name, most_edits), edit_distance(name, last_part, most_edits));
    if (node.op != "Const" && node.name.find(as_scope) != std::string::npos) edits = std::min(edits, most_edits);
    if (edits <= most_edits) near.emplace_back(edits, node.name);
  }
  std::ranges::sort(near);
  near.resize(std::min(near.size(), most_suggested));
  std::vector<std::string> names;
  names.reserve(near.size());
  for (const auto& candidate : near) names.push_back(quote(candidate.second));
  return names.empty() ? "" : detail::format("; did you mean {}?", join(names, " or "));
}

}  // namespace detail
}  // namespace runnel

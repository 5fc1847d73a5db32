// `runnel compare`.

#include "difference.hpp"
#include "feeds.hpp"
#include "formatting.hpp"
#include "job.hpp"
#include "open_model.hpp"
#include "progress.hpp"
#include "sessions.hpp"
#include "upstream.hpp"

#include <runnel/executors/shape_refiner.hpp>
#include <runnel/graph/endpoints.hpp>

#include <algorithm>
#include <iostream>
#include <set>

namespace runnel::cli {
namespace {

/// A model, and the feeds that it runs on in two settings. Each run has a new session, so that all start from the same
/// variables and seeds.
struct Trial {
  RunFlags tested;
  RunFlags reference;
  Model model;
  std::vector<Feed> feeds;
  std::optional<double> tolerance;

  std::vector<Tensor> run(RunFlags flags, std::vector<std::string> fetches) const {
    const Progress progress("running");
    flags.fetches = std::move(fetches);
    return Job(flags, model, feeds, nullptr).run();
  }

  /// The tensor that a feed or a fetch names, as a session would find it.
  std::string tensor_of(const std::string& name, bool is_fed) const {
    const SignatureDef* signature =
        tested.signature.empty() ? model.default_signature() : &model.signature(tested.signature);
    const TensorInfo* named = is_fed ? find_feed(model, signature, name) : find_fetch(model, signature, name);
    return named != nullptr ? named->tensor : name;
  }

  Upstream upstream_of(std::vector<std::string> fetches) const {
    for (std::string& name : fetches) name = tensor_of(name, false);
    std::vector<std::string> fed;
    for (const Feed& feed : feeds) fed.push_back(tensor_of(feed.name, true));
    return {model.graph(), fetches, fed};
  }

  /// The same trial on a frozen graph of these fetches, in which calls are inlined.
  Trial inlined(const std::vector<std::string>& fetches) const {
    Request request{.fetches = fetches};
    for (const Feed& feed : feeds) request.feeds.push_back(feed.name);
    Trial flat = *this;
    flat.model = Model(Job(reference, model, feeds, nullptr).frozen_graph(request), tested.load.limits);
    for (RunFlags* flags : {&flat.tested, &flat.reference}) {
      flags->signature.clear();
      flags->inits.clear();
    }
    return flat;
  }
};

struct Parting {
  Node node;
  Difference difference;
};

/// Leaves out constants and resources. A list cannot be compared, so the tensors that it was made from stand for it.
std::vector<std::string> comparable(std::vector<std::string> pending, const Graph& graph, ShapeRefiner<>& refiner) {
  std::vector<std::string> tensors;
  std::set<std::string> seen;
  while (!pending.empty()) {
    const std::string tensor = std::move(pending.back());
    pending.pop_back();
    const Node* node = producer_of(graph, tensor);
    if (tensor.starts_with('^') || node == nullptr || node->op == "Const" || !seen.insert(tensor).second) continue;
    const DType dtype = refiner.dtype(tensor);
    if (dtype == DType::variant) pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
    if (dtypes::all.contains(dtype)) tensors.push_back(tensor);
  }
  return tensors;
}

/// Bisects the nodes that the fetches come from, for the first after which a tensor differs. Fetching a tensor keeps it
/// out of a fusion, so it asks for as few as will do. Returns nothing if the fetches do not differ.
std::optional<Parting> find_parting(const Trial& trial, const std::vector<std::string>& fetches) {
  const Graph& graph = trial.model.graph();
  const Upstream upstream = trial.upstream_of(fetches);
  ShapeRefiner refiner(graph);
  const auto parting_by = [&](std::size_t position) -> std::optional<Parting> {
    std::vector<std::string> tensors = comparable(upstream.alive_after(position), graph, refiner);
    std::ranges::stable_sort(tensors, {}, [&](const std::string& tensor) { return upstream.position_of(tensor); });
    if (tensors.empty()) return std::nullopt;
    const std::vector<Tensor> got = trial.run(trial.tested, tensors);
    const std::vector<Tensor> expected = trial.run(trial.reference, tensors);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      Difference difference = Difference::between(got[i], expected[i], trial.tolerance);
      if (!difference.is_tolerated) return Parting{*producer_of(graph, tensors[i]), std::move(difference)};
    }
    return std::nullopt;
  };
  std::optional<Parting> earliest;
  for (std::size_t low = 0, high = upstream.size(); low < high;) {
    const std::size_t middle = low + (high - low) / 2;
    if (std::optional<Parting> parting = parting_by(middle)) {
      earliest = std::move(parting);
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return earliest;
}

std::string words_for(const Node& node) {
  return fmt::format("{} ({})", quote_if_needed(node.name), quote_if_needed(node.op));
}

void print_parting(const Trial& trial, const std::vector<std::string>& fetches) {
  try {
    std::optional<Parting> parting = find_parting(trial, fetches);
    if (!parting) {
      std::cout << "They did not differ when they were run again.\n";
      return;
    }
    const Node& node = parting->node;
    std::cout << fmt::format("They first part at {}: {}\n", words_for(node), parting->difference.text);
    if (!node.op.ends_with("PartitionedCall") && trial.model.graph().find_function(node.op) == nullptr) return;
    if (const std::optional<Parting> inner = find_parting(trial.inlined(fetches), fetches))
      std::cout << fmt::format("Within it, at {}: {}\n", words_for(inner->node), inner->difference.text);
  } catch (const Error& error) {
    std::cout << "The search for the node at which they part has ended: " << error.message() << '\n';
  }
}

/// Among saved tensors, only those that were given can be compared.
void print_earliest(const Trial& trial, const std::vector<std::string>& names) {
  const Upstream upstream = trial.upstream_of(names);
  const std::string first = trial.tensor_of(
      std::ranges::min(names, {},
                       [&](const std::string& name) { return upstream.position_of(trial.tensor_of(name, false)); }),
      false);
  std::cout << "Of those, the first is computed by " << words_for(*producer_of(trial.model.graph(), first)) << ".\n";
}

/// Prints a line for each, and returns the names of those that differ too much.
std::vector<std::string> print_differences(const std::vector<std::string>& names, const std::vector<Tensor>& got,
                                           const std::vector<Tensor>& expected, std::optional<double> tolerance) {
  std::vector<std::string> differing;
  for (std::size_t i = 0; i < names.size(); ++i) {
    require(dtypes::all.contains(got[i].dtype()), "{} is a {}, which has no elements to compare", quote(names[i]),
            got[i].dtype());
    const auto [is_tolerated, text] = Difference::between(got[i], expected[i], tolerance);
    std::cout << fmt::format("{:8}{}: {} {}: {}\n", is_tolerated ? "agrees" : "DIFFERS", quote_if_needed(names[i]),
                             got[i].dtype(), got[i].shape(), text);
    if (!is_tolerated) differing.push_back(names[i]);
  }
  return differing;
}

}  // namespace

void compare(RunFlags flags, const CompareFlags& comparing) {
  RunFlags reference = comparing.reference;
  reference.program = {flags.program.name, Program::Kind::cpu,
                       [](const SessionParts& parts) { return session_on(parts); }};
  check_flags(flags);
  check_flags(reference);
  std::vector<Tensor> expected;
  for (const std::string& argument : comparing.expected) {
    const std::size_t equals = argument.find('=');
    require(equals != std::string::npos, "--expect needs the form NAME=FILE.npy");
    flags.fetches.push_back(argument.substr(0, equals));
    expected.push_back(read_npy(argument.substr(equals + 1)));
  }

  const Model model = open_model(flags.model, flags.load);
  // Made values cannot be those that the saved results came from.
  const Job job(flags, model, expected.empty() ? read_or_make_feeds(flags, model) : read_feeds(flags, model), nullptr);
  const std::vector<Tensor> got = job.run();
  const Trial trial{flags, reference, model, job.feeds(), comparing.tolerance};
  if (comparing.expected.empty()) expected = trial.run(reference, job.fetches());
  const std::vector<std::string> differing = print_differences(job.fetches(), got, expected, comparing.tolerance);
  if (differing.empty()) return;
  if (comparing.expected.empty()) {
    print_parting(trial, differing);
  } else if (differing.size() > 1) {
    print_earliest(trial, differing);
  }
  std::cout.flush();
  fail(Code::out_of_range, "{} of {} tensors are not within the tolerance", differing.size(), got.size());
}

}  // namespace runnel::cli

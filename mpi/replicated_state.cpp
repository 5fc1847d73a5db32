#include "replicated_state.hpp"

#include "../detail/plan/detached_function.hpp"
#include "dataflow.hpp"

#include <runnel/ops/collective.hpp>
#include <runnel/ops/random.hpp>

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <optional>

namespace runnel::detail {
namespace {

using Site = Dataflow::Site;
using Marks = Dataflow::Marks;
using Vertex = Dataflow::Vertex;
using Vertices = Dataflow::Vertices;

bool is_one_of(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

bool has_part(std::string_view op, std::string_view part) { return op.find(part) != std::string_view::npos; }

bool is_any_marked(const Vertices& vertices, const Marks& marks) {
  return std::ranges::any_of(vertices, [&](Vertex vertex) { return marks[vertex]; });
}

void append(Vertices& all, const Vertices& more) { all.insert(all.end(), more.begin(), more.end()); }

/// The inputs from which a random op takes its seed: none for a stateful one. Nothing if the op draws no numbers.
template <class... Ops>
std::optional<Vertices> seeds_of(const Site& site, OpList<Ops...> /*list*/) {
  const bool draws = ((site.op() == Ops::name) || ...) && !site.op().starts_with("StatelessRandomGet");
  if (!draws) return std::nullopt;
  if (site.step->operation.definition().stateful) return Vertices();
  if (site.op() == ops::StatelessMultinomial::name) return Vertices{site.inputs[2]};
  if (site.op().ends_with("V2")) return Vertices{site.inputs[1], site.inputs[2]};  // the key and the counter
  return Vertices{site.inputs[1]};
}

bool averages_replicas(const Site& site) {
  return site.op() == ops::CollectiveReduceV2::name &&
         site.step->operation.attributes.get<std::string>("communication_hint") == replicas_hint;
}

/// The outputs that sum up a batch.
Vertices reductions_of(const Site& site) {
  if (is_one_of(site.op(), {"Mean", "Sum", "Min", "Max"})) return site.outputs;
  if (is_one_of(site.op(), {"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"})) {
    return {site.outputs[1], site.outputs[2]};
  }
  return {};
}

/// A `map` augments each rank's examples in its own way. One that comes before a `shard` is left alone: the ranks must
/// agree on what they divide, and they get different draws with their different elements.
void add_draws_of_maps(const Dataflow& flow, std::vector<const Step*>& own_draws) {
  Vertices sharded;
  for (const Site& site : flow.sites()) {
    if (site.op() == "ShardDataset") sharded.push_back(site.inputs[0]);
  }
  const Marks is_sharded = flow.upstream(sharded, flow.marked({}));
  for (const Site& site : flow.sites()) {
    const std::shared_ptr<DetachedFunction>& function = site.step->operation.function;
    if (!function || is_sharded[site.outputs[0]]) continue;
    const Dataflow inside(function->program());
    add_draws_of_maps(inside, own_draws);
    if (!is_one_of(site.op(), {"MapDataset", "ParallelMapDataset", "MapAndBatchDataset"})) continue;
    for (const Site& inner : inside.sites()) {
      const std::optional<Vertices> seeds = seeds_of(inner, RandomOps{});
      if (seeds && seeds->empty()) own_draws.push_back(inner.step);
    }
  }
}

class ReplicaAnalysis {
 public:
  explicit ReplicaAnalysis(const Program& program) : flow_(program) {
    Vertices batches;
    for (std::size_t i = 0; i < program.feeds.size(); ++i) {
      const Program::Input& feed = program.feeds[i];
      const bool is_setting = feed.declared_shape.rank() == 0 || program.values[feed.value].dtype == DType::boolean;
      if (!is_setting) batches.push_back(flow_.feeds()[i]);
    }
    for (const Site& site : flow_.sites()) {
      if (site.op().starts_with("IteratorGetNext")) append(batches, site.outputs);
      append(reductions_, reductions_of(site));
      note_writes(site);
      if (!averages_replicas(site)) continue;
      averaged_.push_back(site.inputs[0]);
      averages_.push_back(site.outputs[0]);
      if (found_.averaging == nullptr || found_.averaging->guard != none) found_.averaging = site.outermost;
    }
    Vertices summaries = reductions_;
    append(summaries, averages_);
    is_summary_ = flow_.marked(summaries);
    is_per_example_ = flow_.downstream(batches, is_summary_);
  }

  ReplicatedState find() && {
    const Marks follows_average = flow_.downstream(averages_, flow_.marked({}));
    find_weights(follows_average);
    find_statistics(follows_average);
    find_draws();
    add_draws_of_maps(flow_, found_.own_draws);
    return std::move(found_);
  }

 private:
  struct Write {
    const Site* site;
    Vertex target;
    std::shared_ptr<Variable> variable;
    Vertices values;  // the inputs that are not variables
  };

  void note_writes(const Site& site) {
    const Operation& operation = site.step->operation;
    if (operation.definition().only_reads || (!operation.definition().stateful && operation.variables.empty())) return;
    const auto is_value = [&](Vertex input) { return !flow_.variables().contains(input); };
    Vertices values;
    std::ranges::copy_if(site.inputs, std::back_inserter(values), is_value);
    for (const Vertex input : site.inputs) {
      if (!is_value(input)) writes_.push_back({&site, input, flow_.variables().at(input), values});
    }
  }

  void find_weights(const Marks& follows_average) {
    for (const Write& write : writes_) {
      const bool is_optimizer = has_part(write.site->op(), "Apply") || has_part(write.site->op(), "Scatter");
      if (!is_optimizer || !is_any_marked(write.values, follows_average)) continue;
      found_.weights[write.variable->name()] = write.variable;
      append(weight_updates_, write.values);
    }
  }

  /// The reductions by which something is normalised. A variance is known by the root that is taken of it, and a mean
  /// by the variance that is taken around it.
  Vertices batch_moments() const {
    Vertices moments;
    Vertices rooted;
    for (const Site& site : flow_.sites()) {
      if (site.op().starts_with("FusedBatchNorm")) append(moments, reductions_of(site));
      if (is_one_of(site.op(), {"Rsqrt", "Sqrt"})) append(rooted, site.inputs);
    }
    const Marks leads_to_root = flow_.upstream(rooted, flow_.marked(averages_));
    for (const Site& site : flow_.sites()) {
      if (site.op() == "Mean" && leads_to_root[site.outputs[0]]) moments.push_back(site.outputs[0]);
    }
    return moments;
  }

  /// What goes into the averages, as a sum of gradients does. A fused batch norm only hands its statistics on.
  Marks averaged_values() const {
    Vertices normalized;
    for (const Site& site : flow_.sites()) {
      if (site.op().starts_with("FusedBatchNorm")) append(normalized, site.outputs);
    }
    return flow_.upstream(averaged_, flow_.marked(normalized));
  }

  /// A moving statistic is assigned a batch norm's moment, or a blend of a variable with a reduction or with another
  /// such statistic. A sum that only grows is not one, and nor is a recurrent layer's state, with a row for each
  /// example.
  void find_statistics(const Marks& follows_average) {
    Vertices variables;
    for (const auto& entry : flow_.variables()) variables.push_back(entry.first);
    const Marks follows_variable = flow_.downstream(variables, is_summary_);
    const Marks follows_moment = flow_.downstream(batch_moments(), is_summary_);
    const Marks is_averaged = averaged_values();
    Vertices sources = reductions_;
    for (std::size_t followed = 0; followed < sources.size();) {  // until no statistic leads to a new one
      followed = sources.size();
      const Marks follows_statistic = flow_.downstream(sources, is_summary_);
      for (const auto& [site, target, variable, values] : writes_) {
        const bool has_rows = variable->declared_shape().rank() >= 2 && is_any_marked(values, is_per_example_);
        if (!site->op().starts_with("Assign") || !dtypes::floats.contains(variable->dtype()) || has_rows ||
            found_.weights.contains(variable->name()) || is_any_marked(values, follows_average)) {
          continue;
        }
        const bool is_blend = is_any_marked(values, follows_statistic) && is_any_marked(values, follows_variable);
        const bool is_moment = is_any_marked(values, follows_moment) && variable->declared_shape().rank() != 0 &&
                               !is_any_marked(values, is_per_example_) && !is_averaged[target];
        if (is_moment) found_.batch_norm_statistics[variable->name()] = variable;
        if ((is_blend || is_moment) && found_.statistics.emplace(variable->name(), variable).second) {
          sources.push_back(target);
        }
      }
    }
  }

  /// Draws are a rank's own, unless they decide what must be equal on all ranks: a variable's first value, noise on
  /// averaged gradients, or the order of a pipeline. A stateless op is a plain function of its seed, and counts as a
  /// draw only if that comes from an integer variable which the program moves on.
  void find_draws() {
    Vertices counters;
    Vertices stored;
    for (const Write& write : writes_) {
      if (dtypes::integers.contains(write.variable->dtype())) counters.push_back(write.target);
      for (const Vertex value : write.values) {
        if (!is_per_example_[value]) stored.push_back(value);
      }
    }
    Vertices common = weight_updates_;
    for (const Site& site : flow_.sites()) {
      if (has_part(site.op(), "Dataset")) append(common, site.inputs);
    }
    const Marks is_average = flow_.marked(averages_);
    std::erase_if(common, [&](Vertex value) { return is_average[value]; });
    const Marks follows_counter = flow_.downstream(counters, is_average);
    const Marks is_averaged = flow_.upstream(averaged_, is_average);
    const Marks is_common = flow_.upstream(common, is_average);
    const Marks is_fetched = flow_.upstream(flow_.fetches(), is_average);
    const Marks is_stored = flow_.upstream(stored, is_per_example_);

    Vertices seeds_in_training;
    for (const Site& site : flow_.sites()) {
      const std::optional<Vertices> seeds = seeds_of(site, RandomOps{});
      if (!seeds || (!seeds->empty() && !is_any_marked(*seeds, follows_counter))) continue;
      const Vertex drawn = site.outputs[0];
      if (seeds->empty()) found_.stateful_draws.push_back(site.step);
      if (is_averaged[drawn] || (!is_common[drawn] && (is_fetched[drawn] || !is_stored[drawn]))) {
        found_.own_draws.push_back(site.step);
      }
      if (!is_averaged[drawn] && !is_common[drawn]) continue;
      if (seeds->empty()) found_.generator_nodes.insert(site.step->operation.name);
      append(seeds_in_training, *seeds);
    }
    const Marks leads_to_seed = flow_.upstream(seeds_in_training, is_average);
    for (const Vertex counter : counters) {
      const std::shared_ptr<Variable>& variable = flow_.variables().at(counter);
      if (leads_to_seed[counter]) found_.generator_variables[variable->name()] = variable;
    }
  }

  Dataflow flow_;
  std::vector<Write> writes_;
  Vertices averaged_;  // what each rank brings to an average
  Vertices averages_;
  Vertices reductions_;
  Vertices weight_updates_;
  Marks is_summary_;      // a reduction or an average
  Marks is_per_example_;  // follows from a batch by way of no summary
  ReplicatedState found_;
};

}  // namespace

ReplicatedState replicated_state_of(const Program& program) { return ReplicaAnalysis(program).find(); }

}  // namespace runnel::detail

#include "replicated_state.hpp"

#include "../ir/detached_function.hpp"
#include "dataflow.hpp"

#include <runnel/ops/collective.hpp>
#include <runnel/ops/rejection_samplers.hpp>
#include <runnel/ops/samplers.hpp>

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

template <class... Ops>
bool is_one_of(std::string_view op, OpList<Ops...> /*list*/) {
  return is_one_of(op, {Ops::name...});
}

/// The inputs from which a random op takes its seed: none for a stateful one. Nothing if the op draws no numbers.
std::optional<Vertices> seeds_of(const Site& site) {
  const bool is_random = is_one_of(site.op(), RandomOps{}) || is_one_of(site.op(), SamplerOps{}) ||
                         is_one_of(site.op(), RejectionSamplerOps{});
  if (!is_random || site.op().starts_with("StatelessRandomGet")) return std::nullopt;
  if (site.step->op().stateful) return Vertices();
  if (site.op() == ops::StatelessMultinomial::name) return Vertices{site.inputs[2]};
  if (has_part(site.step->op().signature, "key: uint64, counter:")) return Vertices{site.inputs[1], site.inputs[2]};
  return Vertices{site.inputs[1]};
}

bool averages_replicas(const Site& site) {
  return site.op() == ops::CollectiveReduceV2::name &&
         site.step->operation->attributes.get<std::string>("communication_hint") == replicas_hint;
}

/// The outputs that sum up a batch.
Vertices reductions_of(const Site& site) {
  if (is_one_of(site.op(), {"Mean", "Sum", "Min", "Max"})) return site.outputs;
  if (is_one_of(site.op(), {"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"})) {
    return {site.outputs[1], site.outputs[2]};
  }
  return {};
}

bool is_stateful_draw(const Site& site) {
  const std::optional<Vertices> seeds = seeds_of(site);
  return seeds && seeds->empty();
}

/// The ranks must agree on what a `shard` divides. Any other `map` augments each rank's examples in its own way.
/// `path` names the function that `flow` is of, and `is_sharded` says whether its results lead to a `shard`.
void find_draws_of_pipelines(const Dataflow& flow, const std::string& path, bool is_sharded, ReplicatedState& found) {
  Vertices sharded;
  for (const Site& site : flow.sites()) {
    if (site.op() == "ShardDataset") sharded.push_back(site.inputs[0]);
  }
  const Marks leads_to_shard = flow.upstream(sharded, flow.marked({}));
  for (const Site& site : flow.sites()) {
    const Operation& operation = *site.step->operation;
    const bool is_divided = is_sharded || is_any_marked(site.outputs, leads_to_shard);
    if (is_divided && (site.op().starts_with("ShuffleDataset") || is_stateful_draw(site))) {
      found.sharded_draws[site.step] = path + operation.name;
    }
    if (!operation.function) continue;
    const Dataflow inside(operation.function->program());
    find_draws_of_pipelines(inside, path + operation.name + "/", is_divided, found);
    if (is_divided || !is_one_of(site.op(), {"MapDataset", "ParallelMapDataset", "MapAndBatchDataset"})) continue;
    for (const Site& inner : inside.sites()) {
      if (is_stateful_draw(inner)) found.own_draws.push_back(inner.step);
    }
  }
}

class ReplicaAnalysis {
 public:
  explicit ReplicaAnalysis(const Program& program) : flow_(program) {
    for (std::size_t i = 0; i < program.feeds.size(); ++i) {
      const Program::Input& feed = program.feeds[i];
      const bool is_setting = feed.declared_shape.rank() == 0 || program.values[feed.value].dtype == DType::boolean;
      if (!is_setting) batches_.push_back(flow_.feeds()[i]);
    }
    for (const Site& site : flow_.sites()) {
      if (site.op().starts_with("IteratorGetNext")) append(batches_, site.outputs);
      if (seeds_of(site)) append(drawn_, site.outputs);
      append(reductions_, reductions_of(site));
      note_writes(site);
      if (!averages_replicas(site)) continue;
      averaged_.push_back(site.inputs[0]);
      averages_.push_back(site.outputs[0]);
      if (found_.averaging == nullptr || found_.averaging->guard != none) found_.averaging = site.outermost;
    }
    Vertices summaries = reductions_;
    append(summaries, averages_);
    is_average_ = flow_.marked(averages_);
    is_averaged_ = flow_.upstream(averaged_, is_average_);
    is_summary_ = flow_.marked(summaries);
    is_per_example_ = flow_.downstream(batches_, is_summary_);
  }

  ReplicatedState find() && {
    find_weights();
    find_changes();
    find_statistics();
    find_draws();
    find_draws_of_pipelines(flow_, "", false, found_);
    return std::move(found_);
  }

 private:
  struct Write {
    const Site* site;
    Vertex target;
    std::shared_ptr<Variable> variable;
    Vertices values;  // the inputs that are not variables

    bool replaces() const { return is_one_of(site->op(), {"Assign", "AssignVariableOp"}); }
  };

  void note_writes(const Site& site) {
    const Operation& operation = *site.step->operation;
    if (operation.definition().only_reads || (!operation.definition().stateful && operation.variables.empty())) return;
    const auto is_value = [&](Vertex input) { return !flow_.variables().contains(input); };
    Vertices values;
    std::ranges::copy_if(site.inputs, std::back_inserter(values), is_value);
    for (const Vertex input : site.inputs) {
      if (!is_value(input)) writes_.push_back({&site, input, flow_.variables().at(input), values});
    }
  }

  Vertices written_from(const Vertices& sources) const {
    const Marks follows = flow_.downstream(sources, flow_.marked({}));
    Vertices targets;
    for (const Write& write : writes_) {
      if (is_any_marked(write.values, follows)) targets.push_back(write.target);
    }
    return targets;
  }

  /// An update is any write to a variable that gets something from an average, at once or by way of a slot such as a
  /// velocity. So weight decay is one too.
  void find_weights() {
    Vertices sources = written_from(averages_);
    std::erase_if(sources, [&](Vertex variable) { return is_averaged_[variable]; });
    append(sources, averages_);
    const Vertices targets = written_from(sources);
    is_updated_ = flow_.marked(targets);
    Vertices operands;
    for (const Write& write : writes_) {
      if (!is_updated_[write.target]) continue;
      append(operands, write.values);
      if (!write.replaces()) operands.push_back(write.target);
    }
    std::erase_if(operands, [&](Vertex value) { return is_average_[value]; });
    leads_to_update_ = flow_.upstream(operands, is_average_);

    // Without a batch, a variable that is only read may well hold the rank's examples.
    const bool trains_on_batch = is_any_marked(targets, is_averaged_) && is_any_marked(batches_, is_averaged_);
    for (const auto& [vertex, variable] : flow_.variables()) {
      if (leads_to_update_[vertex]) {
        found_.weights[variable->name()] = variable;
      } else if (trains_on_batch && is_averaged_[vertex]) {
        found_.inputs[variable->name()] = variable;
      }
    }
    found_.only_read = found_.inputs;
    found_.only_read.insert(found_.weights.begin(), found_.weights.end());
    for (const Write& write : writes_) found_.only_read.erase(write.variable->name());
  }

  /// A first value replaces what a variable had, and follows from no variable and no batch, other than by a seed.
  void find_changes() {
    Vertices state = batches_;
    for (const auto& entry : flow_.variables()) state.push_back(entry.first);
    const Marks follows_state = flow_.downstream(state, flow_.marked(drawn_));
    const Marks follows_batch = flow_.downstream(batches_, flow_.marked({}));
    const Marks follows_draw = flow_.downstream(drawn_, flow_.marked({}));
    for (const Write& write : writes_) {
      if (is_updated_[write.target]) continue;
      if (write.replaces() && !follows_state[write.site->inputs[1]]) {
        append(first_values_, write.values);
      } else {
        found_.changed_alone[write.variable->name()] = write.variable;
      }
      if (is_any_marked(write.values, follows_draw) && !is_any_marked(write.values, follows_batch)) {
        found_.redrawn[write.variable->name()] = write.variable;
        found_.redrawing = write.site->outermost;
      }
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
  void find_statistics() {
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
            is_updated_[target]) {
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
    for (const Write& write : writes_) {
      if (dtypes::integers.contains(write.variable->dtype())) counters.push_back(write.target);
    }
    Vertices in_pipelines;
    for (const Site& site : flow_.sites()) {
      if (has_part(site.op(), "Dataset")) append(in_pipelines, site.inputs);
    }
    const Marks follows_counter = flow_.downstream(counters, is_average_);
    const Marks is_in_pipeline = flow_.upstream(in_pipelines, is_average_);
    const Marks is_first_value = flow_.upstream(first_values_, is_average_);

    Vertices seeds_in_training;
    Vertices seeds_in_updates;
    for (const Site& site : flow_.sites()) {
      const std::optional<Vertices> seeds = seeds_of(site);
      if (!seeds || (!seeds->empty() && !is_any_marked(*seeds, follows_counter))) continue;
      const Vertex drawn = site.outputs[0];
      const bool is_common = leads_to_update_[drawn] || is_in_pipeline[drawn];
      if (seeds->empty()) found_.stateful_draws.push_back(site.step);
      if (is_averaged_[drawn] || (!is_common && !is_first_value[drawn])) found_.own_draws.push_back(site.step);
      if (!is_averaged_[drawn] && !is_common) continue;
      if (seeds->empty()) found_.generator_nodes.insert(site.step->operation->name);
      append(seeds_in_training, *seeds);
      if (!is_averaged_[drawn] && leads_to_update_[drawn]) append(seeds_in_updates, *seeds);
    }
    const Marks leads_to_seed = flow_.upstream(seeds_in_training, is_average_);
    for (const Vertex counter : counters) {
      const std::shared_ptr<Variable>& variable = flow_.variables().at(counter);
      if (leads_to_seed[counter]) found_.generator_variables[variable->name()] = variable;
    }
    find_seeding_of_updates(flow_.upstream(seeds_in_updates, is_average_), flow_.marked(counters));
  }

  void find_seeding_of_updates(const Marks& leads_to_seed, const Marks& is_counter) {
    for (const Site& site : flow_.sites()) {
      if (!is_any_marked(site.outputs, leads_to_seed)) continue;
      // Outside the branch that averages, a rank may be running alone.
      if (found_.averaging->guard != none && site.outermost->guard != found_.averaging->guard) continue;
      for (const Vertex input : site.inputs) {
        if (!is_counter[input]) continue;
        const std::shared_ptr<Variable>& variable = flow_.variables().at(input);
        found_.seeding_updates[site.step][variable->name()] = variable;
      }
    }
  }

  Dataflow flow_;
  std::vector<Write> writes_;
  Vertices averaged_;  // what each rank brings to an average
  Vertices averages_;
  Vertices reductions_;
  Vertices batches_;
  Vertices drawn_;
  Vertices first_values_;
  Marks is_average_;
  Marks is_averaged_;  // goes into an average
  Marks is_updated_;
  Marks leads_to_update_;  // by way of no average
  Marks is_summary_;       // a reduction or an average
  Marks is_per_example_;   // follows from a batch by way of no summary
  ReplicatedState found_;
};

}  // namespace

ReplicatedState replicated_state_of(const Program& program) { return ReplicaAnalysis(program).find(); }

}  // namespace runnel::detail

// Joins the ranks of a collective into one step. The pass fails if a rank is missing, or if one rank depends on
// another.

#include "../ir/effects.hpp"
#include "../ir/exchange.hpp"
#include "pipeline.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace runnel::detail {
namespace {

class RankJoiner {
 public:
  RankJoiner(Rewriter& rewriter, const DeviceSet& devices)
      : rewriter_(&rewriter), devices_(&devices), needs_(rewriter.program().steps.size()), stands_for_(needs_.size()) {
    std::iota(stands_for_.begin(), stands_for_.end(), 0);
    note_needs();
  }

  void run() {
    std::map<std::string, std::vector<StepId>> all_reduces;
    for (StepId id = 0; id < std::ssize(needs_); ++id) {
      const Ranks* const ranks = step(id).op().ranks;
      if (ranks == nullptr) continue;
      try {
        if (ranks->kind == Ranks::Kind::reduce) join_reduce(id);
        if (ranks->kind == Ranks::Kind::broadcast) join_broadcast(id);
        if (ranks->kind == Ranks::Kind::all_reduce) all_reduces[text(id, "shared_name")].push_back(id);
      } catch (...) {
        step(id).rethrow();
      }
    }
    for (const auto& [name, members] : all_reduces) {
      // A function that is called twice uses each shared name twice, so the ranks are then told apart by their call.
      std::map<std::string, std::vector<StepId>> meetings;
      const bool is_one = std::ssize(members) <= rank_count(members[0]);
      for (const StepId id : members) meetings[is_one ? "" : text(id, "_call")].push_back(id);
      for (const auto& meeting : meetings) join_all_reduce(name, meeting.second);
    }
    sort_steps();
  }

 private:
  const Step& step(StepId id) const { return rewriter_->step(id); }
  DeviceId device(StepId id) const { return step(id).device(); }
  std::string text(StepId id, std::string_view name) const {
    return step(id).operation->attributes.get<std::string>(name);
  }

  Index rank_count(StepId id) const {
    try {
      return step(id).operation->attributes.get<Index>("num_devices");
    } catch (...) {
      step(id).rethrow();
    }
  }

  /// Finds the steps that must come before each step. The program has no control edges, so beside the data edges this
  /// keeps the order of each resource's users, and keeps writes after the checks before them.
  void note_needs() {
    std::map<const void*, StepId> last_user;
    StepId last_check = none;
    for (StepId id = 0; id < std::ssize(needs_); ++id) {
      const Step& now = step(id);

      needs_[id].push_back(now.guard != none ? rewriter_->producer(now.guard) : none);
      bool uses_resource = false;
      for (const ValueId input : now.inputs) {
        needs_[id].push_back(rewriter_->producer(input));

        const Fact& fact = rewriter_->fact(input);
        if (fact.dtype != DType::resource) continue;
        const void* resource = fact.value ? static_cast<const void*>(handle_of(fact.value).get()) : &fact;
        const StepId before = std::exchange(last_user.try_emplace(resource, none).first->second, id);
        if (before != id) needs_[id].push_back(before);
        uses_resource = true;
      }
      const bool is_check = now.pinned && !uses_resource && (now.is_pure() || now.output_count() == 0);
      if (is_check || (uses_resource && access_of(now) == Access::writes)) needs_[id].push_back(last_check);
      if (is_check) last_check = id;
    }
  }

  /// Checks that the ranks' devices can run the collective, and records the ranks in the root's operation.
  void make_exchange(Operation& root, const Exchange& exchange) const {
    for (int rank = 1; rank < std::ssize(exchange.ranks); ++rank) {
      const DeviceSet::Device& own = (*devices_)[exchange.ranks[rank]];
      if (own.collectives == nullptr) {
        fail(Code::not_found, "{} has no kernel for {}", own.short_name, exchange.op(rank));
      }
      require(own.collectives == (*devices_)[exchange.ranks[0]].collectives, "{} and {} are of different kinds",
              (*devices_)[exchange.ranks[0]].short_name, own.short_name);
      if (std::ssize(root.absorbed) >= rank) continue;
      root.absorbed.push_back({detail::format("{}/_{}", root.name, rank), std::string(exchange.op(rank))});
    }
    root.attributes.set("_ranks", Dims(exchange.ranks.begin(), exchange.ranks.end()));
  }

  void join_reduce(StepId id) {
    Step reduce = step(id);
    const DeviceId root = reduce.device();
    const auto device_of = [this](ValueId input) { return device(rewriter_->producer(input)); };
    const auto own = std::ranges::find(reduce.inputs, root, device_of);
    require(own != reduce.inputs.end(), "none of its inputs is on its own device, {}", (*devices_)[root].short_name);
    std::rotate(reduce.inputs.begin(), own, own + 1);
    Exchange exchange{*reduce.op().ranks, {}};
    for (const ValueId input : reduce.inputs) exchange.ranks.push_back(device_of(input));
    make_exchange(reduce.operation.edit(), exchange);
    rewriter_->replace(id, std::move(reduce));
  }

  void join_broadcast(StepId id) {
    Step broadcast = step(id);
    const ValueId old = broadcast.first_output;
    std::vector<Use> readers = rewriter_->uses().of(old);
    std::erase_if(readers, [this](Use use) { return use.step == none || !step(use.step).is<Step::Compute>(); });
    std::ranges::sort(readers, {}, &Use::step);
    const auto is_with_first = [&](Use use) { return device(use.step) == device(readers[0].step); };
    if (std::ranges::all_of(readers, is_with_first)) {
      rewriter_->edit(id).kernel = &own_kernel<PlacedIdentity>;
      return;
    }
    Exchange exchange{*broadcast.op().ranks, {broadcast.device()}};
    for (const Use use : readers) {
      if (std::ranges::count(exchange.ranks, device(use.step)) == 0) exchange.ranks.push_back(device(use.step));
    }
    make_exchange(broadcast.operation.edit(), exchange);
    const ValueId first = replace_with_outputs(id, std::move(broadcast), exchange.ranks.size() - 1);
    for (const auto [reader, position] : readers) {
      const auto rank = static_cast<int>(std::ranges::find(exchange.ranks, device(reader)) - exchange.ranks.begin());
      if (rank > 0) rewriter_->set_input(reader, position, first + exchange.output(rank));
    }
    rewriter_->replace_uses(old, step(id).inputs[0]);
  }

  void join_all_reduce(const std::string& name, const std::vector<StepId>& members) {
    const StepId root_id = members[0];
    try {
      check_members(name, members);
      Step root = step(root_id);
      Exchange exchange{*root.op().ranks, {}};
      std::vector<ValueId> outputs;
      for (const StepId id : members) {
        exchange.ranks.push_back(device(id));
        outputs.push_back(step(id).first_output);
        if (id == root_id) continue;
        root.inputs.push_back(step(id).inputs[0]);
        root.operation.edit().absorb(*step(id).operation);
        stands_for_[id] = root_id;
        needs_[root_id].insert(needs_[root_id].end(), needs_[id].begin(), needs_[id].end());
        rewriter_->erase(id);
      }
      make_exchange(root.operation.edit(), exchange);
      const ValueId first = replace_with_outputs(root_id, std::move(root), members.size());
      for (int rank = 0; rank < std::ssize(outputs); ++rank) rewriter_->replace_uses(outputs[rank], first + rank);
    } catch (...) {
      step(root_id).rethrow();
    }
  }

  void check_members(const std::string& name, const std::vector<StepId>& members) const {
    const Step& first = step(members[0]);
    for (const StepId id : members) {
      const Step& other = step(id);
      require(rank_count(id) == std::ssize(members),
              "the all-reduce {} is for {} ranks, but this run has {} of them; a run must need all of their nodes",
              quote(name), rank_count(id), members.size());
      require(text(id, "reduction") == text(members[0], "reduction") &&
                  other.operation->output_dtypes == first.operation->output_dtypes,
              "its rank {} has another reduction or dtype", quote(other.operation->name));
      require(other.guard == first.guard, "its rank {} lies in another branch", quote(other.operation->name));
    }
  }

  /// Replaces a step with one that has `count` new outputs, and returns the first of those.
  ValueId replace_with_outputs(StepId id, Step exchange, std::size_t count) {
    const DType dtype = exchange.operation->output_dtypes[0];
    exchange.operation.edit().output_dtypes.assign(count, dtype);
    exchange.first_output = none;
    rewriter_->replace(id, std::move(exchange));
    return step(id).first_output;
  }

  /// Sorts the steps topologically. They keep their order, except that what a later rank needs moves before the joined
  /// step.
  void sort_steps() {
    enum class State : std::uint8_t { waiting, on_path, done };
    std::vector<State> states(needs_.size());

    for (const StepId start : stands_for_) {
      for (std::vector<StepId> path{start}; states[start] != State::done;) {
        const StepId id = path.back();
        states[id] = State::on_path;
        if (needs_[id].empty()) {
          states[id] = State::done;
          rewriter_->move(id, none);
          path.pop_back();
          continue;
        }
        const StepId needed = needs_[id].back();
        needs_[id].pop_back();
        if (needed == none || states[stands_for_[needed]] == State::done) continue;
        require(states[stands_for_[needed]] == State::waiting,
                "the ranks of an all-reduce can never meet: one of them has to wait for {}, which waits for it",
                step(needed).operation->description());
        path.push_back(stands_for_[needed]);
      }
    }
  }

  Rewriter* rewriter_;
  const DeviceSet* devices_;
  std::vector<std::vector<StepId>> needs_;  // for each step, those that must come before it
  std::vector<StepId> stands_for_;          // for each step, itself or the exchange that it has joined
};

}  // namespace

void JoinRanks::run(Rewriter& rewriter, const PassContext& context) {
  const auto is_rank = [](const Step& step) { return step.op().role == Role::collective; };
  if (std::ranges::any_of(rewriter.program().steps, is_rank)) RankJoiner(rewriter, *context.environment.devices).run();
}

}  // namespace runnel::detail

// The rewrite of NCCL's nodes to exchanges.

#include "../schedule/exchange.hpp"

#include "../schedule/step_order.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace runnel::detail {
namespace {

class RankJoiner {
 public:
  RankJoiner(Program& program, const DeviceSet& devices)
      : program_(&program),
        devices_(&devices),
        needs_(program.steps.size()),
        stands_for_(needs_.size()),
        producer_(program.values.size(), none),
        readers_(producer_.size()) {
    std::iota(stands_for_.begin(), stands_for_.end(), 0);
    note_needs();
  }

  void run() {
    std::map<std::string, std::vector<StepId>> all_reduces;
    for (StepId id = 0; id < std::ssize(needs_); ++id) {
      const Ranks* const ranks = step(id).operation.definition().ranks;
      if (ranks == nullptr) continue;
      try {
        if (ranks->kind == Ranks::Kind::reduce) join_reduce(step(id));
        if (ranks->kind == Ranks::Kind::broadcast) join_broadcast(step(id));
        if (ranks->kind == Ranks::Kind::all_reduce) all_reduces[text(id, "shared_name")].push_back(id);
      } catch (...) {
        step(id).rethrow();
      }
    }
    for (const auto& [name, members] : all_reduces) {
      // A function that is called twice has its names twice.
      std::map<std::string, std::vector<StepId>> meetings;
      const bool is_one = std::ssize(members) <= rank_count(members[0]);
      for (const StepId id : members) meetings[is_one ? "" : text(id, "_call")].push_back(id);
      for (const auto& meeting : meetings) join_all_reduce(name, meeting.second);
    }
    sort_steps();
  }

 private:
  Step& step(StepId id) const { return program_->steps[id]; }
  DeviceId device(StepId id) const { return step(id).device(); }
  std::string text(StepId id, std::string_view name) const {
    return step(id).operation.attributes.get<std::string>(name);
  }

  Index rank_count(StepId id) const {
    try {
      return step(id).operation.attributes.get<Index>("num_devices");
    } catch (...) {
      step(id).rethrow();
    }
  }

  /// Control edges are gone. What is left to keep is the order of each resource's users, and that of writes after
  /// checks.
  void note_needs() {
    std::map<const void*, StepId> last_user;
    StepId last_check = none;
    for (StepId id = 0; id < std::ssize(needs_); ++id) {
      const Step& now = step(id);
      std::fill_n(producer_.begin() + now.first_output, now.output_count(), id);
      needs_[id].push_back(now.guard != none ? producer_[now.guard] : none);
      bool uses_resource = false;
      for (const ValueId input : now.inputs) {
        needs_[id].push_back(producer_[input]);
        readers_[input].push_back(id);
        const Fact& fact = program_->values[input];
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

  /// Gives the step a node for each further rank.
  void make_exchange(Step& root, const Exchange& exchange) const {
    for (int rank = 1; rank < std::ssize(exchange.ranks); ++rank) {
      const DeviceSet::Device& own = (*devices_)[exchange.ranks[rank]];
      if (own.collectives == nullptr) {
        fail(Code::not_found, "{} has no kernel for {}", own.short_name, exchange.op(rank));
      }
      require(own.collectives == (*devices_)[exchange.ranks[0]].collectives, "{} and {} are of different kinds",
              (*devices_)[exchange.ranks[0]].short_name, own.short_name);
      if (std::ssize(root.absorbed) >= rank) continue;
      root.absorbed.push_back({detail::format("{}/_{}", root.operation.name, rank), std::string(exchange.op(rank))});
    }
    root.operation.attributes.set("_ranks", Dims(exchange.ranks.begin(), exchange.ranks.end()));
  }

  void join_reduce(Step& reduce) const {
    const DeviceId root = reduce.device();
    const auto device_of = [this](ValueId input) { return device(producer_[input]); };
    const auto own = std::ranges::find(reduce.inputs, root, device_of);
    require(own != reduce.inputs.end(), "none of its inputs is on its own device, {}", (*devices_)[root].short_name);
    std::rotate(reduce.inputs.begin(), own, own + 1);
    Exchange exchange{*reduce.operation.definition().ranks, {}};
    for (const ValueId input : reduce.inputs) exchange.ranks.push_back(device_of(input));
    make_exchange(reduce, exchange);
  }

  void join_broadcast(Step& broadcast) {
    const ValueId old = broadcast.first_output;
    std::vector<StepId> readers = readers_[old];
    std::erase_if(readers, [this](StepId id) { return step(id).kind != Step::Kind::kernel; });
    Exchange exchange{*broadcast.operation.definition().ranks, {broadcast.device()}};
    const auto is_with_first = [&](StepId id) { return device(id) == device(readers[0]); };
    if (std::ranges::all_of(readers, is_with_first)) {
      broadcast.operation.kernel = &own_kernel<PlacedIdentity>;
      return;
    }
    for (const StepId id : readers) {
      if (std::ranges::count(exchange.ranks, device(id)) == 0) exchange.ranks.push_back(device(id));
    }
    make_exchange(broadcast, exchange);
    renumber_outputs(broadcast, exchange.ranks.size() - 1);
    for (const StepId id : readers) {
      const auto rank = static_cast<int>(std::ranges::find(exchange.ranks, device(id)) - exchange.ranks.begin());
      if (rank > 0) std::ranges::replace(step(id).inputs, old, broadcast.first_output + exchange.output(rank));
    }
    replaced_[old] = broadcast.inputs[0];
  }

  void join_all_reduce(const std::string& name, const std::vector<StepId>& members) {
    Step& root = step(members[0]);
    try {
      check_members(name, members);
      Exchange exchange{*root.operation.definition().ranks, {}};
      std::vector<ValueId> outputs;
      for (const StepId id : members) {
        exchange.ranks.push_back(device(id));
        outputs.push_back(step(id).first_output);
        if (id == members[0]) continue;
        root.inputs.push_back(step(id).inputs[0]);
        root.absorbed.push_back(step(id).node());
        stands_for_[id] = members[0];
        needs_[members[0]].insert(needs_[members[0]].end(), needs_[id].begin(), needs_[id].end());
      }
      make_exchange(root, exchange);
      renumber_outputs(root, members.size());
      for (int rank = 0; rank < std::ssize(outputs); ++rank) replaced_[outputs[rank]] = root.first_output + rank;
    } catch (...) {
      root.rethrow();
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
                  other.operation.output_dtypes == first.operation.output_dtypes,
              "its rank {} has another reduction or dtype", quote(other.operation.name));
      require(other.guard == first.guard, "its rank {} lies in another branch", quote(other.operation.name));
    }
  }

  void renumber_outputs(Step& exchange, std::size_t count) const {
    const DType dtype = exchange.operation.output_dtypes[0];
    exchange.operation.output_dtypes.assign(count, dtype);
    exchange.first_output = static_cast<ValueId>(program_->values.size());
    program_->values.resize(program_->values.size() + count, {dtype});
  }

  /// Keeps the order, but for moving up what a later rank needs.
  void sort_steps() {
    enum class State : std::uint8_t { waiting, on_path, done };
    std::vector<State> states(needs_.size());
    std::vector<Step> sorted;
    for (const StepId start : stands_for_) {
      for (std::vector<StepId> path{start}; states[start] != State::done;) {
        const StepId id = path.back();
        states[id] = State::on_path;
        if (needs_[id].empty()) {
          states[id] = State::done;
          sorted.push_back(std::move(step(id)));
          path.pop_back();
          continue;
        }
        const StepId needed = needs_[id].back();
        needs_[id].pop_back();
        if (needed == none || states[stands_for_[needed]] == State::done) continue;
        require(states[stands_for_[needed]] == State::waiting,
                "the ranks of an all-reduce can never meet: one of them has to wait for {}, which waits for it",
                step(needed).operation.description());
        path.push_back(stands_for_[needed]);
      }
    }
    program_->steps = std::move(sorted);
    const auto replace = [this](ValueId& value) {
      while (replaced_.contains(value)) value = replaced_[value];
    };
    for (Step& each : program_->steps) std::ranges::for_each(each.inputs, replace);
    std::ranges::for_each(program_->fetches, replace);
  }

  Program* program_;
  const DeviceSet* devices_;
  std::vector<std::vector<StepId>> needs_;
  std::vector<StepId> stands_for_;
  std::vector<StepId> producer_;
  std::vector<std::vector<StepId>> readers_;
  std::map<ValueId, ValueId> replaced_;
};

}  // namespace

void join_ranks(Program& program, const DeviceSet& devices) {
  const auto is_rank = [](const Step& step) { return step.operation.definition().role == Role::collective; };
  program.each_part([&](Program& part) {
    if (std::ranges::any_of(part.steps, is_rank)) RankJoiner(part, devices).run();
  });
}

}  // namespace runnel::detail

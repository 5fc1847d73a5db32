#include <runnel/builder.hpp>
#include <runnel/mpi/training.hpp>

#include "../builder/inputs.hpp"
#include "../train/optimizers.hpp"
#include "replicated_state.hpp"

#include <algorithm>
#include <map>

namespace runnel {
namespace detail {
namespace {

/// The positions of some values of one dtype, which are averaged in one exchange.
using Bucket = std::vector<std::size_t>;

/// The buckets, in the order in which they fill. Values are made in the order of the backward pass, so that is also the
/// order in which they become ready.
std::vector<Bucket> buckets_of(const std::vector<Value>& values, std::size_t bucket_bytes) {
  std::multimap<OpId, std::size_t> by_age;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].has_value()) by_age.emplace(ref_of(values[i]).op, i);
  }
  struct Filling {
    Bucket members;
    std::size_t bytes = 0;
  };
  std::vector<Bucket> buckets;
  std::map<DType, Filling> open;
  for (const auto& [age, i] : by_age) {
    const DType dtype = values[i].dtype();
    const PartialShape shape = values[i].shape();
    require(dtypes::floats.contains(dtype), "{} is {}, but only floats are averaged", quote(values[i].name()), dtype);
    const std::size_t bytes = shape.is_complete() ? shape.size() * size_of(dtype) : bucket_bytes;
    if (bytes >= bucket_bytes) {  // copying it into a bucket would save nothing
      buckets.push_back({i});
      continue;
    }
    open[dtype].members.push_back(i);
    if ((open[dtype].bytes += bytes) >= bucket_bytes) buckets.push_back(open.extract(dtype).mapped().members);
  }
  for (const auto& [dtype, filling] : open) buckets.push_back(filling.members);
  return buckets;
}

/// Each bucket of a graph has its own key, so that ranks which meet them in different orders get an error, and not a
/// blend. The communicator's own exchanges have the key 0.
Index first_free_instance_key(const BuilderGraph& graph) {
  return 1 + std::ssize(graph.base.graph().nodes()) +
         std::ranges::count(graph.ops, "CollectiveReduceV2", &BuiltOp::type);
}

Value pack_bucket(const Bucket& bucket, const std::vector<Value>& values) {
  if (bucket.size() == 1) return values[bucket[0]];
  std::vector<Input> flat;
  for (const std::size_t i : bucket) flat.emplace_back(reshape(values[i], {values[i].shape().size()}));
  return concat(flat, 0);
}

void unpack_bucket(const Bucket& bucket, const Value& packed, std::vector<Value>& values) {
  if (bucket.size() == 1) {
    values[bucket[0]] = packed;
    return;
  }
  Index first = 0;
  for (const std::size_t i : bucket) {
    const PartialShape shape = values[i].shape();
    values[i] = reshape(slice(packed, {first}, {shape.size()}), shape.dims());
    first += shape.size();
  }
}

}  // namespace
}  // namespace detail

std::vector<Value> mpi::average(const Communicator& ranks, const std::vector<Value>& values, std::size_t bucket_bytes,
                                std::source_location where) {
  const auto any = std::ranges::find_if(values, &Value::has_value);
  if (any == values.end()) return values;
  return detail::build_from({Input(*any, where)}, [&](detail::BuilderGraph& graph) {
    const std::vector<detail::Bucket> buckets = detail::buckets_of(values, bucket_bytes);
    std::vector<Value> results = values;
    if (ranks.size() == 1) return results;
    const BuildScope scope = GraphBuilder::of(*any).name_scope("average");
    std::vector<Input> means;
    means.reserve(buckets.size());
    Index key = detail::first_free_instance_key(graph);
    for (const detail::Bucket& bucket : buckets) {
      means.emplace_back(
          apply_op("CollectiveReduceV2", {detail::pack_bucket(bucket, values), ranks.size(), 0, key++},
                   {{"merge_op", "Add"}, {"final_op", "Div"}, {"communication_hint", detail::replicas_hint}}));
    }
    // Steps follow the order of a node's inputs. So each bucket leaves before the next is computed, whichever result
    // is asked for first, and nothing reads one until all have left.
    const Value all = apply_op("IdentityN", means);
    for (int i = 0; i < std::ssize(buckets); ++i) detail::unpack_bucket(buckets[i], all.output(i), results);
    return results;
  });
}

Value mpi::minimize(const Communicator& ranks, const Value& loss, const Optimizer& optimizer,
                    std::source_location where) {
  return detail::build_from({Input(loss, where)}, [&](detail::BuilderGraph& /*graph*/) {
    return minimize(ranks, loss, optimizer, detail::variables_to_train(loss));
  });
}

Value mpi::minimize(const Communicator& ranks, const Value& loss, const Optimizer& optimizer,
                    const std::vector<Value>& variables, std::source_location where) {
  return detail::build_from({Input(loss, where)}, [&](detail::BuilderGraph& /*graph*/) {
    const std::vector<Value> means = average(ranks, gradients(loss, variables));
    const BuildScope after_loss = GraphBuilder::of(loss).control_dependencies({loss});
    return apply_gradients(means, optimizer, variables);
  });
}

}  // namespace runnel

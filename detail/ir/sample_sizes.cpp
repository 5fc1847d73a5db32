#include "sample_sizes.hpp"

#include <algorithm>
#include <set>

namespace runnel::detail {
namespace {

bool is_prime(Index number) {
  for (Index divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return true;
}

std::set<Index> known_sizes(const Program& program) {
  std::set<Index> sizes;
  for (const Fact& fact : program.values) {
    for (const Index dim : fact.shape.dims()) {
      if (dim > 1) sizes.insert(dim);
    }
  }
  return sizes;
}

}  // namespace

SampleSizes::SampleSizes(const Program& program) {
  // The primes are large, so that heuristics take an unknown size for a large one, where their choices matter most.
  Index prime = 1000;
  constexpr double most_elements = 1e17;
  const std::set<Index> sizes = known_sizes(program);
  const auto divides = [&](Index size) { return size % prime == 0; };

  facts_.reserve(program.values.size());
  for (const Fact& fact : program.values) {
    Fact& sample = facts_.emplace_back(fact);
    if (fact.shape.is_complete() || !fact.shape.has_rank()) continue;
    Dims dims = fact.shape.dims();
    double elements = 1;
    for (Index& dim : dims) {
      if (dim < unknown_dim && !primes_.contains(dim)) {
        for (++prime; !is_prime(prime) || std::ranges::any_of(sizes, divides);) ++prime;
        primes_[dim] = prime;
      }
      if (dim < unknown_dim) dim = primes_[dim];
      elements *= static_cast<double>(std::max<Index>(dim, 1));
    }
    if (elements <= most_elements) sample.shape = std::move(dims);
  }
}

bool SampleSizes::proves(const Step& step) {
  const auto has_shape = [this](ValueId value) { return facts_[value].shape.is_complete(); };
  if (!std::ranges::all_of(step.inputs, has_shape)) return false;
  std::vector<Fact> outputs;
  for (const DType dtype : step.operation->output_dtypes) outputs.push_back({dtype});
  Inference inference(Operands{step.operation->attributes, facts_, step.inputs, outputs, evaluate_nothing});
  try {
    step.op().infer(inference);
  } catch (const Error&) {
    // The rule may need two symbols to be equal, for example, which only the real sizes can show.
    return false;
  }
  return !internals(inference).lacked_a_value() &&
         std::ranges::all_of(outputs, &PartialShape::is_complete, &Fact::shape) &&
         std::ranges::equal(outputs, step.outputs(facts_), {}, &Fact::shape, &Fact::shape);
}

}  // namespace runnel::detail

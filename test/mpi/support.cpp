#include "support.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace runnel::test {
namespace {

/// Small whole numbers, whose sums and products every dtype holds exactly.
std::vector<double> numbers_of(int rank, Index count) {
  std::vector<double> numbers(count);
  for (Index i = 0; i < count; ++i) numbers[i] = static_cast<double>((i * (rank + 2) + rank) % 7 - 3);
  return numbers;
}

std::vector<double> merged(int ranks, Index count, const std::string& merge, bool divides) {
  std::vector<double> totals = numbers_of(0, count);
  for (int rank = 1; rank < ranks; ++rank) {
    std::ranges::transform(totals, numbers_of(rank, count), totals.begin(), [&](double x, double y) {
      return std::map<std::string, double>{
          {"Add", x + y}, {"Mul", x * y}, {"Min", std::min(x, y)}, {"Max", std::max(x, y)}}
          .at(merge);
    });
  }
  for (double& total : totals) total /= divides ? ranks : 1;
  return totals;
}

}  // namespace

void check_every_collective(const mpi::Communicator& ranks, FunctionRef<AnySession(const Model&)> open) {
  for (const DType dtype :
       {DType::float32, DType::float64, DType::float16, DType::bfloat16, DType::int32, DType::int64, DType::boolean}) {
    // Fewer elements than ranks, none, and a count that no number of ranks divides.
    for (const Shape& shape : {Shape{1}, Shape{0, 2}, Shape{5, 7}}) {
      GraphBuilder g;
      const Value x = g.input("x", dtype, PartialShape(Dims(shape.rank(), -1)));
      std::vector<std::string> fetches;
      std::vector<Tensor> expected;
      const auto expect = [&](const Value& value, const std::vector<double>& numbers, const Shape& its_shape) {
        fetches.push_back(value);
        expected.push_back(converted(numbers, its_shape, dtype));
      };
      int key = 0;
      for (const std::string merge : {"Add", "Mul", "Min", "Max"}) {
        for (const std::string final : {"Id", "Div"}) {
          if (dtype == DType::boolean) break;
          expect(reduced(x, ranks.size(), ++key, merge, final),
                 merged(ranks.size(), shape.size(), merge, final == "Div"), shape);
        }
      }
      for (int sender = 0; sender < ranks.size() && dtype != DType::bfloat16; ++sender) {
        expect(broadcast_from(ranks, sender == ranks.rank(), x, ++key), numbers_of(sender, shape.size()), shape);
      }
      if (dtype != DType::boolean && dtype != DType::bfloat16) {
        std::vector<double> all;
        for (int rank = 0; rank < ranks.size(); ++rank) {
          std::ranges::copy(numbers_of(rank, shape.size()), std::back_inserter(all));
        }
        Dims joined = shape.dims();
        joined[0] *= ranks.size();
        expect(apply_op("CollectiveGatherV2", {x, ranks.size(), 1, ++key}), all, joined);
      }

      const AnySession session = open(g.model());
      const Tensor own = converted(numbers_of(ranks.rank(), shape.size()), shape, dtype);
      for (int run = 0; run < 2; ++run) {
        const std::vector<Tensor> results = session.run({{x, own}}, fetches);
        for (std::size_t i = 0; i < results.size(); ++i) {
          CAPTURE(to_string(dtype), shape, fetches[i]);
          CHECK(difference(results[i], expected[i]) == "");
        }
      }
    }
  }
}

}  // namespace runnel::test

#include "support/checks.hpp"
#include "support/datasets.hpp"

#include <runnel/data.hpp>

#include <limits>
#include <stdexcept>
#include <string>

namespace runnel::test {
namespace {

using data::range;
using data::Remainder;

TEST_CASE("A range counts in either direction, up to the ends of int64") {
  constexpr Index most = std::numeric_limits<Index>::max();
  CHECK(transcript(range(4)) == "0 1 2 3");
  CHECK(transcript(range(10, 2, -3)) == "10 7 4");
  CHECK(transcript(range(3, 3)).empty());
  CHECK(transcript(range(3, 0)).empty());
  CHECK(transcript(range(-most, most, most)) == std::to_string(-most) + " 0");
}

TEST_CASE("Components keep their C++ types through a pipeline") {
  const Tensor names = Tensor::of<std::string>({3}, {"a", "b", "c"});
  const Tensor points = Tensor::of<float>({3, 2}, {1, 2, 3, 4, 5, 6});
  const auto labelled =
      zip(data::tensor_slices(names, points), range(10, 20), data::tensors(true).repeat())
          .map([](const Tensor& name, const Tensor& point, Index number, bool flag) {
            return std::pair(name.item<std::string>() + std::to_string(number), flag ? point.values<float>()[1] : 0.0F);
          });
  static_assert(std::same_as<decltype(labelled), const data::Dataset<std::string, float>>);
  static_assert(std::ranges::input_range<data::Iterator<std::string, float>>);
  CHECK(labelled.iterate().next() == std::tuple("a10", 2.0F));

  const auto [texts, numbers] = labelled.batch(5).iterate().next().value();
  CHECK(elements<std::string>(texts) == std::vector<std::string>{"a10", "b11", "c12"});
  CHECK(elements<float>(numbers) == std::vector<float>{2, 4, 6});
}

TEST_CASE("A function may return a view of its argument") {
  const auto bytes_of_text = [](const std::string& text) { return Tensor::borrow(DType::uint8, {2}, text.data()); };
  CHECK(transcript(data::tensor_slices(Tensor::of<std::string>({2}, {"ab", "cd"}))
                       .map([](const Tensor& text) { return text.item<std::string>(); })
                       .map(bytes_of_text)
                       .batch(2)) == "[[97,98],[99,100]]");
}

TEST_CASE("Each stage gives its sequence") {
  CHECK(transcript(range(7).filter([](Index i) { return i % 3 == 0; })) == "0 3 6");
  CHECK(transcript(range(5).batch(2)) == "[0,1] [2,3] [4]");
  CHECK(transcript(range(5).batch(2, Remainder::drop)) == "[0,1] [2,3]");
  CHECK(transcript(range(2).repeat(3)) == "0 1 0 1 0 1");
  CHECK(transcript(range(2).repeat(0)).empty());
  CHECK(transcript(range(3).repeat().skip(2).take(4)) == "2 0 1 2");
  CHECK(transcript(range(3).filter([](Index) { return false; }).repeat()).empty());
  CHECK(transcript(range(10).shard(4, 1)) == "1 5 9");
  CHECK(transcript(range(3).parallel_map([](Index i) { return -i; }).prefetch()) == "0 -1 -2");
}

TEST_CASE("An interleave takes blocks from its open datasets in turn") {
  const auto tens = [](Index i) { return range(10 * i, 10 * i + i % 4); };
  CHECK(transcript(range(1, 6).interleave(tens, 1)) == "10 20 21 30 31 32 50");
  CHECK(transcript(range(1, 6).interleave(tens, 2)) == "10 20 21 30 31 32 50");
  CHECK(transcript(range(1, 6).interleave(tens, 3)) == "10 20 30 21 31 32 50");
  CHECK(transcript(range(1, 6).parallel_interleave(tens, Index{1} << 60, 2)) == "10 20 21 30 31 50 32");
  CHECK(transcript(range(1, 4).map(failing_at({2})).interleave(tens, 2)) == "10 (bad 2) 30 31 32");
  CHECK(transcript(range(2).interleave([](Index i) { return range(2).map(failing_at({i})); }, 2)) ==
        "(bad 0) 0 1 (bad 1)");
}

TEST_CASE("Batches are padded, taken apart, and made of windows") {
  const auto rows = range(1, 4).map([](Index i) { return Tensor::of<Index>({i}, std::vector<Index>(i, i)); });
  const data::Padding to_two{{2}, Tensor::scalar(Index{-1})};
  CHECK(transcript(rows.padded_batch(2)) == "[[1,0],[2,2]] [[3,3,3]]");
  CHECK(transcript(rows.padded_batch(2, Remainder::drop)) == "[[1,0],[2,2]]");
  CHECK(transcript(rows.padded_batch(1, Remainder::keep, {to_two})) ==
        "[[1,-1]] [[2,2]] (cannot pad component 0 from [3] to the smaller [2])");
  CHECK(transcript(rows.unbatch()) == "1 2 2 3 3 3");
  CHECK(transcript(range(5).window({.size = 3, .shift = 1, .remainder = Remainder::drop})) ==
        "[0,1,2] [1,2,3] [2,3,4]");
  CHECK(transcript(range(8).window({.size = 2, .shift = 4, .stride = 2})) == "[0,2] [4,6]");
  CHECK(transcript(range(5).map(failing_at({2})).window({2})) == "[0,1] (bad 2) [4]");
  CHECK(transcript(range(2).concatenate(range(0)).concatenate(range(5, 7))) == "0 1 5 6");
}

TEST_CASE("A cache keeps the first pass that is whole and has no error") {
  int calls = 0;
  const auto flaky = [&](Index i) {
    require(++calls != 4, "flaky");
    return i;
  };
  const auto cached = range(3).map(flaky).cache();
  CHECK(transcript(cached.take(2)) == "0 1");
  CHECK(transcript(cached.repeat(3)) == "0 (flaky) 2 0 1 2 0 1 2");
  CHECK(transcript(cached) == "0 1 2");
  CHECK(calls == 8);
  const auto shuffled = range(9).shuffle(9, 1);
  CHECK(transcript(shuffled.cache().repeat(2).skip(9)) == transcript(shuffled));
}

// From tf.data.Dataset.range(10).shuffle(SIZE, seed=SEED).repeat(3).
TEST_CASE("A shuffle has TensorFlow's order in every pass") {
  const auto source = GENERATE(range(10), range(10).filter([](Index) { return true; }));
  const auto order = [&](Index size, Index seed) { return transcript(source.shuffle(size, seed).repeat(3)); };
  CHECK(order(4, 7) == "0 4 2 3 5 6 1 8 7 9 1 3 0 4 6 5 7 8 9 2 3 2 4 6 1 8 5 7 0 9");
  CHECK(order(4, 0) == "0 3 2 6 5 1 9 7 8 4 3 0 2 6 7 4 1 8 9 5 1 4 2 3 0 8 6 9 5 7");
  CHECK(order(4, -3) == "0 1 3 2 7 4 6 8 5 9 1 2 3 6 7 4 8 9 5 0 1 3 0 4 7 5 6 2 9 8");
  CHECK(order(4, 1099511627781) == "2 4 1 3 5 0 9 6 7 8 3 1 2 0 4 6 9 5 8 7 3 1 4 6 7 0 8 9 5 2");
  CHECK(order(100, 7) == "2 8 6 5 9 1 0 3 7 4 9 1 3 0 6 4 7 8 2 5 1 9 4 2 8 3 5 7 6 0");
  CHECK(transcript(source.shuffle(4, 7).repeat(2).repeat(2)) == transcript(source.shuffle(4, 7).repeat(4)));
}

TEST_CASE("After a skip, a pipeline goes on as an unbroken one does") {
  const auto same = [](Index i) { return i; };
  const auto sum = [](const Tensor& a, Index b) { return a.values<Index>()[0] + 100 * b; };
  const auto source =
      GENERATE_COPY(range(11), range(11).map(same), range(20).filter([](Index i) { return i % 3 > 0; }),
                    range(30).shard(3, 2).skip(1), range(4).repeat().take(9).prefetch(),
                    range(7).shuffle(3, 1).repeat(2).parallel_map(same), zip(range(20).batch(3), range(9)).map(sum),
                    range(4).concatenate(range(20, 27)).cache(), zip(range(20).window({3, 2}), range(11)).map(sum),
                    range(5).interleave([](Index i) { return range(i); }, 2));
  const auto shuffled = source.shuffle(5, 42);
  for (const auto& batches : {shuffled.batch(4).repeat(), shuffled.repeat().batch(4),
                              shuffled.map_and_batch(same, 4, Remainder::drop).repeat(3), source.batch(2).repeat(2)}) {
    data::Iterator unbroken = batches.iterate();
    for (Index steps = 0; steps < 14; ++steps) {
      CHECK(transcript(batches.skip(steps).prefetch().take(1)) == next_as_text(unbroken));
    }
  }
}

TEST_CASE("A skip over known sizes makes none of the elements that it skips") {
  int calls = 0;
  const auto counted = [&](const Tensor& row) {
    ++calls;
    return row;
  };
  const auto batches = data::tensor_slices(random_floats({100, 3})).shuffle(100, 1).map(counted).batch(8).repeat();
  CHECK(batches.skip(1'000'000'000'000).iterate().next().value().shape() == Shape{8, 3});
  CHECK(calls == 8);
}

TEST_CASE("An error takes the place of its element, and the sequence goes on") {
  const auto failing = range(8).map(failing_at({2}));
  CHECK(transcript(failing) == "0 1 (bad 2) 3 4 5 6 7");
  CHECK(transcript(failing.batch(3)) == "(bad 2) [3,4,5] [6,7]");
  CHECK(transcript(failing.batch(5)) == "(bad 2) [5,6,7]");
  CHECK(transcript(failing.filter([](Index i) { return i > 5; })) == "(bad 2) 6 7");
  CHECK(transcript(zip(failing, range(4)).map(std::plus())) == "0 2 (bad 2) 6");

  data::Iterator foreign = range(1).map([](Index) -> Index { throw std::domain_error("mine"); }).iterate();
  CHECK_THROWS_AS(foreign.next(), std::domain_error);
}

TEST_CASE("A dataset refuses what makes no sense, and says why") {
  const auto refused = [](FunctionRef<void()> action, std::string_view part) {
    check_error(action, Code::invalid_argument, {part});
  };
  refused([] { range(0, 5, 0); }, "step of 0");
  refused([] { range(5).batch(0); }, "at least one element");
  refused([] { range(5).map_and_batch(std::negate(), -1); }, "at least one element");
  refused([] { range(5).parallel_map(std::negate(), 0); }, "parallel calls cannot be 0");
  refused([] { range(5).shuffle(0, 1); }, "buffer");
  refused([] { range(5).shard(2, 2); }, "no shard 2 among 2");
  refused([] { range(5).window({.size = 2, .shift = 0}); }, "must be positive");
  refused([] { range(5).interleave([](Index i) { return range(i); }, 0); }, "cycle_length cannot be 0");
  refused([] { range(5).padded_batch(2, Remainder::keep, {{{.value = random_floats({2})}}}); }, "must be a scalar");
  refused([] { range(5).padded_batch(2, Remainder::keep, {{{.value = Tensor::scalar(1.F)}}}).iterate().next(); },
          "cannot pad int64 with a value of float32");
  refused([] { data::tensors(Tensor::scalar(1)).unbatch().iterate().next(); }, "scalar");
  refused([] { range(5).take(-1); }, "cannot be -1");
  refused([] { range(5).prefetch(-2); }, "-2");
  refused([] { data::tensor_slices(Tensor::scalar(1)); }, "scalar");
  refused([] { data::tensor_slices(random_floats({2}), random_floats({3})); }, "[2] and [3]");
  refused([] { range(2).map([](Index i) { return random_floats({i}); }).batch(2).iterate().next(); },
          "float32 [0] in row 0, but float32 [1] in row 1");

  auto deep = range(1);
  for (int stages = 1; stages < 1000; ++stages) deep = deep.prefetch();
  CHECK(transcript(deep) == "0");
  check_error([&] { deep.take(1); }, Code::resource_exhausted, {"1000 stages"});
}

}  // namespace
}  // namespace runnel::test

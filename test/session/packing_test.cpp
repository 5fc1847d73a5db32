// An op outside the library packs its weights, with public types alone.

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/kernels/kernel.hpp>
#include <runnel/runnel.hpp>

#include <algorithm>

namespace runnel::test {
namespace {

/// `y[i] = x[i] * w[size - 1 - i]`. The attribute `form` says how its kernel packs `w`.
struct TimesReversed {
  static constexpr std::string_view name = "TimesReversed";
  static constexpr std::string_view signature = "x: float32, w: float32 -> y: float32, packings: int32";
  static void infer(Inference& op) {
    op.set_output(op.shape(0));
    op.set_output(1, PartialShape(Dims{}));
  }
};

void reverse_floats(const Tensor& from, Tensor& to) {
  std::ranges::reverse_copy(from.values<float>(), to.mutable_values<float>().begin());
}

}  // namespace
}  // namespace runnel::test

/// Its second output says how often this binding packed the weights.
template <>
struct runnel::Kernel<runnel::test::TimesReversed, runnel::Cpu> {
  static Launch bind(Binding& op) {
    const auto form = op.attribute<std::string>("form");
    int packings = 0;
    const Tensor reversed = op.packed(1, DType::float32, form, [&](const Tensor& w) -> Packing {
      ++packings;
      if (form == "nothing") return Tensor();
      Tensor packed(DType::float32, w.shape());
      test::reverse_floats(w, packed);
      return {packed, form == "invertible" ? test::reverse_floats : Packing::Unpack()};
    });
    if (reversed) op.leave_unread(1);
    return [reversed, packings, count = op.shape(0).size(), size = op.shape(1).size()](const Call& call) {
      for (Index i = 0; i < count; ++i) {
        const float weight = reversed ? reversed.values<float>()[i % size] : call.input<float>(1)[size - 1 - i % size];
        call.output<float>()[i] = call.input<float>(0)[i] * weight;
      }
      *call.output<std::int32_t>(1) = packings;
    };
  }
};

namespace runnel::test {
namespace {

using PackingSession = Session<SingleThreadedCpu, InlineExecutor, KernelSet<TimesReversed>>;

Model reversing_model(const Tensor& w, const std::string& form) {
  return load_model_from_memory(serialize_graph_def(
      graph_of({placeholder("x"), constant("w", w), {"y", "TimesReversed", {"x", "w"}, {{"form", form}}}})));
}

}  // namespace

TEST_CASE("an op of the user's own packs a constant once for all shapes and sessions, and reads any other input raw") {
  const Tensor w = Tensor::of<float>({3}, {1, 2, 3});
  const Model model = reversing_model(w, "plain");
  const PackingSession first(model);
  const auto check = [](const PackingSession& session, const std::vector<Feed>& feeds, const std::vector<float>& y,
                        int packings) {
    const std::vector results = session.run(feeds, {"y:0", "y:1"});
    CHECK(elements<float>(results[0]) == y);
    CHECK(results[1].item<std::int32_t>() == packings);
  };
  const Tensor x = Tensor::of<float>({3}, {1, 10, 100});
  check(first, {{"x", x}}, {3, 20, 100}, 1);
  check(first, {{"x", Tensor::of<float>({2}, {2, 2})}}, {6, 4}, 0);
  check(PackingSession(model), {{"x", x}}, {3, 20, 100}, 0);
  check(first, {{"x", x}, {"w", Tensor::of<float>({3}, {4, 5, 6})}}, {6, 50, 400}, 0);
}

TEST_CASE("a user's packed form takes the constant's place if it has an inverse") {
  const bool has_inverse = GENERATE(false, true);
  const Tensor w = random_floats({100'000});
  const Model model = reversing_model(w, has_inverse ? "invertible" : "plain");
  const PackingSession session(model);
  const Allocations run = allocations_in([&] { session.run({{"x", random_floats({4})}}, {"y"}); });
  CHECK(std::cmp_less(run.kept, w.byte_size()) == has_inverse);
  CHECK(difference(session.run({}, {"w"})[0], w) == "");
}

TEST_CASE("packing that gives no tensor is an error") {
  const PackingSession session(reversing_model(random_floats({3}), "nothing"));
  check_error([&] { session.run({{"x", random_floats({3})}}, {"y"}); }, Code::invalid_argument,
              {"TimesReversed", "packing input 1", "gave no tensor"});
}

}  // namespace runnel::test

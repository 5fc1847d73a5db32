#include "support/checks.hpp"
#include "support/kernels.hpp"
#include "support/programs.hpp"

#include <array>

namespace runnel::test {
namespace {

constexpr std::array two_floats{DType::float32, DType::float32};

}  // namespace

TEST_CASE("an eager op takes any shapes, and outlives its session") {
  const EagerOp add = SmallSession(Model(Graph())).eager_op({.op = "AddV2"}, two_floats, 1);
  const Tensor pair = Tensor::of<float>({2}, {1, 2});
  CHECK(elements<float>(add.run(std::array{pair, pair})[0]) == std::vector<float>{2, 4});
  CHECK(elements<float>(add.run(std::array{pair, Tensor::scalar(5.F)})[0]) == std::vector<float>{6, 7});
  const Tensor three(DType::float32, {3});
  check_error([&] { add.run(std::array{pair, three}); }, Code::invalid_argument, {"[2]", "[3]"});
  check_error([&] { add.run(std::array{pair, Tensor::scalar(1)}); }, Code::invalid_argument, {"float32", "int32"});
  check_error([&] { add.run(std::array{pair}); }, Code::invalid_argument, {"2", "1"});
}

TEST_CASE("eager ops hand each other a variable's handle") {
  const SmallSession session{Model(Graph())};
  const Attributes floats{{"dtype", DType::float32}};
  const Attributes variable{{"dtype", DType::float32}, {"shape", PartialShape{}}, {"shared_name", "v"}};
  const Tensor handle = session.eager_op({.op = "VarHandleOp", .attributes = variable}, {}, 1).run({})[0];
  const EagerOp assign = session.eager_op({.op = "AssignVariableOp", .attributes = floats},
                                          std::array{DType::resource, DType::float32}, 0);
  const EagerOp read = session.eager_op({.op = "ReadVariableOp", .attributes = floats}, std::array{DType::resource}, 1);
  check_error([&] { read.run(std::array{handle}); }, Code::failed_precondition, {});
  for (const float value : {1.F, 2.F}) {
    assign.run(std::array{handle, Tensor::scalar(value)});
    CHECK(read.run(std::array{handle})[0].item<float>() == value);
  }
}

TEST_CASE("an eager op may be a function of the session, and an unknown one is NotFound") {
  const Arguments x{{"x", DType::float32}};
  Graph library;
  library.add_function(function_of("negate", x, x, {"minus:y:0"}, {{"minus", "Neg", {"x"}}}));
  const SmallSession session{Model(library)};
  const std::array one_float{DType::float32};
  CHECK(session.eager_op({.op = "negate"}, one_float, 1).run(std::array{Tensor::scalar(3.F)})[0].item<float>() == -3);
  check_error([&] { session.eager_op({.op = "Mystery"}, one_float, 1); }, Code::not_found, {"Mystery"});
}

}  // namespace runnel::test

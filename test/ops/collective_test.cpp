// What the Collective ops do with no other process. The rest is in test/mpi.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

namespace runnel::test {
namespace {

TEST_CASE("A collective of one rank is its input, and one of more needs a communicator") {
  const std::vector<std::string> inputs{"x", "size", "key", "key"};
  const Session session(Model(
      graph_of({placeholder("x"),
                placeholder("size", {}, DType::int32),
                constant("key", Tensor::scalar(1)),
                constant("shape", Tensor::of<int>({1}, {2})),
                {"reduce", "CollectiveReduceV2", inputs, {{"merge_op", "Mul"}, {"final_op", "Div"}}},
                {"gather", "CollectiveGatherV2", inputs},
                {"send", "CollectiveBcastSendV2", inputs},
                {"receive", "CollectiveBcastRecvV2", {"size", "key", "key", "shape"}, {{"T", DType::float32}}}})));
  const Tensor x = Tensor::of<float>({2}, {3, 4});
  const auto run = [&](const std::string& node, int size) {
    return session.run({{"x", x}, {"size", Tensor::scalar(size)}}, {node})[0];
  };
  for (const std::string node : {"reduce", "gather", "send"}) {
    CHECK(difference(run(node, 1), x) == "");
    check_error([&] { run(node, 2); }, Code::failed_precondition, {node, "mpi::Communicator"});
    check_error([&] { run(node, 0); }, Code::invalid_argument, {node, "group_size"});
  }
  check_error([&] { run("receive", 1); }, Code::invalid_argument, {"no rank that could send"});
}

}  // namespace
}  // namespace runnel::test

// No real GPU can be made to fail on demand.

#include "nccl_faults.hpp"

#include "../support.hpp"

namespace runnel::test {
namespace {

TEST_CASE("A failed collective ends its run, and aborts its communicator") {
  const std::vector gpus{gpu_or_skip(0), gpu_or_skip(1)};
  const Attributes attributes{{"reduction", "sum"}, {"num_devices", 2}, {"shared_name", "all"}};
  const Model model(graph_of({placeholder("x"), on("/gpu:0", {"y", "NcclAllReduce", {"x"}, attributes}),
                              on("/gpu:1", {"z", "NcclAllReduce", {"x"}, attributes})}));
  const auto run = [](const AnySession& session) {
    return elements<float>(session.run({{"x", Tensor::of<float>({1}, {4})}}, {"y", "z"})[1]);
  };
  const Session session(model, Devices(gpus));
  CHECK(run(session) == std::vector<float>{8});

  emulation::links_are_down() = true;
  check_error([&] { run(session); }, Code::unavailable, {"a rank has failed"});
  emulation::links_are_down() = false;
  check_error([&] { run(session); }, Code::aborted, {"failed earlier"});
  CHECK(run(Session(model, Devices(gpus))) == std::vector<float>{8});
}

}  // namespace
}  // namespace runnel::test

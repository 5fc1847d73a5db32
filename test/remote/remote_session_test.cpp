// What is tagged [any-server] also runs against TensorFlow's server, from with_tensorflow.py.

#include "saving/support.hpp"
#include "serving.hpp"
#include "support/scratch_folder.hpp"

namespace runnel::test {
namespace {

const Tensor two = Tensor::scalar(2.0F);

TEST_CASE("a remote session runs, trains and extends a graph", "[any-server]") {
  const AnyServer server;
  RemoteSession session(server.target(), Model(sample_graph()), {.optimize = GENERATE(true, false)});
  CHECK(negated_by(session, 3) == -3);

  session.run({}, {}, {"start"});
  for (int step = 0; step < 3; ++step) session.run({{"x", Tensor::scalar(8.0F)}}, {}, {"train"});
  CHECK(session.run({}, {"read"})[0].item<float>() == 7);

  session.extend(graph_of({of_floats("square", "Mul", {"read", "read"})}));
  session.extend(graph_of({of_floats("less", "Neg", {"square"})}));
  CHECK(session.run({}, {"less"})[0].item<float>() == -49);
  check_error([&] { session.extend(graph_of({of_floats("less", "Neg", {"x"})})); }, Code::invalid_argument, {"less"});

  const std::vector<Tensor> results = session.run({{"x:0", two}}, {"y", "x", "y:0", "half"});
  REQUIRE(results.size() == 4);
  CHECK(std::vector{results[0].item<float>(), results[1].item<float>(), results[2].item<float>(),
                    results[3].item<float>()} == std::vector<float>{-2, 2, -2, 0.5});
  CHECK(results[0].data() != results[2].data());
  CHECK(session.list_devices().at(0).name == "/job:localhost/replica:0/task:0/device:CPU:0");

  session.close();
  session.close();
  check_error([&] { negated_by(session, 1); }, Code::cancelled, {"closed"});
}

TEST_CASE("tensors of every kind and size travel both ways", "[any-server]") {
  const AnyServer server;
  for (const Tensor& value :
       {Tensor::of<std::string>({3}, {"", std::string("\0\xff", 2), std::string(100'000, 'a')}),
        Tensor::of<bool>({2}, {true, false}), Tensor::scalar<std::int64_t>(-5), Tensor::scalar<std::uint8_t>(200),
        Tensor::scalar(std::complex<double>(1, -2)), Tensor(DType::float16, {2}), Tensor(DType::float32, {2, 0}),
        Tensor(DType::string, {0}), random_floats({1023}), random_floats({1024}), random_floats({3, 500'001})}) {
    const RemoteSession session(server.target(),
                                Model(graph_of({placeholder("x", PartialShape::unknown(), value.dtype()),
                                                {"y", "Identity", {"x"}, {{"T", value.dtype()}}}})));
    CHECK(difference(session.run(value), value).empty());
  }
}

TEST_CASE("a remote run fails with the server's code, and the session goes on", "[any-server]") {
  const AnyServer server({.share_variables = true});  // or else a reset closes no session
  const RemoteSession session(server.target(), Model(sample_graph()));
  check_error([&] { session.run({}, {"y"}); }, Code::invalid_argument, {"x"});
  check_error([&] { session.run({}, {"read"}); }, Code::failed_precondition, {"w"});
  check_error([&] { session.run({}, {}, {"nothing"}); }, Code::not_found, {"nothing"});
  check_error([&] { session.run({{"x", random_floats({2})}, {"more", random_floats({3})}}, {"z"}); },
              Code::invalid_argument, {"[2]", "[3]"});
  check_error([&] { session.run({{"x", two}}, {"y"}, {}, {.flush_denormals = true}); }, Code::unimplemented, {"flush"});
  CHECK(negated_by(session, 1) == -1);
  remote::reset(server.target());
  check_error([&] { negated_by(session, 1); }, Code::aborted, {});
}

TEST_CASE("a remote partial run goes in stages, and a prepared call takes its feeds by position", "[any-server]") {
  const AnyServer server;
  std::optional<RemoteSession> session(std::in_place, server.target(), Model(sample_graph()));
  remote::RemotePartialRun run = session->partial_run({.feeds = {"x", "more"}, .fetches = {"y", "z"}});
  const remote::RemoteCall call = session->prepare({.feeds = {{"more"}, {"x"}}, .fetches = {"z", "y"}});
  session.reset();  // they keep it alive

  const Tensor y = run.run({{"x:0", two}}, {"y"})[0];
  CHECK_FALSE(run.has_ended());
  CHECK(run.run({{"more", y}}, {"z"})[0].item<float>() == -4);
  check_error([&] { run.run({}, {"z"}); }, Code::invalid_argument, {"has ended"});

  const std::vector<Tensor> results = call.run({Tensor::scalar(10.0F), two});
  CHECK(results.at(0).item<float>() == 8);
  CHECK(results.at(1).item<float>() == -2);
  check_error([&] { call.run({two}); }, Code::invalid_argument, {"2 feeds"});
}

TEST_CASE("sessions share variables unless they are isolated, until their container is reset", "[any-server]") {
  const AnyServer server({.share_variables = true});
  const auto read = [&](const std::string& container, bool isolated = false) {
    const RemoteSession session(server.target(), Model(sample_graph(container)), {.isolated = isolated});
    return session.run({}, {"read"})[0].item<float>();
  };
  for (const char* container : {"", "kept"}) {
    const RemoteSession session(server.target(), Model(sample_graph(container)));
    session.run({}, {}, {"start"});
    session.run({{"x", two}}, {}, {"train"});
  }
  CHECK(read("") == 1);
  check_error([&] { read("", true); }, Code::failed_precondition, {});
  remote::reset(server.target());
  check_error([&] { read(""); }, Code::failed_precondition, {});
  CHECK(read("kept") == 1);
  remote::reset(server.target(), {"kept"});
  check_error([&] { read("kept"); }, Code::failed_precondition, {});
}

TEST_CASE("a reset takes nothing from the sessions of a server that shares no variables") {
  const TestServer server;
  const RemoteSession session(server.target(), Model(sample_graph()));
  session.run({}, {}, {"start"});
  session.run({{"x", two}}, {}, {"train"});
  remote::reset(server.target());
  remote::reset(server.target(), {"localhost"});
  CHECK(session.run({}, {"read"})[0].item<float>() == 1);
}

TEST_CASE("a trace has a remote call, with the server's steps inside it", "[any-server]") {
  const AnyServer server;
  Trace trace;
  const RemoteSession session(server.target(), Model(sample_graph()), {.optimize = false, .trace = &trace});
  RunMetadata metadata;
  session.run({{"x", two}}, {"y"}, {},
              {.metadata = &metadata, .trace_level = TraceLevel::full, .output_partition_graphs = true});

  const auto event_of = [](const std::vector<TraceEvent>& events, std::string_view name) {
    const auto found = std::ranges::find(events, name, [](const TraceEvent& event) { return event.label->name; });
    REQUIRE(found != events.end());
    return *found;
  };
  CHECK(event_of(trace.events(), "CreateSession").label->category == TraceCategory::remote);
  const TraceEvent call = event_of(trace.events(), "RunStep");
  const TraceEvent step = event_of(trace.events(), "y");
  CHECK(call.bytes > 0);
  CHECK(step.start >= call.start);
  CHECK(step.start + step.duration <= call.start + call.duration);
  CHECK(event_of(metadata.step_stats, "y").label->ops() == "Neg");
  CHECK(event_of(metadata.step_stats, "y").label->device.ends_with("/device:CPU:0"));
  CHECK(metadata.partition_graphs.at(0).find("y") != nullptr);
}

TEST_CASE("a model's checkpoint reaches a server that can read none of its files", "[any-server]") {
  const AnyServer server;
  const Tensor ones = Tensor::of<float>({5}, {1, 1, 1, 1, 1});
  const std::vector<float> expected{1.5, 2.5, 3.5, 4.5, 5.5};
  for (const Model& model : {load_model(fixture("training/model-3.meta")),
                             load_model(fixture("training/graph.pb"), {.checkpoint = fixture("training")})}) {
    const RemoteSession session(server.target(), model, {.isolated = true});
    CHECK(elements<float>(session.run({{"x", ones}}, {"y"})[0]) == expected);
  }
  const RemoteSession session(server.target(), load_model(fixture("tf2")), {.isolated = true});
  const Tensor row = Tensor::of<float>({1, 2}, {1, 10});
  CHECK(elements<float>(session.run(row)) == std::vector<float>{2, 30});
  CHECK(elements<float>(session.call("serving_default", {{"x", row}}).at("y")) == std::vector<float>{2, 30});
  check_error([&] { session.call("other", {}); }, Code::not_found, {"serving_default"});
}

TEST_CASE("a GraphDef's table reaches a server from a checkpoint") {
  const ScratchFolder folder;
  save_checkpoint(trained_network(2), folder / "model");
  write_graph_def(folder / "graph.pb", network_to_save());
  const AnyServer server;
  const RemoteSession session(server.target(), load_model(folder / "graph.pb", {.checkpoint = folder / "model"}));
  CHECK(session.run({{"word", Tensor::scalar<std::string>("steps")}}, {"count"})[0].item<Index>() == 2);
}

TEST_CASE("a target must be grpc://HOST:PORT") {
  for (const char* target : {"", "127.0.0.1:1", "grpc://127.0.0.1", "grpc://:1", "grpc://127.0.0.1:", "grpc://::1:1",
                             "grpc://127.0.0.1:65536", "grpc://127.0.0.1:1/", "grpc://[]:1"}) {
    check_error([&] { remote::reset(target); }, Code::invalid_argument, {"grpc://HOST:PORT"});
  }
  CHECK(detail::rpc::HostAndPort::parse("[::1]:80").host == "::1");
  CHECK(detail::rpc::HostAndPort{"::1", 80}.target() == "grpc://[::1]:80");
}

}  // namespace
}  // namespace runnel::test

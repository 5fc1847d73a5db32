#include "../../detail/session/session_state.hpp"
#include "serving.hpp"
#include "support/scratch_folder.hpp"

#include <iostream>
#include <list>
#include <map>
#include <mutex>
#include <random>

namespace runnel::test {
namespace {

using detail::MessageWriter;
namespace field = detail::rpc::field;

void run_for_ever(const RemoteSession& session, const RunOptions& options = {}) {
  session.run(endless_feeds(), {"count"}, {}, options);
}

bool is_serving(const TestServer& server) {
  return negated_by(RemoteSession(server.target(), Model(sample_graph())), 4) == -4;
}

TEST_CASE("a timeout, a stop or a close ends a step on the server") {
  TestServer server({.share_variables = true}, 1);  // which one step fills, and a reset can free
  RemoteSession session(server.target(), Model(counting()));
  REQUIRE(server.reaches(0));
  SECTION("the run's timeout") {
    check_error([&] { run_for_ever(session, {.timeout = 20ms}); }, Code::deadline_exceeded, {});
  }
  SECTION("a partial run's") {
    remote::RemotePartialRun run = session.partial_run({.feeds = {"limit", "step"}, .fetches = {"count"}});
    check_error([&] { run.run(endless_feeds(), {"count"}, {.timeout = 20ms}); }, Code::deadline_exceeded, {});
  }
  SECTION("a prepared call's") {
    const remote::RemoteCall call = session.prepare({.feeds = {{"limit"}, {"step"}}, .fetches = {"count"}});
    check_error([&] { call.run({Tensor::scalar(1), Tensor::scalar(0)}, {.timeout = 20ms}); }, Code::deadline_exceeded,
                {});
  }
  SECTION("from another thread") {
    std::stop_source stop;
    Meanwhile step([&] { run_for_ever(session, {.stop_token = stop.get_token()}); });
    CHECK(server.reaches(1));
    const int way = GENERATE(0, 1, 2);
    if (way == 0) stop.request_stop();
    if (way == 1) session.close();
    if (way == 2) remote::reset(server.target());
    const Status status = detail::status_of([&] { step.finish(); });
    REQUIRE_FALSE(status.ok());
    // A reset may come before the step has found its session.
    CHECK((status.error()->code() == Code::cancelled || (way == 2 && status.error()->code() == Code::aborted)));
  }
  CHECK(server.reaches(0));
}

TEST_CASE("a step ends when its client vanishes, or its deadline passes") {
  const TestServer server;
  const std::string request = step_request(BareClient(server.target()).open(counting()), endless_feeds(), "count");
  REQUIRE(server.reaches(0));
  std::optional<RawClient> client(std::in_place, server.target());
  const bool vanishes = GENERATE(true, false);
  client->step(request, vanishes ? "1H" : "500m");
  CHECK(server.reaches(1));
  CHECK(is_serving(server));
  if (vanishes) client.reset();
  CHECK(server.reaches(0));
}

TEST_CASE("a client that stalls or speaks no HTTP/2 is dropped, and harms no other") {
  const TestServer server({.stall_timeout = 300ms});
  const std::string large =
      step_request(BareClient(server.target()).open(graph_of({constant("c", random_floats({1 << 18}))})), {}, "c");
  const RawClient silent(server.target());
  const RawClient halfway(server.target());
  const RawClient deaf(server.target());
  const RawClient foreign(server.target());
  halfway.begin_step("half", 1'000'000'000);
  deaf.step(large);  // it never opens its window
  foreign.send("GET / HTTP/1.1\r\nHost: test\r\n\r\n");
  CHECK(is_serving(server));
  for (const RawClient* client : {&silent, &halfway, &deaf, &foreign}) CHECK(client->is_dropped());
}

TEST_CASE("a damaged request gets an error or an answer") {
  const TestServer server({.max_message_bytes = 1 << 20});
  BareClient client(server.target());
  const std::string request = step_request(client.open(sample_graph()), {{"x", random_floats({3})}}, "y");
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 600; ++trial) {
    std::string damaged = request.substr(0, trial % 4 == 0 ? random() % request.size() : request.size());
    if (!damaged.empty()) damaged[random() % damaged.size()] = static_cast<char>(random());
    constexpr std::array methods = {"RunStep",      "RunStep",     "ExtendSession", "PartialRunSetup",
                                    "MakeCallable", "RunCallable", "CreateSession"};
    const Status status = detail::status_of([&] { client.call(methods.at(trial % methods.size()), damaged); });
    if (status.ok()) continue;
    ++refused;
    CAPTURE(status.error()->what());
    REQUIRE((status.error()->code() != Code::unavailable && status.error()->code() != Code::unknown));
  }
  CHECK(refused > 300);
  CHECK_FALSE(client.call("RunStep", request).empty());
  check_error([&] { client.call("RunStep", "\x0a\x7f"); }, Code::invalid_argument, {"not the protobuf message"});
  check_error([&] { client.call("Dance", ""); }, Code::unimplemented, {"Dance"});
}

TEST_CASE("handles and versions are checked as TensorFlow checks them") {
  const TestServer server;
  BareClient client(server.target());
  const MessageWriter session = client.open(sample_graph());
  const auto with = [&](std::uint32_t number, int value) { return MessageWriter(session).integer(number, value); };
  const std::string stranger = MessageWriter().bytes(field::session_handle, "100% \xc3\xa9").finish();
  check_error([&] { client.call("RunStep", stranger); }, Code::aborted, {"no session \"100% \xc3\xa9\""});
  check_error([&] { client.call("CloseSession", stranger); }, Code::aborted, {"no session"});
  check_error([&] { client.call("ListDevices", stranger); }, Code::invalid_argument, {"no session"});
  CHECK_FALSE(client.call("ListDevices", "").empty());

  const std::string extension = with(field::ExtendRequest::current_graph_version, 0).finish();
  CHECK(detail::number_field(client.call("ExtendSession", extension), field::ExtendReply::new_graph_version) == 1);
  check_error([&] { client.call("ExtendSession", extension); }, Code::aborted, {"version 1", "version 0"});

  const std::string step = step_request(with(field::StepRequest::request_id, 7), {}, "half");
  client.call("RunStep", step);
  check_error([&] { client.call("RunStep", step); }, Code::aborted, {"twice"});

  const auto make_callable = [&](std::string_view fetch) {
    const std::string options = MessageWriter().bytes(field::CallableOptions::fetch, fetch).finish();
    return client.call("MakeCallable",
                       MessageWriter(session).bytes(field::MakeCallableRequest::options, options).finish());
  };
  check_error([&] { make_callable("nothing"); }, Code::invalid_argument, {"nothing"});
  REQUIRE(detail::number_field(make_callable("half"), field::MakeCallableReply::handle) == 0);
  const std::string callable = with(field::CallableRequest::handle, 0).finish();
  client.call("RunCallable", callable);
  for (int time = 0; time < 2; ++time) client.call("ReleaseCallable", callable);
  check_error([&] { client.call("RunCallable", callable); }, Code::invalid_argument, {"released"});
  for (int made = 0; made < 1024; ++made) make_callable("half");
  check_error([&] { make_callable("half"); }, Code::resource_exhausted, {"1024 callables"});
}

TEST_CASE("past a limit, the refusal names it and the client goes on") {
  const Model model(sample_graph());
  const auto send = [](const RemoteSession& session, Index floats) {
    session.run({{"x", Tensor(DType::float32, {floats})}}, {"y"});
  };
  SECTION("a message") {
    const TestServer server({.max_message_bytes = 100'000});
    const RemoteSession session(server.target(), model);
    check_error([&] { send(session, 5'000'000); }, Code::resource_exhausted, {"limit of 100000"});
    check_error([&] { session.run({{"x", random_floats({200, 1})}, {"more", random_floats({200})}}, {"z"}); },
                Code::resource_exhausted, {"the reply", "limit of 100000"});
    send(session, 20'000);
  }
  SECTION("all the messages") {
    const TestServer server({.max_buffered_bytes = 1'000'000});
    const RemoteSession session(server.target(), model);
    check_error([&] { send(session, 200'000); }, Code::resource_exhausted, {"limit of 500000"});
    {
      const RawClient first(server.target());
      const RawClient second(server.target());
      const auto is_full = [&] { return !detail::status_of([&] { send(session, 30'000); }).ok(); };
      for (const RawClient* hog : {&first, &second}) {
        hog->begin_step(std::string(60'000, 'a'), 400'000);
        for (int turn = 0; turn < 20; ++turn) send(session, 1);  // so that it has been read before the large one
      }
      CHECK(eventually(is_full));
      send(session, 100);
    }
    CHECK(eventually([&] { return detail::status_of([&] { send(session, 120'000); }).ok(); }));
  }
  SECTION("sessions") {
    const TestServer server({.max_sessions = 1});
    RemoteSession first(server.target(), model);
    check_error([&] { is_serving(server); }, Code::resource_exhausted, {"limit of 1 sessions"});
    first.close();
    CHECK(is_serving(server));
  }
  SECTION("connections") {
    const TestServer server({.max_connections = 1});
    const RemoteSession first(server.target(), Model(counting()));
    REQUIRE(server.reaches(0));
    std::stop_source stop;
    const Meanwhile step([&] { run_for_ever(first, {.stop_token = stop.get_token()}); });
    CHECK(server.reaches(1));
    check_error([&] { is_serving(server); }, Code::resource_exhausted, {"limit of 1 connections"});
    stop.request_stop();
  }
  SECTION("idle time") {
    const TestServer server({.max_sessions = 1, .idle_timeout = 500ms});
    const RemoteSession session(server.target(), Model(counting()));
    check_error([&] { run_for_ever(session, {.timeout = 800ms}); }, Code::deadline_exceeded, {});
    CHECK(session.run({}, {"zero"})[0].item<int>() == 0);
    CHECK(eventually([&] { return detail::status_of([&] { is_serving(server); }).ok(); }));
    std::this_thread::sleep_for(300ms);  // its connection goes too
    check_error([&] { session.run({}, {"zero"}); }, Code::aborted, {"idle for 0.5 s"});
  }
}

TEST_CASE("a session's variables are its own, and a client that expects to share them is told how") {
  const TestServer server;
  const Model model(sample_graph());
  const RemoteSession first(server.target(), model);
  first.run({}, {}, {"start"});
  first.run({{"x", Tensor::scalar(2.0F)}}, {}, {"train"});

  RemoteSession second(server.target(), model);
  check_error([&] { second.run({}, {"read"}); }, Code::failed_precondition, {"\"w\"", "--share-variables"});
  check_error([&] { second.prepare({.fetches = {"read"}}).run({}); }, Code::failed_precondition, {"--share-variables"});
  check_error([&] { second.partial_run({.fetches = {"read"}}).run({}, {"read"}); }, Code::failed_precondition,
              {"--share-variables"});
  second.extend(graph_of({of_floats("add", "AssignAddVariableOp", {"w", "half"})}));
  check_error([&] { second.run({}, {}, {"add"}); }, Code::not_found, {"--share-variables"});
  second.run({}, {}, {"start"});
  CHECK(first.run({}, {"read"})[0].item<float>() == 1);

  check_error([&] { RemoteSession(server.target(), model, {.isolated = false}); }, Code::failed_precondition,
              {"--share-variables", "ServerOptions::share_variables"});
  const Status isolated =
      detail::status_of([&] { RemoteSession(server.target(), model, {.isolated = true}).run({}, {"read"}); });
  REQUIRE_FALSE(isolated.ok());
  CHECK(isolated.error()->message().find("--share-variables") == std::string_view::npos);
}

TEST_CASE("a session's variables are freed when it is closed, or has been idle") {
  const bool expires = GENERATE(false, true);
  std::mutex mutex;
  std::weak_ptr<detail::SessionState> served;
  const TestServer server({.idle_timeout = expires ? 1s : 1h}, 4, [&](const AnySession& made) {
    const std::scoped_lock lock(mutex);
    served = detail::state_of(made);
  });
  RemoteSession session(server.target(), Model(sample_graph()));
  session.run({}, {}, {"start"});
  std::weak_ptr<void> variable;
  {
    const std::scoped_lock lock(mutex);
    const std::shared_ptr<detail::SessionState> state = served.lock();
    REQUIRE(state != nullptr);
    variable = state->resources().states->resources.all().begin()->second;
  }
  if (!expires) session.close();
  CHECK(eventually([&] { return variable.expired(); }));
}

TEST_CASE("a served graph touches only the files that are allowed") {
  const Model model = load_model(fixture("tf1"));  // whose init op reads an asset
  check_error([&] { RemoteSession(TestServer().target(), model); }, Code::permission_denied, {"note.txt"});

  const ScratchFolder folder;
  const TestServer server({.allow_read = {fixture("tf1")}, .allow_write = {folder.path()}});
  RemoteSession session(server.target(), model);
  CHECK(session.call("note", {}, {"text"})[0].item<std::string>() == "an asset");
  Graph writing = graph_of({placeholder("path", {}, DType::string), {"write", "WriteFile", {"path", "path"}}});
  writing.set_producer_version(model.graph().producer_version());
  session.extend(writing);
  const auto write = [&](const std::string& path) { session.run({{"path", Tensor::scalar(path)}}, {}, {"write"}); };
  write(folder / "mine");
  CHECK(bytes_of(folder / "mine") == folder / "mine");
  const ScratchFolder other;
  check_error([&] { write(other / "theirs"); }, Code::permission_denied, {"theirs"});
}

TEST_CASE("a server refuses options that it cannot honour") {
  check_error([] { TestServer({.listen = "0.0.0.0:0"}); }, Code::permission_denied, {"loopback", "allow_network"});
  check_error([] { TestServer({.listen = "2222"}); }, Code::invalid_argument, {"HOST:PORT"});
  check_error([] { TestServer({.allow_read = {fixture("absent")}}); }, Code::not_found, {"absent"});
  check_error([] { TestServer({.max_sessions = 0}); }, Code::invalid_argument, {"above 0"});
  const TestServer first;
  check_error([&] { TestServer({.listen = first.target().substr(7)}); }, Code::unavailable, {"in use"});
}

TEST_CASE("a server that shuts down finishes its steps, and one that is destroyed cuts them off") {
  TestServer server;
  const RemoteSession session(server.target(), Model(counting()));
  REQUIRE(server.reaches(0));
  SECTION("shutting down") {
    int count = 0;
    Meanwhile step([&] {
      count =
          session.run({{"limit", Tensor::scalar(3'000'000)}, {"step", Tensor::scalar(1)}}, {"count"})[0].item<int>();
    });
    CHECK(server.reaches(1));
    bool is_done = false;
    server.server().shut_down([&] { is_done = true; });
    step.finish();
    server.wait_until_out_of_work();
    CHECK(count == 3'000'000);
    CHECK(is_done);
  }
  SECTION("destroyed") {
    Meanwhile step([&] { run_for_ever(session); });
    CHECK(server.reaches(1));
    server.destroy();
    check_error([&] { step.finish(); }, Code::unavailable, {"lost"});
  }
  check_error([&] { run_for_ever(session); }, Code::unavailable, {"cannot connect"});
}

TEST_CASE("a server's trace has its calls and their steps, also with no thread but that of its io_context") {
  Trace trace;
  {
    const TestServer server({.trace = &trace}, 0);
    const RemoteSession session(server.target(), Model(sample_graph()));
    RunMetadata metadata;
    session.run({{"x", Tensor::scalar(1.0F)}}, {"y"}, {}, {.metadata = &metadata});
    CHECK(negated_by(session, 1) == -1);
  }
  std::map<std::string, int> counts;
  for (const TraceEvent& event : trace.events())
    ++counts[detail::format("{} {}", event.label->category, event.label->name)];
  CHECK(counts["remote CreateSession"] == 1);
  CHECK(counts["remote RunStep"] == 2);
  CHECK(counts["op y"] == 2);
  CHECK(counts["remote CloseSession"] == 1);
}

/// One of many clients. Catch's checks are not for threads, so it throws.
void work_for_a_while(const std::string& target, std::mt19937& random, std::atomic<long>& answers) {
  RemoteSession session(target, Model(sample_graph()), {.isolated = true});
  session.run({}, {}, {"start"});
  float w = 0;
  for (int step = 0; step < 30; ++step, answers += 2) {
    const auto goal = static_cast<float>(random() % 1000);
    session.run({{"x", Tensor::scalar(goal)}}, {}, {"train"});
    w += (goal - w) * 0.5F;
    const Tensor x = random_floats({static_cast<Index>(1U << random() % 15)}, random());
    const std::vector<Tensor> results = session.run({{"x", x}}, {"y", "read"});
    require(std::ranges::equal(results[0].values<float>(), x.values<float>(), {}, std::negate()), "y is wrong");
    require(results[1].item<float>() == w, "w is {}, not {}", results[1].item<float>(), w);
  }
}

// soak.sh runs this for a minute against `runnel serve`.
TEST_CASE("64 clients get only right answers, while others misbehave", "[soak]") {
  const AnyServer server;
  const std::chrono::seconds duration(setting("RUNNEL_SECONDS") != nullptr ? std::stoi(setting("RUNNEL_SECONDS")) : 1);
  const auto end = std::chrono::steady_clock::now() + duration;
  std::atomic<long> answers = 0;
  std::list<Meanwhile> clients;
  for (unsigned seed = 0; seed < 64; ++seed) {
    clients.emplace_back([&, seed] {
      std::mt19937 random(seed);
      do {
        work_for_a_while(server.target(), random, answers);
      } while (std::chrono::steady_clock::now() < end);
    });
  }
  const std::string endless = step_request(BareClient(server.target()).open(counting()), endless_feeds(), "count");
  std::mt19937 random(64);
  do {
    std::string noise(random() % 20'000, '\0');
    std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
    const RawClient vanishing(server.target());
    const RawClient stalling(server.target());
    const RawClient babbling(server.target());
    vanishing.step(endless);
    stalling.begin_step(noise, 1'000'000);
    babbling.step(noise);
    babbling.send(noise);
    RawClient(server.target()).send(noise);
    RawClient(server.target()).begin_step(noise, 4'000'000'000);
    std::this_thread::sleep_for(20ms);
  } while (std::chrono::steady_clock::now() < end);
  for (Meanwhile& client : clients) CHECK_NOTHROW(client.finish());
  if (setting("RUNNEL_SECONDS") != nullptr) std::cout << answers << " right answers\n";
}

}  // namespace
}  // namespace runnel::test

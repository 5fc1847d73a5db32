// How long a run goes on after it was asked to stop in the middle of one large op: the worst of several moments.
//
//     runnel_stopping [SIDE [OP]]    operands of SIDE x SIDE elements, by default 8192; all ops, or that one

#include "../test/support/long_ops.hpp"

#include <chrono>
#include <cstdio>
#include <stop_token>
#include <string>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

/// 0 if the run was over by then.
Milliseconds delay_of_stop(const runnel::Session<>& session, const std::vector<runnel::Feed>& feeds,
                           Clock::duration after) {
  const std::stop_source stop;
  Clock::time_point asked;
  Clock::time_point ended;
  {
    const std::jthread stopper([&] {
      std::this_thread::sleep_for(after);
      asked = Clock::now();
      stop.request_stop();
    });
    try {
      session.run(feeds, {}, {"tested"}, {.stop_token = stop.get_token()});
    } catch (const runnel::Error& error) {
      if (error.code() != runnel::Code::cancelled) throw;
    }
    ended = Clock::now();
  }
  return std::max<Milliseconds>(ended - asked, 0ms);
}

}  // namespace

int main(int argc, char** argv) try {
  for (const runnel::test::LongOp& op : runnel::test::long_ops(argc > 1 ? std::stol(argv[1]) : 8192)) {
    if (argc > 2 && op.op != argv[2]) continue;
    const std::vector<runnel::Tensor> inputs = op.inputs();
    std::vector<runnel::Feed> feeds;
    feeds.reserve(inputs.size());
    for (const runnel::Tensor& input : inputs) feeds.push_back({std::to_string(feeds.size()), input});
    const runnel::Session session(runnel::Model(runnel::test::graph_of_long_op(op, inputs)));
    Milliseconds worst{};
    for (const auto after : {10ms, 40ms, 150ms, 400ms}) worst = std::max(worst, delay_of_stop(session, feeds, after));
    std::printf("%8.1f ms  %s\n", worst.count(), op.label().c_str());
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

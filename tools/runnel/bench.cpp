// `runnel bench`.

#include "feeds.hpp"
#include "formatting.hpp"
#include "job.hpp"
#include "open_model.hpp"
#include "profile.hpp"
#include "progress.hpp"
#include "results.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <iostream>
#include <sstream>

namespace runnel::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int most_seconds = 3600;

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

double rounded(double value) { return std::round(value * 1000) / 1000; }

/// The peak resident memory, or 0 where there is no /proc. getrusage would give the peak of the process that started
/// this one, if that was larger.
double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return kilobytes / 1024;
}

/// Calls `run` for at least `seconds`, and at least `times` times.
template <class Run>
void repeat(double seconds, int times, const Run& run) {
  const Clock::time_point began = Clock::now();
  Progress progress;
  for (Index done = 0; done < times || microseconds_since(began) < seconds * 1e6; ++done) {
    run();
    progress.update(
        [&] { return fmt::format("timing: {} runs in {:.0f} s", done + 1, microseconds_since(began) / 1e6); });
  }
}

nlohmann::ordered_json rows_json(const std::vector<Profile::Row>& rows) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const Profile::Row& row : rows) {
    list.push_back({{"op", row.op},
                    {"steps", rounded(row.steps)},
                    {"us", rounded(row.microseconds)},
                    {"gflops", rounded(row.gflops())}});
    if (!row.node.empty()) list.back()["node"] = row.node;
  }
  return list;
}

void print(const nlohmann::ordered_json& report) {
  std::cout << "median        " << report["median_us"] << " us, of " << report["runs"] << " runs on "
            << report["instruction_set"].get<std::string>() << '\n'
            << "fastest       " << report["min_us"] << " us\n"
            << "99.9% within  " << report["p999_us"] << " us\n"
            << "first of them " << report["first_prepared_us"] << " us\n"
            << "first result  " << report["first_ms"] << " ms after opening the file\n"
            << "peak memory   " << report["peak_mb"] << " MB\n";
}

/// Calls `round` with the seconds and the runs that each line asks for.
void for_each_round(std::istream& requests, FunctionRef<void(double, int)> round) {
  for (std::string line; std::getline(requests, line);) {
    double seconds = 0;
    int runs = 0;
    require(std::istringstream(line) >> seconds >> runs && seconds >= 0 && seconds <= most_seconds && runs >= 1,
            "--rounds takes lines of seconds, from 0 to {}, and runs, at least 1, such as \"0.5 3\", but got {}",
            most_seconds, quote(line));
    round(seconds, runs);
  }
}

void time_model(const RunFlags& flags, const BenchFlags& timing, Trace* trace) {
  const Clock::time_point opened = Clock::now();
  const Model model = open_model_to_run(flags, trace);
  const double loading = microseconds_since(opened);
  std::vector<Feed> feeds = read_or_make_feeds(flags, model);  // which is not the model's time
  const Clock::time_point fed = Clock::now();
  const Job job(flags, model, std::move(feeds), trace);
  std::vector<Tensor> results = [&] {
    const Progress progress("running for the first time");
    return job.run();
  }();
  const double first = loading + microseconds_since(fed);
  const double peak = peak_megabytes();  // before the list of times adds to it

  std::vector<InputBuffer> inputs;
  for (const Feed& feed : job.feeds()) inputs.emplace_back(feed.value);
  const std::vector<OutputBuffer> outputs(results.begin(), results.end());
  const PreparedCall call = job.prepare();
  const auto time_round = [&](double seconds, int runs) {
    std::vector<double> times;
    repeat(seconds, runs, [&] {
      const Clock::time_point start = Clock::now();
      call.run(inputs, outputs, job.options());
      times.push_back(microseconds_since(start));
    });
    if (!flags.out.empty()) save(job.fetches(), results, flags.out);

    const double first_prepared = times.front();
    std::ranges::sort(times);
    nlohmann::ordered_json report = {{"median_us", rounded(times[times.size() / 2])},
                                     {"min_us", rounded(times.front())},
                                     {"p999_us", rounded(times[times.size() * 999 / 1000])},
                                     {"first_prepared_us", rounded(first_prepared)},
                                     {"first_ms", rounded(first / 1000)},
                                     {"peak_mb", std::round(peak * 10) / 10},
                                     {"runs", times.size()},
                                     {"threads", flags.threads},
                                     {"instruction_set", to_string(flags.instructions)}};
    // The profile comes from runs of its own, so that reading the clock at each step does not count in the figures
    // above.
    Profile profile;
    if (timing.profile) {
      RunMetadata metadata;
      RunOptions options = job.options();
      options.metadata = &metadata;
      options.trace = nullptr;
      repeat(seconds, runs, [&] {
        call.run(inputs, outputs, options);
        profile.add_run(metadata.step_stats);
      });
      report["ops"] = rows_json(profile.by_op());
      report["nodes"] = rows_json(profile.by_node());
    }
    if (timing.json) {
      std::cout << report.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
    } else {
      print(report);
      if (timing.profile) std::cout << profile.text();
    }
    std::cout.flush();
  };
  if (timing.rounds) {
    for_each_round(std::cin, time_round);
  } else {
    time_round(timing.seconds, flags.repeat);
  }
}

}  // namespace

void bench(const RunFlags& flags, const BenchFlags& timing) {
  require(timing.seconds >= 0 && timing.seconds <= most_seconds, "--seconds must be from 0 to {}, but is {}",
          most_seconds, timing.seconds);
  with_trace(flags, [&](Trace* trace) { time_model(flags, timing, trace); });
}

}  // namespace runnel::cli

// Times another runtime through its C API, so that Python adds nothing. compare_runners.py drives it.
//
// usage: PEER FOLDER
//
// It loads the model that FOLDER/job.json describes, with the feeds in FOLDER/feedN.bin. Then for each "SECONDS RUNS"
// on its standard input it times runs for at least that long and that often, writes the outputs to FOLDER/N.bin, and
// prints a line of JSON like that of `runnel bench --json`.

#include "peer.hpp"

#include <sys/prctl.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>

namespace {

using Clock = std::chrono::steady_clock;
using Path = std::filesystem::path;

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

/// Unlike getrusage's figure, this one owes nothing to the parent process.
double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kilobytes = 0; word == "VmHWM:" && status >> kilobytes) return kilobytes / 1024;
  }
  throw std::runtime_error("there is no VmHWM in /proc/self/status");
}

peer::Job read_job(const Path& folder) {
  const auto json = nlohmann::json::parse(peer::read_file(folder / "job.json"));
  peer::Job job{json.at("model"), json.at("tags"), {}, json.at("fetches"), json.at("threads")};
  for (const auto& feed : json.at("feeds")) {
    const Path file = folder / ("feed" + std::to_string(job.feeds.size()) + ".bin");
    job.feeds.push_back({feed.at("name"), {feed.at("dtype"), feed.at("shape"), peer::read_file(file)}});
  }
  return job;
}

/// When runs take seconds each, it settles for fewer of them.
double median_microseconds(peer::Runtime& runtime, double seconds, std::size_t runs) {
  std::vector<double> times;
  const double longest = std::max(seconds, 5.0);
  for (const Clock::time_point began = Clock::now();
       microseconds_since(began) < (times.size() < runs ? longest : seconds) * 1e6;) {
    const Clock::time_point start = Clock::now();
    runtime.run();
    times.push_back(microseconds_since(start));
  }
  std::ranges::sort(times);
  return times.at(times.size() / 2);
}

/// Returns their dtypes and shapes.
nlohmann::json save(const std::vector<peer::Array>& arrays, const Path& folder) {
  auto layouts = nlohmann::json::array();
  for (const peer::Array& array : arrays) {
    std::ofstream(folder / (std::to_string(layouts.size()) + ".bin"), std::ios::binary) << array.bytes;
    layouts.push_back({{"dtype", array.dtype}, {"shape", array.shape}});
  }
  return layouts;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: PEER FOLDER");
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // it is stopped between turns, and would never see its input end
  const Path folder = argv[1];
  peer::Job job = read_job(folder);

  const Clock::time_point opened = Clock::now();
  const std::unique_ptr<peer::Runtime> runtime = peer::load(job);
  runtime->run();
  nlohmann::json report = {{"first_ms", microseconds_since(opened) / 1000}, {"peak_mb", peak_megabytes()}};

  double seconds = 0;
  for (std::size_t runs = 0; std::cin >> seconds >> runs;) {
    report["median_us"] = median_microseconds(*runtime, seconds, runs);
    report["outputs"] = save(runtime->results(), folder);
    std::cout << report << '\n' << std::flush;
  }
  std::_Exit(0);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  std::_Exit(1);
}

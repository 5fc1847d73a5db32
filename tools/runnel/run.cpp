// `runnel run` and `runnel bench`.

#include "commands.hpp"
#include "endpoints.hpp"

#include <runnel/runnel.hpp>

#include <sys/resource.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <iostream>

namespace runnel::cli {
namespace {

std::string only_input(const std::vector<std::string>& inputs, const std::string& flag) {
  if (inputs.size() != 1) {
    std::vector<std::string> names(inputs.size());
    std::ranges::transform(inputs, names.begin(), printable);
    fail(Code::invalid_argument, "--feed {} needs the form NAME=FILE.npy; the model's inputs are {}",
         detail::quote(flag), names);
  }
  return inputs.front();
}

/// The feeds, with an empty name where a flag gives none.
std::vector<Feed> read_feeds(const RunFlags& flags) {
  std::vector<Feed> feeds;
  for (const std::string& flag : flags.feeds) {
    const std::size_t equals = flag.find('=');
    const bool named = equals != std::string::npos;
    feeds.push_back({named ? flag.substr(0, equals) : "", read_npy(named ? flag.substr(equals + 1) : flag)});
  }
  return feeds;
}

/// A model with its session and its request, ready to run again and again.
class Job {
 public:
  Job(const RunFlags& flags, std::vector<Feed> feeds)
      : model_(load_model(flags.model, flags.load)),
        signature_(flags.signature.empty() ? nullptr : &model_.signature(flags.signature)),
        session_(model_, SingleThreadedCpu(flags.instructions), InlineExecutor(), {.optimize = !flags.no_optimize}),
        feeds_(std::move(feeds)),
        fetches_(flags.fetches.empty() && flags.targets.empty() ? endpoints().fetches : flags.fetches),
        targets_(flags.targets) {
    for (std::size_t i = 0; i < feeds_.size(); ++i) {
      if (feeds_[i].name.empty()) feeds_[i].name = only_input(endpoints().feeds, flags.feeds[i]);
    }
    for (const std::string& node : flags.inits) run({}, {}, {node});
  }

  std::vector<Tensor> run() const { return run(feeds_, fetches_, targets_); }
  const std::vector<std::string>& fetches() const { return fetches_; }

 private:
  Request endpoints() const {
    return signature_ == nullptr ? detail::default_request(model_) : detail::whole_request(*signature_);
  }

  std::vector<Tensor> run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                          const std::vector<std::string>& targets) const {
    return signature_ == nullptr ? session_.run(feeds, fetches, targets)
                                 : session_.call(signature_->key, feeds, fetches, targets);
  }

  Model model_;
  const SignatureDef* signature_;  // null for the default one
  Session<> session_;
  std::vector<Feed> feeds_;
  std::vector<std::string> fetches_;
  std::vector<std::string> targets_;
};

void check(const RunFlags& flags) {
  require(flags.repeat >= 1, "--repeat must be at least 1, but is {}", flags.repeat);
  require(flags.threads >= 1, "--threads must be at least 1, but is {}", flags.threads);
  if (flags.threads > 1 || flags.executor != "inline") {
    fail(Code::unimplemented, "only --threads 1 and --executor inline are implemented");
  }
}

void save(const std::vector<Tensor>& results, const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    fail(Code::failed_precondition, "cannot make the folder {}: {}", detail::quote(folder.string()), error.message());
  }
  for (std::size_t i = 0; i < results.size(); ++i) write_npy(folder / (std::to_string(i) + ".npy"), results[i]);
}

double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

}  // namespace

void run(const RunFlags& flags) {
  check(flags);
  const Job job(flags, read_feeds(flags));
  for (int i = 1; i < flags.repeat; ++i) job.run();
  const std::vector<Tensor> results = job.run();
  if (!flags.out.empty()) {
    save(results, flags.out);
    return;
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Tensor& result = results[i];
    std::cout << detail::format("{}: {} {}\n{}\n", printable(job.fetches()[i]), result.dtype(), result.shape(), result);
  }
}

void bench(const RunFlags& flags, const BenchFlags& timing) {
  check(flags);
  require(timing.seconds >= 0 && timing.seconds <= 3600, "--seconds must be from 0 to 3600, but is {}", timing.seconds);
  using Clock = std::chrono::steady_clock;
  const auto microseconds_since = [](Clock::time_point start) {
    return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  };
  std::vector<Feed> feeds = read_feeds(flags);
  const Clock::time_point opened = Clock::now();
  const Job job(flags, std::move(feeds));
  std::vector<Tensor> results = job.run();
  const double first = microseconds_since(opened);
  const double peak = peak_megabytes();  // before the list of times adds to it

  std::vector<double> times;
  for (const Clock::time_point began = Clock::now();
       std::cmp_less(times.size(), flags.repeat) || microseconds_since(began) < timing.seconds * 1e6;) {
    const Clock::time_point start = Clock::now();
    results = job.run();
    times.push_back(microseconds_since(start));
  }
  if (!flags.out.empty()) save(results, flags.out);

  std::ranges::sort(times);
  const auto rounded = [](double value) { return std::round(value * 1000) / 1000; };
  const nlohmann::ordered_json report = {{"median_us", rounded(times[times.size() / 2])},
                                         {"min_us", rounded(times.front())},
                                         {"first_ms", rounded(first / 1000)},
                                         {"peak_mb", std::round(peak * 10) / 10},
                                         {"runs", times.size()},
                                         {"instruction_set", to_string(flags.instructions)}};
  if (timing.json) {
    std::cout << report.dump() << '\n';
    return;
  }
  std::cout << "median        " << report["median_us"] << " us, of " << times.size() << " runs on "
            << to_string(flags.instructions) << '\n'
            << "fastest       " << report["min_us"] << " us\n"
            << "first result  " << report["first_ms"] << " ms after opening the file\n"
            << "peak memory   " << report["peak_mb"] << " MB\n";
}

}  // namespace runnel::cli

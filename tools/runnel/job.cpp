// `runnel run`, and what `runnel bench` and `runnel compare` share with it.

#include "job.hpp"

#include "feeds.hpp"
#include "formatting.hpp"
#include "open_model.hpp"
#include "progress.hpp"
#include "results.hpp"

#include <runnel/io/output_file.hpp>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iostream>

namespace runnel::cli {

void check_flags(const RunFlags& flags) {
  require(flags.repeat >= 1, "--repeat must be at least 1, but is {}", flags.repeat);
  require(flags.threads >= 1 && flags.threads <= ThreadPool::max_threads,
          "--threads must be at least 1 and at most {}, but is {}", ThreadPool::max_threads, flags.threads);
  constexpr int most_seconds = 1'000'000'000;
  require(flags.timeout >= 0 && flags.timeout <= most_seconds, "--timeout must be from 0 to {} seconds, but is {}",
          most_seconds, flags.timeout);
}

Job::Job(const RunFlags& flags, Model model, std::vector<Feed> feeds, Trace* trace)
    : options_{.flush_denormals = flags.flush_denormals, .trace = trace, .trace_level = flags.trace_level},
      pool_(flags.threads),
      model_(std::move(model)),
      signature_(flags.signature.empty() ? nullptr : &model_.signature(flags.signature)),
      feeds_(std::move(feeds)),
      fetches_(flags.fetches.empty() && flags.targets.empty() ? endpoints().fetches : flags.fetches),
      targets_(flags.targets) {
  start_session(flags, trace);
  for (const std::string& node : flags.inits) run({}, {}, {node}, options_);
}

void Job::start_session(const RunFlags& flags, Trace* trace) {
  const Activity activity(trace, "start the session");
  const Options options{
      .optimize = !flags.no_optimize,
      .timeout = std::chrono::ceil<std::chrono::nanoseconds>(std::chrono::duration<double>(flags.timeout)),
      .soft_placement = !flags.strict_placement,
      .precision = flags.precision};
  if (flags.remote.empty()) {
    session_ = flags.program.make_session({flags, model_, pool_, options});
  } else {
    remote_ = remote_runner(flags, model_, options, trace);
  }
}

PreparedCall Job::prepare() const {
  CallSpec spec{{}, fetches_, targets_, signature_ == nullptr ? "" : signature_->key};
  for (const auto& [name, value] : feeds_) {
    spec.feeds.push_back({name, {value.shape().dims().begin(), value.shape().dims().end()}});
  }
  return session_.value().prepare(spec);
}

Graph Job::frozen_graph(const Request& request) const {
  return session_.value().optimized_graph(request, signature_ == nullptr ? "" : signature_->key);
}

Request Job::endpoints() const {
  return signature_ == nullptr ? default_request(model_) : default_request(*signature_);
}

std::vector<Tensor> Job::run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                             const std::vector<std::string>& targets, const RunOptions& options) const {
  return session_ ? run_in(*session_, signature_, feeds, fetches, targets, options)
                  : remote_(signature_, feeds, fetches, targets, options);
}

std::vector<Tensor> Job::run(std::vector<Placement>& placement) const {
  RunMetadata metadata;
  RunOptions options = options_;
  options.metadata = &metadata;
  options.output_placement = true;
  std::vector<Tensor> results = run(feeds_, fetches_, targets_, options);
  placement = std::move(metadata.placement);
  return results;
}

void with_trace(const RunFlags& flags, FunctionRef<void(Trace*)> work) {
  check_flags(flags);
  if (flags.trace.empty()) return work(nullptr);
  Trace trace;
  check_writable(flags.trace);
  try {
    work(&trace);
  } catch (...) {
    write_chrome_trace(flags.trace, trace);
    throw;
  }
  write_chrome_trace(flags.trace, trace);
  if (trace.dropped_events() == 0) return;
  std::cerr << "warning: the trace has the first " << Trace::default_max_events << " events, and leaves out "
            << trace.dropped_events() << '\n';
}

void run(const RunFlags& flags, const PrintFlags& printing) {
  const ResultPrinter printer(printing, flags.load.limits);
  if (flags.out.ends_with(".npz") && !std::filesystem::is_directory(flags.out)) check_writable(flags.out);
  with_trace(flags, [&](Trace* trace) {
    const Model model = open_model_to_run(flags, trace);
    const Job job(flags, model, read_feeds(flags, model), trace);
    std::vector<Placement> placement;
    const std::vector<Tensor> results = [&] {
      Progress progress("running");
      for (int done = 1; done < flags.repeat; ++done) {
        job.run();
        progress.update([&] { return fmt::format("run {} of {}", done + 1, flags.repeat); });
      }
      return flags.print_placement ? job.run(placement) : job.run();
    }();
    for (const auto& [node, op, device, reason] : placement) {
      std::cout << fmt::format("{}  {} ({}){}{}\n", device, quote_if_needed(node), op, reason.empty() ? "" : ": ",
                               reason);
    }
    if (!flags.out.empty()) save(job.fetches(), results, flags.out);
    if (flags.out.empty() || printing.json || printing.top > 0) printer.print(job.fetches(), results);
  });
}

}  // namespace runnel::cli

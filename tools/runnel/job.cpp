// `runnel run`, and what `runnel bench` and `runnel compare` share with it.

#include "job.hpp"

#include "formatting.hpp"

#include <runnel/io/output_file.hpp>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iostream>

namespace runnel::cli {
namespace {

std::string only_input(const std::vector<std::string>& inputs, const std::string& flag) {
  if (inputs.size() != 1) {
    std::vector<std::string> names(inputs.size());
    std::ranges::transform(inputs, names.begin(), quote_if_needed);
    fail(Code::invalid_argument, "--feed {} needs the form NAME=FILE.npy; the model's inputs are {}", quote(flag),
         names);
  }
  return inputs.front();
}

Model load(const RunFlags& flags, Trace* trace) {
  const Activity activity(trace, "load the model");
  // The model has this one session. Only one that may write files could save its weights.
  LoadOptions options = flags.load;
  options.keep_wide_weights = !options.allow_write.empty();
  return load_model(flags.model, options);
}

}  // namespace

void check_flags(const RunFlags& flags) {
  require(flags.repeat >= 1, "--repeat must be at least 1, but is {}", flags.repeat);
  require(flags.threads >= 1 && flags.threads <= ThreadPool::max_threads,
          "--threads must be at least 1 and at most {}, but is {}", ThreadPool::max_threads, flags.threads);
  constexpr int most_seconds = 1'000'000'000;
  require(flags.timeout >= 0 && flags.timeout <= most_seconds, "--timeout must be from 0 to {} seconds, but is {}",
          most_seconds, flags.timeout);
}

std::vector<Feed> read_named_tensors(const std::vector<std::string>& arguments) {
  std::vector<Feed> feeds;
  for (const std::string& flag : arguments) {
    const std::size_t equals = flag.find('=');
    const bool named = equals != std::string::npos;
    feeds.push_back({named ? flag.substr(0, equals) : "", read_npy(named ? flag.substr(equals + 1) : flag)});
  }
  return feeds;
}

Job::Job(const RunFlags& flags, std::vector<Feed> feeds, Trace* trace)
    : Job(flags, load(flags, trace), std::move(feeds), trace) {}

Job::Job(const RunFlags& flags, Model model, std::vector<Feed> feeds, Trace* trace)
    : options_{.flush_denormals = flags.flush_denormals, .trace = trace, .trace_level = flags.trace_level},
      pool_(flags.threads),
      model_(std::move(model)),
      signature_(flags.signature.empty() ? nullptr : &model_.signature(flags.signature)),
      feeds_(std::move(feeds)),
      fetches_(flags.fetches.empty() && flags.targets.empty() ? endpoints().fetches : flags.fetches),
      targets_(flags.targets) {
  start_session(flags, trace);
  for (std::size_t i = 0; i < feeds_.size(); ++i) {
    if (feeds_[i].name.empty()) feeds_[i].name = only_input(endpoints().feeds, flags.feeds[i]);
  }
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

void save(const std::vector<Tensor>& results, const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail(Code::failed_precondition, "cannot make the folder {}: {}", quote(folder), error.message());
  for (std::size_t i = 0; i < results.size(); ++i) {
    write_npy(std::filesystem::path(folder) / (std::to_string(i) + ".npy"), results[i]);
  }
}

void run(const RunFlags& flags) {
  with_trace(flags, [&](Trace* trace) {
    const Job job(flags, read_named_tensors(flags.feeds), trace);
    for (int i = 1; i < flags.repeat; ++i) job.run();
    std::vector<Placement> placement;
    const std::vector<Tensor> results = flags.print_placement ? job.run(placement) : job.run();
    for (const auto& [node, op, device, reason] : placement) {
      std::cout << fmt::format("{}  {} ({}){}{}\n", device, quote_if_needed(node), op, reason.empty() ? "" : ": ",
                               reason);
    }
    if (!flags.out.empty()) return save(results, flags.out);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Tensor& result = results[i];
      std::cout << fmt::format("{}: {} {}\n{}\n", quote_if_needed(job.fetches()[i]), result.dtype(), result.shape(),
                               result);
    }
  });
}

}  // namespace runnel::cli

// The runnel program: its flags, and how it fails.

#include "commands.hpp"

#include <runnel/core/error.hpp>

#include <CLI/CLI.hpp>

#include <iostream>
#include <map>
#include <new>

namespace {

using runnel::cli::RunFlags;

void add_model(CLI::App& command, std::string& model) {
  command.add_option("MODEL", model, "A frozen TensorFlow graph (a binary GraphDef)")->required()->type_name("FILE");
}

void add_run_flags(CLI::App& command, RunFlags& flags) {
  const auto repeatable = [&](const char* name, std::vector<std::string>& values, const char* type, const char* help) {
    command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
  };
  add_model(command, flags.model);
  repeatable("--feed", flags.feeds, "NAME=FILE.npy",
             "A value for a tensor; the name can go if the model has one input");
  repeatable("--fetch", flags.fetches, "NAME",
             "A tensor to compute, as node or node:index (default: the model's outputs)");
  repeatable("--target", flags.targets, "NODE", "A node to run without fetching anything from it");
  repeatable("--init", flags.inits, "NODE", "A node to run once beforehand, with no feeds");
  command.add_option("--out", flags.out, "Write the fetches there as 0.npy, 1.npy, ...")->type_name("DIR");
  command.add_option("--repeat", flags.repeat, "Run this many times in one session; the last run counts")
      ->type_name("N");
  command.add_option("--threads", flags.threads, "Busy threads; only 1 is implemented")->type_name("N");
  command.add_option("--executor", flags.executor, "Only inline is implemented")
      ->check(CLI::IsMember({"inline", "parallel"}));
  command.add_flag("--no-optimize", flags.no_optimize, "Run the graph as it is written: no folding, merging or fusion");

  std::map<std::string, runnel::InstructionSet> sets;
  for (const runnel::InstructionSet set : runnel::supported_instruction_sets()) sets.emplace(to_string(set), set);
  command
      .add_option_function<std::string>(
          "--instruction-set", [&flags, sets](const std::string& name) { flags.instructions = sets.at(name); },
          "The vector instructions to use (default: the fastest)")
      ->check(CLI::IsMember(sets));
}

void parse_and_run(int argc, char** argv) {
  CLI::App app("Runs TensorFlow graphs without TensorFlow.", "runnel");
  app.set_version_flag("--version", "runnel " RUNNEL_VERSION);
  app.footer("Start with `runnel inspect MODEL` to learn the names of a model's inputs and outputs.");
  app.require_subcommand(0, 1);
  RunFlags flags;
  runnel::cli::BenchFlags timing;

  CLI::App& run = *app.add_subcommand("run", "Run a model, and print or save the results");
  add_run_flags(run, flags);
  run.footer("Example:\n  runnel run model.pb --feed x=x.npy --fetch y --out results");

  CLI::App& bench = *app.add_subcommand("bench", "Time a model");
  add_run_flags(bench, flags);
  bench.get_option("--repeat")->description("Time at least this many runs");
  bench.add_option("--seconds", timing.seconds, "Time runs for at least this long (default: 1)")->type_name("S");
  bench.add_flag("--json", timing.json, R"(Print {"median_us": .., "first_ms": .., "peak_mb": .., ...})");
  bench.footer("Example:\n  runnel bench model.pb --feed x=x.npy --fetch y --json");

  CLI::App& inspect = *app.add_subcommand("inspect", "List a model's inputs, outputs and ops, and what is unsupported");
  add_model(inspect, flags.model);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    runnel::fail(runnel::Code::invalid_argument, "{}; see --help", error.what());
  }
  runnel::require(run || bench || inspect, "give a command: run, bench or inspect; see --help");
  if (run) runnel::cli::run(flags);
  if (bench) runnel::cli::bench(flags, timing);
  if (inspect) runnel::cli::inspect(flags.model);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    parse_and_run(argc, argv);
    if (!std::cout.flush()) runnel::fail(runnel::Code::unknown, "cannot write to standard output");
    return 0;
  } catch (const runnel::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
  } catch (const std::bad_alloc&) {
    std::cerr << "error: ResourceExhausted: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "error: Internal: " << error.what() << '\n';
  }
  return 1;
}

// The flags of the programs, and how they fail.

#include "commands.hpp"

#include <runnel/core/error.hpp>

#include <CLI/CLI.hpp>

#include <csignal>
#include <iostream>
#include <map>
#include <new>

namespace {

using runnel::cli::Program;
using runnel::cli::RunFlags;

void add_repeatable(CLI::App& command, const char* name, std::vector<std::string>& values, const char* type,
                    const char* help) {
  command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

CLI::Option* add_size(CLI::App& command, const char* name, auto& bytes, const char* help) {
  return command.add_option(name, bytes, help)->transform(CLI::AsSizeValue(false).description(""))->type_name("SIZE");
}

void add_model(CLI::App& command, std::string& model) {
  command
      .add_option("MODEL", model, "A SavedModel, a .tflite, GraphDef or .meta file, or a .zip, .tar or .tar.gz of one")
      ->required()
      ->type_name("PATH");
}

void add_directory_flags(CLI::App& command, runnel::LoadOptions& options) {
  const auto directories = [&](const char* name, std::vector<std::filesystem::path>& paths, const char* help) {
    command
        .add_option_function<std::vector<std::string>>(
            name, [&paths](const std::vector<std::string>& given) { paths.assign(given.begin(), given.end()); }, help)
        ->type_name("DIR")
        ->allow_extra_args(false);
  };
  directories("--allow-read", options.allow_read, "Let the model read the files in this directory");
  directories("--allow-write", options.allow_write, "Let the model read and write the files in this directory");
}

void add_limit_flags(CLI::App& command, runnel::Limits& limits) {
  const auto size = [&](const char* name, std::size_t& bytes, const char* help) {
    add_size(command, name, bytes, help)->group("Limits");
  };
  const auto count = [&](const char* name, auto& number, const char* help) {
    command.add_option(name, number, help)
        ->check(CLI::NonNegativeNumber.description(""))
        ->type_name("N")
        ->group("Limits");
  };
  size("--limit-tensor-bytes", limits.tensor_bytes, "Of one tensor (default: 8GB)");
  size("--limit-total-bytes", limits.total_bytes, "Of all that a session holds (default: 32GB)");
  size("--limit-repeated-bytes", limits.repeated_bytes, "Of the constants that repeat one value (default: 2GB)");
  count("--limit-rank", limits.rank, "Of a tensor (default: 254)");
  count("--limit-nested-calls", limits.nested_calls, "Inlined or recursive (default: 256)");
  count("--limit-nested-loops", limits.nested_loops, "Loops within loops (default: 12)");
  count("--limit-nodes", limits.nodes, "In a file, and in a plan (default: 2000000)");
}

void add_load_flags(CLI::App& command, runnel::LoadOptions& options) {
  command
      .add_option("--tags", options.tags, "The tags of the graph in a SavedModel (default: serve, or the only graph)")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option_function<std::string>(
          "--checkpoint", [&options](const std::string& path) { options.checkpoint = path; },
          "Restore the variables from this checkpoint")
      ->type_name("PREFIX");
  add_directory_flags(command, options);
  add_limit_flags(command, options.limits);
}

void add_device_flags(CLI::App& command, Program::Kind kind, runnel::cli::DeviceFlags& flags) {
  if (kind == Program::Kind::cpu) return;
  add_size(command, "--gpu-memory", flags.memory_limit, "Use no more than this on each GPU, such as 512MB");
  if (kind == Program::Kind::simulated) {
    command.add_option("--seed", flags.seed, "Decides the GPUs' delays, and --scatter (default: 1)")->type_name("N");
    command.add_flag("--scatter", flags.scatter, "Have each node ask for a device at random");
    return;
  }
  command.add_option("--gpus", flags.gpus, "CUDA's numbers for GPU:0, GPU:1 and so on (default: 0)")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag("--tf32", flags.allow_tf32, "Let float32 products round their inputs to 10 bits of mantissa");
}

void add_precision_flag(CLI::App& command, RunFlags& flags, const char* help) {
  std::map<std::string, runnel::Precision> precisions;
  for (const auto precision : {runnel::Precision::float32, runnel::Precision::bfloat16, runnel::Precision::int8}) {
    precisions.emplace(to_string(precision), precision);
  }
  command
      .add_option_function<std::string>(
          "--precision", [&flags, precisions](const std::string& name) { flags.precision = precisions.at(name); }, help)
      ->check(CLI::IsMember(precisions));
}

/// What the sessions of `run`, `bench` and `serve` are made with.
void add_session_flags(CLI::App& command, RunFlags& flags) {
  command.add_option("--threads", flags.threads, "Keep this many threads busy, the main one included (default: 1)")
      ->type_name("N");
  command
      .add_option("--executor", flags.executor, "With parallel, independent ops run side by side too (default: inline)")
      ->check(CLI::IsMember({"inline", "parallel"}));
  command.add_option("--trace", flags.trace, "Write a timeline that Perfetto opens")->type_name("FILE.json");
  add_device_flags(command, flags.program.kind, flags.devices);
  command.add_flag("--no-optimize", flags.no_optimize, "Run the graph as it is written: no folding, merging or fusion");
  add_precision_flag(command, flags, "Of the products and convolutions of a float32 model (default: float32)");

  std::map<std::string, runnel::InstructionSet> sets;
  for (const runnel::InstructionSet set : runnel::supported_instruction_sets()) sets.emplace(to_string(set), set);
  command
      .add_option_function<std::string>(
          "--instruction-set", [&flags, sets](const std::string& name) { flags.instructions = sets.at(name); },
          "The vector instructions to use (default: the fastest)")
      ->check(CLI::IsMember(sets));
}

void add_run_flags(CLI::App& command, RunFlags& flags) {
  add_model(command, flags.model);
  add_load_flags(command, flags.load);
  command.add_option("--signature", flags.signature, "The signature whose keys are names (default: serving_default)")
      ->type_name("KEY");
  add_repeatable(command, "--feed", flags.feeds, "NAME=VALUE",
                 "A .npy, .npz, CSV, JSON, PNG, JPEG, WAV or text file, or a literal such as [1,2]. The name can go if "
                 "the model has one input, or if the file names them");
  add_repeatable(command, "--fetch", flags.fetches, "NAME",
                 "An output key, node or node:index to compute (default: all the outputs)");
  add_repeatable(command, "--target", flags.targets, "NODE", "A node to run without fetching anything from it");
  add_repeatable(command, "--init", flags.inits, "NODE", "A node to run once beforehand, with no feeds");
  command
      .add_option("--out", flags.out, "Write the fetches to a folder as 0.npy, 1.npy, ..., or by name to a .npz file")
      ->type_name("PATH");
  command.add_option("--repeat", flags.repeat, "Run this many times in one session; the last run counts")
      ->type_name("N");
  add_session_flags(command, flags);
  command.add_option("--timeout", flags.timeout, "Fail any run that takes longer (default: no limit)")
      ->type_name("SECONDS");
  const std::map<std::string, runnel::TraceLevel> levels = {{"software", runnel::TraceLevel::software},
                                                            {"hardware", runnel::TraceLevel::hardware},
                                                            {"full", runnel::TraceLevel::full}};
  command
      .add_option_function<std::string>(
          "--trace-level", [&flags, levels](const std::string& name) { flags.trace_level = levels.at(name); },
          "From hardware on, the trace has a GPU's own kernels and copies too (default: software)")
      ->check(CLI::IsMember(levels));
  command.add_flag("--strict-placement", flags.strict_placement,
                   "Fail if a node cannot run on the device that it asks for");
  command.add_flag("--flush-denormals", flags.flush_denormals, "Treat subnormal numbers as zero");
}

void add_shape_flag(CLI::App& command, RunFlags& flags) {
  add_repeatable(
      command, "--shape", flags.shapes, "NAME=N,N,...",
      "The sizes of an input that has no feed, and so gets seeded values (default: a batch of 1, and 128 for others)");
}

void add_print_flags(CLI::App& run, runnel::cli::PrintFlags& printing) {
  run.add_flag("--json", printing.json, "Print one JSON object, with a member for each fetch")->excludes("--placement");
  CLI::Option* top =
      run.add_option("--top", printing.top, "Print only the highest scores of each row, with their classes")
          ->check(CLI::PositiveNumber.description(""))
          ->type_name("K");
  run.add_option("--labels", printing.labels, "Name those classes by the lines of this file")
      ->type_name("FILE")
      ->needs(top);
}

void add_remote_flags(CLI::App& run, RunFlags& flags) {
  CLI::Option* remote = run.add_option("--remote", flags.remote, "Run on a server: `runnel serve`, or TensorFlow's")
                            ->type_name("grpc://HOST:PORT")
                            ->check([](const std::string& target) { return target.empty() ? "it is empty" : ""; });
  // The server decides these for itself, or has no way to be asked for them.
  for (const char* local : {"--threads", "--executor", "--instruction-set", "--allow-read", "--allow-write",
                            "--placement", "--flush-denormals", "--precision"}) {
    remote->excludes(local);
  }
  const auto choose = [&flags](std::int64_t count) { flags.isolate = count > 0; };
  run.add_flag("--isolate,!--share", choose, "Share no variable with the server's other sessions, or all")
      ->needs(remote);
}

void add_compare_flags(CLI::App& command, RunFlags& flags, runnel::cli::CompareFlags& comparing, std::string& against) {
  add_run_flags(command, flags);
  add_shape_flag(command, flags);
  for (const char* unused : {"--target", "--out", "--repeat", "--trace", "--trace-level"})
    command.remove_option(command.get_option(unused));
  command
      .add_option("--against", against,
                  "The other setting, on the CPU: any of --no-optimize, --precision, --instruction-set, --threads, "
                  "--executor and "
                  "--flush-denormals (default: --no-optimize)")
      ->type_name("'FLAGS'");
  add_repeatable(command, "--expect", comparing.expected, "NAME=FILE.npy",
                 "A saved tensor to compare with, in place of that setting");
  command.get_option("--expect")->excludes("--against")->excludes("--fetch")->excludes("--shape");
  command
      .add_option("--tolerance", comparing.tolerance,
                  "The largest error of floats, over their largest size (default: 1e-4, or 2e-2 for half precision)")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("X");
}

/// The same run, in the setting that the text of `--against` gives.
RunFlags other_setting(const RunFlags& flags, const std::string& against) {
  RunFlags other;
  other.load = flags.load;
  other.signature = flags.signature;
  other.inits = flags.inits;
  other.timeout = flags.timeout;
  CLI::App setting;
  setting.set_help_flag();
  add_session_flags(setting, other);
  setting.remove_option(setting.get_option("--trace"));
  setting.add_flag("--flush-denormals", other.flush_denormals);
  try {
    setting.parse(against);
  } catch (const CLI::ParseError& error) {
    runnel::fail(runnel::Code::invalid_argument, "--against: {}; see --help", error.what());
  }
  return other;
}

void add_serve_flags(CLI::App& command, RunFlags& flags, runnel::cli::ServeFlags& serving) {
  runnel::remote::ServerOptions& options = serving.options;
  const auto size = [&](const char* name, auto& bytes, const char* help) { add_size(command, name, bytes, help); };
  const auto count = [&](const char* name, std::size_t& number, const char* help) {
    command.add_option(name, number, help)->check(CLI::Range(1, 1'000'000).description(""))->type_name("N");
  };
  const auto seconds = [&](const char* name, std::chrono::nanoseconds& time, const char* help) {
    const auto set = [&time](double given) {
      time = std::chrono::ceil<std::chrono::nanoseconds>(std::chrono::duration<double>(given));
    };
    command.add_option_function<double>(name, set, help)
        ->check(CLI::Range(0.001, 1e9).description(""))
        ->type_name("SECONDS");
  };
  command.add_option("--listen", options.listen, "Where to listen, such as 127.0.0.1:2222; port 0 is any free one")
      ->required()
      ->type_name("HOST:PORT");
  command.add_flag("--allow-network", options.allow_network,
                   "Let HOST be other than loopback. Anyone who can reach it can then run any graph");
  command.add_flag("--share-variables", options.share_variables,
                   "Let sessions share their variables by name, as TensorFlow's server does");
  add_directory_flags(command, flags.load);
  add_limit_flags(command, options.limits);
  command.add_option("--calls", serving.calls, "Work on this many calls at once; others wait (default: 16)")
      ->type_name("N");
  size("--max-message", options.max_message_bytes, "The largest request or reply (default: 1GB)");
  size("--max-buffered", options.max_buffered_bytes,
       "All the messages under way, half of it for one client (default: 4GB)");
  size("--max-memory", serving.max_memory,
       "All that the server allocates; 0 is no limit (default: 3/4 of the machine's)");
  count("--max-sessions", options.max_sessions, "The most sessions at once (default: 1024)");
  count("--max-connections", options.max_connections, "The most connections at once (default: 512)");
  seconds("--idle-timeout", options.idle_timeout, "Close a session that is unused for this long (default: 3600)");
  seconds("--stall-timeout", options.stall_timeout,
          "Drop a client that stops in mid-message for this long (default: 30)");
  add_session_flags(command, flags);
}

void add_inspect_flags(CLI::App& command, RunFlags& flags, runnel::cli::InspectFlags& outputs) {
  add_model(command, flags.model);
  add_load_flags(command, flags.load);
  command.add_option("--dot", outputs.dot, "Draw the steps of a run, in Graphviz's language")->type_name("FILE");
  CLI::Option* ir = command.add_flag("--ir", outputs.prints_ir, "Print the steps of a run, in the planner's own form");
  command.add_option("--after", outputs.last_pass, "Print them as they are after this pass (default: the last)")
      ->type_name("PASS")
      ->needs(ir);
  command.add_option("--shape", outputs.shapes, "The sizes of each feed in turn, for the passes that need them")
      ->type_name("N,N,...")
      ->delimiter(',')
      ->needs(ir);
  command.add_flag("--no-optimize", flags.no_optimize, "Show them as they are written: no folding, merging or fusion");
  add_precision_flag(command, flags, "Show them for this precision (default: float32)");
  command.add_option("--write-graph", outputs.graph, "Write the optimised, frozen GraphDef of a run")
      ->type_name("FILE");
  command.add_option("--signature", flags.signature, "The signature of that run (default: serving_default)")
      ->type_name("KEY");
  add_repeatable(command, "--feed", flags.feeds, "NAME", "An input of that run (default: all)");
  add_repeatable(command, "--fetch", flags.fetches, "NAME", "An output of that run (default: all)");
}

void add_kernels_flags(CLI::App& command, RunFlags& flags, runnel::cli::KernelsFlags& outputs) {
  add_model(command, flags.model);
  add_load_flags(command, flags.load);
  command.add_option("--signature", flags.signature, "Only for this signature (default: all)")->type_name("KEY");
  add_repeatable(command, "--feed", flags.feeds, "NAME", "An input of the run (default: all)");
  add_repeatable(command, "--fetch", flags.fetches, "NAME", "An output of the run (default: all)");
  add_repeatable(command, "--target", flags.targets, "NODE", "A node that the program runs too");
  add_precision_flag(command, flags, "Add the kernels that this precision needs (default: float32)");
  command.add_option("--namespace", outputs.name_space, "Of what the header declares (default: model)")
      ->type_name("NAME");
  command.add_option("--out", outputs.header, "Write the header there (default: standard output)")
      ->type_name("FILE.hpp");
  command.add_option("--source", outputs.source, "Write a source that compiles the kernels, in place of the header")
      ->type_name("FILE.cpp");
  command.add_option("--embed", outputs.embedding, "Write a source that holds the model, and defines load()")
      ->type_name("FILE.cpp");
  command.add_option("--depfile", outputs.dependencies, "List the model's files for Make or Ninja")
      ->type_name("FILE.d")
      ->needs("--out");
}

void parse_and_run(const Program& program, int argc, char** argv) {
  CLI::App app("Runs TensorFlow graphs without TensorFlow.", program.name);
  app.set_version_flag("--version", "runnel " RUNNEL_VERSION);
  app.footer("Start with `runnel inspect MODEL` to learn the names of a model's inputs and outputs.");
  app.require_subcommand(0, 1);
  RunFlags flags;
  flags.program = program;
  runnel::cli::PrintFlags printing;
  runnel::cli::BenchFlags timing;
  runnel::cli::CompareFlags comparing;
  std::string against = "--no-optimize";
  runnel::cli::InspectFlags outputs;
  runnel::cli::KernelsFlags generated;
  runnel::cli::ServeFlags serving;

  CLI::App& run = *app.add_subcommand("run", "Run a model, and print or save the results");
  add_run_flags(run, flags);
  run.add_flag("--placement", flags.print_placement, "List where each step ran, and why");
  add_print_flags(run, printing);
  add_remote_flags(run, flags);
  run.footer(
      "Examples:\n  runnel run my_model --feed photo.jpg --top 5 --labels labels.txt\n"
      "  runnel run my_model --feed 'x=[[1,2]]' --fetch y --out results.npz");

  CLI::App& bench = *app.add_subcommand("bench", "Time a model");
  add_run_flags(bench, flags);
  add_shape_flag(bench, flags);
  bench.get_option("--repeat")->description("Time at least this many runs");
  bench.add_option("--seconds", timing.seconds, "Time runs for at least this long (default: 1)")->type_name("S");
  bench.add_flag("--json", timing.json, R"(Print {"median_us": .., "first_ms": .., "peak_mb": .., ...})");
  bench.add_flag("--profile", timing.profile, "Also list the costliest ops and nodes, with their GFLOP/s");
  bench.add_flag("--rounds", timing.rounds, R"(Stay loaded, and report for each line "SECONDS RUNS" of the input)");
  bench.footer("Examples:\n  runnel bench my_model\n  runnel bench my_model --shape x=8,224,224,3 --threads 2 --json");

  CLI::App& compare = *app.add_subcommand("compare", "Compare a model's results in two settings, or with saved ones");
  add_compare_flags(compare, flags, comparing, against);
  compare.footer("Examples:\n  runnel compare my_model\n  runnel compare my_model --feed x.npy --expect y=y.npy");

  CLI::App& inspect =
      *app.add_subcommand("inspect", "List a model's signatures and ops and what is unsupported, or draw it");
  add_inspect_flags(inspect, flags, outputs);
  inspect.footer("Example:\n  runnel inspect my_model --dot graph.dot && dot -Tsvg graph.dot -o graph.svg");

  CLI::App& kernels = *app.add_subcommand("kernels", "Write the KernelSet that a model needs, as a header");
  add_kernels_flags(kernels, flags, generated);
  kernels.footer("Example:\n  runnel kernels my_model --namespace mine --out mine.hpp --embed mine.cpp");

  CLI::App& serve = *app.add_subcommand("serve", "Run graphs for remote sessions, TensorFlow's or Runnel's");
  add_serve_flags(serve, flags, serving);
  serve.footer("Example:\n  runnel serve --listen 127.0.0.1:2222");

  const CLI::App& ops = *app.add_subcommand("ops", "List the ops that Runnel implements, in Markdown");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    runnel::fail(runnel::Code::invalid_argument, "{}; see --help", error.what());
  }
  runnel::require(run || bench || compare || inspect || kernels || serve || ops,
                  "give a command: run, bench, compare, inspect, kernels, serve or ops; see --help");
  if (run) runnel::cli::run(flags, printing);
  if (bench) runnel::cli::bench(flags, timing);
  if (compare) {
    comparing.reference = other_setting(flags, against);
    runnel::cli::compare(flags, comparing);
  }
  if (inspect) runnel::cli::inspect(flags, outputs);
  if (kernels) runnel::cli::write_kernels(flags, generated);
  if (serve) runnel::cli::serve(flags, serving);
  if (ops) runnel::cli::list_ops();
}

}  // namespace

int runnel::cli::run_program(const Program& program, int argc, char** argv) {
  // A file that passes `ulimit -f` is then an error like a full disk, which leaves no half-written file behind.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  try {
    parse_and_run(program, argc, argv);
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

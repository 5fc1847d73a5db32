#include "shell.hpp"
#include "support/op_setup.hpp"
#include "support/programs.hpp"

#include <runnel/io/graph_def.hpp>
#include <runnel/io/npy.hpp>

#include <nlohmann/json.hpp>

#include <cmath>

namespace runnel::test {

TEST_CASE("runnel run prints the fetches, or saves them in order") {
  const Shell shell;
  CHECK(shell.runnel("run model --feed x=x.npy --fetch y").out == "y: float32 [1, 3]\n[[9.5, 8.5, 0]]\n");
  CHECK(shell.runnel("run model --feed x.npy --fetch y:0 --fetch dense/MatMul --no-optimize --out a/b").status == 0);
  CHECK(elements<float>(read_npy(shell.folder() / "a/b/0.npy")) == std::vector<float>{9.5, 8.5, 0});
  CHECK(elements<float>(read_npy(shell.folder() / "a/b/1.npy")) == std::vector<float>{9, 8, -9});
}

TEST_CASE("runnel compare says how far two settings are apart, and where they first part") {
  const Shell shell;
  CHECK(shell.runnel("compare model --feed x.npy --fetch y").out == "agrees  y: float32 [1, 3]: equal\n");
  CHECK(shell.runnel_sim("compare model --feed x.npy --fetch y --against ''").status == 0);
  check_has(shell.runnel("compare model --feed x.npy --against --fast").error,
            {"InvalidArgument: --against", "--fast"});
  check_has(shell.runnel("compare model --feed x.npy --against '--threads 0'").error, {"must be at least 1"});

  // Only the product of the two small numbers is subnormal.
  const Arguments one{{"x", DType::float32}};
  Graph graph = graph_of({placeholder("x"),
                          {"a", "Neg", {"x"}},
                          {"call", "PartitionedCall", {"a"}, {{"f", FunctionName{"shrink"}}}},
                          {"b", "Sqrt", {"call"}},
                          {"y", "Mul", {"b", "a"}}});
  graph.add_function(
      function_of("shrink", one, one, {"same:y:0"},
                  {{"size", "Abs", {"x"}}, {"tiny", "Square", {"size:y:0"}}, {"same", "Abs", {"tiny:y:0"}}}));
  write_graph_def(shell.folder() / "tiny.pb", graph);
  write_npy(shell.folder() / "small.npy", Tensor::of<float>({2}, {0, 1e-20F}));
  const auto [status, out, error] =
      shell.runnel("compare tiny.pb --feed small.npy --fetch a --fetch b --flush-denormals");
  CHECK(status == 1);
  check_has(out, {"agrees  a:", "DIFFERS b: float32 [2]: error 1, the most at [1]: 0 for 9.99",
                  "first part at call (PartitionedCall)", "Within it, at call/tiny (Square)"});
  check_has(error, {"OutOfRange: 1 of 2 tensors"});
}

TEST_CASE("the program takes a .tflite file") {
  const Shell shell;
  shell.folder().write("int8", bytes_of(fixture("../tflite/int8.tflite")));
  shell.folder().write("dynamic", bytes_of(fixture("../tflite/dynamic.tflite")));
  write_npy(shell.folder() / "bytes.npy", Tensor(DType::int8, {1, 128}));
  check_has(shell.runnel("run int8 --feed bytes.npy").out, {"output_0: int8 [1, 4]"});
  check_has(shell.runnel("inspect int8").out, {"in  x", "int8 [?, 128], scale ", "zero point", "_QLinearMatMul"});
  check_has(shell.runnel("kernels int8").out, {"runnel::ops::QLinearMatMul"});
  CHECK(shell.runnel("kernels int8").out.find("NarrowKernels") == std::string::npos);
  check_has(shell.runnel("kernels dynamic").out, {"runnel::NarrowKernels"});
}

TEST_CASE("runnel compare shows what a precision costs") {
  const Shell shell;
  write_graph_def(shell.folder() / "wide.pb", graph_of({placeholder("x"),
                                                        constant("w", random_floats({64, 64})),
                                                        {"a", "Neg", {"x"}},
                                                        {"product", "MatMul", {"a", "w"}},
                                                        {"y", "Tanh", {"product"}}}));
  write_npy(shell.folder() / "row.npy", random_floats({1, 64}, 2));
  check_has(shell.runnel("compare wide.pb --feed row.npy --precision int8").out,
            {"DIFFERS y", "first part at product (MatMul)"});
  CHECK(shell.runnel("compare wide.pb --feed row.npy --precision int8 --against '--precision bfloat16' --tolerance 0.1")
            .status == 0);
  check_has(shell.runnel("kernels wide.pb --precision int8").out, {"runnel::NarrowKernels"});
  check_has(shell.runnel("run wide.pb --feed row.npy --precision int4").error, {"InvalidArgument", "int4", "bfloat16"});
}

TEST_CASE("runnel compare checks saved tensors") {
  const Shell shell;
  const auto against = [&](const Tensor& y, const std::string& flags = "") {
    write_npy(shell.folder() / "y.npy", y);
    return shell.runnel("compare model --feed x.npy --expect y=y.npy " + flags);
  };
  CHECK(against(Tensor::of<double>({1, 3}, {9.5, 8.5, 1e-4})).status == 0);
  CHECK(against(Tensor::of<double>({1, 3}, {9.5, 8.5, 1e-4}), "--tolerance 0").status == 1);
  check_has(against(Tensor::of<float>({1, 3}, {10, 8.5, 0})).out,
            {"DIFFERS y: float32 [1, 3]: error 0.05, the most at [0, 0]: 9.5 for 10"});
  check_has(against(Tensor::of<float>({1, 3}, {9.5, std::nanf(""), 0}), "--tolerance 1e9").out,
            {"DIFFERS", "8.5 for nan"});
  check_has(against(Tensor::of<float>({3}, {9.5, 8.5, 0})).out, {"float32 [3] was expected"});
  check_has(against(Tensor::of<std::int32_t>({1, 3}, {9, 8, 0})).out, {"int32 [1, 3] was expected"});
  check_has(against(Tensor(DType::float32, {1, 3}), "--expect dense/MatMul=y.npy").out,
            {"the first is computed by dense/MatMul (MatMul)"});
  check_has(shell.runnel("compare model --feed x.npy --expect y.npy").error, {"NAME=FILE.npy"});

  write_graph_def(shell.folder() / "same.pb",
                  graph_of({placeholder("x", {3}, DType::string), {"y", "Identity", {"x"}}}));
  write_npy(shell.folder() / "words.npy", Tensor::of<std::string>({3}, {"a", "b", "c"}));
  write_npy(shell.folder() / "others.npy", Tensor::of<std::string>({3}, {"a", "x", "y"}));
  check_has(shell.runnel("compare same.pb --feed words.npy --expect y=others.npy").out,
            {R"(2 of 3 unequal, the first at [1]: "b" for "x")"});
}

TEST_CASE("runnel-sim reports its placement, keeps to a memory limit, and traces its GPUs") {
  const Shell shell;
  const std::string run = "run model --feed x.npy --fetch y ";
  // The model asks for GPU:3 of a worker.
  check_has(shell.runnel_sim(run + "--placement").out,
            {"CPU:0  _feed_0/_Send (_Send)\n",
             "GPU:0  dense/MatMul (MatMul): the device that it asks for is not there\n", "[[9.5, 8.5, 0]]"});
  check_has(shell.runnel(run + "--placement").out, {"CPU:0  dense/MatMul (MatMul)\n"});
  check_has(shell.runnel(run + "--strict-placement").error, {"error: InvalidArgument", "\"weights\"", "GPU:3"});
  check_has(shell.runnel_sim(run + "--scatter --seed 7 --no-optimize").out, {"[[9.5, 8.5, 0]]"});
  check_has(shell.runnel_sim(run + "--gpu-memory 100").error, {"error: ResourceExhausted", "limit of 100"});
  CHECK(shell.runnel_sim(run + "--gpu-memory 1MB --trace t.json --trace-level hardware").status == 0);
  check_has(bytes_of(shell.folder() / "t.json"), {"device_kernel", "device_copy", "GPU:0"});
  check_has(shell.runnel(run + "--scatter").error, {"error: InvalidArgument", "--scatter"});
}

TEST_CASE("runnel takes threads, writes a trace, and profiles") {
  const Shell shell;
  const std::string run = "model --feed x=x.npy --fetch y ";
  CHECK(shell.runnel("run " + run + "--threads 3 --executor parallel --timeout 60 --flush-denormals --trace t.json")
            .out == "y: float32 [1, 3]\n[[9.5, 8.5, 0]]\n");
  check_has(nlohmann::json::parse(bytes_of(shell.folder() / "t.json")).dump(), {"load the model", "dense/MatMul"});
  check_has(shell.runnel("bench " + run + "--seconds 0 --profile").out, {"GFLOP/s", "dense/MatMul (MatMul + BiasAdd"});
  const auto report = nlohmann::json::parse(shell.runnel("bench " + run + "--seconds 0 --profile --json").out);
  CHECK(report["nodes"][0]["node"] == "dense/MatMul");
  CHECK(report["p999_us"] >= report["median_us"]);
  check_has(shell.runnel("run " + run + "--trace no/folder.json").error, {"NotFound", "no/folder.json"});
  check_has(shell.runnel("run " + run + "--threads 100000").error, {"InvalidArgument", "--threads"});
  check_has(shell.runnel("run " + run + "--timeout nan").error, {"InvalidArgument", "--timeout"});
}

TEST_CASE("runnel run --timeout ends an endless loop, and the trace shows it") {
  const Shell shell;
  write_graph_def(shell.folder() / "loop", counting());
  write_npy(shell.folder() / "0.npy", Tensor::scalar(0));
  write_npy(shell.folder() / "1.npy", Tensor::scalar(1));
  const Shell::Result result =
      shell.runnel("run loop --feed limit=1.npy --feed step=0.npy --fetch count --timeout 0.02 --trace t.json");
  CHECK(result.status == 1);
  CHECK(result.error.starts_with("error: DeadlineExceeded"));
  check_has(bytes_of(shell.folder() / "t.json"), {"\"run\""});
}

TEST_CASE("runnel run takes a SavedModel's signatures, tags and checkpoints") {
  const Shell shell;
  std::filesystem::create_directory_symlink(fixture(""), shell.folder() / "saved");
  write_npy(shell.folder() / "five.npy", Tensor::of<float>({5}, {1, 1, 1, 1, 1}));
  CHECK(shell.runnel("run saved/tf2 --feed x.npy").out == "y: float32 [1, 2]\n[[2, 6]]\n");
  check_has(shell.runnel("run saved/tf1 --signature note").out, {"text: string []", "an asset"});
  for (const char* arguments :
       {"run --tags gpu,serve saved/tf1 --signature other --feed five.npy",
        "run saved/training/graph.pb --checkpoint saved/training --feed x=five.npy --fetch y"}) {
    check_has(shell.runnel(arguments).out, {"[1.5, 2.5, 3.5, 4.5, 5.5]"});
  }
  check_has(shell.runnel("run saved/tf2 --signature wrong").error, {"error: NotFound", "serving_default", "update"});
  check_has(shell.runnel("run saved/tf2 --tags train").error, {"error: NotFound", "serve"});
}

TEST_CASE("runnel run lets a model use the directories that it is told to") {
  const Shell shell;
  shell.folder().write("in/file", "contents");
  shell.folder().write("out/copy", "");
  shell.folder().write("copier/graph", R"(
    node { name: "from" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
           attr { key: "value" value { tensor { dtype: DT_STRING string_val: "in/file" } } } }
    node { name: "to" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
           attr { key: "value" value { tensor { dtype: DT_STRING string_val: "out/copy" } } } }
    node { name: "read" op: "ReadFile" input: "from" }
    node { name: "write" op: "WriteFile" input: ["to", "read"] })");
  check_has(shell.runnel("run copier/graph --target write --allow-write out").error, {"PermissionDenied", "in/file"});
  check_has(shell.runnel("run copier/graph --target write --allow-read .").error, {"PermissionDenied", "out/copy"});
  CHECK(shell.runnel("run --allow-read in --allow-write out copier/graph --target write").status == 0);
  CHECK(bytes_of(shell.folder() / "out/copy") == "contents");
}

TEST_CASE("runnel bench reports JSON") {
  const auto report =
      nlohmann::json::parse(Shell().runnel("bench model --feed x=x.npy --fetch y --json --seconds 0 --repeat 7").out);
  CHECK(report.at("runs").get<int>() == 7);
  for (const char* key : {"median_us", "first_ms", "peak_mb"}) CHECK(report.at(key).get<double>() > 0);
}

TEST_CASE("runnel bench times a round for each line of its input") {
  const Shell shell;
  shell.folder().write("rounds", "0 2\n0 5\nsoon\n");
  const auto [status, out, error] = shell.runnel("bench model --feed x=x.npy --fetch y --json --rounds <rounds");
  const std::size_t first_end = out.find('\n');
  CHECK(nlohmann::json::parse(out.substr(0, first_end)).at("runs").get<int>() == 2);
  CHECK(nlohmann::json::parse(out.substr(first_end)).at("runs").get<int>() == 5);
  CHECK(status == 1);
  check_has(error, {"InvalidArgument", "--rounds", "\"soon\""});
}

TEST_CASE("runnel inspect shows inputs, outputs and unsupported ops") {
  const std::string report = Shell().runnel("inspect model").out;
  check_has(report, {"x  float32 [?, 2]", "float32 [?, 3]", "MatMul"});
  check_has(report.substr(report.find("Unsupported")), {"FIFOQueueV2", "QueueDequeueV2"});
}

TEST_CASE("runnel inspect shows the dtypes that are not implemented") {
  const Shell shell;
  shell.folder().write("narrow", R"(
      node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
      node { name: "y" op: "Cast" input: "x" attr { key: "DstT" value { type: DT_INT4 } } })");
  check_has(shell.runnel("inspect narrow").out, {"Unsupported dtypes:\n  int4"});
  CHECK(shell.runnel("inspect model").out.find("Unsupported dtypes") == std::string::npos);
}

TEST_CASE("runnel inspect and runnel kernels see the ops inside a module from JAX") {
  const Shell shell;
  const Graph recorded = read_graph_def(fixture("../ops/xla_modules.pb"));
  const OpSetup setup = set_up_op(*recorded.find("XlaCallModule/image_layers_0"), Inputs::known_ranks);
  shell.folder().write("jax", serialize_graph_def(setup.graph));
  check_has(shell.runnel("inspect jax").out, {"runs as", "DepthwiseConv2dNative", "Softmax"});
  check_has(shell.runnel("kernels jax").out, {"runnel::ops::XlaCallModule", "runnel::ops::MaxPool"});
}

TEST_CASE("runnel inspect draws a run before and after optimising, and writes its graph") {
  const Shell shell;
  REQUIRE(shell.runnel("inspect model --fetch y --no-optimize --dot before.dot").status == 0);
  check_has(bytes_of(shell.folder() / "before.dot"), {"{ label=\"dense\"", "\"BiasAdd\\n[3]\"", "[?, 3]"});
  REQUIRE(shell.runnel("inspect model --fetch y --dot after.dot --write-graph small.pb").status == 0);
  check_has(bytes_of(shell.folder() / "after.dot"), {"MatMul + BiasAdd + Relu"});
  CHECK(shell.runnel("run small.pb --feed x.npy").out == "y: float32 [1, 3]\n[[9.5, 8.5, 0]]\n");
}

TEST_CASE("a name stays text in a drawing") {
  const Shell shell;
  shell.folder().write("odd", R"(node { name: "a\"]; b\\&lt;\n/y" op: "Wa\"rp" })");
  REQUIRE(shell.runnel("inspect odd --dot odd.dot").status == 0);
  check_has(bytes_of(shell.folder() / "odd.dot"), {R"(label="Wa\\\"rp")", R"(tooltip="a\\\"]; b\\\\&amp;lt;\\n/y")"});
}

TEST_CASE("runnel kernels lists the ops that a run needs, with their types") {
  const Shell shell;
  const Shell::Result result = shell.runnel("kernels model --feed x --fetch y --namespace net");
  check_has(result.out, {"namespace net {", "runnel::Only<runnel::ops::MatMul, runnel::DType::float32>", "ops::Relu"});
  CHECK(result.error.empty());
  CHECK(shell.runnel("kernels model --feed x --fetch dense/MatMul").out.find("Relu") == std::string::npos);
}

TEST_CASE("runnel kernels writes code that has only public names") {
  const Shell shell;
  REQUIRE(shell.runnel("kernels model --fetch y --out net.hpp --source kernels.cpp --embed net.cpp").status == 0);
  for (const char* file : {"net.hpp", "kernels.cpp", "net.cpp"}) {
    check_has(bytes_of(shell.folder() / file), {"namespace model {"});
    CHECK(bytes_of(shell.folder() / file).find("detail") == std::string::npos);
  }
}

TEST_CASE("runnel kernels warns of an unknown op, and writes none of a file's words as code") {
  const Shell shell;
  shell.folder().write("odd", R"(node { name: "x */ evil" op: "Warp>; evil" }
                                 node { name: "y" op: "Tanh" input: "x */ evil" })");
  const Shell::Result result = shell.runnel("kernels odd --embed odd.cpp");
  check_has(result.error, {"warning", "Warp"});
  check_has(result.out, {"ops::Tanh"});
  CHECK(result.out.find("evil") == std::string::npos);
  for (const char* name : {"'a{'", "1a", "runnel"}) {
    check_has(shell.runnel(detail::format("kernels odd --namespace {}", name)).error, {"InvalidArgument", "namespace"});
  }
}

TEST_CASE("docs/ops.md is what runnel ops prints") {
  const bool is_current = Shell().runnel("ops").out == bytes_of(RUNNEL_TEST_DIR "/../docs/ops.md");
  CHECK(is_current);
}

TEST_CASE("runnel explains itself") {
  const Shell shell;
  check_has(shell.runnel("--help").out, {"run", "bench", "inspect"});
  check_has(shell.runnel("run --help").out, {"--feed", "NAME=VALUE", "Example"});
}

TEST_CASE("runnel fails with the code's name, and exits with 1") {
  const Shell shell;
  const auto check_fails = [&](std::string_view arguments, std::string_view code, std::string_view cause) {
    const Shell::Result result = shell.runnel(arguments);
    CAPTURE(arguments, result.error);
    CHECK(result.status == 1);
    CHECK(result.error.starts_with(detail::format("error: {}: ", code)));
    check_has(result.error, {cause});
  };
  check_fails("", "InvalidArgument", "--help");
  check_fails("run model --fech y", "InvalidArgument", "--fech");
  check_fails("run absent", "NotFound", "absent");
  check_fails("run model --fetch y", "InvalidArgument", "needs a feed");
  check_fails("run model --fetch dequeue", "NotFound", "FIFOQueueV2");
  check_fails("run model --feed x=x.npy --fetch y --repeat 0", "InvalidArgument", "--repeat");
  check_fails("run model --feed x=x.npy --fetch y --out x.npy", "FailedPrecondition", "x.npy");
}

}  // namespace runnel::test

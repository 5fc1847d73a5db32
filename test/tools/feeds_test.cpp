// What the program takes for an input, and what it makes if it gets nothing.

#include "shell.hpp"
#include "support/graphs.hpp"

#include <runnel/io/graph_def.hpp>

#include <nlohmann/json.hpp>

namespace runnel::test {
namespace {

/// Runs models that give back what they are fed.
class Echo : public Shell {
 public:
  struct Input {
    std::string name;
    DType dtype;
    PartialShape shape;
  };

  Echo(DType dtype, PartialShape shape) : Echo({{"x", dtype, std::move(shape)}}) {}

  explicit Echo(const std::vector<Input>& inputs) {
    Graph graph;
    for (const auto& [name, dtype, shape] : inputs) {
      graph.add({name, "Placeholder", {}, {{"dtype", dtype}, {"shape", shape}}});
      graph.add({name + "_again", "Identity", {name}});
    }
    write_graph_def(folder() / "echo.pb", graph);
  }

  /// The first output as JSON, or else the error.
  std::string fed(std::string_view argument) const {
    const auto [status, out, error] = runnel(detail::format("run echo.pb --json --feed '{}'", argument));
    return status == 0 ? nlohmann::json::parse(out).front().dump() : error;
  }

  std::string fed(const std::string& file, std::string_view bytes) const {
    folder().write(file, bytes);
    return fed(file);
  }
};

/// With one sample of each of two channels in each frame.
std::string stereo_wav(int format, int bits, std::string_view samples) {
  const auto field = [](std::size_t value, int bytes) {
    return std::string(reinterpret_cast<const char*>(&value), bytes);
  };  // NOLINT(*-reinterpret-cast)
  const std::size_t frame = bits / 4;
  return "RIFF" + field(36 + samples.size(), 4) + "WAVEfmt " + field(16, 4) + field(format, 2) + field(2, 2) +
         field(8000, 4) + field(8000 * frame, 4) + field(frame, 2) + field(bits, 2) + "data" +
         field(samples.size(), 4) + std::string(samples);
}

}  // namespace

TEST_CASE("the program converts numbers to the input's dtype, unless a value would not fit") {
  const Echo floats(DType::float32, {-1});
  write_npy(floats.folder() / "doubles.npy", Tensor::of<double>({2}, {0.1, -4}));
  write_npy(floats.folder() / "longs.npy", Tensor::of<Index>({2}, {1, 300}));
  CHECK(floats.fed("doubles.npy") == "[0.1,-4]");
  CHECK(floats.fed("x=longs.npy") == "[1,300]");
  CHECK(floats.fed(R"(["NaN", "-Infinity", 1e-60, true])") == R"(["NaN","-Infinity",0,1])");
  check_has(floats.fed("[0, 1e39]"), {"InvalidArgument", "\"x\"", "1e+39", "at [1] does not fit float32"});
  check_has(Echo(DType::float16, {}).fed("70000"), {"does not fit float16"});

  const Echo bytes(DType::uint8, {-1});
  write_npy(bytes.folder() / "longs.npy", Tensor::of<Index>({2}, {1, 300}));
  check_has(bytes.fed("longs.npy"), {"\"longs.npy\"", "the value 300 at [1] does not fit uint8"});
  CHECK(bytes.fed("[255, 2.0]") == "[255,2]");
  for (const char* wrong : {"[-1]", "[0.5]", R"(["NaN"])"}) check_has(bytes.fed(wrong), {"does not fit uint8"});
  CHECK(Echo(DType::int64, {}).fed("x=-9223372036854775807") == "-9223372036854775807");
  check_has(Echo(DType::int64, {}).fed("9223372036854775808"), {"does not fit int64"});
  CHECK(Echo(DType::boolean, {2}).fed("[true, 0]") == "[true,false]");
  check_has(Echo(DType::boolean, {}).fed("2"), {"does not fit bool"});
  CHECK(Echo(DType::complex64, {}).fed("2") == "[2,0]");
}

TEST_CASE("a path may hold an equals sign, and a missing file is not taken for text") {
  const Echo echo(DType::float32, {-1});
  write_npy(echo.folder() / "lr=0.1.npy", Tensor::of<float>({1}, {7}));
  write_npy(echo.folder() / "0.1.npy", Tensor::of<float>({1}, {8}));
  for (const char* argument : {"lr=0.1.npy", "./lr=0.1.npy", "x=lr=0.1.npy"}) CHECK(echo.fed(argument) == "[7]");
  check_has(echo.fed("x=absent.npy"), {"NotFound", "absent.npy"});
  const Echo text(DType::string, {});
  CHECK(text.fed(R"("a=b")") == R"("a=b")");
  check_has(text.fed("x=hello"), {"NotFound", "to feed it as text"});
}

TEST_CASE("a CSV file gives the same table however it was saved") {
  const Echo echo(DType::float32, {-1, 2});
  using namespace std::string_literals;
  for (const std::string& text : {"1.5,-2\n3,4000\n"s, "1.5,-2\n3,4e3"s, "a,b\r\n1.5,-2\r\n\r\n,\r\n3,4000\r\n"s,
                                  "\xef\xbb\xbf"
                                  "1,5;-2\r3;4000\r"s,
                                  "\"1,5\",\"-2\"\n 3 , +4000 \n"s,
                                  "gr\xf6\xdf"
                                  "e\tb\n1,5\t-2\n3\t4000\n"s,
                                  "sep=;\n1,5;-2;;\n3;4000;;\n"s, "# a b\n1.5  -2\n  3 4000\n"s,
                                  ",a,b\n0,1.5,-2\n1,3,4000\n"s, ",0,1\n0,1.5,-2\n1,3,4000\n"s,
                                  "\xff\xfe"
                                  "1\0.\0"
                                  "5\0\t\0-\0"
                                  "2\0\n\0"
                                  "3\0\t\0"
                                  "4\0e\0"
                                  "3\0"s}) {
    CAPTURE(text);
    CHECK(echo.fed("table.csv", text) == "[[1.5,-2],[3,4000]]");
  }
  CHECK(Echo(DType::float32, {-1}).fed("column.csv", "my length\n1,5\n2,25\n") == "[1.5,2.25]");
  CHECK(Echo(DType::float32, {-1}).fed("wide.csv", "w,x\n1,2\n3,4\n") == "[2,4]");
  CHECK(Echo(DType::int32, {-1, 2, 2}).fed("rows.txt", "0 1 2 3\n") == "[[[0,1],[2,3]]]");
}

TEST_CASE("a CSV file that could mean two things, or nothing, is refused with the cause") {
  const Echo echo(DType::float32, {-1, 2});
  check_has(echo.fed("t.csv", "1,2\n\n3\n"), {"\"t.csv\"", "row 3 has 1 cells, but row 1 has 2"});
  check_has(echo.fed("t.csv", "a,b\n1,2\n3,\n"), {"row 3, column 2: an empty cell"});
  check_has(echo.fed("t.csv", "1,n/a\n3,4\n"), {"row 1, column 2: \"n/a\" is not a number"});
  check_has(echo.fed("t.csv", "\"1,234\",2\n"), {"\"1,234\" could be a decimal one or separate thousands"});
  check_has(echo.fed("t.csv", "1.234;2,5\n"), {"both \"2,5\" and \"1.234\""});
  check_has(echo.fed("t.csv", "0,1\n0.5,0.25\n"), {"could be data or the header"});
  check_has(echo.fed("t.csv", "a,b\n#N/A,2\n3,4\n"), {"row 2, column 1: \"#N/A\""});
  check_has(echo.fed("t.csv", "a,b\n"), {"no rows of data"});
  check_has(echo.fed("t.csv", "\n"), {"no rows"});
  check_has(Echo(DType::float32, {-1}).fed("t.csv", "1,5\n2,5\n"), {"if those commas are decimal ones"});
}

TEST_CASE("lines of text are strings") {
  const Echo echo(DType::string, {-1, 1});
  CHECK(echo.fed("lines.txt",
                 "\xef\xbb\xbf"
                 "a, \"b\"\r\n\r\nü\r\n\r\n") == R"([["a, \"b\""],[""],["ü"]])");
  check_has(echo.fed("lines.txt", "\xfc\n"), {"not UTF-8"});
  CHECK(echo.fed("table.csv", "id,x\n1,\"a,\nb\"\n") == R"([["a,\nb"]])");
}

TEST_CASE("JSON, .npz and CSV files feed several inputs by their names") {
  const Echo echo({{"a", DType::int32, {-1}}, {"b", DType::string, {-1}}});
  const std::string both = "{\"a_again\": [1, 2], \"b_again\": [\"x\", \"y\"]}\n";
  echo.folder().write("in.json", R"({"b": ["x", "y"], "a": [1, 2], "a_again": [5, 6]})");
  echo.folder().write("in.csv", "b;unused;a\nx;;1\ny;;2\n");
  REQUIRE(echo.runnel("run echo.pb --feed in.json --fetch a --fetch b --out in.npz").status == 0);
  for (const char* file : {"in.json", "in.csv", "in.npz"})
    CHECK(echo.runnel(detail::format("run echo.pb --json --feed {}", file)).out == both);
  check_has(echo.fed("[1]"), {"NAME=FILE", "[a, b]"});
  check_has(echo.fed(R"({"c": 1, "d": 2})"), {"the keys [c, d], but none of [a, b]"});

  const Echo one(DType::float32, {-1, -1});
  CHECK(one.fed("serving.json", R"({"instances": [[1], [2]]})") == "[[1],[2]]");
  check_has(one.fed("[[1], [2, 3]]"), {"differ in length"});
  check_has(one.fed("[[1], [null]]"), {"null"});
  check_has(one.fed("[[1,"), {"not JSON", "column"});
  check_has(one.fed("deep.json", std::string(100'000, '[') + std::string(100'000, ']')), {"more than 254 deep"});
}

TEST_CASE("a picture gets a batch axis, and is neither resized nor scaled") {
  const std::string jpeg = bytes_of(fixture("baseline.jpg"));
  const auto pixels = [&](DType dtype, const PartialShape& shape, const std::string& bytes) {
    const Echo echo(dtype, shape);
    echo.folder().write("picture", bytes);
    REQUIRE(echo.runnel("run echo.pb --feed picture --out out").error == "");
    return read_npy(echo.folder() / "out/0.npy");
  };
  const Tensor stored = pixels(DType::uint8, {-1, -1, 3}, jpeg);
  const Tensor batch = pixels(DType::float32, {-1, -1, -1, 3}, jpeg);
  CHECK(batch.shape() == Shape{1, stored.shape()[0], stored.shape()[1], 3});
  CHECK(std::ranges::equal(batch.values<float>(), stored.values<std::uint8_t>()));
  CHECK(pixels(DType::uint8, {-1, stored.shape()[0], stored.shape()[1]}, jpeg).shape()[0] == 1);
  CHECK(pixels(DType::string, {-1}, jpeg).item<std::string>() == jpeg);
  const std::string png = bytes_of(RUNNEL_TEST_DIR "/../examples/fashion/pictures/bag.png");
  CHECK(pixels(DType::float32, {1, -1, -1, 1}, png).shape().back() == 1);
  check_has(Echo(DType::float32, {-1, 999, 999, 3}).fed("a.jpg", jpeg), {"[?, 999, 999, 3]", "resize it"});
}

TEST_CASE("a sound is the same in each of WAV's formats") {
  using namespace std::string_view_literals;
  const Echo echo(DType::float32, {-1, -1, 2});
  CHECK(echo.fed("a.wav", stereo_wav(1, 16, "\0\x40\0\x80"sv)) == "[[[0.5,-1]]]");
  CHECK(echo.fed("a.wav", stereo_wav(1, 24, "\0\0\x40\0\0\x80"sv)) == "[[[0.5,-1]]]");
  CHECK(echo.fed("a.wav", stereo_wav(3, 32, "\0\0\0\x3f\0\0\x80\xbf"sv)) == "[[[0.5,-1]]]");
  CHECK(Echo(DType::int16, {-1, 2}).fed("a.wav", stereo_wav(1, 16, "\0\x40\0\x80"sv)) == "[[16384,-32768]]");
  check_has(Echo(DType::float32, {-1, 16000}).fed("a.wav", stereo_wav(1, 16, "\0\x40\0\x80"sv)),
            {"2 channels", "mix it"});
  check_has(echo.fed("a.wav", stereo_wav(1, 16, "").substr(0, 20)), {"DataLoss", "WAV"});
}

TEST_CASE("bench and compare make the inputs that they lack, and say which") {
  const Echo echo(
      {{"ids", DType::int32, {-1, -1}}, {"x", DType::float32, {-1, 3}}, {"is_training", DType::boolean, {}}});
  check_has(echo.runnel("compare echo.pb").error, {"ids is int32 [1, 128] of zeros and ones", "--shape",
                                                   "x is float32 [1, 3] of random numbers", "bool [] of false"});
  const std::string bench =
      "bench echo.pb --seconds 0 --fetch x_again --fetch ids_again --shape x=2,3 --feed 'ids=[[4]]' --out ";
  CHECK(echo.runnel(bench + "first").error.find("ids") == std::string::npos);
  REQUIRE(echo.runnel(bench + "second").status == 0);
  const Tensor made = read_npy(echo.folder() / "first/0.npy");
  CHECK(made.shape() == Shape{2, 3});
  CHECK(made.values<float>()[0] != made.values<float>()[1]);
  CHECK(difference(made, read_npy(echo.folder() / "second/0.npy")) == "");
  check_has(echo.runnel("bench echo.pb --shape y=1").error, {"\"y=1\" is for none", "ids"});
  check_has(echo.runnel("bench echo.pb --shape x=2x3").error, {"sizes such as"});
  check_has(echo.runnel("bench echo.pb --shape x=99999999999,3").error, {"ResourceExhausted"});

  const Echo free(DType::float32, PartialShape::unknown());
  check_has(free.runnel("bench echo.pb").error, {"--shape x=", "needs a feed"});
  CHECK(free.runnel("bench echo.pb --seconds 0 --shape 2,2").status == 0);
}

TEST_CASE("an error names an input by the signature's key") {
  const Shell shell;
  const std::string run = "run '" RUNNEL_TEST_DIR "/../examples/fashion/model' ";
  for (const char* feed : {"", "--feed x.npy", R"(--feed '["a"]')"}) {
    const std::string error = shell.runnel(run + feed).error;
    check_has(error, {"InvalidArgument", "\"images\""});
    CHECK(error.find("serving_default_") == std::string::npos);
  }
}

TEST_CASE("runnel run aligns its columns, ranks scores, and keeps text as text") {
  const Echo echo(DType::float32, {-1, 3});
  const std::string run = "run echo.pb --feed '[[1, 20.5, 3], [-100, 2, 7]]' ";
  CHECK(echo.runnel(run).out == "x_again: float32 [2, 3]\n[[   1, 20.5, 3],\n [-100,    2, 7]]\n");
  echo.folder().write("labels.txt",
                      "\xef\xbb\xbf"
                      "cat\r\n\"dog\"\r\nfox\r\n\r\n");
  CHECK(echo.runnel(run + "--top 1").out ==
        "x_again: float32 [2, 3]\nrow  class  score\n  0      1  20.5\n  1      2  7\n");
  check_has(echo.runnel(run + "--top 9 --labels labels.txt").out,
            {"  1      2  7      fox\n", "  1      0  -100   cat\n"});
  const auto top = nlohmann::json::parse(echo.runnel(run + "--top 2 --labels labels.txt --json").out);
  CHECK(top["x_again"][0].dump() ==
        R"([{"class":1,"label":"\"dog\"","score":20.5},{"class":2,"label":"fox","score":3}])");
  echo.folder().write("labels.txt", "cat\ndog\n");
  check_has(echo.runnel(run + "--top 1 --labels labels.txt").error, {"each of the 2 labels", "[2, 3]"});

  const Echo text(DType::string, {-1});
  write_npy(text.folder() / "bytes.npy", Tensor::of<std::string>({2}, {"\"}\n", "\xff!"}));
  CHECK(text.fed("bytes.npy") == R"(["\"}\n",{"hex":"ff21"}])");
}

TEST_CASE("progress is shown on a terminal, and nowhere else") {
  const Shell shell;
  const std::string bench = "bench model --feed x.npy --fetch y --seconds 0.6";
  CHECK(shell.runnel(bench).error == "");
  shell.command("script --quiet --return --command \"" RUNNEL_PROGRAM " " + bench + "\" screen </dev/null");
  check_has(bytes_of(shell.folder() / "screen"), {"loading the model", "timing: ", "\x1b[Kmedian"});
}

}  // namespace runnel::test

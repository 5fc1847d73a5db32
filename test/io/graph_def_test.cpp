#include "support/checks.hpp"
#include "support/kernels.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/io/graph_def.hpp>

#include <limits>

namespace runnel::test {
namespace {

using namespace std::string_view_literals;

Tensor run_dense(const Graph& graph) {
  return run_graph(graph, {{"x", Tensor::of<float>({1, 2}, {1, 2})}}, {"y"}).results[0];
}

}  // namespace

TEST_CASE("a graph runs with device strings, dead nodes, stripped defaults or no version") {
  for (const char* name : {"dense.pb", "stripped.pb", "producer0.pb"}) {
    CAPTURE(name);
    CHECK(elements<float>(run_dense(read_graph_def(fixture(name)))) == std::vector<float>{9.5, 8.5, 0});
  }
  CHECK(read_graph_def(fixture("stripped.pb")).find("dense/MatMul")->attributes.find("transpose_a") == nullptr);
}

TEST_CASE("a placeholder's scalar shape means a scalar only after version 21") {
  Graph graph = read_graph_def(fixture("producer0.pb"));
  CHECK(graph.producer_version() == 0);
  graph.set_producer_version(22);
  check_error([&] { run_dense(graph); }, Code::invalid_argument, {"[]"});
}

TEST_CASE("a model's file can have any name") {
  const ScratchFolder folder;
  for (const char* name : {"model", "model.onnx", "mödel 1.pbtxt", "saved_model.pb"}) {
    CAPTURE(name);
    CHECK(run_dense(load_model(folder.write(name, bytes_of(fixture("dense.pb")))).graph()).size() == 3);
  }
}

TEST_CASE("constants are read in both of TensorFlow's encodings") {
  const Graph graph = read_graph_def(fixture("constants.pb"));
  const auto value = [&](const std::string& name) { return graph.find(name)->attributes.get<Tensor>("value"); };
  for (const DType dtype : detail::element_dtypes) {
    if (!dtypes::numbers.contains(dtype)) continue;
    const auto threes = dispatch<dtypes::numbers, Tensor>(
        dtype, []<class T>() { return Tensor::of<T>({4}, std::vector<T>(4, static_cast<T>(3.0F))); });
    CHECK(difference(value(to_string(dtype) + "/repeated"), threes) == "");
    CHECK(difference(value(to_string(dtype) + "/whole"), threes) == "");
  }
  using Limits = std::numeric_limits<std::int64_t>;
  CHECK(elements<bool>(value("bool")) == std::vector{true, false});
  CHECK(elements<std::string>(value("string")) == std::vector<std::string>{std::string("a\0b"sv), ""});
  CHECK(elements<std::int64_t>(value("extremes")) == std::vector{Limits::min(), Limits::max()});
}

TEST_CASE("a foreign file is named for what it is") {
  const auto check_file = [](const char* name, std::string_view what) {
    check_error([&] { load_model(fixture(name)); }, Code::invalid_argument, {name, what});
  };
  check_error([] { read_graph_def(fixture("model.tflite")); }, Code::invalid_argument,
              {"a TFLite model", "load_model"});
  check_file("model.h5", "an HDF5 file");
  check_file("model.keras", "a .keras archive");
  check_file("plain.npy", "a NumPy array");

  const auto check_bytes = [](std::string_view bytes, std::string_view what) {
    check_error([&] { parse_graph_def(bytes); }, Code::invalid_argument, {what});
  };
  check_bytes("\x08\x08\x12\x04test\x3a\x03\x12\x01g\x42\x02\x10\x11", "an ONNX model");
  check_bytes("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS pointer");
  check_bytes("<!DOCTYPE html>\n<html></html>\n", "a text file");
  check_bytes("", "empty");
  check_error([] { load_model(fixture("absent.pb")); }, Code::not_found, {"absent.pb"});
}

TEST_CASE("a truncated graph is refused, or lacks whole nodes") {
  const std::string bytes = bytes_of(fixture("dense.pb"));
  check_error([&] { parse_graph_def(bytes.substr(0, 100)); }, Code::data_loss, {"truncated"});
  // The format cannot show a cut between two fields.
  std::size_t accepted = 0;
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    try {
      parse_graph_def(bytes.substr(0, size));
      ++accepted;
    } catch (const Error& error) {
      CHECK((error.code() == Code::data_loss || size < 4));
    }
  }
  CHECK(accepted <= parse_graph_def(bytes).nodes().size() + 1);
}

TEST_CASE("a damaged graph runs or fails with an Error") {
  const std::string bytes = bytes_of(fixture("stripped.pb"));
  int refused = 0;
  for (std::size_t position = 0; position < bytes.size(); ++position) {
    for (const int flipped : {0x01, 0x08, 0x80}) {
      std::string damaged = bytes;
      damaged[position] = static_cast<char>(damaged[position] ^ flipped);
      try {
        run_dense(parse_graph_def(damaged));
      } catch (const Error& error) {
        CHECK(error.code() != Code::internal);
        ++refused;
      }
    }
  }
  CHECK(refused > 0);
}

}  // namespace runnel::test

#include "../../detail/formats/tensorflow/record_frame.hpp"
#include "support/checks.hpp"
#include "support/datasets.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/data.hpp>

#include <nlohmann/json.hpp>

namespace runnel::test {
namespace {

using data::Compression;
using data::Feature;

/// Three Examples that test/fixtures/make_datasets.py wrote.
std::filesystem::path example_file(Compression compression) {
  const char* const ending = compression == Compression::none ? "" : (compression == Compression::gzip ? ".gz" : ".zz");
  return RUNNEL_TEST_DIR "/fixtures/datasets/examples.tfrecord" + std::string(ending);
}

Index label_of(const std::string& record) {
  return parse_example(record, Feature{"label", DType::int64})[0].item<Index>();
}

TEST_CASE("TensorFlow's records are read, however they are compressed") {
  const Compression compression = GENERATE(Compression::none, Compression::gzip, Compression::zlib);
  const std::string bytes = bytes_of(example_file(compression));
  const ScratchFolder folder;
  const auto files = records(
      {example_file(compression), folder.write("empty", ""), folder.write("twice", bytes + bytes)}, compression);
  CHECK(transcript(files.map(label_of)) == "-1 0 1 -1 0 1 -1 0 1");
}

TEST_CASE("A record may be empty, or larger than what is read at once") {
  std::string large(700'001, 'a');
  large[400'000] = 'b';
  std::string bytes;
  for (const std::string& record : {std::string(), large, std::string("end")}) detail::append_record(bytes, record);
  const ScratchFolder folder;
  data::Iterator iterator = data::records({folder.write("file", bytes)}).iterate();
  CHECK(iterator.next() == "");
  CHECK((iterator.next() == large));
  CHECK(iterator.next() == "end");
  CHECK(!iterator.next());
}

TEST_CASE("Any changed or missing byte is DataLoss with the file and the record's offset, and the next file is read") {
  std::string bytes;
  for (const char* record : {"one", "two"}) detail::append_record(bytes, record);
  const std::size_t second = bytes.size() / 2;
  const ScratchFolder folder;
  const std::filesystem::path whole = folder.write("whole", bytes);
  for (std::size_t position = second + 1; position < bytes.size(); ++position) {
    std::string changed = bytes;
    changed[position] ^= 4;
    for (const std::string& damaged : {changed, bytes.substr(0, position)}) {
      data::Iterator iterator = data::records({folder.write("damaged", damaged), whole}).iterate();
      CHECK(iterator.next() == "one");
      check_error([&] { iterator.next(); }, Code::data_loss, {"offset 19 of", "/damaged\""});
      CHECK(iterator.next() == "one");
    }
  }
}

TEST_CASE("A damaged gzip file is DataLoss, and never gives a wrong record") {
  const std::string bytes = bytes_of(example_file(Compression::gzip));
  const ScratchFolder folder;
  const auto read = [&](const std::string& contents) {
    Index expected = -1;
    for (const Index label : records({folder.write("bad", contents)}, Compression::gzip).map(label_of).iterate()) {
      CHECK(label == expected++);
    }
  };
  for (std::size_t size = 1; size < bytes.size(); size += 3) {
    check_error([&] { read(bytes.substr(0, size)); }, Code::data_loss, {"offset", "/bad\"", "ends too soon"});
  }
  for (const std::size_t position : {std::size_t{0}, bytes.size() / 2, bytes.size() - 6}) {
    std::string changed = bytes;
    changed[position] ^= 4;
    check_error([&] { read(changed); }, Code::data_loss, {"offset", "/bad\""});
  }
}

TEST_CASE("A file that is missing, of another compression or of a false length says so") {
  const ScratchFolder folder;
  const auto first = [](const std::filesystem::path& path, Compression compression = Compression::none) {
    records({path}, compression).iterate().next();
  };
  check_error([&] { first(folder / "absent"); }, Code::not_found, {"absent"});
  check_error([&] { first(example_file(Compression::gzip)); }, Code::data_loss, {"offset 0", "compressed with gzip"});
  check_error([&] { first(example_file(Compression::none), Compression::gzip); }, Code::data_loss, {"decompressed"});

  std::string header;
  detail::append_record_number(header, std::uint64_t{1} << 62U);
  detail::append_record_number(header, detail::Crc32c().add(header).masked());
  check_error([&] { first(folder.write("huge", header)); }, Code::data_loss, {"ends inside"});
}

TEST_CASE("An Example's features have a fixed shape, a free length or a fallback") {
  data::Iterator examples = data::records({example_file(Compression::none)}).iterate();
  const auto parse = [](const std::string& record) {
    return parse_example(record, Feature{"points", DType::float32, {unknown_dim, 2}},
                         Feature{"name", DType::string, {}, Tensor::scalar<std::string>("none")});
  };
  const auto [no_points, name] = parse(examples.next().value());
  CHECK(no_points.shape() == Shape{0, 2});
  CHECK(name.item<std::string>() == "n0");
  const std::string record = examples.next().value();
  const auto [points, fallback] = parse(record);
  CHECK(difference(points, Tensor::of<float>({1, 2}, {0, 0.5F})) == "");
  CHECK(fallback.item<std::string>() == "none");

  const auto refused = [&](const Feature& feature, std::string_view part) {
    check_error([&] { parse_example(record, feature); }, Code::invalid_argument, {feature.key, part});
  };
  refused({"name", DType::string}, "lacks");
  refused({"label", DType::float32}, "but is int64");
  refused({"label", DType::int32}, "cannot be int32");
  refused({"points", DType::float32, {3}}, "has 2 values");
  refused({"points", DType::float32, {1, unknown_dim}}, "first dimension");
  refused({"label", DType::int64, {}, Tensor::scalar(1.0F)}, "fallback of float32");
  check_error([] { label_of("\x0a\x7f"); }, Code::invalid_argument, {"not a serialised Example"});
}

// The conformance step of .ci/run sets the variable.
TEST_CASE("The records in the folder RUNNEL_RECORDS hold what its examples.json says", "[.records]") {
  const char* const variable = std::getenv("RUNNEL_RECORDS");  // NOLINT(concurrency-mt-unsafe): there is one thread
  REQUIRE(variable != nullptr);
  const std::filesystem::path folder = variable;
  const nlohmann::json about = nlohmann::json::parse(bytes_of(folder / "examples.json"));
  REQUIRE(!about.at("compression").empty());
  for (const auto& [file, compression] : about.at("compression").items()) {
    CAPTURE(file);
    std::size_t count = 0;
    for (const std::string& record :
         records({folder / file}, compression == "GZIP" ? Compression::gzip : Compression::none).iterate()) {
      CHECK(record.size() == about.at("record_bytes").at(count));
      const nlohmann::json& example = about.at("examples").at(count++);
      for (const auto& feature : about.at("kinds").items()) {
        const auto check = [&]<class T>(const std::vector<T>& absent) {
          CAPTURE(count, feature.key());
          const auto [values] = parse_example(record, Feature{feature.key(), dtype_of<T>, {unknown_dim}});
          CHECK(elements<T>(values) == example.value(feature.key(), absent));
        };
        if (feature.value() == "int64_list") check(std::vector<Index>());
        if (feature.value() == "float_list") check(std::vector<float>());
        if (feature.value() == "bytes_list") check(std::vector<std::string>());
      }
    }
    CHECK(count == about.at("examples").size());
  }
}

}  // namespace
}  // namespace runnel::test

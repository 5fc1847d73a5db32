// The targets that only read a file.

#include "../../detail/data/line_reader.hpp"
#include "../../detail/data/record_reader.hpp"
#include "../../detail/formats/protobuf/message.hpp"
#include "../../detail/formats/protobuf/message_writer.hpp"
#include "../../detail/formats/tensorflow/checkpoint.hpp"
#include "../../detail/formats/tensorflow/record_frame.hpp"
#include "../../detail/formats/tensorflow/snappy.hpp"
#include "../../detail/formats/tensorflow/sorted_table.hpp"
#include "../../detail/formats/tensorflow/text_format.hpp"
#include "support/op_setup.hpp"
#include "target.hpp"

#include <runnel/data/example.hpp>
#include <runnel/detail/ops/wav.hpp>
#include <runnel/detail/text/regex.hpp>
#include <runnel/runnel.hpp>

#include <cstdlib>

namespace runnel::fuzz {
namespace {

/// What has been read must be something that can be written, and read again to the same graph.
void read_graph(std::string_view input) {
  const std::string written = serialize_graph_def(parse_graph_def(input, limits));
  std::string again;
  attempt([&] { again = serialize_graph_def(parse_graph_def(written, {.nodes = limits.nodes})); });
  if (again.size() != written.size()) std::abort();
}

void read_text(std::string_view input) {
  attempt([&] { detail::text_to_wire(input, detail::Proto::checkpoint_state); });
  load_model_from_memory(input, {.limits = limits});
}

Seeds text_seeds() {
  Seeds seeds = fixtures_ending_in(".pbtxt");
  seeds.push_back(fixture("files/training/checkpoint"));
  for (const std::string& text : Seeds(seeds)) seeds.push_back(text.substr(0, text.find("\n}\n", 600) + 3));
  return seeds;
}

void read_saved_model(std::string_view input) {
  static const std::string index = fixture("files/tf2/variables/variables.index");
  static const std::string data = fixture("files/tf2/variables/variables.data-00000-of-00001");
  load_model_from_memory({{"saved_model.pb", input},
                          {"assets/note.txt", "note"},
                          {"variables/variables.index", index},
                          {"variables/variables.data-00000-of-00001", data}},
                         {.limits = limits});
}

Seeds saved_model_seeds() {
  Seeds seeds = fixtures_ending_in("saved_model.pb");
  seeds.push_back(fixture("files/training/model-3.meta"));
  return seeds;
}

/// Checksums would stop nearly every change, so an input is a message with the parts that they are computed for.
struct CheckpointParts {
  enum : std::uint8_t { entry = 1, shard, raw_index, raw_block };
};

std::string index_around(std::string_view block) {
  std::string file;
  const auto add = [&](std::string_view bytes) {
    std::string handle;
    for (const std::size_t number : {file.size(), bytes.size()}) protozero::add_varint_to_buffer(&handle, number);
    const std::string stored = std::string(bytes) + '\0';
    file.append(stored).append(detail::bytes_of_number(detail::Crc32c().add(stored).masked()));
    return handle;
  };
  const std::string handle = add(block);
  const std::string restarts("\0\0\0\0\1\0\0\0", 8);
  std::string footer = add(restarts);
  footer += add(std::string{0, 1, static_cast<char>(handle.size()), 'z'} + handle + restarts);
  footer.resize(40);
  return file.append(footer).append(detail::sorted_table_magic);
}

void read_all_tensors(std::string_view index, std::span<const std::string_view> shards) {
  const auto open = [&](const std::string& path) {
    if (path.ends_with(".index")) return detail::InputFile::in_memory(index);
    return detail::InputFile::in_memory(shards[path.find("-00001-of") != std::string::npos ? shards.size() - 1 : 0]);
  };
  detail::LoadBudget budget(limits);
  const detail::Checkpoint checkpoint("c", open, [](std::string_view /*name*/) { return true; }, &budget);
  for (const auto& entry : detail::BundleIndex::parse(index).entries) {
    attempt([&] { to_string(checkpoint.read(entry.first)); });
  }
}

void read_checkpoint(std::string_view input) try {
  std::vector<std::string_view> shards = detail::repeated_field(input, CheckpointParts::shard);
  if (shards.empty()) shards.emplace_back();
  attempt([&] { read_all_tensors(detail::bytes_field(input, CheckpointParts::raw_index), shards); });
  attempt([&] { read_all_tensors(index_around(detail::bytes_field(input, CheckpointParts::raw_block)), shards); });
  detail::SortedTable table;
  for (const std::string_view bytes : detail::repeated_field(input, CheckpointParts::entry)) {
    table.emplace(detail::MapEntry(bytes).key, detail::MapEntry(bytes).value);
  }
  detail::BundleIndex index = detail::BundleIndex::parse(detail::serialize_sorted_table(table));
  for (auto& [name, entry] : index.entries) {
    const std::string_view shard = shards[entry.shard == 1 ? shards.size() - 1 : 0];
    if (entry.dtype_number == static_cast<int>(DType::string) || entry.offset > shard.size()) continue;
    entry.checksum = detail::Crc32c().add(shard.substr(entry.offset, entry.size)).masked();
  }
  read_all_tensors(index.serialize(), shards);
} catch (const protozero::exception&) {  // NOLINT(bugprone-empty-catch): in the message around the parts
}

Seeds checkpoint_seeds() {
  const std::vector<std::vector<std::string>> checkpoints = {
      {"files/tensors/saved", ".data-00000-of-00002", ".data-00001-of-00002"},
      {"files/training/model-3", ".data-00000-of-00001"},
      {"files/tf2/variables/variables", ".data-00000-of-00001"}};
  Seeds seeds;
  for (const std::vector<std::string>& names : checkpoints) {
    const std::string index = fixture(names[0] + ".index");
    detail::MessageWriter shards;
    for (const std::string& ending : std::span(names).subspan(1))
      shards.bytes(CheckpointParts::shard, fixture(names[0] + ending));
    const std::string data = shards.finish();
    detail::MessageWriter entries;
    for (const auto& [key, value] : detail::parse_sorted_table(index)) {
      entries.bytes(CheckpointParts::entry, detail::MessageWriter().bytes(1, key).bytes(2, value).finish());
    }
    seeds.push_back(data + entries.finish());
    seeds.push_back(data + detail::MessageWriter().bytes(CheckpointParts::raw_index, index).finish());
    // The first block ends with its restarts, before the checksum and the empty block of metadata.
    const std::size_t block_size = index.rfind(std::string("\0\0\0\0\1\0\0\0\0\xc0\xf2\xa1\xb0", 13)) - 5;
    seeds.push_back(data +
                    detail::MessageWriter().bytes(CheckpointParts::raw_block, index.substr(0, block_size)).finish());
  }
  return seeds;
}

void read_snappy(std::string_view input) {
  if (detail::snappy_uncompress(input).size() > detail::snappy_most_growth * input.size()) std::abort();
}

/// Literals of both forms, and copies with offsets of one, two and four bytes.
Seeds snappy_seeds() {
  using namespace std::string_literals;
  return {"\x03\x08xyz"s, "\x46\xf0\x45"s + std::string(70, 'x'),
          "\x0e\x04xy\x05\x02\x0e\x03\x00\x0b\x05\x00\x00\x00"s};
}

Seeds records_in(std::string_view file, data::Compression compression) {
  detail::RecordReader reader(detail::InputFile::in_memory(file), "records", compression, detail::MemoryBudget(limits));
  Seeds records;
  while (const std::optional<std::string> record = reader.next()) records.push_back(*record);
  return records;
}

void read_lines(std::string_view file, data::Compression compression, detail::LineRules rules) {
  detail::LineReader reader(detail::InputFile::in_memory(file), "lines", compression, rules,
                            detail::MemoryBudget(limits));
  while (reader.next({})) {
  }
}

void read_records(std::string_view input) {
  for (const auto compression : {data::Compression::none, data::Compression::gzip, data::Compression::zlib}) {
    attempt([&] { records_in(input, compression); });
    attempt([&] { read_lines(input, compression, detail::LineRules::tensorflow); });
    attempt([&] { read_lines(input, compression, detail::LineRules::text); });
  }
  // Its first bytes as a length that has the right checksum.
  std::string file(input.substr(0, detail::record_length_bytes));
  detail::append_record_number(file, detail::Crc32c().add(file).masked());
  records_in(file.append(input), data::Compression::none);
}

Seeds record_seeds() {
  return {fixture("datasets/examples.tfrecord"), fixture("datasets/examples.tfrecord.gz"),
          fixture("datasets/examples.tfrecord.zz"), fixture("datasets/lines.bin")};
}

/// Asks for the example's own keys, in every way.
void read_example(std::string_view input) {
  std::vector<std::string_view> keys{"absent"};
  try {
    for (const std::string_view entry : detail::repeated_field(detail::bytes_field(input, 1), 1)) {
      if (keys.size() < 4) keys.push_back(detail::MapEntry(entry).key);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the parser is to find that too
  }
  for (const std::string_view key : keys) {
    for (const DType dtype : {DType::float32, DType::int64, DType::string}) {
      for (const PartialShape& shape : {PartialShape(), PartialShape{unknown_dim}, PartialShape{unknown_dim, 2}}) {
        attempt([&] { data::parse_example(input, data::Feature{std::string(key), dtype, shape}); });
      }
    }
  }
}

void read_wav(std::string_view input) {
  const detail::Wav wav(input);
  for (Index i = 0; i < wav.frames() * wav.channels(); ++i) {
    if (std::abs(wav.sample(i / wav.channels(), i % wav.channels())) > 1) std::abort();
  }
}

Seeds wav_seeds() {
  Seeds seeds;
  for (const Node& node : test::recorded_in(fixture_path("ops"))) {
    if (node.op != "DecodeWav") continue;
    const Tensor file = test::numbered_tensors(node, "_in")[0];
    if (file.size() == 1) seeds.push_back(file.item<std::string>());
  }
  return seeds;
}

/// The input is a pattern, a rewrite and a text, each on a line.
void match_regex(std::string_view input) {
  const auto take_line = [&] {
    const std::string_view line = input.substr(0, input.find('\n'));
    input.remove_prefix(std::min(input.size(), line.size() + 1));
    return line;
  };
  const detail::Regex regex = detail::Regex::compile(take_line());
  detail::RegexMatcher matcher(regex, StopCheck(), take_line());
  // Replacing every match takes time in proportion to the pattern times the square of the text, at worst.
  const std::string_view text = input.substr(0, 64);
  matcher.matches_all_of(text);
  matcher.replace(text, true, [](std::size_t bytes) { require(bytes <= limits.tensor_bytes, "it is too long"); });
}

Seeds regex_seeds() {
  return {"(a|b)*?c{2,3}$\n\\1\\0\nabacc", "(?i)^[^\\d\\s[:punct:]]+\\b\n\\\\\nStra\u00dfe 12",
          "(?P<word>\\pL+)\\x{20}?\n<\\1>\nun caf\u00e9", "(?ms:^.\\Q*\\E)|\\A\\z\n\nx*\ny*"};
}

}  // namespace

void add_parser_targets(std::vector<Target>& targets) {
  targets.insert(
      targets.end(),
      {{"graph", &read_graph, [] { return fixtures_ending_in(".pb"); }, &mutate_message},
       {"text", &read_text, &text_seeds},
       {"saved_model", &read_saved_model, &saved_model_seeds, &mutate_message},
       {"checkpoint", &read_checkpoint, &checkpoint_seeds, &mutate_message},
       {"snappy", &read_snappy, &snappy_seeds},
       {"records", &read_records, &record_seeds},
       {"example", &read_example, [] { return records_in(record_seeds()[0], data::Compression::none); },
        &mutate_message},
       {"npy", [](std::string_view input) { to_string(parse_npy(input)); }, [] { return fixtures_ending_in(".npy"); }},
       {"wav", &read_wav, &wav_seeds},
       {"regex", &match_regex, &regex_seeds}});
}

}  // namespace runnel::fuzz

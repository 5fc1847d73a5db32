// runnel_fuzz --target=NAME --seeds=FOLDER [libFuzzer's arguments]. tools/fuzz runs it.

#include "../../detail/files/file.hpp"
#include "target.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <set>
#include <span>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace runnel::fuzz {
namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): libFuzzer's callbacks have no context
Target chosen{};

std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {static_cast<const char*>(static_cast<const void*>(data)), size};
}

struct WireField {
  std::uint32_t number;
  std::string whole;
  std::optional<std::string> payload{};  // if it has a length
  bool is_varint = false;
};

/// Empty unless the bytes are a message.
std::vector<WireField> fields_of(std::string_view bytes) try {
  std::vector<WireField> fields;
  protozero::pbf_reader reader(bytes.data(), bytes.size());
  for (std::size_t start = 0; reader.next(); start = bytes.size() - reader.length()) {
    WireField& field = fields.emplace_back(WireField{reader.tag(), ""});
    field.is_varint = reader.wire_type() == protozero::pbf_wire_type::varint;
    reader.wire_type() == protozero::pbf_wire_type::length_delimited ? void(field.payload = reader.get_bytes())
                                                                     : reader.skip();
    field.whole = bytes.substr(start, bytes.size() - reader.length() - start);
  }
  return fields;
} catch (const protozero::exception&) {
  return {};
}

std::string_view flag_value(std::span<char*> arguments, std::string_view flag) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(flag)) return argument.substr(flag.size());
  }
  return {};
}

}  // namespace

std::string mutate_bytes(std::string_view bytes, Dice& /*dice*/) {
  std::vector<std::uint8_t> room(bytes.begin(), bytes.end());
  room.resize(bytes.size() + 64);
  return std::string(as_text(room.data(), LLVMFuzzerMutate(room.data(), bytes.size(), room.size())));
}

std::string mutate_message(std::string_view bytes, Dice& dice) {  // NOLINT(misc-no-recursion): it stops at random
  std::vector<WireField> fields = fields_of(bytes);
  if (fields.empty() || dice.one_in(16)) return mutate_bytes(bytes, dice);
  WireField* field = &dice.among(fields);
  if (WireField& other = dice.among(fields); other.whole.size() > field->whole.size() && !dice.one_in(4))
    field = &other;
  std::string changed;
  if (dice.one_in(12)) {
    changed = dice.one_in(2) ? field->whole + dice.among(fields).whole : "";
  } else if (field->payload) {
    protozero::pbf_writer(changed).add_bytes(field->number, mutate_message(*field->payload, dice));
  } else if (field->is_varint) {
    const std::int64_t power = std::int64_t{1} << dice.below(63);
    protozero::pbf_writer(changed).add_int64(field->number,
                                             dice.among({dice.below(26) - 2, power, power - 1 + power, -power}));
  } else {
    changed = mutate_bytes(field->whole, dice);
  }
  field->whole = changed;
  std::string message;
  for (const WireField& each : fields) message += each.whole;
  return message;
}

std::string fixture(std::string_view name) { return detail::read_file(fixture_path(name)); }

Seeds fixtures_ending_in(std::string_view ending) {
  constexpr std::size_t most_bytes = 64U << 10U;
  Seeds seeds;
  for (const auto& file :
       std::set<std::filesystem::path>(std::filesystem::recursive_directory_iterator(fixture_path("")), {})) {
    if (file.string().ends_with(ending) && file_size(file) <= most_bytes) seeds.push_back(detail::read_file(file));
  }
  return seeds;
}

}  // namespace runnel::fuzz

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's interface

extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
  using namespace runnel::fuzz;
  std::vector<Target> targets;
  add_parser_targets(targets);
  add_session_targets(targets);
  add_remote_targets(targets);
  const std::span arguments(*values, *count);
  const auto found = std::ranges::find(targets, flag_value(arguments, "--target="), &Target::name);
  if (found == targets.end()) {
    for (const Target& target : targets) std::cout << target.name << std::endl;  // NOLINT(performance-avoid-endl)
    std::_Exit(*count == 1 ? 0 : 2);
  }
  chosen = *found;
  if (const std::filesystem::path folder = flag_value(arguments, "--seeds="); !folder.empty()) {
    create_directories(folder);
    for (int number = 0; const std::string& seed : chosen.seeds()) {
      runnel::detail::write_file(folder / std::to_string(number++), {seed});
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace runnel::fuzz;
  attempt([&] { chosen.run(as_text(data, size)); });
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  using namespace runnel::fuzz;
  Dice dice(seed);
  const std::string changed = chosen.mutate(as_text(data, size), dice);
  size = std::min(changed.size(), room);
  std::copy_n(changed.begin(), size, data);
  return size;
}

// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)

// From the arguments of --feed to tensors.

#include "feeds.hpp"

#include "conversion.hpp"
#include "formats.hpp"
#include "inputs.hpp"
#include "media.hpp"
#include "table.hpp"
#include "text_file.hpp"

#include <runnel/io/quote.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

namespace runnel::cli {
namespace {

using nlohmann::json;

bool is_there(const std::string& path) {
  std::error_code absent;
  return std::filesystem::exists(path, absent);
}

bool is_literal(std::string_view text) {
  return text.starts_with('[') || text.starts_with('{') || text.starts_with('"') || parse_number(text).has_value();
}

std::vector<std::string> shown_names(std::vector<std::string> names) {
  std::ranges::transform(names, names.begin(), quote_if_needed);
  return names;
}

struct FeedArgument {
  std::string name;  // empty if none is given
  std::string source;
};

/// Both a name and a path may hold "=", so this takes the first reading in which each is there.
FeedArgument split_argument(const std::string& argument, const Inputs& inputs) {
  const auto split_at = [&](std::size_t equals) {
    return FeedArgument{argument.substr(0, equals), argument.substr(equals + 1)};
  };
  const std::size_t first = argument.find('=');
  for (std::size_t equals = first; equals != std::string::npos; equals = argument.find('=', equals + 1)) {
    FeedArgument named = split_at(equals);
    if (inputs.knows(named.name) && (is_there(named.source) || is_literal(named.source))) return named;
  }
  if (first == std::string::npos || is_there(argument) || is_literal(argument)) return {"", argument};
  return split_at(first);
}

json parse_json(std::string_view text) try { return json::parse(text); } catch (const json::exception& error) {
  const std::string_view message = error.what();
  fail(Code::invalid_argument, "it is not JSON: {}", quote_if_needed(message.substr(message.find(' ') + 1)));
}

void append_json_cells(const json& value, std::span<const Index> dims, Cells& cells) {  // NOLINT(misc-no-recursion)
  if (dims.empty()) {
    require(!value.is_array(), "its lists differ in depth");
    require(value.is_primitive() && !value.is_null(), "it has a JSON {} in place of a value", value.type_name());
    cells.push_back(value.is_string() ? value.get<std::string>() : value.dump());
    return;
  }
  require(value.is_array() && std::ssize(value) == dims.front(), "its lists differ in length");
  for (const json& item : value) append_json_cells(item, dims.subspan(1), cells);
}

Tensor tensor_of_json(const json& value, DType dtype) {
  Dims dims;
  for (const json* first = &value; first != nullptr && first->is_array();
       first = first->empty() ? nullptr : &first->front()) {
    dims.push_back(std::ssize(*first));
    require(std::ssize(dims) <= max_rank, "its lists are more than {} deep", max_rank);
  }
  Cells cells;
  append_json_cells(value, dims, cells);
  return parsed(Tensor::of<std::string>(dims, cells), dtype);
}

/// Reads one argument, which may hold the values of several inputs.
class FeedReader {
 public:
  FeedReader(const Inputs& inputs, const Limits& limits, FeedArgument argument)
      : inputs_(&inputs), limits_(limits), name_(std::move(argument.name)), source_(std::move(argument.source)) {}

  std::vector<Feed> read() && {
    if (is_there(source_) || !is_literal(source_)) {
      read_file();
    } else if (parse_number(source_)) {
      add(only_input(), [&](const TensorInfo& input) { return parsed(Tensor::scalar(source_), input.dtype); });
    } else {
      read_json(source_);
    }
    return std::move(feeds_);
  }

 private:
  using Read = FunctionRef<Tensor(const TensorInfo&)>;

  void add(const std::string& name, Read read) {
    const TensorInfo input = inputs_->describe(name);
    feeds_.push_back({name, in_context("for the input " + quote(name), [&] { return read(input); })});
  }

  std::string only_input() const {
    if (!name_.empty()) return name_;
    const std::vector<std::string> names = inputs_->names();
    require(names.size() == 1, "--feed needs the form NAME=FILE; the model's inputs are {}", shown_names(names));
    return names.front();
  }

  std::vector<std::string> wanted_names() const { return name_.empty() ? inputs_->names() : std::vector{name_}; }

  std::vector<std::string> wanted_among(const std::vector<std::string>& keys) const {
    std::vector<std::string> names = wanted_names();
    std::erase_if(names, [&](const std::string& name) { return std::ranges::count(keys, name) == 0; });
    return names;
  }

  /// Each input takes the value that has its name. A single value needs no such name.
  void add_by_key(const std::vector<std::string>& keys, FunctionRef<Tensor(const std::string&, DType)> read) {
    const std::vector<std::string> names = wanted_among(keys);
    for (const std::string& name : names) add(name, [&](const TensorInfo& input) { return read(name, input.dtype); });
    if (!names.empty()) return;
    require(keys.size() == 1, "it has the keys {}, but none of {}", shown_names(keys), shown_names(wanted_names()));
    add(only_input(), [&](const TensorInfo& input) { return read(keys.front(), input.dtype); });
  }

  void read_file() {
    if (!is_there(source_)) fail(Code::not_found, R"(there is no such file; to feed it as text, write '"TEXT"')");
    const std::string bytes = read_bytes(source_, limits_.tensor_bytes);
    std::string ending = std::filesystem::path(source_).extension().string();
    std::ranges::transform(ending, ending.begin(), [](unsigned char letter) { return std::tolower(letter); });
    if (bytes.starts_with("PK\x03\x04")) return read_npz();
    // A file that only claims to be an array goes there too, for the error that says what it is.
    if (bytes.starts_with("\x93NUMPY") || ending == ".npy")
      return add(only_input(), [&](const TensorInfo& input) { return converted(parse_npy(bytes), input.dtype); });
    if (is_picture(bytes) || is_sound(bytes))
      return add(only_input(), [&](const TensorInfo& input) { return read_media(input, bytes); });
    const std::string text = plain_text(bytes);
    ending == ".json" ? read_json(text) : read_text(text, ending == ".csv" || ending == ".tsv");
  }

  Tensor read_media(const TensorInfo& input, const std::string& bytes) const {
    // Such a model decodes the file itself.
    if (input.dtype == DType::string) return first_fit(Tensor::scalar(bytes), input.shape, {{}, {1}, {1, 1}});
    return is_picture(bytes) ? picture_for(input, bytes, limits_) : sound_for(input, bytes, limits_);
  }

  void read_npz() {
    const ArchivedFiles arrays = unpack_archive(source_, limits_.total_bytes,
                                                [](const ArchiveEntry& entry) { return entry.name.ends_with(".npy"); });
    require(!arrays.empty(), "this is a zip archive without NumPy arrays; if it is a spreadsheet, save it as CSV");
    std::vector<std::string> keys;
    for (const auto& [name, bytes] : arrays) keys.push_back(name.substr(0, name.rfind('.')));
    add_by_key(keys, [&](const std::string& key, DType dtype) {
      return converted(parse_npy(arrays.at(key + ".npy")), dtype);
    });
  }

  void read_json(std::string_view text) {
    const json value = parse_json(text);
    if (!value.is_object())
      return add(only_input(), [&](const TensorInfo& input) { return tensor_of_json(value, input.dtype); });
    std::vector<std::string> keys;
    for (const auto& member : value.items()) keys.push_back(member.key());
    add_by_key(keys, [&](const std::string& key, DType dtype) { return tensor_of_json(value[key], dtype); });
  }

  void read_text(const std::string& text, bool is_csv) {
    const std::vector<std::string> wanted = wanted_names();
    const auto only = wanted.size() == 1 ? std::optional(inputs_->describe(wanted.front())) : std::nullopt;
    if (only && only->dtype == DType::string && !is_csv)
      return add(only->key, [&](const TensorInfo& input) { return read_lines(input, text); });
    const Table table(text, only);
    std::vector<std::string> names = wanted_among(table.first_row());
    if (names.empty()) names = {only_input()};
    for (const std::string& name : names) add(name, [&](const TensorInfo& input) { return table.value_for(input); });
  }

  static Tensor read_lines(const TensorInfo& input, std::string_view text) {
    require_utf8(text);
    const std::vector<std::string> lines = lines_of(text);
    require(!lines.empty(), "the file has no text");
    const Index count = std::ssize(lines);
    return first_fit(Tensor::of<std::string>({count}, lines), input.shape, {{count}, {count, 1}, {}});
  }

  const Inputs* inputs_;
  Limits limits_;
  std::string name_;
  std::string source_;
  std::vector<Feed> feeds_;
};

}  // namespace

std::vector<Feed> read_feeds(const RunFlags& flags, const Model& model) {
  const Inputs inputs(model, flags.signature);
  std::vector<Feed> feeds;
  for (const std::string& text : flags.feeds) {
    const FeedArgument argument = split_argument(text, inputs);
    const auto read = [&] { return FeedReader(inputs, flags.load.limits, argument).read(); };
    std::ranges::move(in_context(quote(argument.source), read), std::back_inserter(feeds));
  }
  return feeds;
}

}  // namespace runnel::cli

#include "graph_pieces.hpp"

#include "../../files/file.hpp"
#include "model_message.hpp"

#include <protozero/varint.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

/// The fields of a GraphDef in a file, each with its tag.
class GraphPieces {
 public:
  static constexpr std::uint64_t least_read = std::uint64_t{256} << 10U;

  explicit GraphPieces(const std::filesystem::path& path) : file_(path) {}

  /// Enough of the file's start to tell what it is; empty unless that could be a node.
  std::string_view start() { return is_at_node() ? peek(std::max(field_size(), least_read)) : std::string_view(); }

  /// Returns one node at a time, each valid until the next call. After the nodes it returns all the other fields
  /// together, which stay valid, and then an empty piece.
  std::string_view next() {
    while (position_ < file_.size()) {
      const bool is_node = is_at_node();
      const std::string_view field = peek(field_size());
      position_ += field.size();
      if (is_node) return field;
      others_ += field;
    }
    return std::exchange(is_finished_, true) ? std::string_view() : others_;
  }

 private:
  static constexpr std::uint64_t length_delimited = 2;

  bool is_at_node() {
    return static_cast<unsigned char>(peek(1).front()) == (FieldsOf{Proto::graph}("node") << 3U | length_delimited);
  }

  std::uint64_t field_size() {
    const std::string_view head = peek(std::uint64_t{2} * protozero::max_varint_length);
    const char* next = head.data();
    const std::uint64_t wire_type = protozero::decode_varint(&next, head.data() + head.size()) & 7U;
    const std::uint64_t number = protozero::decode_varint(&next, head.data() + head.size());
    const std::uint64_t head_size = next - head.data();
    if (wire_type == 0) return head_size;
    require(wire_type == length_delimited && number <= file_.size() - position_ - head_size, "an odd field");
    return head_size + number;
  }

  /// The next `count` bytes, or fewer at the end of the file, without consuming them.
  std::string_view peek(std::uint64_t count) {
    const std::uint64_t left = file_.size() - position_;
    count = std::min(count, left);
    if (position_ + count > window_start_ + window_.size()) {
      const std::uint64_t size = std::min(std::max(count, least_read), left);
      if (size > memory_.size()) {
        memory_ = Buffer();  // so that the two are never held together
        memory_ = Buffer(std::min(2 * size, left));
      }
      window_ = {static_cast<char*>(static_cast<void*>(memory_.data())), size};
      window_start_ = position_;
      file_.read(position_, window_);
    }
    return {window_.data() + (position_ - window_start_), count};
  }

  InputFile file_;
  std::uint64_t position_ = 0;
  Buffer memory_;
  std::span<char> window_;
  std::uint64_t window_start_ = 0;
  std::string others_;
  bool is_finished_ = false;
};

}  // namespace

std::optional<Graph> read_graph_in_pieces(const std::filesystem::path& path, LoadBudget& budget) {
  std::error_code no_size;
  const std::uintmax_t size = std::filesystem::file_size(path, no_size);
  if (no_size) return std::nullopt;
  budget.check_file(size);
  if (size <= GraphPieces::least_read) return std::nullopt;
  try {
    GraphPieces pieces(path);
    if (!starts_binary_graph(pieces.start())) return std::nullopt;
    return parse_graph_pieces([&] { return pieces.next(); }, budget);
  } catch (const std::exception&) {
    budget = LoadBudget(budget.limits());
    return std::nullopt;
  }
}

}  // namespace runnel::detail

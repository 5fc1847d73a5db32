#include "attention.hpp"

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/core/transpose.hpp>
#include <runnel/detail/kernels/gemm_walks.hpp>
#include <runnel/detail/kernels/row_loops.hpp>
#include <runnel/detail/kernels/slot_claims.hpp>
#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/tensor_part.hpp>

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <vector>

namespace runnel::detail {
namespace {

constexpr int first_score_operand = 3;

char small_letter(char label) { return label < 'a' ? static_cast<char>(label - 'A' + 'a') : label; }

/// A number for each axis that has a letter.
class ByLetter {
 public:
  explicit ByLetter(Index value) { values_.fill(value); }

  Index& operator[](char label) { return values_[small_letter(label) - 'a']; }
  Index operator[](char label) const { return values_[small_letter(label) - 'a']; }

  Dims of(std::string_view labels) const {
    Dims dims;
    for (const char label : labels) dims.push_back((*this)[label]);
    return dims;
  }

 private:
  std::array<Index, 'z' - 'a' + 1> values_{};
};

std::optional<TensorPart> operand_part(const NodeView& op, int input) {
  const char* const attribute = AttentionOp::part_attributes[input];
  return op.has_attribute(attribute) ? std::optional(TensorPart(op.attribute<Dims>(attribute))) : std::nullopt;
}

/// The shape of the queries, the keys or the values themselves, which may be only a part of their input.
template <class View>
PartialShape operand_shape(const View& op, int input) {
  const PartialShape& whole = op.shape(input);
  if (const std::optional<TensorPart> part = operand_part(op, input)) return part->shape_in(whole);
  if (!op.has_attribute(AttentionOp::column_attributes[input]) || whole.rank() < 1) return whole;
  const auto columns = op.template attribute<Dims>(AttentionOp::column_attributes[input]);
  return join_dims(slice_dims(whole.dims(), 0, whole.rank() - 1), Dims(columns.begin() + 1, columns.end()));
}

/// Checks the inputs against each other as the unfused ops would, and returns the size of each axis.
template <class View>
ByLetter attention_sizes(const View& op) {
  constexpr Index unseen = std::numeric_limits<Index>::max();
  ByLetter sizes(unseen);
  const auto record = [&](int input, const char* what) {
    const auto labels = op.template attribute<std::string>(what);
    const PartialShape given = operand_shape(op, input);
    const PartialShape shape = given.has_rank() ? given : PartialShape::of_rank(static_cast<int>(labels.size()));
    require(shape.rank() == std::ssize(labels), "the {} of attention need {} axes, but have the shape {}", what,
            labels.size(), shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      Index& size = sizes[labels[axis]];
      const bool broadcasts = small_letter(labels[axis]) != labels[axis];
      require(size == unseen || compatible(size, shape[axis]) || (broadcasts && (size == 1 || shape[axis] == 1)),
              "the {} of attention have the shape {}, but axis {} must have the size {}", what, shape, axis, size);
      if (size == unseen || size == shape[axis]) {
        size = shape[axis];
      } else {
        size = broadcasts ? broadcast(Dims{size}, Dims{shape[axis]})[0] : merge_dims(size, shape[axis]);
      }
    }
  };
  record(0, "queries");
  record(1, "keys");
  const auto labels = op.template attribute<std::string>("scores");
  PartialShape scores = sizes.of(labels);
  for (int input = first_score_operand; input < op.input_count(); ++input) scores = broadcast(scores, op.shape(input));
  for (int axis = 0; axis < std::ssize(labels); ++axis)
    sizes[labels[axis]] = scores.has_rank() ? scores[axis] : unknown_dim;
  record(2, "values");
  return sizes;
}

/// How far a dense array moves along each axis. That is 0 for an axis that it lacks, or along which it is broadcast.
ByLetter strides_by_letter(const Shape& shape, std::string_view labels) {
  ByLetter strides(0);
  const Dims dense = broadcast_strides(shape.dims(), labels.size());
  for (std::size_t axis = 0; axis < labels.size(); ++axis) strides[labels[axis]] = dense[axis];
  return strides;
}

/// The same for the queries, the keys or the values.
ByLetter operand_strides(const Binding& op, int input, std::string_view labels) {
  const Shape whole = op.shape(input);
  const Shape part = operand_shape(op, input).dims();
  ByLetter strides = strides_by_letter(part, labels);
  if (const std::optional<TensorPart> indexed = operand_part(op, input)) {
    const Dims within = indexed->layout_in(whole).strides;
    for (int axis = 0; axis < part.rank(); ++axis) strides[labels[axis]] = part[axis] == 1 ? 0 : within[axis];
    return strides;
  }
  const Dims of_rows = broadcast_strides(whole.dims(), whole.rank());
  for (int axis = 0; axis + 1 < whole.rank(); ++axis) strides[labels[axis]] = of_rows[axis];
  return strides;
}

/// Copies a matrix. Where one side has its rows together and the other its columns, it turns whole squares.
void copy_matrix(const float* from, std::array<Index, 2> from_strides, float* to, std::array<Index, 2> to_strides,
                 Index rows, Index columns) {
  if (from_strides[0] == 1 && to_strides[1] == 1)
    return transpose_items(from, from_strides[1], to, to_strides[0], rows, columns);
  if (from_strides[1] == 1 && to_strides[0] == 1)
    return transpose_items(from, from_strides[0], to, to_strides[1], columns, rows);
  for (Index row = 0; row < rows; ++row) {
    for (Index i = 0; i < columns; ++i)
      to[row * to_strides[0] + i * to_strides[1]] = from[row * from_strides[0] + i * from_strides[1]];
  }
}

class BoundAttention {
 public:
  [[gnu::cold]] explicit BoundAttention(Binding& op)
      : loops_(vector_attention(op.instruction_set())),
        softmax_(vector_rows<RowFunction::softmax>(op.instruction_set())) {
    const auto scores = op.attribute<std::string>("scores");
    const ByLetter sizes = attention_sizes(op);
    std::vector<ByLetter> strides;  // of each input, and then of the output
    for (const char* what : {"queries", "keys", "values"}) {
      strides.push_back(operand_strides(op, static_cast<int>(strides.size()), op.attribute<std::string>(what)));
    }
    for (int input = first_score_operand; input < op.input_count(); ++input)
      strides.push_back(strides_by_letter(op.shape(input), scores));
    strides.push_back(strides_by_letter(op.output_shape(), op.attribute<std::string>("output")));
    assign_axes(op, scores, sizes, strides);
    for (int input = 0; input < first_score_operand; ++input) {
      const char* const columns = AttentionOp::column_attributes[input];
      if (op.has_attribute(columns)) ports_[input].first = op.attribute<Dims>(columns)[0];
      if (const auto part = operand_part(op, input)) ports_[input].first = part->layout_in(op.shape(input)).offset;
    }
    read_functions(op.attribute<std::string>("functions"));
    plan_panels();
    const double operations =
        2 * static_cast<double>(heads_ * queries_) * static_cast<double>(keys_ * (depth_ + value_depth_));
    op.count_operations(operations);
    cost_ = {(operations + cost_of_a_score * static_cast<double>(heads_ * queries_) * static_cast<double>(keys_)) /
             static_cast<double>(slots_)};
    memory_ = op.scratch<float>(multiply_dims(slots_, slot_size_));
  }

  void operator()(const Call& call) const {
    SlotClaims claims;
    call.parallel_for_unsliced(slots_, cost_, [&](Index first, Index last) {
      const int slot = claims.claim();
      StopCheck stop = call.stop_check();
      const Index items = heads_ * panels_;
      for (Index item = first * items / slots_; item < last * items / slots_; ++item) {
        attend(call, panel_of(item, call[memory_] + slot * slot_size_), stop);
      }
      claims.release(slot);
    });
  }

 private:
  static constexpr Index key_block = Index{16} * max_tile_rows;  // their scores stay in L1
  static constexpr Index line = Buffer::alignment / sizeof(float);
  static constexpr double cost_of_a_score = 50;

  /// How an input or the output moves along each kind of axis. Each has only two of the first three.
  struct Strides {
    Index query = 0;
    Index key = 0;
    Index depth = 0;
    Dims heads{};
    Index first = 0;  // the position of its first element
  };

  struct Function {
    ScoreFunction function;
    int input;

    bool selects() const { return function >= ScoreFunction::keep_if; }
  };

  /// The queries that are computed together, and the memory for that.
  struct Panel {
    Index head;
    IndexRange queries;
    Index width;
    float* factors;  // the queries, and later the results
    float* scores;
    float* operand;  // a block of a function's operand, laid out like the scores
  };

  /// The queries are the longest axis along which the keys and the values stay the same. The others count as heads.
  void assign_axes(const Binding& op, const std::string& scores, const ByLetter& sizes,
                   const std::vector<ByLetter>& strides) {
    const auto depth_of = [&](const char* what) {
      const auto labels = op.attribute<std::string>(what);
      return *std::ranges::find_if(labels,
                                   [&](char label) { return scores.find(small_letter(label)) == std::string::npos; });
    };
    const char depth = depth_of("keys");
    const char value_depth = depth_of("values");
    const char key = scores.back();
    std::string heads = scores.substr(0, scores.size() - 1);
    const auto shared_size = [&](char label) {
      return strides[1][label] == 0 && strides[2][label] == 0 ? sizes[label] : 1;
    };
    const char query = *std::ranges::max_element(heads, {}, shared_size);
    queries_ = shared_size(query);
    if (queries_ > 1) std::erase(heads, query);
    keys_ = sizes[key];
    depth_ = sizes[depth];
    value_depth_ = sizes[value_depth];
    head_sizes_ = sizes.of(heads);
    heads_ = Shape(head_sizes_).size();
    for (const ByLetter& port : strides) {
      ports_.push_back({queries_ > 1 ? port[query] : 0, port[key], port[depth] + port[value_depth], port.of(heads)});
    }
  }

  void read_functions(std::string_view signs) {
    std::vector<Function>* functions = &before_softmax_;
    int input = first_score_operand;
    for (const char sign : signs) {
      if (sign == AttentionOp::softmax_sign) {
        functions = &after_softmax_;
        continue;
      }
      functions->push_back({static_cast<ScoreFunction>(AttentionOp::function_signs.find(sign)), input});
      input += functions->back().selects() ? 2 : 1;
    }
  }

  /// A very few queries would leave most of a vector empty, so each of those is a panel by itself.
  void plan_panels() {
    constexpr Index cached_scores = Index{64} * 1024;
    is_single_ = 4 * queries_ <= loops_.lanes;
    const Index fitting = cached_scores / std::max<Index>(keys_, 1) / loops_.lanes;
    const Index most_vectors = is_single_ ? 1 : std::min(std::max<Index>(fitting, 2), loops_.panel_vectors);
    lanes_ = is_single_ ? 1 : loops_.lanes;
    vectors_ = ceil_div(queries_, lanes_);
    panels_ = ceil_div(vectors_, most_vectors);
    const Index width = ceil_div(vectors_, panels_) * lanes_;
    factors_size_ = round_up(multiply_dims(std::max(depth_, value_depth_), width), line);
    scores_size_ = round_up(multiply_dims(keys_, width), line);
    slot_size_ = factors_size_ + scores_size_ + (ports_.size() > first_score_operand + 1 ? key_block * width : 0);
    slots_ = std::min(heads_ * panels_, SlotClaims::max_slots);
  }

  Panel panel_of(Index item, float* memory) const {
    const Index first = item % panels_ * vectors_ / panels_ * lanes_;
    const Index last = (item % panels_ + 1) * vectors_ / panels_ * lanes_;
    return {item / panels_,         {first, std::min(last, queries_)},    last - first, memory,
            memory + factors_size_, memory + factors_size_ + scores_size_};
  }

  /// Where a panel's part of a port starts.
  Index offset(const Strides& port, const Panel& panel) const {
    Index start = port.first + panel.queries.first * port.query;
    for (Index axis = std::ssize(head_sizes_) - 1, rest = panel.head; rest > 0; rest /= head_sizes_[axis--]) {
      start += rest % head_sizes_[axis] * port.heads[axis];
    }
    return start;
  }

  template <class Visit>
  void for_each_key_block(const Panel& panel, StopCheck& stop, const Visit& visit) const {
    for (Index first = 0; first < keys_; first += key_block) {
      visit(IndexRange{first, std::min(first + key_block, keys_)}, panel.scores + first * panel.width);
      stop.after(key_block * (depth_ + value_depth_));
    }
  }

  void attend(const Call& call, const Panel& panel, StopCheck& stop) const {
    const Index count = panel.queries.size();
    const PanelLoops* loops = is_single_ ? nullptr : &loops_.panels[panel.width / lanes_ - 1];
    const auto multiply = loops != nullptr ? loops->multiply : loops_.multiply_column;
    const float* const keys = call.input<float>(1) + offset(ports_[1], panel);
    const float* const values = call.input<float>(2) + offset(ports_[2], panel);
    alignas(Buffer::alignment) std::array<float, max_panel_columns> maxima;
    std::array<float, max_panel_columns> sums{};
    maxima.fill(-std::numeric_limits<float>::infinity());

    if (count < panel.width) std::fill_n(panel.factors, depth_ * panel.width, 0.0F);
    copy_matrix(call.input<float>(0) + offset(ports_[0], panel), {ports_[0].depth, ports_[0].query}, panel.factors,
                {panel.width, 1}, depth_, count);
    for_each_key_block(panel, stop, [&](IndexRange block, float* scores) {
      multiply({keys + block.first * ports_[1].key, block.size(), ports_[1].key, depth_, ports_[1].depth, panel.factors,
                scores, false});
      for (const Function& function : before_softmax_) apply(call, function, panel, block, scores);
      if (loops != nullptr) loops->raise_maxima(scores, block.size(), maxima.data());
    });

    if (loops != nullptr) {
      for_each_key_block(panel, stop, [&](IndexRange block, float* scores) {
        loops->exponentiate(scores, block.size(), maxima.data(), sums.data());
      });
      for (float& sum : std::span(sums).first(panel.width)) sum = 1 / sum;
    } else if (keys_ > 0) {
      softmax_({panel.scores, panel.scores, 1, keys_, keys_});
    }

    if (keys_ == 0) std::fill_n(panel.factors, value_depth_ * panel.width, 0.0F);
    for_each_key_block(panel, stop, [&](IndexRange block, float* scores) {
      if (loops != nullptr)
        loops_.apply({ScoreFunction::multiply, scores, block.size(), panel.width, sums.data(), 0, true, 0});
      for (const Function& function : after_softmax_) apply(call, function, panel, block, scores);
      multiply({values + block.first * ports_[2].key, value_depth_, ports_[2].depth, block.size(), ports_[2].key,
                scores, panel.factors, block.first > 0});
    });
    const Strides& output = ports_.back();
    copy_matrix(panel.factors, {panel.width, 1}, call.output<float>() + offset(output, panel),
                {output.depth, output.query}, value_depth_, count);
    stop.after(value_depth_ * count);
  }

  void apply(const Call& call, const Function& function, const Panel& panel, IndexRange keys, float* scores) const {
    const Strides& port = ports_[function.input];
    const Index start = offset(port, panel) + keys.first * port.key;
    // An operand that is the same for all queries needs only one column.
    const Index columns = port.query != 0 ? panel.queries.size() : 1;
    const Index width = port.query != 0 ? panel.width : 1;
    if (columns < width || is_single_) std::fill_n(panel.operand, key_block * width, 1.0F);
    if (function.selects()) {
      gather_conditions(call.input<std::uint8_t>(function.input) + start, port, keys.size(), columns, panel.operand,
                        width);
    } else {
      copy_matrix(call.input<float>(function.input) + start, {port.key, port.query}, panel.operand, {width, 1},
                  keys.size(), columns);
    }
    const float fill = function.selects() ? *call.input<float>(function.input + 1) : 0;
    if (!is_single_)
      return loops_.apply({function.function, scores, keys.size(), panel.width, panel.operand, width, width > 1, fill});
    // A single column lies in memory as one row does.
    const Index whole = round_up(keys.size(), loops_.lanes);
    std::fill(scores + keys.size(), scores + whole, 0.0F);
    loops_.apply({function.function, scores, 1, whole, panel.operand, 0, true, fill});
  }

  /// Converts the conditions of a few queries at a time to floats, so that those can be turned in squares.
  static void gather_conditions(const std::uint8_t* from, const Strides& port, Index keys, Index columns, float* to,
                                Index width) {
    std::array<float, square_side * key_block> rows;
    for (Index first = 0; first < columns; first += square_side) {
      const Index count = std::min(square_side, columns - first);
      for (Index i = 0; i < count; ++i) {
        const std::uint8_t* const row = from + (first + i) * port.query;
        port.key != 0 ? std::copy_n(row, keys, &rows[i * key_block]) : std::fill_n(&rows[i * key_block], keys, *row);
      }
      transpose_items(rows.data(), key_block, to + first, width, keys, count);
    }
  }

  AttentionLoops loops_;
  RowLoop softmax_;
  std::vector<Strides> ports_;  // the inputs, and then the output
  std::vector<Function> before_softmax_;
  std::vector<Function> after_softmax_;
  Dims head_sizes_;
  Index heads_ = 1;
  Index queries_ = 1;
  Index keys_ = 0;
  Index depth_ = 0;
  Index value_depth_ = 0;
  // The queries of a head fill so many vectors of so many lanes, which are divided evenly among its panels.
  bool is_single_ = false;  // whether each query is a panel by itself
  Index lanes_ = 1;
  Index vectors_ = 1;
  Index panels_ = 1;
  Index factors_size_ = 0;
  Index scores_size_ = 0;
  Index slot_size_ = 0;
  Index slots_ = 1;
  Cost cost_;
  Scratch<float> memory_;  // a slot for each range that may be running
};

}  // namespace

void AttentionOp::infer(Inference& op) { op.set_output(attention_sizes(op).of(op.attribute<std::string>("output"))); }

Launch AttentionOp::bind(Binding& op) { return BoundAttention(op); }

}  // namespace runnel::detail

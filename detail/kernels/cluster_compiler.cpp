// Compiles a cluster's formula into the passes, chains and registers of its CPU loop.

#include "cluster_loop.hpp"
#include "gates.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

namespace runnel::detail {
namespace {

/// Returns the action by which a chain applies the function, or nothing if chains lack it. They have only cheap
/// functions.
std::optional<Link::Action> link_action(const Primitive& function, bool flipped) {
  using enum Link::Action;
  const Intrinsic* intrinsic = std::get_if<Intrinsic>(&function.name);
  if (intrinsic == nullptr) return std::nullopt;
  switch (*intrinsic) {
    case Intrinsic::add: return add;
    case Intrinsic::subtract: return flipped ? subtract_flipped : subtract;
    case Intrinsic::multiply: return multiply;
    case Intrinsic::divide: return flipped ? divide_flipped : divide;
    case Intrinsic::maximum: return flipped ? maximum_flipped : maximum;
    case Intrinsic::minimum: return flipped ? minimum_flipped : minimum;
    case Intrinsic::squared_difference: return squared_difference;
    case Intrinsic::abs: return abs;
    case Intrinsic::negate: return negate;
    case Intrinsic::square: return square;
    case Intrinsic::relu: return relu;
    case Intrinsic::relu6: return relu6;
    default: return std::nullopt;
  }
}

/// Returns the position of the operand's element that is broadcast to this element of the result.
Index broadcast_position(const Shape& operand, const Shape& result, Index element) {
  Index position = 0;
  Index stride = 1;
  for (int own = operand.rank() - 1, axis = result.rank() - 1; own >= 0; --own, --axis) {
    position += element % result[axis] % operand[own] * stride;
    element /= result[axis];
    stride *= operand[own];
  }
  return position;
}

}  // namespace

class ClusterLoop::Compiler {
 public:
  Compiler(const Cluster& cluster, int input_count, ClusterLoop& loop)
      : terms_(cluster.formula.terms), domain_(&cluster.domain), loop_(&loop), values_(terms_.size()) {
    for (const int output : cluster.formula.outputs) values_[output].output = input_count++;
    find_gates(cluster.formula);
  }

  /// Returns whether the cluster fits within the loop's limits on arrays and on stack space.
  bool run() {
    loop_->rows_ = domain_->rows();
    loop_->needs_whole_rows_ = domain_->needs_whole_rows;
    loop_->width_ = domain_->needs_whole_rows ? 1 : domain_->size / domain_->rows();
    Index parts = 1;
    for (const Index cut : domain_->cuts) loop_->axes_.insert(loop_->axes_.begin(), cut / std::exchange(parts, cut));

    for (const Term& term : terms_) {
      const Shape& shape = term.kind == Term::Kind::row_wise ? terms_[term.x].shape : term.shape;
      if (term.computes()) loop_->operations_ += static_cast<double>(shape.size());
    }
    for (int id = 0; id < std::ssize(terms_); ++id) {
      if (!values_[id].is_absorbed) find_holder(id);
    }
    for (int id = 0; id < std::ssize(terms_) && has_few_arrays(); ++id) {
      if (values_[id].holder == id && !terms_[id].is_given()) emit(id);
    }
    end_chain();
    return has_few_arrays() && lay_out_registers();
  }

 private:
  /// The floats in the widest vector.
  static constexpr Index whole_vector = 16;
  /// A block and its registers should fit in this many bytes, which leaves room in the L1 cache for the operands.
  static constexpr Index wanted_room = 16384;
  static constexpr Index largest_block = wanted_room / (2 * sizeof(float));

  /// Whether a chain would spend most of each row on its last few elements.
  static bool is_ragged(Index width) { return width < longest_ragged_row && width % whole_vector != 0; }

  /// A slice with such rows fills too few vectors to be read in place, so it is copied.
  static bool is_narrow(Index width) { return width < 2 * whole_vector && is_ragged(width); }

  struct Value {
    /// The term whose array holds this value. Reshapes and most slices have no array of their own.
    int holder = Term::absent;
    Index first = 0;           // the value's first column in that array
    int uses = 0;              // how many reads of it are still to be compiled
    bool is_absorbed = false;  // whether a gate computes it, in registers
    std::optional<Gate> gate{};
    std::optional<int> output{};
    std::optional<std::uint8_t> array{};
  };

  Index width(int id) const { return terms_[id].shape.size() / loop_->rows_; }
  Index element_bytes(int id) const { return static_cast<Index>(size_of(terms_[id].dtype)); }
  bool has_few_arrays() const { return loop_->operands_.size() + loop_->registers_.size() <= max_arrays; }

  void find_holder(int id) {
    const Term& term = terms_[id];
    Value& value = values_[id];
    const bool is_copied = value.output || (is_narrow(width(id)) && loop_->rows_ > 1);
    if (term.kind == Term::Kind::reshape || (term.kind == Term::Kind::slice && !is_copied)) {
      value.holder = values_[term.x].holder;
      value.first = values_[term.x].first + term.position;
      return;
    }
    value.holder = id;
    for (const int argument : arguments(id)) {
      if (argument != Term::absent) ++values_[values_[argument].holder].uses;
    }
  }

  /// Goes backwards, so that a product which one gate absorbs does not become another.
  void find_gates(const Formula& formula) {
    const GateFinder finder(formula);
    for (int id = static_cast<int>(terms_.size()) - 1; id >= 0; --id) {
      Value& value = values_[id];
      if (!value.is_absorbed) value.gate = finder.ending_at(id);
      if (!value.gate) continue;
      for (const int absorbed : value.gate->absorbed) values_[absorbed].is_absorbed = true;
    }
  }

  /// The terms that a term's pass reads.
  std::array<int, 3> arguments(int id) const {
    const std::optional<Gate>& gate = values_[id].gate;
    return gate ? std::array{gate->x, gate->y, Term::absent} : terms_[id].arguments();
  }

  /// Returns the strides with which to read a term's array when it is broadcast to the shape `result`.
  Operand operand(int id, const Shape& result) const {
    const Shape& shape = terms_[id].shape;
    Operand operand{.element_bytes = element_bytes(id)};
    Index element = result.size() / loop_->rows_;
    for (std::size_t axis = 0; axis < loop_->axes_.size(); element *= loop_->axes_[axis++]) {
      operand.strides[axis] = broadcast_position(shape, result, element);
    }
    // If rows have one column, this still tells a pass whether it may treat the rows as columns.
    operand.moves = broadcast_position(shape, result, 1) != 0;
    return operand;
  }

  std::uint8_t array_of(const Operand& operand) {
    std::vector<Operand>& operands = loop_->operands_;
    const auto array = static_cast<std::size_t>(std::ranges::find(operands, operand) - operands.begin());
    if (array == operands.size()) {
      operands.push_back(operand);
      const Index columns = operand.moves ? domain_->size / loop_->rows_ : 0;
      loop_->cost_ += Cost::of_moving_an_element * static_cast<double>(columns);
    }
    return static_cast<std::uint8_t>(array);
  }

  /// Keeps a constant, and returns its address. With `repeats`, its row is tiled to the size of a block, so that a pass
  /// can treat the block as one long row.
  const void* constant(const Tensor& value, bool repeats) {
    const void*& kept = constants_[{value.data(), repeats ? value.size() : 0}];
    if (kept != nullptr) return kept;
    Tensor& tensor = loop_->constants_.emplace_back(value);
    if (repeats) {
      tensor = Tensor::uninitialized(value.dtype(), {std::min(domain_->size, largest_block)});
      auto* block = static_cast<std::byte*>(tensor.mutable_data());
      const std::size_t bytes = size_of(value.dtype());
      for (Index at = 0; at < tensor.size(); at += value.size()) {
        std::memcpy(block + at * bytes, value.data(), std::min(value.size(), tensor.size() - at) * bytes);
      }
    }
    return kept = tensor.data();
  }

  /// An argument of a pass. It has no array yet if it is the running value.
  struct Argument {
    int holder = Term::absent;
    Columns columns{};
    bool is_flat = true;
  };

  Argument argument(int id, int reader) {
    if (id == Term::absent) return {};
    const Value& value = values_[id];
    const Term& holder = terms_[value.holder];
    const bool is_broadcast = terms_[reader].broadcasts() && terms_[id].shape.size() < terms_[reader].shape.size();
    Argument argument{
        value.holder,
        {static_cast<std::int32_t>(value.first), 0, !is_broadcast, static_cast<std::uint8_t>(element_bytes(id))}};
    argument.is_flat = !is_broadcast && width(id) == width(value.holder);
    if (holder.is_given()) {
      const bool is_direct = is_broadcast && id == value.holder;
      Operand given = operand(value.holder, is_direct ? terms_[reader].shape : holder.shape);
      const bool is_same_row = is_direct && given.moves && given.strides == Operand().strides;
      const bool repeats = is_same_row && holder.value && !loop_->needs_whole_rows_ && is_ragged(width(reader));
      if (holder.value) given.constant = constant(holder.value, repeats);
      given.position = static_cast<int>(holder.position);
      given.is_result = holder.position == own_result;
      argument.columns.array = array_of(given);
      if (is_direct) {
        argument.columns.moves = given.moves;
        argument.is_flat = repeats || given.strides[0] == (given.moves ? width(reader) : 0);
      }
    }
    argument.is_flat = argument.is_flat || loop_->rows_ == 1;
    return argument;
  }

  /// Returns where the argument is. After its last read, its register is free for other values.
  Columns read(const Argument& argument) {
    Columns columns = argument.columns;
    if (argument.holder == Term::absent || terms_[argument.holder].is_given()) return columns;
    Value& value = values_[argument.holder];
    columns.array = value.array.value_or(0);
    if (--value.uses == 0 && value.array && !value.output) free_.push_back(*value.array);
    return columns;
  }

  /// Gives a term an array to be written to: an output, a free register, or a new register.
  Columns written(int id) {
    Value& value = values_[id];
    std::vector<Register>& registers = loop_->registers_;
    const auto fits = [&](std::uint8_t array) {
      const Register& its = registers[max_arrays - 1 - array];
      return its.width == width(id) && its.dtype == terms_[id].dtype;
    };
    if (value.output) {
      Operand output = operand(id, terms_[id].shape);
      output.position = *value.output;
      output.is_result = true;
      value.array = array_of(output);
    } else if (const auto found = std::ranges::find_if(free_, fits); found != free_.end()) {
      value.array = *found;
      free_.erase(found);
    } else {
      registers.push_back({width(id), terms_[id].dtype});
      value.array = static_cast<std::uint8_t>(max_arrays - registers.size());
    }
    return {.array = *value.array, .element_bytes = static_cast<std::uint8_t>(element_bytes(id))};
  }

  void emit(int id) {
    constexpr double cost_of_a_link = 3;
    constexpr double cost_of_a_pass = 40;
    const Term& term = terms_[id];
    const std::optional<Gate>& gate = values_[id].gate;
    const std::array<int, 3> ids = arguments(id);
    const Argument x = argument(ids[0], id);
    const Argument y = argument(ids[1], id);
    const Argument condition = argument(ids[2], id);
    const bool is_flat = x.is_flat && y.is_flat && condition.is_flat && term.kind != Term::Kind::row_wise;
    const bool is_linked = !gate && link_action(term.function, false) && (is_flat || !is_ragged(width(id)));
    const Index columns = width(term.kind == Term::Kind::row_wise ? term.x : id);
    loop_->cost_ += static_cast<double>(columns) * (is_linked ? cost_of_a_link : cost_of_a_pass);
    if (is_linked) return link(id, x, y);

    end_chain();
    Pass pass{term.kind, columns, term.function, read(x), read(y), read(condition)};
    pass.is_flat = is_flat && term.kind != Term::Kind::slice;
    if (term.kind == Term::Kind::slice) pass.x.first += static_cast<std::int32_t>(term.position);
    if (gate) {
      pass.function.routine = gate->loop;
      pass.gate = gate->constants;
    }
    pass.result = written(id);
    loop_->passes_.push_back(std::move(pass));
  }

  void link(int id, Argument x, Argument y) {
    std::vector<Pass>& passes = loop_->passes_;
    const Term& term = terms_[id];
    if (running_ != Term::absent && (width(running_) != width(id) || terms_[running_].dtype != term.dtype)) end_chain();
    if (running_ == Term::absent) passes.push_back({term.kind, width(id), {.routine = term.function.chain}});
    const bool flipped = running_ != Term::absent && y.holder == running_;
    if (flipped) std::swap(x, y);
    const bool goes_on = x.holder == running_;
    if (!goes_on || values_[running_].uses > 1 || values_[running_].output) store(Link::Action::store);

    Pass& chain = passes.back();
    const Columns first = read(x);
    if (!goes_on) chain.links.push_back({Link::Action::load, first});
    chain.links.push_back({link_action(term.function, flipped).value_or(Link::Action::load), read(y)});
    chain.is_flat = chain.is_flat && x.is_flat && y.is_flat;
    running_ = id;
  }

  void end_chain() { store(Link::Action::store_and_end); }

  void store(Link::Action action) {
    if (running_ == Term::absent) return;
    loop_->passes_.back().links.push_back({action, written(std::exchange(running_, Term::absent))});
  }

  bool lay_out_registers() {
    constexpr Index whole_vectors = 128;
    const bool whole = loop_->needs_whole_rows_;
    Index widest = sizeof(float);
    for (const Operand& operand : loop_->operands_) widest = std::max(widest, operand.element_bytes);
    Index room = widest * (whole ? domain_->size / loop_->rows_ : 2);
    for (const Register& its : loop_->registers_)
      room += static_cast<Index>(size_of(its.dtype)) * (whole ? its.width : 1);
    loop_->block_size_ = whole ? std::max<Index>(wanted_room / room, 1) : round_up(wanted_room / room, whole_vectors);
    // A chain takes narrow rows several at a time.
    constexpr Index row_group = 8;
    if (whole && loop_->block_size_ > row_group) loop_->block_size_ -= loop_->block_size_ % row_group;
    Index end = 0;
    for (Register& its : loop_->registers_) {
      its.offset = end;
      end += round_up(loop_->block_size_ * static_cast<Index>(size_of(its.dtype)) * (whole ? its.width : 1),
                      Index{Buffer::alignment});
    }
    return end <= max_room;
  }

  std::span<const Term> terms_;
  const Domain* domain_;
  ClusterLoop* loop_;
  std::vector<Value> values_;
  std::map<std::pair<const void*, Index>, const void*> constants_;
  std::vector<std::uint8_t> free_;  // the registers that can be used again
  int running_ = Term::absent;      // the term that the last chain holds, and has not stored
};

bool ClusterLoop::always_fits(const Cluster& cluster) {
  // In the worst case, each term needs two arrays, and none shares a register with another.
  Index room = 0;
  for (const Term& term : cluster.formula.terms) {
    const auto bytes = static_cast<Index>(size_of(term.dtype));
    if (!term.is_given()) room += term.shape.size() / cluster.domain.rows() * bytes + Index{Buffer::alignment};
  }
  return 2 * cluster.formula.terms.size() <= max_arrays && (!cluster.domain.needs_whole_rows || room <= max_room);
}

std::shared_ptr<const ClusterLoop> ClusterLoop::compile(const Cluster& cluster, int input_count) {
  auto loop = std::make_shared<ClusterLoop>();
  return Compiler(cluster, input_count, *loop).run() ? loop : nullptr;
}

}  // namespace runnel::detail

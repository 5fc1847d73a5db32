// The TensorFlow ops that a module is translated into, as expressions. Equal ones are one term, so that comparing two
// proves them equal. Only those that a result needs are written out in the end.
#pragma once

#include <runnel/core/function_ref.hpp>
#include <runnel/graph/function.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace runnel::detail::stablehlo {

class TermGraph;
struct TermNode;

class Term {
 public:
  Term() = default;
  explicit Term(const TermNode& node) : node_(&node) {}

  explicit operator bool() const { return node_ != nullptr; }
  const TermNode* operator->() const { return node_; }
  friend bool operator==(Term, Term) = default;

  inline DType dtype() const;
  inline bool is(std::string_view op) const;
  inline Term input(std::size_t position) const;
  /// Its value, if it is a constant scalar that is not complex.
  std::optional<double> number() const;
  /// A constant scalar of its dtype.
  Term like(double value) const;
  /// The same for an integer, with all of 64 bits.
  Term like_bits(std::uint64_t bits) const;

 private:
  const TermNode* node_ = nullptr;
};

using Terms = std::vector<Term>;

/// What becomes one function: the module itself, a branch, or the condition or the body of a loop.
struct Block {
  Block* parent = nullptr;
  bool is_in_loop = false;
  Terms arguments{};
  Terms results{};
  Terms assertions{};
  std::unordered_map<std::string, Term> known{};
};

struct TermNode {
  /// Empty for an argument, and for one result of an op with several, which is then its only input.
  std::string_view op;
  Terms inputs;
  Attributes attributes;
  DType dtype;
  Tensor value{};
  /// Such as "indices:0", if it is one result of several.
  std::string port{};
  std::vector<const Block*> bodies{};

  TermGraph* graph = nullptr;
  /// A constant is in no block, and is written wherever it is used.
  const Block* block = nullptr;
  /// Terms are numbered as they are made, so each comes after its inputs.
  std::size_t number = 0;
};

DType Term::dtype() const { return node_->dtype; }
bool Term::is(std::string_view op) const { return node_->op == op; }
Term Term::input(std::size_t position) const { return node_->inputs[position]; }

class TermGraph {
 public:
  explicit TermGraph(std::size_t most_nodes) : most_nodes_(most_nodes) {}
  TermGraph(const TermGraph&) = delete;
  TermGraph& operator=(const TermGraph&) = delete;

  /// Counts work against the limit on nodes. Inlining could otherwise make a small module take for ever.
  void count(std::size_t nodes);

  Term constant(const Tensor& value);
  Term number(double value, DType dtype);
  Term integers(const Dims& values, DType dtype = DType::int32);
  /// A term that no trip of a loop changes is put before that loop.
  Term add(TermNode node);
  Term argument(DType dtype);
  void add_assertion(const Terms& inputs);

  /// Runs `body` until `condition` is false, and returns the last values.
  Terms loop(const Terms& initial, FunctionRef<Term(const Terms&)> condition, FunctionRef<Terms(const Terms&)> body);
  /// Runs `branch(index)`, or the last of `count` branches if there is no such one.
  Terms choose(Term index, std::size_t count, FunctionRef<Terms(std::size_t)> branch);

  bool is_at_top() const { return current_->parent == nullptr; }
  /// Whether this is inside a loop that does not change the term.
  bool is_loop_invariant(Term term) const { return current_->is_in_loop && term->block != current_; }

  /// Notes that two terms have the same value in every run that succeeds.
  void equate(Term term, Term other) { equals_.try_emplace(term->number, other); }
  Term equal_of(Term term) const;

  Function write(Terms results);

 private:
  Term store(TermNode node, const Block* block);
  const Block* nested(bool is_in_loop, const Terms& like, FunctionRef<Terms(const Terms&)> build);
  Terms results_of(TermNode node, const Terms& like);

  std::size_t most_nodes_;
  std::size_t counted_ = 0;
  std::deque<TermNode> nodes_;
  std::deque<Block> blocks_{1};
  Block* current_ = &blocks_.front();
  std::unordered_map<std::size_t, Term> equals_;
};

/// The result has the dtype of the first input, unless another is given. `op` must outlive the graph.
Term make(std::string_view op, const Terms& inputs, Attributes attributes = {}, DType dtype = DType::invalid);
/// One of the results of an op that has several.
Term result_of(Term op, std::string port, DType dtype);

inline Term operator+(Term x, Term y) { return make("AddV2", {x, y}); }
inline Term operator-(Term x, Term y) { return make("Sub", {x, y}); }
inline Term operator*(Term x, Term y) { return make("Mul", {x, y}); }
inline Term operator&(Term x, Term y) {
  return make(x.dtype() == DType::boolean ? "LogicalAnd" : "BitwiseAnd", {x, y});
}
inline Term operator|(Term x, Term y) { return make(x.dtype() == DType::boolean ? "LogicalOr" : "BitwiseOr", {x, y}); }
inline Term operator^(Term x, Term y) { return make(x.dtype() == DType::boolean ? "NotEqual" : "BitwiseXor", {x, y}); }
inline Term operator~(Term x) { return make(x.dtype() == DType::boolean ? "LogicalNot" : "Invert", {x}); }
inline Term test(std::string_view op, const Terms& inputs) { return make(op, inputs, {}, DType::boolean); }
inline Term where(Term condition, Term x, Term y) { return make("SelectV2", {condition, x, y}, {}, x.dtype()); }
inline Term cast(Term x, DType dtype) { return x.dtype() == dtype ? x : make("Cast", {x}, {{"DstT", dtype}}, dtype); }
inline Term bitcast(Term x, DType dtype) {
  return x.dtype() == dtype ? x : make("Bitcast", {x}, {{"type", dtype}}, dtype);
}

/// Returns the one op of TensorFlow, such as Softmax, that JAX has spelt out and that `op` would complete. Returns no
/// term if there is none.
Term recognize_idiom(std::string_view op, const Terms& inputs, DType dtype);

Function write_function(const Block& block);

}  // namespace runnel::detail::stablehlo

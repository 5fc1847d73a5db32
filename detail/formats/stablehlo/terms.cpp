#include "terms.hpp"

#include "../../graph/fingerprint.hpp"

#include <runnel/detail/core/memory_budget.hpp>

#include <algorithm>
#include <utility>

namespace runnel::detail::stablehlo {

std::optional<double> Term::number() const {
  constexpr DTypeSet plain = dtypes::reals | dtypes::booleans;
  const Tensor& value = node_->value;
  if (!value || value.shape().rank() != 0 || !plain.contains(dtype())) return std::nullopt;
  return dispatch<plain, double>(dtype(), [&]<class T>() {
    return static_cast<double>(static_cast<std::conditional_t<HalfPrecision<T>, float, T>>(value.item<T>()));
  });
}

Term Term::like(double value) const { return node_->graph->number(value, dtype()); }

Term Term::like_bits(std::uint64_t bits) const {
  require(dtypes::integers.contains(dtype()), "it takes integers, and not {}", dtype());
  return node_->graph->constant(
      dispatch<dtypes::integers, Tensor>(dtype(), [bits]<class T>() { return Tensor::scalar(static_cast<T>(bits)); }));
}

void TermGraph::count(std::size_t nodes) {
  if ((counted_ += nodes) > most_nodes_)
    refuse_past("nodes", most_nodes_, "the size of the module, with its calls inlined");
}

Term TermGraph::store(TermNode node, const Block* block) {
  count(1);
  node.graph = this;
  node.block = block;
  node.number = nodes_.size();
  return Term(nodes_.emplace_back(std::move(node)));
}

Term TermGraph::constant(const Tensor& value) {
  Term& known = blocks_.front().known[Fingerprint().add(value).take()];
  if (!known) known = store({"Const", {}, {{"dtype", value.dtype()}, {"value", value}}, value.dtype(), value}, nullptr);
  return known;
}

Term TermGraph::number(double value, DType dtype) {
  return constant(dispatch < dtypes::numbers | dtypes::booleans,
                  Tensor > (dtype, [value]<class T>() {
                    if constexpr (std::integral<T>) {
                      return Tensor::scalar(static_cast<T>(static_cast<Index>(value)));
                    } else if constexpr (std::same_as<T, double> || std::same_as<T, std::complex<double>>) {
                      return Tensor::scalar(T(value));
                    } else {
                      return Tensor::scalar(T(static_cast<float>(value)));
                    }
                  }));
}

Term TermGraph::integers(const Dims& values, DType dtype) {
  const Shape shape{std::ssize(values)};
  if (dtype == DType::int64) return constant(Tensor::of<Index>(shape, values));
  for (const Index value : values) require(std::in_range<std::int32_t>(value), "the size {} is too large", value);
  return constant(Tensor::of<std::int32_t>(shape, std::vector<std::int32_t>(values.begin(), values.end())));
}

Term TermGraph::add(TermNode node) {
  const std::string key =
      Fingerprint().add(std::string(node.op)).add(node.inputs).add(node.attributes).add(node.port).take();
  for (const Block* block = current_; block != nullptr; block = block->parent) {
    if (const auto known = block->known.find(key); known != block->known.end()) return known->second;
  }
  Block* block = current_;
  const auto is_in_block = [&](Term input) { return input->block == block; };
  while (block->is_in_loop && std::ranges::none_of(node.inputs, is_in_block)) block = block->parent;
  return block->known[key] = store(std::move(node), block);
}

Term TermGraph::argument(DType dtype) { return current_->arguments.emplace_back(store({"", {}, {}, dtype}, current_)); }

void TermGraph::add_assertion(const Terms& inputs) {
  current_->assertions.push_back(store({"Assert", inputs, {}, DType::invalid}, current_));
}

const Block* TermGraph::nested(bool is_in_loop, const Terms& like, FunctionRef<Terms(const Terms&)> build) {
  Block& block = blocks_.emplace_back(Block{current_, is_in_loop});
  current_ = &block;
  for (const Term each : like) argument(each.dtype());
  block.results = build(block.arguments);
  current_ = block.parent;
  return &block;
}

Terms TermGraph::results_of(TermNode node, const Terms& like) {
  const Term whole = store(std::move(node), current_);
  Terms results;
  for (const Term each : like)
    results.push_back(result_of(whole, detail::format("output:{}", results.size()), each.dtype()));
  return results;
}

Terms TermGraph::loop(const Terms& initial, FunctionRef<Term(const Terms&)> condition,
                      FunctionRef<Terms(const Terms&)> body) {
  TermNode node{"StatelessWhile", initial, {}, DType::invalid};
  node.bodies.push_back(nested(true, initial, [&](const Terms& values) { return Terms{condition(values)}; }));
  node.bodies.push_back(nested(true, initial, body));
  return results_of(std::move(node), initial);
}

Terms TermGraph::choose(Term index, std::size_t count, FunctionRef<Terms(std::size_t)> branch) {
  TermNode node{"StatelessCase", {index}, {}, DType::invalid};
  for (std::size_t i = 0; i < count; ++i)
    node.bodies.push_back(nested(false, {}, [&](const Terms&) { return branch(i); }));
  const Terms& like = node.bodies.at(0)->results;
  return results_of(std::move(node), like);
}

Term TermGraph::equal_of(Term term) const {
  const auto found = equals_.find(term->number);
  return found != equals_.end() ? found->second : term;
}

Function TermGraph::write(Terms results) {
  current_->results = std::move(results);
  return write_function(*current_);
}

Term make(std::string_view op, const Terms& inputs, Attributes attributes, DType dtype) {
  if (dtype == DType::invalid) dtype = inputs[0].dtype();
  if (const Term idiom = recognize_idiom(op, inputs, dtype)) return idiom;
  return inputs[0]->graph->add({op, inputs, std::move(attributes), dtype});
}

Term result_of(Term op, std::string port, DType dtype) {
  return op->graph->add({.op = "", .inputs = {op}, .attributes = {}, .dtype = dtype, .port = std::move(port)});
}

}  // namespace runnel::detail::stablehlo

// From a cluster's formula to CUDA source.
//
// A block of threads takes a row, and each thread keeps a few columns of every term in registers. A term with one
// column is held by all threads alike. If no rows are needed whole, each element is such a row, for one thread.

#include "cluster_source.hpp"

#include "cluster_functions.hpp"

#include <runnel/detail/core/loop_nest.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

namespace runnel::detail::nvidia {
namespace {

std::string literal(float value) { return format("__uint_as_float({}u)", std::bit_cast<std::uint32_t>(value)); }

/// Where an item is in a list, to which it is added if need be.
template <class T, class Key = std::identity>
std::ptrdiff_t place_in(std::vector<T>& list, const T& item, Key key = {}) {
  const auto place = std::ranges::find(list, std::invoke(key, item), key) - list.begin();
  if (place == std::ssize(list)) list.push_back(item);
  return place;
}

/// Where in an operand the element of a result is that it is broadcast to.
std::string broadcast_index(const Shape& operand, const Shape& result, const std::string& element) {
  const LoopNest<1> nest(result.dims(), {broadcast_strides(operand.dims(), result.dims().size())});
  std::vector<LoopNest<1>::Axis> axes = nest.outer;
  axes.insert(axes.end(), {nest.rows, nest.columns});
  std::string index = "0";
  Index inner = result.size();
  for (const auto& [size, strides] : axes) {
    const bool is_outermost = std::exchange(inner, inner / size) == result.size();
    if (strides[0] == 0) continue;
    index += format(" + ({}) / {}u{} * {}u", element, inner, is_outermost ? "" : format(" % {}u", size), strides[0]);
  }
  return index;
}

class SourceWriter {
 public:
  explicit SourceWriter(const Cluster& cluster)
      : formula_(&cluster.formula), size_(cluster.domain.size), in_blocks_(cluster.domain.needs_whole_rows) {
    constexpr Index warp = 32;
    constexpr Index columns_of_a_thread = 4;
    constexpr Index threads_without_rows = 256;
    constexpr Index most_blocks = Index{1} << 20U;
    source_.rows = in_blocks_ ? cluster.domain.rows() : size_;
    const Index threads =
        in_blocks_ ? round_up(ceil_div(size_ / source_.rows, columns_of_a_thread), warp) : threads_without_rows;
    source_.threads = static_cast<unsigned>(threads);
    source_.blocks = static_cast<unsigned>(std::min(in_blocks_ ? source_.rows : ceil_div(size_, threads), most_blocks));
  }

  ClusterSource write() && {
    for (int id = 0; id < std::ssize(formula_->terms); ++id) compute(id);
    for (int output = 0; output < std::ssize(formula_->outputs); ++output) {
      const int id = formula_->outputs[output];
      const std::string store = format("out{}[{}] = {};", output, element(width(id)), read(id));
      in_blocks_&& width(id) == 1 ? line("if (threadIdx.x == 0) " + store) : each_column(width(id), store);
    }
    source_.text = preamble() + head() + body_ + "  }\n}\n";
    return std::move(source_);
  }

 private:
  const Term& term(int id) const { return formula_->terms[id]; }
  Index width(int id) const { return term(id).shape.size() / source_.rows; }
  Index per_thread(Index width) const { return ceil_div(width, Index{source_.threads}); }

  /// The term that has the elements of a reshape.
  int holder(int id) const {
    while (term(id).kind == Term::Kind::reshape) id = term(id).x;
    return id;
  }

  static std::string element(Index width) { return width == 1 ? "row" : format("row * {}u + column", width); }

  std::string load(const Term& given, const std::string& index) {
    if (given.kind == Term::Kind::input) {
      return format("in{}[{}]", place_in(source_.inputs, static_cast<int>(given.position)), index);
    }
    if (given.value.size() == 1) return literal(given.value.item<float>());
    return format("constant{}[{}]", place_in(source_.constants, given.value, &Tensor::data), index);
  }

  /// A term's element in this row and column.
  std::string read(int id) {
    id = holder(id);
    if (term(id).is_given()) return load(term(id), element(width(id)));
    return format(width(id) == 1 ? "v{}" : "v{}[k]", id);
  }

  std::string read_broadcast(int id, int reader) {
    const Term& held = term(holder(id));
    if (held.is_given()) return load(held, broadcast_index(term(id).shape, term(reader).shape, element(width(reader))));
    if (width(id) != 1 && width(id) != width(reader)) {
      fail(Code::internal, "a cluster broadcasts its own {} to {}", term(id).shape, term(reader).shape);
    }
    return read(id);
  }

  void line(const std::string& text) { body_ += "    " + text + '\n'; }

  /// Runs a statement for each of this thread's columns.
  void own_columns(Index width, const std::string& statement) {
    line("#pragma unroll");
    line(format("for (int k = 0; k < {}; ++k)", per_thread(width)));
    line(format("  if (const Index column = threadIdx.x + k * threads; column < {}) {}", width, statement));
  }

  void each_column(Index width, const std::string& statement) {
    width == 1 ? line(statement) : own_columns(width, statement);
  }

  void define(int id, const std::string& value) {
    if (width(id) == 1) return line(format("const float v{} = {};", id, value));
    line(format("float v{}[{}];", id, per_thread(width(id))));
    own_columns(width(id), format("v{}[k] = {};", id, value));
  }

  void compute(int id) {
    const Term& its = term(id);
    if (its.computes()) source_.operations += static_cast<double>(std::max(its.shape.size(), term(its.x).shape.size()));
    if (its.kind == Term::Kind::slice) define(id, slice(id));
    if (its.kind == Term::Kind::row_wise) define(id, row_function(its));
    if (its.kind == Term::Kind::unary) define(id, call(its, read(its.x), literal(its.function.parameter)));
    if (its.kind == Term::Kind::binary) {
      const std::string x = read_broadcast(its.x, id);
      define(id, call(its, x, read_broadcast(its.y, id)));
    }
  }

  std::string call(const Term& its, const std::string& x, const std::string& y) {
    return format("f{}({}, {})", place_in(functions_, expression_of(its.function)), x, y);
  }

  /// The columns of a computed term pass to other threads through shared memory.
  std::string slice(int id) {
    const int whole = holder(term(id).x);
    const std::string column = format(width(id) == 1 ? "{}" : "{} + column", term(id).position);
    if (term(whole).is_given()) return load(term(whole), format("row * {}u + {}", width(whole), column));
    if (width(whole) == 1) return read(whole);
    if (std::exchange(exchanged_, whole) != whole) {
      exchange_size_ = std::max(exchange_size_, width(whole));
      line("__syncthreads();");
      own_columns(width(whole), format("exchange[column] = {};", read(whole)));
      line("__syncthreads();");
    }
    return format("exchange[{}]", column);
  }

  /// Returns the name of a new variable.
  std::string keep(std::string_view type, const std::string& value) {
    std::string name = format("t{}", temporaries_++);
    line(format("{} {} = {};", type, name, value));
    return name;
  }

  std::string fold(Index width, std::string_view type, std::string_view combine, float start, const std::string& x) {
    std::string total = keep(type, literal(start));
    own_columns(width, format("{} = {}()({}, static_cast<{}>({}));", total, combine, total, type, x));
    line(format("{} = across_row({}, {}());", total, total, combine));
    return total;
  }

  /// Sums are doubles, as on the CPU, unless their terms are at most 1.
  std::string row_function(const Term& its) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    const Index length = width(its.x);
    const std::string x = read(its.x);
    const auto sum_over = [&](Index divisor, const std::string& terms) {
      return keep("float", format("{} / {}", fold(length, "double", "Sum", 0, terms), divisor));
    };
    const auto largest = [&] { return fold(length, "float", "Max", -infinity, x); };
    const auto function = std::get<RowFunction>(its.function.name);
    switch (function) {
      case RowFunction::sum: return sum_over(1, x);
      case RowFunction::mean: return sum_over(length, x);
      case RowFunction::maximum: return largest();
      case RowFunction::minimum: return fold(length, "float", "Min", infinity, x);
      case RowFunction::standardize: {
        const std::string centred = format("({} - {})", x, sum_over(length, x));
        const std::string variance = sum_over(length, centred + " * " + centred);
        return centred + " * " + keep("float", format("1 / sqrtf({} + {})", variance, literal(its.function.parameter)));
      }
      case RowFunction::softmax:
      case RowFunction::log_softmax: break;
    }
    const std::string shifted = format("({} - {})", x, largest());
    const std::string total = fold(length, "float", "Sum", 0, "expf" + shifted);
    if (function == RowFunction::softmax) return "expf" + shifted + " * " + keep("float", "1 / " + total);
    return shifted + " - " + keep("float", format("logf({})", total));
  }

  std::string preamble() const {
    const bool is_small = size_ <= std::numeric_limits<std::int32_t>::max();
    std::string text = format("using Index = {};\nconstexpr int threads = {};\n{}\n",
                              is_small ? "unsigned" : "unsigned long long", source_.threads, cluster_prelude);
    for (std::size_t i = 0; i < functions_.size(); ++i) {
      text += format("__device__ __forceinline__ float f{}(float x, float y) ", i) + "{ return ";
      text.append(functions_[i]).append("; }\n");
    }
    return text;
  }

  std::string head() const {
    std::string text = format("\nextern \"C\" __global__ void __launch_bounds__(threads) {}(long long rows",
                              ClusterSource::kernel_name);
    const auto add_pointers = [&](std::string_view type, std::string_view name, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i) text += format(",\n    {}* __restrict__ {}{}", type, name, i);
    };
    add_pointers("const float", "in", source_.inputs.size());
    add_pointers("const float", "constant", source_.constants.size());
    add_pointers("float", "out", formula_->outputs.size());
    text += ") {\n";
    if (exchange_size_ > 0) text += format("  __shared__ float exchange[{}];\n", exchange_size_);
    return text + (in_blocks_ ? "  for (Index row = blockIdx.x; row < rows; row += gridDim.x) {\n"
                              : "  for (Index row = blockIdx.x * threads + threadIdx.x; row < rows; "
                                "row += gridDim.x * threads) {\n");
  }

  const Formula* formula_;
  Index size_;
  bool in_blocks_;
  ClusterSource source_;
  std::vector<std::string_view> functions_;
  std::string body_;
  int temporaries_ = 0;
  int exchanged_ = Term::absent;  // the term that shared memory holds
  Index exchange_size_ = 0;
};

}  // namespace

bool has_source(const Formula& formula) {
  return std::ranges::none_of(formula.terms, [](const Term& term) {
    return term.computes() && term.kind != Term::Kind::row_wise && expression_of(term.function).empty();
  });
}

ClusterSource source_of(const Cluster& cluster) { return SourceWriter(cluster).write(); }

}  // namespace runnel::detail::nvidia

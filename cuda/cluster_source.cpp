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
#include <map>
#include <tuple>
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

std::string_view type_name(DType dtype) {
  if (dtype == DType::float16) return "Half";
  if (dtype == DType::bfloat16) return "BFloat16";
  return dtype == DType::boolean ? "bool" : "float";
}

class SourceWriter {
 public:
  SourceWriter(const Binding& op, const Cluster& cluster)
      : op_(&op),
        formula_(&cluster.formula),
        size_(cluster.domain.size),
        in_blocks_(cluster.domain.needs_whole_rows),
        rows_(in_blocks_ ? cluster.domain.rows() : size_) {
    constexpr Index warp = 32;
    constexpr Index most_blocks = Index{1} << 20U;
    const Index threads =
        in_blocks_ ? round_up(ceil_div(size_ / rows_, columns_of_a_thread), warp) : threads_without_rows;
    source_.threads = static_cast<unsigned>(threads);
    source_.blocks = static_cast<unsigned>(std::min(in_blocks_ ? rows_ : ceil_div(size_, threads), most_blocks));
    size_parameter(rows_);
  }

  ClusterSource write() && {
    for (int id = 0; id < std::ssize(formula_->terms); ++id) compute(id);
    for (int output = 0; output < std::ssize(formula_->outputs); ++output) {
      const int id = formula_->outputs[output];
      const std::string store = format("store(out{}[{}], {});", output, element(id), read(id));
      const bool is_held_by_all = in_blocks_ && width(id) == 1;
      is_held_by_all ? line("if (threadIdx.x == 0) " + store) : each_column(id, store);
    }
    source_.text = preamble() + head() + body_ + "  }\n}\n";
    return std::move(source_);
  }

 private:
  static constexpr Index columns_of_a_thread = 4;
  static constexpr Index most_threads = 1024;
  static constexpr Index threads_without_rows = 256;

  /// The source that finds an element of a given term which is broadcast to a result.
  struct BroadcastIndex {
    const void* constant;
    Index input;
    Shape operand;
    Shape result;
    std::string text{};
  };

  const Term& term(int id) const { return formula_->terms[id]; }
  Index width(int id) const { return term(id).shape.size() / rows_; }

  /// Returns the name of a new parameter.
  std::string size_parameter(Index size) {
    source_.sizes.push_back(size);
    return format("n{}", source_.sizes.size() - 1);
  }

  std::string width_parameter(int id) {
    std::string& name = widths_[width(id)];
    return name.empty() ? name = size_parameter(width(id)) : name;
  }

  /// The term that has the elements of a reshape.
  int holder(int id) const {
    while (term(id).kind == Term::Kind::reshape) id = term(id).x;
    return id;
  }

  std::string element(int id) { return width(id) == 1 ? "row" : format("row * {} + column", width_parameter(id)); }

  std::string load(const Term& given, const std::string& index) {
    if (given.kind == Term::Kind::input) {
      return format("load(in{}[{}])", place_in(source_.inputs, static_cast<int>(given.position)), index);
    }
    if (given.value.size() > 1)
      return format("load(constant{}[{}])", place_in(source_.constants, given.value, &Tensor::data), index);
    const std::ptrdiff_t place = place_in(scalars_, given.value, &Tensor::data);
    source_.scalars.resize(scalars_.size());
    source_.scalars[place] =
        given.dtype == DType::boolean ? float(given.value.item<bool>()) : given.value.item<float>();
    return format("c{}", place);
  }

  /// Where in a given term the element is that is broadcast to this one of `reader`. A long chain may read one input
  /// many times, and a kernel has room for only so many parameters, so such reads share theirs.
  std::string broadcast_index(const Term& given, const Shape& operand, int reader) {
    const Shape& result = term(reader).shape;
    if (operand.size() == result.size()) return element(reader);
    BroadcastIndex wanted{given.value ? given.value.data() : nullptr, given.position, operand, result};
    const auto key = [](const BroadcastIndex& it) { return std::tie(it.constant, it.input, it.operand, it.result); };
    std::string& index = broadcasts_[place_in(broadcasts_, wanted, key)].text;
    if (!index.empty()) return index;
    const LoopNest<1> nest(result.dims(), {broadcast_strides(operand.dims(), result.dims().size())});
    std::vector<LoopNest<1>::Axis> axes = nest.outer;
    axes.insert(axes.end(), {nest.rows, nest.columns});
    index = "0";
    Index inner = result.size();
    for (const auto& [size, strides] : axes) {
      inner /= size;
      if (strides[0] == 0 || size == 1) continue;
      index += format(" + ({})", element(reader));
      if (inner > 1) index += " / " + size_parameter(inner);
      index += " % " + size_parameter(size);
      index += " * " + size_parameter(strides[0]);
    }
    return index;
  }

  /// A term's element in this row and column.
  std::string read(int id) {
    id = holder(id);
    if (term(id).is_given()) return load(term(id), element(id));
    return format(width(id) == 1 ? "v{}" : "v{}[k]", id);
  }

  std::string read_broadcast(int id, int reader) {
    const Term& held = term(holder(id));
    if (held.is_given()) return load(held, broadcast_index(held, term(id).shape, reader));
    if (width(id) != 1 && width(id) != width(reader)) {
      fail(Code::internal, "a cluster broadcasts its own {} to {}", term(id).shape, term(reader).shape);
    }
    return read(id);
  }

  void line(const std::string& text) { body_ += "    " + text + '\n'; }

  /// Runs a statement for each of this thread's columns of a term.
  void own_columns(int id, const std::string& statement) {
    line("#pragma unroll");
    line(format("for (int k = 0; k < {}; ++k)", columns_of_a_thread));
    line(format("  if (const Index column = threadIdx.x + k * blockDim.x; column < {}) {}", width_parameter(id),
                statement));
  }

  void each_column(int id, const std::string& statement) {
    width(id) == 1 ? line(statement) : own_columns(id, statement);
  }

  void define(int id, const std::string& value) {
    if (width(id) == 1) return line(format("const float v{} = {};", id, value));
    line(format("float v{}[{}];", id, columns_of_a_thread));
    own_columns(id, format("v{}[k] = {};", id, value));
  }

  void compute(int id) {
    const Term& its = term(id);
    if (its.computes()) source_.operations += static_cast<double>(std::max(its.shape.size(), term(its.x).shape.size()));
    if (its.kind == Term::Kind::slice) define(id, slice(id));
    if (its.kind == Term::Kind::row_wise) define(id, row_function(its));
    if (its.kind != Term::Kind::unary && !its.broadcasts()) return;
    const std::string x = its.broadcasts() ? read_broadcast(its.x, id) : read(its.x);
    const std::string y = its.broadcasts() ? read_broadcast(its.y, id) : "0";
    const bool selects = its.kind == Term::Kind::select;
    const std::string z = selects ? read_broadcast(its.condition, id) : literal(its.function.parameter);
    const std::string value = format("f{}({}, {}, {})", place_in(functions_, expression_of(its.function)), x, y, z);
    define(id, its.dtype == DType::boolean ? value + " != 0" : value);
  }

  /// The columns of a computed term pass to other threads through shared memory.
  std::string slice(int id) {
    const int whole = holder(term(id).x);
    const std::string column = format(width(id) == 1 ? "{}" : "{} + column", size_parameter(term(id).position));
    if (term(whole).is_given()) return load(term(whole), format("row * {} + {}", width_parameter(whole), column));
    if (width(whole) == 1) return read(whole);
    if (std::exchange(exchanged_, whole) != whole) {
      line("__syncthreads();");
      own_columns(whole, format("exchange[column] = {};", read(whole)));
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

  std::string fold(int id, std::string_view type, std::string_view combine, float start, const std::string& x) {
    std::string total = keep(type, literal(start));
    own_columns(id, format("{} = {}()({}, static_cast<{}>({}));", total, combine, total, type, x));
    line(format("{} = across_row({}, {}());", total, total, combine));
    return total;
  }

  /// Sums are doubles, as on the CPU, unless their terms are at most 1.
  std::string row_function(const Term& its) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    const std::string length = width_parameter(its.x);
    const std::string x = read(its.x);
    const auto sum_over = [&](const std::string& divisor, const std::string& terms) {
      return keep("float", format("{} / {}", fold(its.x, "double", "Sum", 0, terms), divisor));
    };
    const auto largest = [&] { return fold(its.x, "float", "Max", -infinity, x); };
    const auto function = std::get<RowFunction>(its.function.name);
    switch (function) {
      case RowFunction::sum: return sum_over("1", x);
      case RowFunction::mean: return sum_over(length, x);
      case RowFunction::maximum: return largest();
      case RowFunction::minimum: return fold(its.x, "float", "Min", infinity, x);
      case RowFunction::standardize: {
        const std::string centred = format("({} - {})", x, sum_over(length, x));
        const std::string variance = sum_over(length, centred + " * " + centred);
        return centred + " * " + keep("float", format("1 / sqrtf({} + {})", variance, literal(its.function.parameter)));
      }
      case RowFunction::softmax:
      case RowFunction::log_softmax: break;
    }
    const std::string shifted = format("({} - {})", x, largest());
    const std::string total = fold(its.x, "float", "Sum", 0, "expf" + shifted);
    if (function == RowFunction::softmax) return "expf" + shifted + " * " + keep("float", "1 / " + total);
    return shifted + " - " + keep("float", format("logf({})", total));
  }

  std::string preamble() const {
    const bool is_small = size_ <= std::numeric_limits<std::int32_t>::max();
    std::string text = format("using Index = {};\n{}\n", is_small ? "unsigned" : "unsigned long long", cluster_prelude);
    for (std::size_t i = 0; i < functions_.size(); ++i) {
      text += format("__device__ __forceinline__ float f{}(float x, float y, float z) ", i) + "{ return ";
      text.append(functions_[i]).append("; }\n");
    }
    return text;
  }

  std::string head() const {
    std::vector<std::string> parameters;
    std::string sizes;
    for (std::size_t i = 0; i < source_.sizes.size(); ++i) {
      parameters.push_back(format("long long size{}", i));
      sizes += format("  const Index n{} = size{};\n", i, i);
    }
    for (std::size_t i = 0; i < source_.scalars.size(); ++i) parameters.push_back(format("float c{}", i));
    for (int i = 0; const int input : source_.inputs)
      parameters.push_back(format("const {}* __restrict__ in{}", type_name(op_->dtype(input)), i++));
    for (int i = 0; const Tensor& constant : source_.constants)
      parameters.push_back(format("const {}* __restrict__ constant{}", type_name(constant.dtype()), i++));
    for (int i = 0; i < op_->output_count(); ++i)
      parameters.push_back(format("{}* __restrict__ out{}", type_name(op_->output_dtype(i)), i));

    std::string text =
        format("\nextern \"C\" __global__ void __launch_bounds__({}) {}({}) ",
               in_blocks_ ? most_threads : threads_without_rows, ClusterSource::kernel_name, join(parameters));
    text += "{\n" + sizes;
    if (exchanged_ != Term::absent)
      text += format("  __shared__ float exchange[{}];\n", most_threads * columns_of_a_thread);
    return text + (in_blocks_ ? "  for (Index row = blockIdx.x; row < n0; row += gridDim.x) {\n"
                              : "  for (Index row = blockIdx.x * blockDim.x + threadIdx.x; row < n0; "
                                "row += gridDim.x * blockDim.x) {\n");
  }

  const Binding* op_;
  const Formula* formula_;
  Index size_;
  bool in_blocks_;
  Index rows_;
  std::map<Index, std::string> widths_;  // the names of their parameters
  std::vector<Tensor> scalars_;
  std::vector<BroadcastIndex> broadcasts_;
  ClusterSource source_;
  std::vector<std::string_view> functions_;
  std::string body_;
  int temporaries_ = 0;
  int exchanged_ = Term::absent;  // the term that shared memory holds
};

}  // namespace

ClusterSource source_of(const Binding& op) { return SourceWriter(op, *internals(op).epilogue().cluster).write(); }

}  // namespace runnel::detail::nvidia

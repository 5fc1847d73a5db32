// What the translators of operators work with.
#pragma once

#include "emitter.hpp"
#include "file.hpp"

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail::tflite {

/// What the subgraphs of one model share while they are translated.
struct ModelScope {
  const File& file;
  /// Writes the graph's own nodes.
  Emitter& top;
  /// The attributes of the VarHandleOp of each variable, by its container and name.
  std::map<std::pair<std::string, std::string>, Attributes> variables{};
  /// Whether any operator keeps something from run to run, so that calls must keep their order.
  bool has_state = false;
  /// The subgraphs that are called, in the order in which they were first named.
  Dims called{};
  std::set<Index> is_called{};
  /// What each new session runs first: it assigns each handle its value here, and then calls these functions.
  std::vector<Outputs> starts{};
  std::set<std::string> initializers{};
  Index loops = 0;  // that recurrent layers have made

  /// The function that the subgraph will become.
  FunctionName function_of(Index subgraph);
};

/// One subgraph, and the outputs that stand for those of its tensors that are known so far.
struct SubgraphScope {
  ModelScope& model;
  Index number;
  Emitter& emit;
  Outputs tensors;
  /// Those of the nodes that are named after the tensors. A function has none.
  std::vector<std::string> node_names{};

  const Subgraph& subgraph() const { return model.file.subgraphs[number]; }
  /// Fails unless it is an input, a constant, a variable, or an earlier operator's result.
  Output tensor(Index index);
  void define(Index index, const Output& value);
  /// The handle of a tensor that keeps its value from run to run.
  Output variable(Index index);
  void assign(Index index, const Output& value);
};

/// One operator. Positions count among its own inputs or outputs.
class Translation {
 public:
  Translation(SubgraphScope& its_scope, const OperatorEntry& its_entry)
      : scope(its_scope), entry(its_entry), emit(its_scope.emit), options(its_entry.options) {}

  SubgraphScope& scope;
  const OperatorEntry& entry;
  Emitter& emit;
  const FlatTable& options;

  int input_count() const { return static_cast<int>(entry.inputs.size()); }
  bool has(int position) const { return position < input_count() && entry.inputs[position] != omitted; }
  const TensorEntry& input_entry(int position) const;
  const TensorEntry& output_entry(int position = 0) const;
  DType output_dtype(int position = 0) const { return output_entry(position).dtype; }
  std::vector<Port> output_ports() const;

  /// As it is stored. It is none if it is left out.
  Output input(int position) const { return has(position) ? scope.tensor(entry.inputs[position]) : Output(); }
  Outputs inputs() const;
  /// An input of one element, which TensorFlow's op wants as a scalar.
  Output scalar(int position) const { return emit.reshape(input(position), {}); }
  /// The numbers that an input stands for: float32 if it is quantised, and else itself.
  Output real(int position) const;

  /// Gives a result as it is stored.
  void set(const Output& value, int position = 0) const;
  void set_all(const Outputs& values) const;
  /// Gives the numbers that a result stands for, after the fused activation that has this code.
  void set_real(const Output& value, std::uint8_t activation = 0, int position = 0) const;
  /// The code of a fused activation in the options.
  std::uint8_t activation(int field) const { return options.scalar<std::uint8_t>(field); }

  /// Writes an input that is a variable.
  void assign(int position, const Output& value) const;

 private:
  const TensorEntry& tensor_entry(Index index) const;
};

/// The operator is valid, but Runnel lacks this form of it. That fails only the runs that need it.
[[noreturn]] void refuse_form(std::string_view form);

Output activated(Emitter& emit, const Output& x, std::uint8_t activation);

/// `(x - zero_point) * scale`, in ops that the planner folds without widening weights in memory. The `axis` of the
/// scales is given, since `x` may have been transposed.
Output dequantized_weights(Emitter& emit, const Output& x, const Quantization& quantization, int axis, int rank);

/// These give `x` itself unless the tensor is quantised.
Output dequantized(Emitter& emit, const Output& x, const TensorEntry& tensor);
Output quantized(Emitter& emit, const Output& x, const TensorEntry& tensor);

/// The same numbers in the dtype and the quantisation of `to`.
Output requantized(Emitter& emit, const Output& x, const TensorEntry& from, const TensorEntry& to);

/// The scale and the zero point of a tensor that has one of each.
struct Affine {
  float scale;
  Index zero_point;

  static Affine of(const TensorEntry& tensor);
};

/// Whether the first `count` inputs and the result are all int8, all uint8 or all int16, with one scale each.
bool is_on_integers(const Translation& op, int count, std::uint8_t activation = 0);

/// The attributes `output_zero_point`, `low` and `high` of a quantised op's result.
Attributes clamped_result(const Translation& op, std::uint8_t activation);

using Translator = void (*)(const Translation&);
using Translators = std::map<std::string_view, Translator>;

// Each adds the builtin operators of one file, by their names.
void add_arithmetic(Translators& translators);
void add_arrays(Translators& translators);
void add_layers(Translators& translators);
void add_recurrent_layers(Translators& translators);
void add_state(Translators& translators);

void translate_transposed_convolution(const Translation& op, const Output& sizes, Attributes window, int image,
                                      int bias, std::uint8_t activation);

/// Null if it is not known.
Translator find_custom_operator(std::string_view name);

/// Fills in `variables` and `has_state`.
void find_state(ModelScope& model);

/// Translates all its operators, in order.
void translate_operators(SubgraphScope& scope, const Translators& builtins);

}  // namespace runnel::detail::tflite

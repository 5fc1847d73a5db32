#include "file.hpp"

#include "constants.hpp"
#include "schema.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

namespace runnel::detail::tflite {
namespace {

Index checked_index(Index index, std::size_t count, std::string_view what) {
  require(index >= 0 && std::cmp_less(index, count), "there is no {} {}", what, index);
  return index;
}

std::string builtin_name(Index code) {
  std::string_view rest = builtin_names;
  for (Index i = 0; i < code && !rest.empty(); ++i) rest.remove_prefix(rest.find(' ') + 1);
  return code < 0 || rest.empty() ? detail::format("BUILTIN_{}", code) : std::string(rest.substr(0, rest.find(' ')));
}

/// Old converters wrote parameters for tensors that have no use for them, and a scale of 0 for a channel of zeros.
Quantization read_quantization(const FlatTable& table, const TensorEntry& tensor) {
  using F = QuantizationField;
  std::vector<float> scales = table.vector<float>(F::scales);
  if (!dtypes::integers.contains(tensor.dtype) || std::ranges::count(scales, 0.0F) == std::ssize(scales)) return {};
  std::ranges::replace(scales, 0.0F, std::numeric_limits<float>::min());
  Dims zero_points = table.vector<std::int64_t, Index>(F::zero_points);
  if (zero_points.size() <= 1) zero_points.resize(scales.size(), zero_points.empty() ? 0 : zero_points[0]);
  // The axis of a depthwise convolution's bias has been written as that of its weights.
  const auto axis = static_cast<int>(tensor.traced_dims.size() == 1 ? 0 : table.integer(F::axis));
  Quantization quantization = scales.size() == 1
                                  ? Quantization::per_tensor(scales[0], zero_points[0])
                                  : Quantization::per_axis(axis, std::move(scales), std::move(zero_points));
  quantization.check_fits(tensor.dtype, tensor.shape);
  return quantization;
}

class Parser {
 public:
  Parser(std::string_view bytes, LoadBudget& budget)
      : bytes_(bytes),
        budget_(budget),
        model_(FlatTable::root_of(bytes)),
        buffers_(model_.tables(ModelField::buffers)),
        codes_(model_.tables(ModelField::operator_codes)) {}

  File parse() {
    constexpr Index known_version = 3;
    if (const Index version = model_.integer(ModelField::version); version != known_version) {
      fail(Code::unimplemented, "the TFLite schema version {} is not implemented, only {}", version, known_version);
    }
    File file;
    for (const FlatTable& table : model_.tables(ModelField::subgraphs)) file.subgraphs.push_back(read_subgraph(table));
    require(!file.subgraphs.empty(), "the TFLite model has no subgraph");
    for (const FlatTable& table : model_.tables(ModelField::signature_defs)) {
      file.signatures.push_back(read_signature(table, file.subgraphs));
    }
    return file;
  }

 private:
  static Dims read_indices(const FlatTable& table, int field, const Subgraph& subgraph, bool may_omit = false) {
    Dims indices = table.integers(field);
    for (const Index index : indices) {
      if (index != omitted || !may_omit) checked_index(index, subgraph.tensors.size(), "tensor");
    }
    return indices;
  }

  Subgraph read_subgraph(const FlatTable& table) {
    budget_.count_node();
    Subgraph subgraph;
    for (const FlatTable& tensor : table.tables(SubgraphField::tensors)) {
      try {
        subgraph.tensors.push_back(read_tensor(tensor));
      } catch (const Error&) {
        rethrow_in("the tensor " + quote(tensor.bytes(TensorField::name)));
      }
    }
    subgraph.inputs = read_indices(table, SubgraphField::inputs, subgraph);
    subgraph.outputs = read_indices(table, SubgraphField::outputs, subgraph);
    for (const FlatTable& op : table.tables(SubgraphField::operators))
      subgraph.operators.push_back(read_operator(op, subgraph));
    return subgraph;
  }

  OperatorEntry read_operator(const FlatTable& table, const Subgraph& subgraph) {
    using F = OperatorField;
    budget_.count_node();
    const FlatTable& code = codes_[checked_index(table.integer(F::code), codes_.size(), "operator code")];
    std::string name = builtin_name(std::max<Index>(code.scalar<std::int8_t>(OperatorCodeField::small_builtin_code),
                                                    code.integer(OperatorCodeField::builtin_code)));
    const bool is_custom = name == "CUSTOM";
    const FlatTable options = table.table(F::options);
    return {is_custom ? code.text(OperatorCodeField::custom_code) : std::move(name),
            is_custom,
            read_indices(table, F::inputs, subgraph, true),
            read_indices(table, F::outputs, subgraph),
            options ? options : table.table(F::second_options),
            table.counted(table.bytes(F::custom_options))};
  }

  TensorEntry read_tensor(const FlatTable& table) {
    using F = TensorField;
    budget_.count_node();
    const auto type = table.scalar<std::uint8_t>(F::type);
    TensorEntry tensor{table.text(F::name), dtype_of_type(type), table.integers(F::shape), {}};
    Dims dims = table.integers(F::shape_signature);
    if (dims.empty()) dims = tensor.traced_dims;
    for (Index& dim : dims) dim = std::max(dim, unknown_dim);
    require(std::max(dims.size(), tensor.traced_dims.size()) <= max_rank, "its rank is above {}", max_rank);
    tensor.shape = dims.empty() && !table.flag(F::has_rank) ? PartialShape::unknown() : PartialShape(dims);
    tensor.is_variable = table.flag(F::is_variable);

    const FlatTable quantization = table.table(F::quantization);
    if (tensor.dtype == DType::invalid) tensor.unsupported = detail::format("the tensor type {}", Index{type});
    if (quantization.flag(QuantizationField::details_type)) tensor.unsupported = "blockwise or custom quantisation";
    if (table.integer(F::external_buffer) != 0) tensor.unsupported = "weights in another file";
    if (!tensor.unsupported.empty()) return tensor;

    if (!tensor.is_variable && !dtypes::handles.contains(tensor.dtype)) tensor.value = read_value(table, tensor);
    if (tensor.value) tensor.shape = tensor.value.shape();
    tensor.quantization = read_quantization(quantization, tensor);
    return tensor;
  }

  /// The weights of a very large model lie after the FlatBuffer.
  std::string_view bytes_of(const FlatTable& buffer) const {
    const auto offset = buffer.scalar<std::uint64_t>(BufferField::offset);
    if (offset <= 1) return buffer.bytes(BufferField::data);
    const auto size = buffer.scalar<std::uint64_t>(BufferField::size);
    if (offset > bytes_.size() || size > bytes_.size() - offset)
      fail(Code::data_loss, "its data lie past the end of the file");
    return bytes_.substr(offset, size);
  }

  /// No tensor unless it has data. Tensors that share a buffer share their elements.
  Tensor read_value(const FlatTable& table, const TensorEntry& tensor) {
    const Index buffer = table.integer(TensorField::buffer);
    if (buffer == 0 && buffers_.empty()) return {};
    const StoredConstant stored{bytes_of(buffers_[checked_index(buffer, buffers_.size(), "buffer")]),
                                table.scalar<std::uint8_t>(TensorField::type), table.table(TensorField::sparsity)};
    if (stored.bytes.empty() && !stored.sparsity) return {};
    if (stored.sparsity) return decode_constant(stored, tensor.traced_dims, budget_);
    Tensor& shared = constants_[{buffer, stored.type, tensor.traced_dims}];
    if (!shared) shared = decode_constant(stored, tensor.traced_dims, budget_);
    return shared;
  }

  static SignatureEntry read_signature(const FlatTable& table, const std::vector<Subgraph>& subgraphs) {
    const Index subgraph = checked_index(table.integer(SignatureField::subgraph), subgraphs.size(), "subgraph");
    const auto read_side = [&](int field) {
      SignatureEntry::Tensors side;
      for (const FlatTable& entry : table.tables(field)) {
        side.emplace_back(entry.text(TensorMapField::key), checked_index(entry.integer(TensorMapField::tensor),
                                                                         subgraphs[subgraph].tensors.size(), "tensor"));
      }
      return side;
    };
    return {table.text(SignatureField::key), subgraph, read_side(SignatureField::inputs),
            read_side(SignatureField::outputs)};
  }

  std::string_view bytes_;
  LoadBudget& budget_;
  FlatTable model_;
  std::vector<FlatTable> buffers_;
  std::vector<FlatTable> codes_;
  std::map<std::tuple<Index, std::uint8_t, Dims>, Tensor> constants_;
};

}  // namespace

File parse_file(std::string_view bytes, LoadBudget& budget) { return Parser(bytes, budget).parse(); }

}  // namespace runnel::detail::tflite

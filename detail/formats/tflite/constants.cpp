#include "constants.hpp"

#include "../../core/weight.hpp"
#include "schema.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

namespace runnel::detail::tflite {
namespace {

/// The count, the start of each string, the end of the last, and then the characters.
Tensor decode_strings(std::string_view bytes, const Shape& shape) {
  const auto number = [&](Index position) {
    std::uint32_t value = 0;
    std::memcpy(&value, &bytes[position * sizeof(value)], sizeof(value));
    return value;
  };
  require(std::cmp_less(shape.size() + 1, bytes.size() / sizeof(std::uint32_t)) && number(0) == shape.size(),
          "its data are not the {} strings of its shape", shape.size());
  Tensor tensor(DType::string, shape);
  for (Index i = 0; i < shape.size(); ++i) {
    require(number(i + 1) <= number(i + 2) && number(i + 2) <= bytes.size(), "its string {} lies outside its data", i);
    tensor.mutable_values<std::string>()[i] = bytes.substr(number(i + 1), number(i + 2) - number(i + 1));
  }
  return tensor;
}

/// The low half of each byte comes first.
std::string unpack_int4(std::string_view packed) {
  std::string bytes;
  for (const char byte : packed) {
    for (const unsigned shift : {0U, 4U})
      bytes += static_cast<char>(((static_cast<unsigned char>(byte) >> shift & 15U) ^ 8U) - 8U);
  }
  return bytes;
}

/// A sparse tensor is a tree with a level for each axis, and then one for each axis of a block. A level has all its
/// indices, or lists those under each of its parents, as compressed sparse rows do.
class SparseDecoder {
 public:
  SparseDecoder(const FlatTable& sparsity, const Shape& shape) {
    const Dims order = sparsity.integers(SparsityField::traversal_order);
    const Dims blocked_axes = sparsity.integers(SparsityField::block_map);
    const std::vector<FlatTable> tables = sparsity.tables(SparsityField::levels);
    Dims axes(shape.rank() + blocked_axes.size());
    std::iota(axes.begin(), axes.end(), 0);
    require(std::ssize(blocked_axes) <= shape.rank() && std::ranges::is_permutation(order, axes) &&
                tables.size() == order.size(),
            "its sparse levels do not fit its shape");

    levels_.resize(tables.size());
    // The blocks come first here, since each axis then has the rest of its size.
    Dims sizes = shape.dims();
    Dims strides(shape.rank());
    for (int axis = 0; axis < shape.rank(); ++axis) strides[axis] = shape.size(axis + 1, shape.rank());
    for (auto number = std::ssize(order) - 1; number >= 0; --number) {
      const auto position = std::ranges::find(order, number) - order.begin();
      const bool is_block = number >= shape.rank();
      const Index axis = is_block ? blocked_axes[number - shape.rank()] : number;
      require(axis >= 0 && axis < shape.rank(), "its blocks lie along no axis");
      const Index size = is_block ? tables[position].integer(SparseLevelField::dense_size) : sizes[axis];
      require(size > 0 && sizes[axis] % size == 0, "its blocks do not divide its shape");
      levels_[position] = read_level(tables[position], size, strides[axis]);
      sizes[axis] /= size;
      strides[axis] *= size;
    }
  }

  /// Calls `place(number of the stored element, its position in the dense tensor)` for each.
  void walk(FunctionRef<void(Index, Index)> place, std::size_t depth = 0, Index parent = 0, Index position = 0) const {
    if (depth == levels_.size()) return place(parent, position);
    const Level& level = levels_[depth];
    if (!level.is_compressed) {
      for (Index i = 0; i < level.size; ++i)
        walk(place, depth + 1, parent * level.size + i, position + i * level.stride);
      return;
    }
    require(parent + 1 < std::ssize(level.segments), "it has too few sparse segments");
    for (Index i = level.segments[parent]; i < level.segments[parent + 1]; ++i) {
      walk(place, depth + 1, i, position + level.indices[i] * level.stride);
    }
  }

 private:
  struct Level {
    bool is_compressed = false;
    Index size = 0;
    Index stride = 0;  // in the dense tensor
    Dims segments{};
    Dims indices{};
  };

  static Dims read_sparse_indices(const FlatTable& level, int field) {
    const FlatTable table = level.table(field);
    switch (level.scalar<std::uint8_t>(field - 1)) {
      case 2: return table.vector<std::uint16_t, Index>(0);
      case 3: return table.vector<std::uint8_t, Index>(0);
      default: return table.integers(0);
    }
  }

  static Level read_level(const FlatTable& table, Index size, Index stride) {
    if (!table.flag(SparseLevelField::is_compressed)) return {false, size, stride};
    Level level{true, size, stride, read_sparse_indices(table, SparseLevelField::segments),
                read_sparse_indices(table, SparseLevelField::indices)};
    const auto is_outside = [size](Index index) { return index < 0 || index >= size; };
    require(!level.segments.empty() && std::ranges::is_sorted(level.segments) && level.segments.front() >= 0 &&
                level.segments.back() <= std::ssize(level.indices) && std::ranges::none_of(level.indices, is_outside),
            "its sparse indices lie outside it");
    return level;
  }

  std::vector<Level> levels_;
};

Tensor decode_numbers(std::string_view bytes, DType dtype, const FlatTable& sparsity, const Shape& shape,
                      LoadBudget& budget) {
  const std::size_t element = size_of(dtype);
  budget.check_tensor(dtype, shape);
  const std::size_t dense_bytes = shape.size() * element;
  // LiteRT allows a buffer to be longer.
  require(sparsity || bytes.size() >= dense_bytes, "it has {} bytes, but {} {} takes {}", bytes.size(), dtype, shape,
          dense_bytes);
  budget.count_tensor(dtype, shape, 0, dense_bytes - std::min(dense_bytes, bytes.size()));
  Tensor tensor = sparsity ? Tensor(dtype, shape) : Tensor::uninitialized(dtype, shape);
  char* const elements = static_cast<char*>(tensor.mutable_data());
  if (sparsity) {
    SparseDecoder(sparsity, shape).walk([&](Index number, Index position) {
      require(std::cmp_less(number, bytes.size() / element), "it has too few values for its sparse indices");
      bytes.copy(elements + position * element, element, number * element);
    });
  } else {
    bytes.copy(elements, dense_bytes);
  }
  if (dtype == DType::boolean)
    std::replace_if(elements, elements + dense_bytes, [](char byte) { return byte != 0; }, 1);
  return tensor;
}

}  // namespace

Tensor decode_constant(const StoredConstant& stored, const Shape& shape, LoadBudget& budget) {
  const DType dtype = dtype_of_type(stored.type);
  if (dtype == DType::string) {
    budget.count_tensor(dtype, shape, stored.bytes.size());
    return decode_strings(stored.bytes, shape);
  }
  if (stored.type != int4_type)
    return Weight::wrap(decode_numbers(stored.bytes, dtype, stored.sparsity, shape, budget));
  budget.check_tensor(dtype, shape);
  return Weight::wrap(decode_numbers(unpack_int4(stored.bytes.substr(0, (shape.size() + 1) / 2)), dtype,
                                     stored.sparsity, shape, budget));
}

}  // namespace runnel::detail::tflite

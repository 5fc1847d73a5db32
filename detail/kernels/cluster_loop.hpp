#pragma once

#include "../vector/chain.hpp"
#include "cluster.hpp"

#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/kernels/binding.hpp>

#include <array>
#include <memory>
#include <optional>
#include <vector>

namespace runnel::detail {

/// A cluster compiled for the CPU. It makes a few passes over each block of rows, and keeps the intermediate values on
/// the stack.
class ClusterLoop {
 public:
  /// Compiles a cluster whose step has `input_count` inputs. Returns null if it needs too many arrays or too much
  /// stack.
  static std::shared_ptr<const ClusterLoop> compile(const Cluster& cluster, int input_count);

  /// Whether `compile` is sure to succeed, also with any other number of rows, and with rows of any length unless they
  /// are needed whole.
  static bool always_fits(const Cluster& cluster);

  /// Binds the kernel of a step that is only a cluster. Such a step holds its loop as the `map` of its epilogue.
  static Launch bind(Binding& op);

  /// Runs the loop as the epilogue of a matrix product or a convolution: see `BoundEpilogue::map`. `values` is both the
  /// one output and the input at `own_result`. The cluster must not need whole rows.
  void map(const Call& call, float* values, Index position, Index rows, Index columns, Index row_stride) const;

  /// An epilogue that adds an input to each row, and then perhaps takes a Relu.
  struct Bias {
    int input;
    Index columns;
    bool rectifies;
  };
  std::optional<Bias> as_bias() const;
  bool ignores_position() const;

  static constexpr int own_result = -1;
  /// An input with fewer elements than this should be given as a constant if it is known, so that it can be tiled.
  static constexpr Index longest_ragged_row = 256;

 private:
  static Launch bind_to_own_types(Binding& op);

  class Compiler;

  static constexpr std::size_t max_arrays = 128;
  static constexpr Index max_room = 65536;  // in bytes

  /// An input, an output or a constant of the cluster.
  struct Operand {
    int position = 0;  // among the call's operands, unless it is a constant
    const void* constant = nullptr;
    Index element_bytes = 0;
    std::array<Index, Domain::max_cuts> strides{};  // for each of `axes_`
    bool moves = true;
    bool is_result = false;  // the output, or the input that is a product's result

    friend bool operator==(const Operand&, const Operand&) = default;
  };

  /// An array on the stack that holds an intermediate value for one block.
  struct Register {
    Index width;
    DType dtype;
    Index offset = 0;  // in bytes
  };

  struct Pass {
    Term::Kind kind;  // a pass of the kind `slice` copies its columns
    Index width;      // the width of the rows that it reads
    Primitive function{};
    Columns x{};
    Columns y{};
    Columns condition{};
    Columns result{};
    std::vector<Link> links{};            // if there are any, the pass is this chain, and `function` its interpreter
    std::optional<GateConstants> gate{};  // if a binary pass has them, `function` is a `GateLoop`
    bool is_flat = true;                  // whether whole rows can be treated as one long row
  };

  /// The rectangle of the domain that is computed at one time. Unless rows are needed whole, it may be narrower than
  /// they are.
  struct Block {
    Index row;
    Index column;
    Index rows;
    Index columns;
    Index row_stride;         // in elements of the domain
    float* values = nullptr;  // in an epilogue, the product's values for this block
  };

  void run(const Call& call, Index first, Index last, float* values) const;
  void run(const Call& call, const Block& block) const;
  void locate_operands(const Call& call, const Block& block, BlockArray* arrays) const;
  static void run(const Pass& pass, const BlockArray* arrays, Index rows, Index columns);

  // In a block's table of arrays, the operands are numbered from the front and the registers from the back.
  std::vector<Operand> operands_;
  std::vector<Register> registers_;
  std::vector<Tensor> constants_;
  std::vector<Pass> passes_;
  Dims axes_;  // the sizes of the axes that number the rows, innermost first
  Index rows_ = 1;
  bool needs_whole_rows_ = false;
  // If rows are needed whole, each counts as one element in `width_` and `block_size_`.
  Index width_ = 1;
  Index block_size_ = 1;
  double cost_ = 0;  // the estimated cost of one row
  double operations_ = 0;
};

}  // namespace runnel::detail

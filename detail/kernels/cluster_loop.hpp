#pragma once

#include "../vector/chain.hpp"
#include "cluster.hpp"

#include <runnel/kernels/binding.hpp>

#include <array>
#include <memory>
#include <optional>
#include <vector>

namespace runnel::detail {

/// A cluster as the CPU runs it: a few passes over each block of rows, with what lies between them on the stack.
class ClusterLoop {
 public:
  /// The cluster's step has `input_count` inputs. Null if the cluster needs more room than the stack may give.
  static std::shared_ptr<const ClusterLoop> compile(const Cluster& cluster, int input_count,
                                                    InstructionSet instructions);

  /// Whether `compile` is sure to succeed, also with any other number of rows, and with rows of any length unless they
  /// are needed whole.
  static bool always_fits(const Cluster& cluster);

  /// The kernel of the cluster's own step, which has it as the `map` of its epilogue.
  static Launch bind(Binding& op);

  /// As a product's epilogue: see `BoundEpilogue::map`. The values are both the one output and the input at
  /// `own_result`, and the cluster must not need whole rows.
  void map(const Call& call, float* values, Index position, Index rows, Index columns, Index row_stride) const;

  /// An epilogue that adds an input to each row, and then perhaps takes a Relu.
  struct Bias {
    int input;
    Index columns;
    bool rectifies;
  };
  std::optional<Bias> as_bias() const;

  static constexpr int own_result = -1;
  /// It helps to give inputs that are shorter than this as constants, where they are known.
  static constexpr Index longest_ragged_row = 256;

 private:
  class Compiler;

  static constexpr std::size_t max_arrays = 128;
  static constexpr Index max_room = 16384;  // in floats

  /// An array outside the stack.
  struct Operand {
    int position = 0;  // among the call's operands, unless it is a constant
    const float* constant = nullptr;
    std::array<Index, Domain::max_cuts> strides{};  // for each of `axes_`
    bool moves = true;
    bool is_result = false;  // the output, or the input that is a product's result

    friend bool operator==(const Operand&, const Operand&) = default;
  };

  /// An array on the stack.
  struct Register {
    Index width;
    Index offset = 0;
  };

  struct Pass {
    Term::Kind kind;  // a slice is copied
    Index width;      // of the rows that it reads
    Primitive function{};
    Columns x{};
    Columns y{};
    Columns result{};
    std::vector<Link> links{};  // if there are any, the pass is this chain instead
    bool is_flat = true;        // whole rows of all its arrays follow each other, or are all one element
  };

  /// Unless rows are needed whole, it may be narrower than they are.
  struct Block {
    Index row;
    Index column;
    Index rows;
    Index columns;
    Index row_stride;         // in elements of the domain
    float* values = nullptr;  // of an epilogue
  };

  void run(const Call& call, Index first, Index last, float* values) const;
  void run(const Call& call, const Block& block) const;
  void locate_operands(const Call& call, const Block& block, BlockArray* arrays) const;
  void run(const Pass& pass, const BlockArray* arrays, Index rows, Index columns, bool is_dense) const;

  // A block's arrays are the operands from the front, and the registers from the back.
  std::vector<Operand> operands_;
  std::vector<Register> registers_;
  std::vector<Tensor> constants_;
  std::vector<Pass> passes_;
  ChainLoop chain_ = nullptr;
  Dims axes_;  // across the rows, innermost first
  Index rows_ = 1;
  bool needs_whole_rows_ = false;
  // Rows that are needed whole count as one element each in these.
  Index width_ = 1;
  Index block_size_ = 1;
  double cost_ = 0;  // of a row
  double operations_ = 0;
};

}  // namespace runnel::detail

#include "families.hpp"

#include <runnel/kernels/cpu/cross.hpp>
#include <runnel/kernels/cpu/number_strings.hpp>
#include <runnel/kernels/cpu/ragged.hpp>
#include <runnel/kernels/cpu/sparse.hpp>
#include <runnel/kernels/cpu/sparse_gradient.hpp>
#include <runnel/kernels/cpu/sparse_sums.hpp>
#include <runnel/kernels/cpu/strings.hpp>
#include <runnel/kernels/cpu/table.hpp>
#include <runnel/kernels/cpu/text_coding.hpp>
#include <runnel/kernels/cpu/tokens.hpp>
#include <runnel/kernels/cpu/unique.hpp>

void runnel::detail::add_text_kernels(KernelTable& table) {
  table.add<Cpu>(StringOps{});
  table.add<Cpu>(TextCodingOps{});
  table.add<Cpu>(TableOps{});
  table.add<Cpu>(SparseOps{});
  table.add<Cpu>(SparseGradientOps{});
  table.add<Cpu>(RaggedOps{});
  table.add<Cpu>(UniqueOps{});
}

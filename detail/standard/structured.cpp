#include "families.hpp"

#include <runnel/kernels/cpu/ragged_variants.hpp>
#include <runnel/kernels/cpu/sequence_example.hpp>
#include <runnel/kernels/cpu/serialization.hpp>
#include <runnel/kernels/cpu/sets.hpp>
#include <runnel/kernels/cpu/sparse_join.hpp>
#include <runnel/kernels/cpu/text_records.hpp>

void runnel::detail::add_structured_kernels(KernelTable& table) {
  table.add<Cpu>(SequenceExampleOps{});
  table.add<Cpu>(SerializationOps{});
  table.add<Cpu>(SetOps{});
  table.add<Cpu>(SparseJoinOps{});
  table.add<Cpu>(TextRecordOps{});
}

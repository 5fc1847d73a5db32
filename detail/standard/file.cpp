#include "families.hpp"

#include <runnel/kernels/cpu/dataset.hpp>
#include <runnel/kernels/cpu/file.hpp>
#include <runnel/kernels/cpu/iterator.hpp>

void runnel::detail::add_file_kernels(KernelTable& table) {
  table.add<Cpu>(FileOps{});
  table.add<Cpu>(DatasetOps{});
  table.add<Cpu>(IteratorOps{});
}

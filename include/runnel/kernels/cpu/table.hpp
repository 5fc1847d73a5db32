#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/table.hpp>

#include <vector>

namespace runnel {

template <>
struct Kernel<ops::LookupTableFindV2, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::LookupTableFind, Cpu> : Kernel<ops::LookupTableFindV2, Cpu> {};

template <>
struct Kernel<ops::LookupTableInsertV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::LookupTableInsert, Cpu> : Kernel<ops::LookupTableInsertV2, Cpu> {};

template <>
struct Kernel<ops::LookupTableImportV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::LookupTableImport, Cpu> : Kernel<ops::LookupTableImportV2, Cpu> {};

template <>
struct Kernel<ops::LookupTableRemoveV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::LookupTableSizeV2, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::LookupTableSize, Cpu> : Kernel<ops::LookupTableSizeV2, Cpu> {};

template <>
struct Kernel<ops::LookupTableExportV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::LookupTableExport, Cpu> : Kernel<ops::LookupTableExportV2, Cpu> {};

template <>
struct Kernel<ops::InitializeTableV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::InitializeTable, Cpu> : Kernel<ops::InitializeTableV2, Cpu> {};

template <>
struct Kernel<ops::InitializeTableFromTextFileV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::InitializeTableFromTextFile, Cpu> : Kernel<ops::InitializeTableFromTextFileV2, Cpu> {};

}  // namespace runnel

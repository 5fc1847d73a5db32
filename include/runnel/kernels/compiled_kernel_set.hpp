#pragma once

// For a KernelSet whose CPU kernels are compiled once, in a source file that has compiler flags of its own.
// `runnel kernels --source` writes both of these parts:
//
//     // In a header.
//     void add_cpu_kernels(KernelTable& table);
//     using Kernels = CompiledKernelSet<&add_cpu_kernels, Mine>;
//
//     // In that source file.
//     void add_cpu_kernels(KernelTable& table) { Mine::add_to<Cpu>(table); }

#include <runnel/kernels/kernel_set.hpp>

namespace runnel {

/// What a set's `add_to` fills. A program only passes it on, and uses none of its members.
using detail::KernelTable;

/// `CompiledKernelSet<add_cpu_kernels, Set>` is `Set`, except that it gets its CPU kernels by calling that function.
using detail::CompiledKernelSet;

}  // namespace runnel

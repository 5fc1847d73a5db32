#pragma once

// Every op and its CPU kernel, for a KernelSet of your own. Only the ops that a set lists are compiled and linked.

#include <runnel/kernels/cpu/audio.hpp>
#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/cpu/boxes.hpp>
#include <runnel/kernels/cpu/cast.hpp>
#include <runnel/kernels/cpu/combine.hpp>
#include <runnel/kernels/cpu/convolution.hpp>
#include <runnel/kernels/cpu/depthwise.hpp>
#include <runnel/kernels/cpu/einsum.hpp>
#include <runnel/kernels/cpu/file.hpp>
#include <runnel/kernels/cpu/gather.hpp>
#include <runnel/kernels/cpu/generate.hpp>
#include <runnel/kernels/cpu/inspect.hpp>
#include <runnel/kernels/cpu/join.hpp>
#include <runnel/kernels/cpu/matmul.hpp>
#include <runnel/kernels/cpu/normalize.hpp>
#include <runnel/kernels/cpu/pad.hpp>
#include <runnel/kernels/cpu/permute.hpp>
#include <runnel/kernels/cpu/pool.hpp>
#include <runnel/kernels/cpu/reduce.hpp>
#include <runnel/kernels/cpu/resample.hpp>
#include <runnel/kernels/cpu/resize.hpp>
#include <runnel/kernels/cpu/search.hpp>
#include <runnel/kernels/cpu/slice.hpp>
#include <runnel/kernels/cpu/sparse.hpp>
#include <runnel/kernels/cpu/strings.hpp>
#include <runnel/kernels/cpu/table.hpp>
#include <runnel/kernels/cpu/unary.hpp>
#include <runnel/kernels/cpu/unique.hpp>
#include <runnel/kernels/kernel_set.hpp>

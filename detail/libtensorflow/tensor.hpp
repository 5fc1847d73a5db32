#pragma once

#include "status.hpp"

#include <runnel/core/tensor.hpp>

#include <algorithm>
#include <memory>
#include <vector>

struct TF_Tensor {
  TF_DataType dtype;
  /// It has the shape, and owns the memory. For strings, and for the dtypes that Runnel lacks, it claims to be uint8.
  runnel::Tensor storage;
  void* data;
  std::size_t bytes;
};

namespace runnel::libtensorflow {

/// Numbers are shared. Strings are copied as they are now, since a program fills a tensor after it has made it.
Tensor value_of(const TF_Tensor* tensor);

/// It shares the value's numbers, which must be writable.
std::unique_ptr<TF_Tensor> c_tensor(Tensor value);

/// Gives the caller all of these objects. They are made first, so that a failure leaks none.
template <class T, class Deleter>
void hand_over(std::vector<std::unique_ptr<T, Deleter>>& objects, T** to) {
  std::ranges::transform(objects, given(to, objects.size()).begin(), &std::unique_ptr<T, Deleter>::release);
}

}  // namespace runnel::libtensorflow

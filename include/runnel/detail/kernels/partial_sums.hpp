#pragma once

#include <runnel/kernels/binding.hpp>

#include <algorithm>
#include <functional>

namespace runnel::detail {

/// An array that is a sum over many items. They are cut into a fixed number of parts for threads to take, so that the
/// bits do not depend on the threads.
template <class T>
class PartialSums {
 public:
  /// Sets an array to the sum over the items from `first` up to `last`.
  using SumOver = FunctionRef<void(Index first, Index last, T* sums)>;

  PartialSums(Binding& op, Index parts, Index size)
      : parts_(parts),
        size_(size),
        stride_(round_up<Index>(size, Buffer::alignment / sizeof(T))),
        others_(op.scratch<T>(Shape{parts - 1, stride_}.size())) {}

  Index parts() const { return parts_; }

  /// `cost` is that of all the items. The sum goes to `total`, or else to the output.
  void operator()(const Call& call, Index items, Cost cost, SumOver sum, T* total = nullptr) const {
    if (total == nullptr) total = call.output<T>();
    const auto sums_of = [&](Index part) { return part == 0 ? total : call[others_] + (part - 1) * stride_; };
    call.parallel_for(parts_, {cost.operations / static_cast<double>(parts_)}, [&](Index first, Index last) {
      for (Index part = first; part < last; ++part)
        sum(items * part / parts_, items * (part + 1) / parts_, sums_of(part));
    });
    for (Index part = 1; part < parts_; ++part) std::transform(total, total + size_, sums_of(part), total, std::plus());
  }

 private:
  Index parts_;
  Index size_;
  Index stride_;
  Scratch<T> others_;
};

}  // namespace runnel::detail

// JAX resizes an image by multiplying each of its axes by a matrix with a few weights in each column, and then
// transposes the axes back. A banded product leaves each axis where it is, so the transposes that this pass adds in its
// place cancel with that one.

#include "../core/weight.hpp"
#include "../kernels/banded_product.hpp"
#include "pipeline.hpp"
#include "products.hpp"

#include <algorithm>
#include <optional>
#include <set>

namespace runnel::detail {
namespace {

/// A value, with its axis `order[i]` read as axis `i`.
struct Reordered {
  ValueId value;
  Dims order;
};

class ProductBander {
 public:
  ProductBander(Rewriter& rewriter, const PassContext& context) : rewriter_(&rewriter), context_(&context) {}

  void run() {
    for (const StepId id : rewriter_->steps()) {
      if (!rewriter_->contains(id)) continue;
      const Step& step = rewriter_->step(id);
      if (step.computes("Transpose") && added_.contains(step.inputs[0])) merge_transposes(id);
      if (!rewriter_->contains(id) || !step.computes("Einsum") || step.pinned || !context_->is_on_cpu(step)) continue;
      const std::optional<EinsumSpec> spec = product_as_einsum(*rewriter_, id);
      if (spec && !replace(id, *spec, 1)) replace(id, *spec, 0);
    }
  }

 private:
  /// Looks through a transpose that this pass has added.
  Reordered source_of(ValueId value, const Dims& order) const {
    if (!added_.contains(value)) return {value, order};
    const Step& transpose = rewriter_->step(rewriter_->producer(value));
    const Dims earlier = to_integers(rewriter_->fact(transpose.inputs[1]).value);
    Reordered source{transpose.inputs[0], {}};
    for (const Index axis : order) source.order.push_back(earlier[axis]);
    return source;
  }

  void forward(StepId id, const KernelEntry& transpose, const Reordered& result) {
    if (std::ranges::is_sorted(result.order)) return rewriter_->forward(id, result.value);
    const ValueId order = rewriter_->add_constant(Tensor::of<Index>({std::ssize(result.order)}, result.order));
    const ValueId transposed = rewriter_->emit(id, transpose, {result.value, order},
                                               {{"T", DType::float32}, {"Tperm", DType::int64}}, DType::float32);
    added_.insert(transposed);
    rewriter_->forward(id, transposed);
  }

  void merge_transposes(StepId id) {
    const Step& step = rewriter_->step(id);
    const Tensor& given = rewriter_->fact(step.inputs[1]).value;
    const int rank = rewriter_->fact(step.first_output).shape.rank();
    if (!given || rank < 0 || step.pinned || !context_->is_on_cpu(step)) return;
    Dims order = to_integers(given);
    for (Index& axis : order) axis = normalize_axis(axis, rank);
    forward(id, *step.operation->kernel, source_of(step.inputs[0], order));
  }

  /// A dense product does so many more multiplications in the same time, and more still if the rows are too short for
  /// the banded one's vectors.
  static bool pays(const Tensor& matrix, bool is_transposed, Index width) {
    constexpr Index vector = 8;
    const Index advantage = width >= vector ? 8 : 64;
    Index taps = 0;
    Weight::read(matrix, [&](const Tensor& elements) {
      for (const ColumnBand& band : bands_of(elements, is_transposed)) taps += band.end - band.first;
    });
    return taps * advantage <= matrix.size();
  }

  /// Returns whether the input `position` is a banded matrix, and the step has been replaced.
  bool replace(StepId id, const EinsumSpec& spec, int position) {
    const Step& step = rewriter_->step(id);
    const Fact matrix = rewriter_->fact(step.inputs[position]);
    const EinsumSpec::Labels& pair = spec.inputs[position];
    if (!matrix.is_constant || pair.size() != 2 || matrix.value.size() == 0 || narrow_form(matrix.value)) return false;
    const bool is_transposed = std::ranges::count(spec.output, pair[0]) > 0;
    const int summed = pair[is_transposed ? 1 : 0];
    EinsumSpec::Labels labels = spec.inputs[1 - position];
    const auto own_axis = std::ranges::find(labels, summed) - labels.begin();
    if (own_axis == std::ssize(labels) || std::ranges::count(spec.output, summed) > 0) return false;
    labels[own_axis] = pair[is_transposed ? 0 : 1];
    if (std::set(labels.begin(), labels.end()).size() != labels.size() ||
        !std::ranges::is_permutation(labels, spec.output))
      return false;

    Dims order;
    for (const int label : spec.output) order.push_back(std::ranges::find(labels, label) - labels.begin());
    const Reordered x = source_of(step.inputs[1 - position], order);
    const Index axis = x.order[std::ranges::find(order, own_axis) - order.begin()];
    const PartialShape after = slice_dims(rewriter_->fact(x.value).shape.dims(), axis + 1, std::ssize(order));
    const KernelEntry* transpose = context_->find_kernel("Transpose", DType::float32, step);
    // A product along the last axis is a dense layer, whose weights are not worth searching for zeros.
    if (transpose == nullptr || after.rank() == 0 || !after.is_complete()) return false;
    if (!pays(matrix.value, is_transposed, after.size())) return false;

    const Attributes attributes{{"T", DType::float32}, {"axis", axis}, {"transpose_matrix", is_transposed}};
    const ValueId product = rewriter_->emit(id, own_cpu_kernel<BandedProduct>, {x.value, step.inputs[position]},
                                            attributes, DType::float32);
    forward(id, *transpose, {product, x.order});
    return true;
  }

  Rewriter* rewriter_;
  const PassContext* context_;
  std::set<ValueId> added_;  // the results of the transposes that it has added
};

}  // namespace

void BandProducts::run(Rewriter& rewriter, const PassContext& context) { ProductBander(rewriter, context).run(); }

}  // namespace runnel::detail

#include <runnel/detail/kernels/index_input.hpp>
#include <runnel/kernels/cpu/update.hpp>

#include <runnel/detail/kernels/line_kernel.hpp>
#include "../threads/denormals.hpp"

#include <memory>
#include <optional>
#include <vector>

namespace runnel::detail {

namespace {

class BoundUpdate final : public UpdateLineKernel {
 public:
  BoundUpdate(const Binding& op, const UpdateInputs& inputs, bool flag, UpdateLoop loop)
      : UpdateLineKernel(inputs.gradient),
        inputs_(inputs),
        flag_(flag),
        loop_(loop),
        shape_(op.shape(0)),
        bytes_(size_of(op.dtype(0))) {
    if (inputs.has_indices) indices_.emplace(op, inputs.gradient + 1);
    for (int i = 0; i < inputs.scalars; ++i) readers_.push_back(reader(op.dtype(inputs.scalar(i))));
  }

  void operator()(const Call& call) const {
    if (!indices_) {
      const Cost cost{(2 * inputs_.variables + 1) * Cost::of_moving_an_element};
      return call.parallel_for(shape_.size(), cost, [&](Index first, Index last) {
        run(call, first, gradient_at(call, first), last - first);
      });
    }
    for (Index i = 0; i < indices_->size(); ++i) {
      const Index row = (*indices_)(call, i);
      require(row >= 0 && row < shape_[0], "the index {} is outside [0, {})", row, shape_[0]);
    }
    const Index width = shape_.size(1, shape_.rank());
    for (Index i = 0; i < indices_->size(); ++i)
      run(call, (*indices_)(call, i) * width, gradient_at(call, i * width), width);
  }

  void update_lines(const Call& call, Index position, std::span<const float> gradient) const override {
    run(call, position, gradient.data(), std::ssize(gradient));
  }

 private:
  using Reader = double (*)(const void*);

  static Reader reader(DType dtype) {
    constexpr DTypeSet types = dtypes::floats | dtypes::indices;
    return dispatch<types, Reader>(dtype, []<class T>() {
      return +[](const void* scalar) { return static_cast<double>(Computed<T>(*static_cast<const T*>(scalar))); };
    });
  }

  const void* gradient_at(const Call& call, Index position) const {
    return call.input<std::byte>(inputs_.gradient) + position * bytes_;
  }

  void run(const Call& call, Index in_variables, const void* gradient, Index count) const {
    UpdateRun run{.gradient = gradient, .count = count, .flag = flag_};
    for (int i = 0; i < inputs_.variables; ++i) run.variables[i] = call.variable<std::byte>(i) + in_variables * bytes_;
    for (int i = 0; i < inputs_.scalars; ++i) run.scalars[i] = readers_[i](call.input(inputs_.scalar(i)));
    // As in TensorFlow. An average of gradients that stay zero would otherwise stick at a subnormal number for good,
    // and slow every step down.
    const DenormalMode mode(true);
    loop_(run);
  }

  UpdateInputs inputs_;
  bool flag_;
  UpdateLoop loop_;
  Shape shape_;
  std::size_t bytes_;
  std::optional<IndexInput> indices_;
  std::vector<Reader> readers_;
};

}  // namespace

Launch bind_update(Binding& op, const UpdateInputs& inputs, std::string_view flag, UpdateLoop loop) {
  const auto update = std::make_shared<const BoundUpdate>(op, inputs, !flag.empty() && op.attribute<bool>(flag), loop);
  if (!inputs.has_indices && op.dtype(0) == DType::float32) op.offer_lines(update);
  return [update](const Call& call) { (*update)(call); };
}

}  // namespace runnel::detail

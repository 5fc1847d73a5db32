#include "channels_last_form.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <numeric>

namespace runnel::detail {
namespace {

using Form = std::optional<ChannelsLastForm>;

/// Finds the form of one step.
class ChannelsLastRules {
 public:
  ChannelsLastRules(const Rewriter& rewriter, const Step& step) : rewriter_(&rewriter), step_(&step) {}

  Form form() const {
    using enum ChannelsLastForm::Kind;
    if (step_->op().is_elementwise || is({"Cast", "SelectV2", "ClipByValue", "AddN", "StopGradient"})) {
      return elementwise();
    }
    if (is({"Conv2D", "DepthwiseConv2dNative", "Conv3D", "MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D", "DepthToSpace",
            "SpaceToDepth"})) {
      return by_format(window, 0);
    }
    if (is({"Conv2DBackpropInput", "Conv3DBackpropInputV2"})) return with_lists(by_format(window, 2), {0});
    if (is({"BiasAdd", "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"})) return by_format(pointwise, 0);
    if (is({"Pad", "PadV2", "MirrorPad"})) return with_lists(on(0, border), {1}, 2);
    if (is({"SpaceToBatchND", "BatchToSpaceND"})) return batch_blocks();
    if (is({"Slice"})) return with_lists(on(0), {1, 2});
    if (is({"Tile"})) return with_lists(on(0), {1});
    if (is({"StridedSlice"})) return strided_slice();
    if (is({"ConcatV2"})) return concatenation();
    if (is({"Split"})) return split(1, 0);
    if (is({"SplitV"})) return split(0, 2);
    if (is({"Mean", "Sum", "Max", "Min", "ArgMax", "ArgMin"})) return reduction();
    if (is({"ExpandDims"})) return expansion();
    if (is({"Squeeze"})) return squeeze();
    return std::nullopt;
  }

 private:
  bool is(std::initializer_list<std::string_view> ops) const {
    return std::ranges::find(ops, step_->op().name) != ops.end();
  }
  const Attributes& attributes() const { return step_->operation->attributes; }
  const Fact& input(int position) const { return rewriter_->fact(step_->inputs[position]); }
  int rank(int position) const { return input(position).shape.rank(); }
  int result_rank() const { return rewriter_->fact(step_->first_output).shape.rank(); }
  std::optional<Dims> integers(int position) const {
    return input(position).value ? std::optional(to_integers(input(position).value)) : std::nullopt;
  }

  static bool is_image_rank(int rank) { return rank >= 3 && rank <= 5; }
  static Index moved_axis(Index axis, int rank) { return channels_to_first(rank)[normalize_axis(axis, rank)]; }

  /// The form of a step that has one image, and keeps its axes.
  Form on(int image, ChannelsLastForm::Kind kind = ChannelsLastForm::Kind::other) const {
    if (!is_image_rank(rank(image))) return std::nullopt;
    return ChannelsLastForm{.kind = kind, .images = {image}, .order = channels_to_first(rank(image))};
  }

  /// Reorders the inputs that have `width` numbers for each axis.
  Form with_lists(Form form, std::initializer_list<int> positions, Index width = 1) const {
    for (const int position : positions) {
      const std::optional<Dims> values = integers(position);
      if (!form || !values || std::ssize(*values) != width * result_rank()) return std::nullopt;
      form->integers.emplace_back(position, permuted(*values, channels_to_last(result_rank()), width));
    }
    return form;
  }

  Form with_axis(Form form, int position) const {
    const std::optional<Dims> axis = integers(position);
    if (!form || !axis) return std::nullopt;
    form->integers.emplace_back(position, Dims{moved_axis(axis->front(), result_rank())});
    return form;
  }

  Form elementwise() const {
    if (!is_image_rank(result_rank())) return std::nullopt;
    ChannelsLastForm form{
        .kind = ChannelsLastForm::Kind::pointwise, .images = {}, .order = channels_to_first(result_rank())};
    for (int i = 0; i < std::ssize(step_->inputs); ++i) {
      if (rank(i) < result_rank() && input(i).shape.size() == 1) continue;
      if (rank(i) != result_rank() && !input(i).value) return std::nullopt;
      form.images.push_back(i);
    }
    return form;
  }

  Form by_format(ChannelsLastForm::Kind kind, int image) const {
    const auto* format = std::get_if<std::string>(attributes().find("data_format"));
    Form form = on(image, kind);
    if (!form || format == nullptr || (*format != "NCHW" && *format != "NCDHW")) return std::nullopt;
    form->attributes.set("data_format", *format == "NCHW" ? "NHWC" : "NDHWC");
    for (const char* name : {"strides", "dilations", "ksize", "explicit_paddings"}) {
      const Dims* values = std::get_if<Dims>(attributes().find(name));
      if (values == nullptr || values->empty() || std::ssize(*values) % rank(image) != 0) continue;
      form->attributes.set(name, permuted(*values, channels_to_last(rank(image)), std::ssize(*values) / rank(image)));
    }
    return form;
  }

  /// With the channels first, TensorFlow gives them a block of 1 and no padding.
  Form batch_blocks() const {
    Form form = on(0, ChannelsLastForm::Kind::border);
    const std::optional<Dims> block = integers(1);
    const std::optional<Dims> amounts = integers(2);
    if (!form || !block || !amounts || std::ssize(*block) != rank(0) - 1) return std::nullopt;
    if ((*block)[0] != 1 || (*amounts)[0] != 0 || (*amounts)[1] != 0) return std::nullopt;
    form->integers = {{1, erase_dim(*block, 0)}, {2, slice_dims(*amounts, 2, std::ssize(*amounts))}};
    return form;
  }

  Form strided_slice() const {
    const auto mask = [&](const char* name) { return static_cast<std::uint64_t>(attributes().get<Index>(name)); };
    Form form = on(0);
    if (!form || (mask("ellipsis_mask") | mask("new_axis_mask") | mask("shrink_axis_mask")) != 0) return std::nullopt;
    const Dims order = channels_to_last(rank(0));
    Index named = 0;  // the axes after these are taken whole
    for (const int position : {1, 2, 3}) {
      std::optional<Dims> values = integers(position);
      if (!values) return std::nullopt;
      named = std::ssize(*values);
      values->resize(order.size(), 1);
      form->integers.emplace_back(position, permuted(*values, order));
    }
    for (const char* name : {"begin_mask", "end_mask"}) {
      Index moved = 0;
      for (std::size_t i = 0; i < order.size(); ++i) {
        if (order[i] >= named || ((mask(name) >> order[i]) & 1U) != 0) moved += Index{1} << i;
      }
      form->attributes.set(name, moved);
    }
    return form;
  }

  Form concatenation() const {
    const int count = static_cast<int>(step_->inputs.size()) - 1;
    Form form = with_axis(on(0), count);
    for (int i = 1; form && i < count; ++i) {
      if (rank(i) != rank(0)) return std::nullopt;
      form->images.push_back(i);
    }
    return form;
  }

  Form split(int image, int axis) const {
    Form form = with_axis(on(image), axis);
    if (form) form->results = step_->output_count();
    return form;
  }

  /// The order for a result that lacks these axes of the image.
  Dims order_without(const std::vector<bool>& is_gone) const {
    Dims kept = channels_to_last(rank(0));
    std::erase_if(kept, [&](Index axis) { return is_gone[axis]; });
    Dims order(kept.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](Index position) { return kept[position]; });
    return order;
  }

  Form reduction() const {
    Form form = on(0);
    std::optional<Dims> axes = integers(1);
    if (!form || !axes) return std::nullopt;
    if (result_rank() < rank(0)) form->order = order_without(mark_axes(*axes, rank(0)));
    for (Index& axis : *axes) axis = moved_axis(axis, rank(0));
    form->integers.emplace_back(1, *axes);
    return form;
  }

  Form expansion() const {
    Form form = on(0, ChannelsLastForm::Kind::pointwise);
    const std::optional<Dims> axis = integers(1);
    if (!form || !axis || !is_image_rank(result_rank()) || normalize_axis(axis->front(), result_rank()) < 2) {
      return std::nullopt;
    }
    form->order = channels_to_first(result_rank());
    return with_axis(form, 1);
  }

  Form squeeze() const {
    Form form = on(0, ChannelsLastForm::Kind::pointwise);
    auto axes = attributes().get<Dims>("squeeze_dims");
    if (!form || axes.empty()) return std::nullopt;
    std::vector<bool> is_gone(rank(0));
    for (Index& axis : axes) {
      is_gone[normalize_axis(axis, rank(0))] = true;
      axis = moved_axis(axis, rank(0));
    }
    form->order = order_without(is_gone);
    form->attributes.set("squeeze_dims", axes);
    return form;
  }

  const Rewriter* rewriter_;
  const Step* step_;
};

}  // namespace

Dims channels_to_last(int rank) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Dims channels_to_first(int rank) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

Dims permuted(const Dims& values, const Dims& order, Index width) {
  Dims result;
  for (const Index axis : order) result.insert(result.end(), &values[axis * width], &values[axis * width] + width);
  return result;
}

std::optional<ChannelsLastForm> channels_last_form(const Rewriter& rewriter, const Step& step) {
  return ChannelsLastRules(rewriter, step).form();
}

}  // namespace runnel::detail

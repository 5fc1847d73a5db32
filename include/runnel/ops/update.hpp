#pragma once

// The Apply ops: each rule, for both kinds of variable, and for a whole gradient or some rows of one.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/update_rules.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>

namespace runnel {
namespace detail {

/// Text that is put together while compiling.
template <std::size_t capacity>
struct FixedText {
  std::array<char, capacity> characters{};
  std::size_t size = 0;

  constexpr FixedText& add(std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) {
      for (const char character : part) characters.at(size++) = character;
    }
    return *this;
  }
  constexpr operator std::string_view() const { return {characters.data(), size}; }
};

constexpr void for_each_word(std::string_view words, auto visit) {
  for (std::size_t start = 0, end = 0; end <= words.size(); ++end) {
    if (end < words.size() && words[end] != ' ') continue;
    visit(words.substr(start, end - start));
    start = end + 1;
  }
}

/// Which of an update's inputs are what. The variables come first, and the indices of rows follow the gradient.
struct UpdateInputs {
  int variables = 0;
  int gradient = 0;
  int scalars = 0;
  bool has_indices = false;

  template <class Rule>
  static constexpr UpdateInputs of(bool has_indices) {
    UpdateInputs inputs{.has_indices = has_indices};
    for_each_word(Rule::variables, [&](std::string_view /*word*/) { ++inputs.variables; });
    for_each_word(Rule::operands, [&](std::string_view word) {
      word == "grad" ? inputs.gradient = inputs.variables + inputs.scalars : ++inputs.scalars;
    });
    return inputs;
  }
  int scalar(int i) const { return variables + i < gradient ? variables + i : variables + i + (has_indices ? 2 : 1); }
};

inline void infer_update(Inference& op, const UpdateInputs& inputs) {
  PartialShape shape = op.shape(0);
  for (int i = 1; i < inputs.variables; ++i) shape = merge_shapes(shape, op.shape(i));
  for (int i = 0; i < inputs.scalars; ++i) op.shape(inputs.scalar(i), 0);
  if (inputs.has_indices) {
    require(shape.rank() != 0, "a scalar variable has no rows");
    const Index count = op.shape(inputs.gradient + 1, 1)[0];
    if (shape.has_rank()) shape = with_dim(shape.dims(), 0, count);
  }
  require(compatible(op.shape(inputs.gradient), shape), "the gradient's shape must be {}, but is {}", shape,
          op.shape(inputs.gradient));
}

struct UpdateOp {
  using passes = PassList<FuseUpdates>;
  static constexpr DTypeSet types = dtypes::floats;
  static constexpr bool stateful = true;
};

template <class ItsRule, bool on_resources, bool on_rows>
struct Update : UpdateOp {
  using Rule = ItsRule;
  static constexpr UpdateInputs inputs = UpdateInputs::of<Rule>(on_rows);

  static constexpr auto name_text =
      FixedText<48>().add({on_resources ? "Resource" : "", on_rows ? "Sparse" : "", "Apply", Rule::name});
  static constexpr auto signature_text = [] {
    FixedText<208> text;
    for_each_word(Rule::variables, [&](std::string_view word) {
      text.add({text.size > 0 ? ", " : "", word, on_resources ? ": Variable(T)" : ": Ref(T)"});
    });
    for_each_word(Rule::operands, [&](std::string_view word) {
      text.add({", ", word, word == "global_step" ? ": int64" : ": T"});
      if (on_rows && word == "grad") text.add({", indices: Tindices"});
    });
    return text.add({on_resources ? " ->" : " -> out: Ref(T)"});
  }();

  static constexpr std::string_view name = name_text;
  static constexpr std::string_view signature = signature_text;
  static Attributes defaults() {
    return Rule::flag.empty() ? Attributes() : Attributes{{std::string(Rule::flag), Rule::flag_default}};
  }
  static void infer(Inference& op) { infer_update(op, inputs); }
};

template <class Rule>
using RefUpdate = Update<Rule, false, false>;
template <class Rule>
using RefRowUpdate = Update<Rule, false, true>;
template <class Rule>
using ResourceUpdate = Update<Rule, true, false>;
template <class Rule>
using ResourceRowUpdate = Update<Rule, true, true>;

}  // namespace detail

namespace ops {
using ApplyGradientDescent = detail::RefUpdate<detail::update::GradientDescent>;
using ResourceApplyGradientDescent = detail::ResourceUpdate<detail::update::GradientDescent>;
using ApplyProximalGradientDescent = detail::RefUpdate<detail::update::ProximalGradientDescent>;
using SparseApplyProximalGradientDescent = detail::RefRowUpdate<detail::update::ProximalGradientDescent>;
using ResourceApplyProximalGradientDescent = detail::ResourceUpdate<detail::update::ProximalGradientDescent>;
using ResourceSparseApplyProximalGradientDescent = detail::ResourceRowUpdate<detail::update::ProximalGradientDescent>;
using ApplyMomentum = detail::RefUpdate<detail::update::Momentum>;
using SparseApplyMomentum = detail::RefRowUpdate<detail::update::Momentum>;
using ResourceApplyMomentum = detail::ResourceUpdate<detail::update::Momentum>;
using ResourceSparseApplyMomentum = detail::ResourceRowUpdate<detail::update::Momentum>;
using ResourceApplyKerasMomentum = detail::ResourceUpdate<detail::update::KerasMomentum>;
using ResourceSparseApplyKerasMomentum = detail::ResourceRowUpdate<detail::update::KerasMomentum>;
using ApplyAdagrad = detail::RefUpdate<detail::update::Adagrad>;
using SparseApplyAdagrad = detail::RefRowUpdate<detail::update::Adagrad>;
using ResourceApplyAdagrad = detail::ResourceUpdate<detail::update::Adagrad>;
using ResourceSparseApplyAdagrad = detail::ResourceRowUpdate<detail::update::Adagrad>;
using ApplyAdagradV2 = detail::RefUpdate<detail::update::AdagradV2>;
using SparseApplyAdagradV2 = detail::RefRowUpdate<detail::update::AdagradV2>;
using ResourceApplyAdagradV2 = detail::ResourceUpdate<detail::update::AdagradV2>;
using ResourceSparseApplyAdagradV2 = detail::ResourceRowUpdate<detail::update::AdagradV2>;
using ApplyProximalAdagrad = detail::RefUpdate<detail::update::ProximalAdagrad>;
using SparseApplyProximalAdagrad = detail::RefRowUpdate<detail::update::ProximalAdagrad>;
using ResourceApplyProximalAdagrad = detail::ResourceUpdate<detail::update::ProximalAdagrad>;
using ResourceSparseApplyProximalAdagrad = detail::ResourceRowUpdate<detail::update::ProximalAdagrad>;
using ApplyAdagradDA = detail::RefUpdate<detail::update::AdagradDA>;
using SparseApplyAdagradDA = detail::RefRowUpdate<detail::update::AdagradDA>;
using ResourceApplyAdagradDA = detail::ResourceUpdate<detail::update::AdagradDA>;
using ResourceSparseApplyAdagradDA = detail::ResourceRowUpdate<detail::update::AdagradDA>;
using ApplyAdadelta = detail::RefUpdate<detail::update::Adadelta>;
using SparseApplyAdadelta = detail::RefRowUpdate<detail::update::Adadelta>;
using ResourceApplyAdadelta = detail::ResourceUpdate<detail::update::Adadelta>;
using ResourceSparseApplyAdadelta = detail::ResourceRowUpdate<detail::update::Adadelta>;
using ApplyRMSProp = detail::RefUpdate<detail::update::RMSProp>;
using SparseApplyRMSProp = detail::RefRowUpdate<detail::update::RMSProp>;
using ResourceApplyRMSProp = detail::ResourceUpdate<detail::update::RMSProp>;
using ResourceSparseApplyRMSProp = detail::ResourceRowUpdate<detail::update::RMSProp>;
using ApplyCenteredRMSProp = detail::RefUpdate<detail::update::CenteredRMSProp>;
using SparseApplyCenteredRMSProp = detail::RefRowUpdate<detail::update::CenteredRMSProp>;
using ResourceApplyCenteredRMSProp = detail::ResourceUpdate<detail::update::CenteredRMSProp>;
using ResourceSparseApplyCenteredRMSProp = detail::ResourceRowUpdate<detail::update::CenteredRMSProp>;
using ApplyAdam = detail::RefUpdate<detail::update::Adam>;
using ResourceApplyAdam = detail::ResourceUpdate<detail::update::Adam>;
using ResourceApplyAdamWithAmsgrad = detail::ResourceUpdate<detail::update::AdamWithAmsgrad>;
using ApplyAdaMax = detail::RefUpdate<detail::update::AdaMax>;
using ResourceApplyAdaMax = detail::ResourceUpdate<detail::update::AdaMax>;
using ApplyFtrl = detail::RefUpdate<detail::update::Ftrl>;
using SparseApplyFtrl = detail::RefRowUpdate<detail::update::Ftrl>;
using ResourceApplyFtrl = detail::ResourceUpdate<detail::update::Ftrl>;
using ResourceSparseApplyFtrl = detail::ResourceRowUpdate<detail::update::Ftrl>;
using ApplyFtrlV2 = detail::RefUpdate<detail::update::FtrlV2>;
using SparseApplyFtrlV2 = detail::RefRowUpdate<detail::update::FtrlV2>;
using ResourceApplyFtrlV2 = detail::ResourceUpdate<detail::update::FtrlV2>;
using ResourceSparseApplyFtrlV2 = detail::ResourceRowUpdate<detail::update::FtrlV2>;
using ApplyAddSign = detail::RefUpdate<detail::update::AddSign>;
using ResourceApplyAddSign = detail::ResourceUpdate<detail::update::AddSign>;
using ApplyPowerSign = detail::RefUpdate<detail::update::PowerSign>;
using ResourceApplyPowerSign = detail::ResourceUpdate<detail::update::PowerSign>;
}  // namespace ops

namespace detail {
using UpdateOps =
    OpList<ops::ApplyGradientDescent, ops::ResourceApplyGradientDescent, ops::ApplyProximalGradientDescent,
           ops::SparseApplyProximalGradientDescent, ops::ResourceApplyProximalGradientDescent,
           ops::ResourceSparseApplyProximalGradientDescent, ops::ApplyMomentum, ops::SparseApplyMomentum,
           ops::ResourceApplyMomentum, ops::ResourceSparseApplyMomentum, ops::ResourceApplyKerasMomentum,
           ops::ResourceSparseApplyKerasMomentum, ops::ApplyAdagrad, ops::SparseApplyAdagrad, ops::ResourceApplyAdagrad,
           ops::ResourceSparseApplyAdagrad, ops::ApplyAdagradV2, ops::SparseApplyAdagradV2, ops::ResourceApplyAdagradV2,
           ops::ResourceSparseApplyAdagradV2, ops::ApplyProximalAdagrad, ops::SparseApplyProximalAdagrad,
           ops::ResourceApplyProximalAdagrad, ops::ResourceSparseApplyProximalAdagrad, ops::ApplyAdagradDA,
           ops::SparseApplyAdagradDA, ops::ResourceApplyAdagradDA, ops::ResourceSparseApplyAdagradDA,
           ops::ApplyAdadelta, ops::SparseApplyAdadelta, ops::ResourceApplyAdadelta, ops::ResourceSparseApplyAdadelta,
           ops::ApplyRMSProp, ops::SparseApplyRMSProp, ops::ResourceApplyRMSProp, ops::ResourceSparseApplyRMSProp,
           ops::ApplyCenteredRMSProp, ops::SparseApplyCenteredRMSProp, ops::ResourceApplyCenteredRMSProp,
           ops::ResourceSparseApplyCenteredRMSProp, ops::ApplyAdam, ops::ResourceApplyAdam,
           ops::ResourceApplyAdamWithAmsgrad, ops::ApplyAdaMax, ops::ResourceApplyAdaMax, ops::ApplyFtrl,
           ops::SparseApplyFtrl, ops::ResourceApplyFtrl, ops::ResourceSparseApplyFtrl, ops::ApplyFtrlV2,
           ops::SparseApplyFtrlV2, ops::ResourceApplyFtrlV2, ops::ResourceSparseApplyFtrlV2, ops::ApplyAddSign,
           ops::ResourceApplyAddSign, ops::ApplyPowerSign, ops::ResourceApplyPowerSign>;
}  // namespace detail
}  // namespace runnel

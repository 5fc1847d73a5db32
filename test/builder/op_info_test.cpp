#include "support/checks.hpp"

#include <runnel/builder/op_info.hpp>

#include <algorithm>

namespace runnel::test {

TEST_CASE("describe_ops tells the definition, the gradient and the narrowing of each op of a set") {
  const std::vector<OpInfo> all = describe_ops();
  CHECK(std::ranges::equal(all, supported_ops(), {}, &OpInfo::name));
  const auto info = [&](std::string_view name) {
    return all.at(std::ranges::find(all, name, &OpInfo::name) - all.begin());
  };
  CHECK_FALSE(info("MatMul").defaults.get<bool>("transpose_a"));
  CHECK_FALSE(info("MatMul").types.contains(DType::string));
  CHECK(info("MatMul").can_be_narrowed);
  CHECK(info("MatMul").gradient == OpInfo::Gradient::defined);
  CHECK(info("Identity").gradient == OpInfo::Gradient::defined);
  CHECK(info("Floor").gradient == OpInfo::Gradient::stopped);
  CHECK(info("ReadFile").gradient == OpInfo::Gradient::missing);
  CHECK(describe_ops<KernelSet<>>().size() == supported_ops<KernelSet<>>().size());
}

}  // namespace runnel::test

#include "support/checks.hpp"
#include "support/kernels.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/session/requirements.hpp>
#include <runnel/testing/graphs.hpp>

namespace runnel::test {

TEST_CASE("the requirements of a request are the ops behind its fetches and before its feeds") {
  const Model model = load_model(fixture("dense.pb"));
  const Requirements whole = requirements_of<FewKernels>(model, {{"x"}, {"y"}});
  CHECK(whole.ops.at("MatMul") == std::set{DType::float32});
  CHECK(whole.ops.contains("Relu"));
  CHECK(whole.missing_ops.empty());
  CHECK(whole.status.ok());
  CHECK_FALSE(requirements_of<FewKernels>(model, {{"dense/MatMul"}, {"y"}}).ops.contains("MatMul"));
}

TEST_CASE("requirements say why no run could succeed") {
  const Model model = load_model(fixture("dense.pb"));
  const Requirements lacking = requirements_of<KernelSet<>>(model, {{"dense/MatMul"}, {"y"}});
  CHECK(lacking.missing_ops == std::vector<std::string>{"BiasAdd", "Relu"});
  REQUIRE_FALSE(lacking.status.ok());
  CHECK(lacking.status.error()->code() == Code::not_found);

  const Requirements unfed = requirements_of<FewKernels>(model, {{}, {"y"}});
  CHECK(unfed.missing_ops.empty());
  REQUIRE_FALSE(unfed.status.ok());
  CHECK(unfed.status.error()->message().find("\"x\"") != std::string_view::npos);

  check_error([&] { requirements_of<FewKernels>(model, {{}, {"z"}}); }, Code::invalid_argument, {"\"z\"", "no node"});
}

TEST_CASE("requirements name a dtype that is not implemented, even in a branch") {
  constexpr auto int4 = static_cast<DType>(29);
  const Model model(testing::graph_of({testing::placeholder("x"),
                                       testing::placeholder("p", {}, DType::boolean),
                                       {"always", "Shape", {"x"}, {{"out_type", int4}}},
                                       {"switch", "Switch", {"x", "p"}},
                                       {"narrow", "Shape", {"switch:1"}, {{"out_type", int4}}},
                                       {"sometimes", "Merge", {"switch", "narrow"}}}));
  const Requirements always = requirements_of<FewKernels>(model, {{"x"}, {"always"}});
  CHECK(always.missing_dtypes == std::vector<std::string>{"int4"});
  REQUIRE_FALSE(always.status.ok());
  CHECK(always.status.error()->code() == Code::unimplemented);

  const Requirements sometimes = requirements_of<FewKernels>(model, {{"x", "p"}, {"sometimes"}});
  CHECK(sometimes.missing_dtypes == std::vector<std::string>{"int4"});
  CHECK(sometimes.status.ok());
  CHECK(requirements_of<FewKernels>(model, {{"x", "p"}, {"switch"}}).missing_dtypes.empty());
}

TEST_CASE("requirements take the keys of a signature, and include the restore op") {
  const Model model = load_model(fixture("tf2"));
  const Request request = default_request(model.signature("update"));
  CHECK(request.feeds == std::vector<std::string>{"scale"});
  const Requirements needs = requirements_of<FewKernels>(model, request, "update");
  CHECK(needs.ops.at("RestoreV2") == std::set{DType::invalid});
  CHECK(needs.ops.contains("ReadFile"));
  CHECK(needs.status.ok());
  check_error([&] { requirements_of<FewKernels>(model, request, "updat"); }, Code::not_found, {"\"update\""});
}

}  // namespace runnel::test

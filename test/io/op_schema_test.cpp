#include "support/checks.hpp"

#include <runnel/io/graph_def.hpp>
#include <runnel/io/op_schema.hpp>

#include <algorithm>

namespace runnel::test {

TEST_CASE("each of TensorFlow's ops has a schema of its own name") {
  CHECK(tensorflow_ops().size() > 1800);
  for (const RegisteredOp& op : tensorflow_ops()) {
    REQUIRE(op.schema().name == op.name);
    REQUIRE(find_tensorflow_op(op.name) == &op);
  }
  CHECK(find_tensorflow_op("Mystery") == nullptr);
}

TEST_CASE("a schema has an op's arguments, defaults and bounds") {
  const OpSchema assign = find_tensorflow_op("Assign")->schema();
  REQUIRE(assign.inputs.size() == 2);
  CHECK(assign.inputs[0].is_reference);
  CHECK_FALSE(assign.inputs[1].is_reference);
  const auto validates = std::ranges::find(assign.attributes, "validate_shape", &OpSchema::AttributeSchema::name);
  CHECK(validates->type == "bool");
  CHECK(std::get<bool>(validates->default_value.value_or(false)));

  const OpSchema concat = find_tensorflow_op("ConcatV2")->schema();
  CHECK(std::ranges::find(concat.attributes, "N", &OpSchema::AttributeSchema::name)->minimum == 2);
  CHECK_FALSE(concat.is_stateful);
  CHECK(find_tensorflow_op("FIFOQueueV2")->schema().is_stateful);
}

TEST_CASE("an attribute is an AttrValue on its own") {
  CHECK(serialize_attr_value(Index{7}) == "\x18\x07");
  CHECK(std::get<Dims>(parse_attr_value(serialize_attr_value(Dims{1, -2}))) == Dims{1, -2});
  check_error([] { parse_attr_value("\x12\x05xy"); }, Code::data_loss, {});
}

}  // namespace runnel::test

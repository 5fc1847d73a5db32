#include "support/checks.hpp"

#include <runnel/core/shape.hpp>

namespace runnel::test {

TEST_CASE("a shape knows its size") {
  CHECK(Shape().size() == 1);
  CHECK(Shape{2, 3, 4}.size() == 24);
  CHECK(Shape{2, 3, 4}.size(1, 3) == 12);
  CHECK(Shape{2, 0, 4}.size() == 0);
}

TEST_CASE("a shape that cannot exist is refused") {
  check_error([] { Shape{2, -3}; }, Code::invalid_argument, {"[2, -3]"});
  check_error([] { Shape{Index{1} << 40U, Index{1} << 40U}; }, Code::invalid_argument, {"1099511627776"});
  check_error([] { Shape(Dims(max_rank + 1, 1)); }, Code::invalid_argument, {"254"});
}

TEST_CASE("partial shapes are compatible where they could turn out equal") {
  CHECK(compatible(PartialShape{unknown_dim, 3}, PartialShape{2, 3}));
  CHECK(compatible(PartialShape::unknown(), PartialShape{2, 3}));
  CHECK_FALSE(compatible(PartialShape{unknown_dim, 3}, PartialShape{2, 4}));
  CHECK_FALSE(compatible(PartialShape{unknown_dim}, PartialShape{2, 3}));
  CHECK(to_string(PartialShape{unknown_dim, 3}) == "[?, 3]");
  CHECK(to_string(PartialShape::unknown()) == "[...]");
}

}  // namespace runnel::test

#pragma once

#include <runnel/testing/graphs.hpp>

namespace runnel::test {

using testing::colocated_with;
using testing::constant;
using testing::graph_of;
using testing::host_constant;
using testing::on;
using testing::placeholder;

}  // namespace runnel::test

#pragma once

#include "../protobuf/message.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// The GraphDef version of TensorFlow 2.22, the latest whose graphs Runnel is known to read rightly.
inline constexpr std::int64_t graph_consumer_version = 2474;

/// Fails if a VersionDef says that a reader of this version would misread its file.
inline void check_consumer(std::string_view versions, std::int64_t consumer) {
  constexpr FieldsOf field{Proto::versions};
  std::vector<std::int64_t> bad;
  for (Message message(versions); message.next();) {
    message.field() == field("bad_consumers") ? message.append_numbers(bad) : message.skip();
  }
  const std::int64_t least = number_field(versions, field("min_consumer"));
  require(least <= consumer && std::ranges::count(bad, consumer) == 0,
          "its min_consumer of {} and bad_consumers of {} rule out Runnel, which reads version {}; use a newer Runnel",
          least, bad, consumer);
}

}  // namespace runnel::detail

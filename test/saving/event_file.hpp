#pragma once

#include "../../detail/formats/protobuf/message.hpp"
#include "../../detail/formats/tensorflow/record_frame.hpp"
#include "support/scratch_folder.hpp"

#include <cstring>
#include <string>
#include <vector>

namespace runnel::test {

/// "STEP TAG VALUE" for each scalar. It fails unless the file is whole. The field numbers are those of event.proto.
inline std::vector<std::string> scalars_in(const std::filesystem::path& path) {
  using namespace detail;
  const std::string bytes = bytes_of(path);
  std::vector<std::string> scalars;
  for (std::string_view rest = bytes; !rest.empty();) {
    std::uint64_t length = 0;
    require(rest.size() >= 16, "a record is cut short");
    std::memcpy(&length, rest.data(), sizeof length);
    const std::string_view event = rest.substr(12, length);
    std::string framed;
    append_record(framed, event);
    require(rest.starts_with(framed) && number_field<double>(event, 1) > 1e9, "a record is damaged");
    if (rest.size() == bytes.size()) {
      require(bytes_field(event, 3) == "brain.Event:2", "the file has no version");
    } else {
      const std::string_view value = bytes_field(bytes_field(event, 5), 1);
      scalars.push_back(
          detail::format("{} {} {}", number_field(event, 2), bytes_field(value, 1), number_field<float>(value, 2)));
    }
    rest.remove_prefix(framed.size());
  }
  return scalars;
}

}  // namespace runnel::test

#pragma once

#include <string_view>

namespace runnel::detail {

/// Fails, saying what the bytes are and what to do, if they are of a format that people mistake for a model.
void refuse_foreign_format(std::string_view bytes);

/// Fails if the bytes are the small text file that stands in for a large one in a checkout without Git LFS.
void refuse_lfs_pointer(std::string_view bytes);

}  // namespace runnel::detail

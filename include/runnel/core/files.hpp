#pragma once

// All that a kernel can do with files. A model is data, so each call fails with PermissionDenied unless the model's
// `Files` allow the path. Null allows none.

#include <string>
#include <string_view>

namespace runnel::detail {

class Files;

std::string read_model_file(const Files* files, std::string_view path);

/// Makes the folders that lead to the file, too.
void write_model_file(const Files* files, std::string_view path, std::string_view bytes);

}  // namespace runnel::detail

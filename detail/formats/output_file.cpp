#include <runnel/io/output_file.hpp>

#include "../files/staged_file.hpp"

namespace runnel {

void write_file_atomically(const std::filesystem::path& path, std::string_view bytes) {
  detail::write_file(path, {bytes});
}

void check_writable(const std::filesystem::path& path) { const detail::StagedFile never_committed(path); }

}  // namespace runnel

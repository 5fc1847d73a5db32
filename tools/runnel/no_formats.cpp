// What a program says if it was built with RUNNEL_PROGRAM_FORMATS=OFF.

#include "formats.hpp"

namespace runnel::cli {
namespace {

[[noreturn]] void lack_format(std::string_view format, std::string_view package) {
  fail(Code::unimplemented, "this program was built without {}; install {}, and configure with {}", format, package,
       "-DRUNNEL_PROGRAM_FORMATS=ON");
}

}  // namespace

ArchivedFiles unpack_archive(const std::string& /*path*/, std::size_t /*most_bytes*/,
                             FunctionRef<bool(const ArchiveEntry&)> /*is_wanted*/) {
  lack_format("archives and .npz files", "libarchive-dev");
}

std::string zip_archive(const ArchivedFiles& /*files*/) { lack_format(".npz files", "libarchive-dev"); }

std::vector<Cells> split_csv(std::string_view /*text*/, char /*delimiter*/) { lack_format("CSV", "libcsv-dev"); }

Sound decode_wav(std::string_view /*bytes*/, bool /*as_stored*/, std::size_t /*most_bytes*/) {
  lack_format("WAV", "libsndfile1-dev");
}

}  // namespace runnel::cli

#include "support/checks.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/io/output_file.hpp>
#include <runnel/io/quote.hpp>

namespace runnel::test {

TEST_CASE("checking a path changes nothing, and writing replaces the file") {
  const ScratchFolder folder;
  check_writable(folder / "out");
  CHECK(std::filesystem::is_empty(folder.path()));
  write_file_atomically(folder / "out", "old");
  check_writable(folder / "out");
  CHECK(bytes_of(folder / "out") == "old");
  write_file_atomically(folder / "out", "new");
  CHECK(bytes_of(folder / "out") == "new");
  check_error([&] { check_writable(folder / "lost/out"); }, Code::not_found, {"lost/out"});
}

TEST_CASE("a name is quoted if a terminal would act on it") {
  CHECK(runnel::quote("dense/kernel") == "\"dense/kernel\"");
  CHECK(quote_if_needed("dense/kernel") == "dense/kernel");
  CHECK(quote_if_needed("a\x1b[2J") == R"("a\x1b[2J")");
}

}  // namespace runnel::test

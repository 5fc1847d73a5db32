// What writing a file does to the path that it is given. durability_test.cpp has the writes that fail.

#include "../../detail/files/file.hpp"
#include "support.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace runnel::test {

TEST_CASE("a file that is written keeps its permissions, and the links that lead to it") {
  const ScratchFolder folder;
  const std::string name(255, 'n');  // as long as a name can be
  constexpr auto permissions = std::filesystem::perms::owner_all | std::filesystem::perms::group_read;
  std::filesystem::permissions(folder.write("real/" + name, "old"), permissions);
  std::filesystem::create_symlink("real/" + name, folder / "first");
  std::filesystem::create_symlink(folder / "first", folder / "second");
  std::filesystem::create_symlink("real/new", folder / "dangling");
  for (const char* link : {"second", "dangling"}) {
    detail::write_file(folder / link, {"new"});
    CHECK(std::filesystem::is_symlink(folder / link));
    CHECK(bytes_of(folder / link) == "new");
  }
  CHECK(std::filesystem::status(folder / "first").permissions() == permissions);
  CHECK(std::filesystem::status(folder / "real/new").permissions() ==
        std::filesystem::status(folder.write("usual", "")).permissions());
  CHECK(files_in(folder / "real") == FileNames{name, "new"});
  check_error([&] { detail::write_file(folder / "real", {"new"}); }, Code::failed_precondition, {"Is a directory"});
  check_error([&] { detail::write_file(folder / "lost/file", {"new"}); }, Code::not_found, {"lost/file"});
}

TEST_CASE("a pipe, and a file that is named by its descriptor, are written where they are") {
  const ScratchFolder folder;
  const bool is_pipe = GENERATE(true, false);
  is_pipe ? void(mkfifo((folder / "out").c_str(), 0600)) : void(folder.write("out", "old"));
  const int reader = open((folder / "out").c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
  REQUIRE(reader >= 0);
  detail::write_file(is_pipe ? (folder / "out").string() : "/dev/fd/" + std::to_string(reader), {"ne", "w"});
  std::string got(3, '\0');
  CHECK(read(reader, got.data(), got.size()) == 3);
  CHECK(got == "new");
  close(reader);
  CHECK(files_in(folder.path()) == FileNames{"out"});
}

}  // namespace runnel::test

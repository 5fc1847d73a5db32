// Models as hubs deliver them.

#include "shell.hpp"

namespace runnel::test {
namespace {

/// Has the SavedModels "tf1", which has an asset, and "tf2".
class Downloads : public Shell {
 public:
  Downloads() { command(detail::format("cp -R '{}' '{}' .", fixture("tf1").string(), fixture("tf2").string())); }

  void pack(std::string_view archive, std::string_view flag, std::string_view files) const {
    command(detail::format("'{}' -E tar {} {} {}", RUNNEL_CMAKE, flag, archive, files));
  }
};

constexpr std::string_view result_of_tf2 = "y: float32 [1, 2]\n[[2, 6]]\n";

}  // namespace

TEST_CASE("a model may be a zip, tar or tar.gz archive, at its top or further down") {
  const Downloads here;
  here.command("mkdir -p 'größe/__MACOSX/tf2' && cp -R tf2 größe && echo litter >größe/__MACOSX/tf2/saved_model.pb");
  here.pack("a.zip", "cf", "--format=zip tf2");
  here.command("tar cf b.tar größe && tar czf c.tar.gz -C tf2 . && tar czf d.tgz tf1");
  for (const char* archive : {"a.zip", "b.tar", "c.tar.gz"})
    CHECK(here.runnel(detail::format("run {} --feed x.npy", archive)).out == result_of_tf2);
  check_has(here.runnel("run d.tgz --signature note").out, {"an asset"});
  check_has(here.runnel("inspect a.zip").out, {"serving_default"});
  check_has(here.runnel("kernels a.zip --embed a.cpp").error, {"unpack \"a.zip\""});

  here.command("mkdir served && cp -R tf1 served/9 && cp -R tf2 served/10 && tar cf served.tar served");
  CHECK(here.runnel("run served.tar --feed x.npy").out == result_of_tf2);
  here.command("cp model frozen.pb && echo 'item {}' >labels.pbtxt && tar czf frozen.tar.gz frozen.pb labels.pbtxt");
  check_has(here.runnel("run frozen.tar.gz --feed x.npy --fetch y").out, {"[[9.5, 8.5, 0]]"});
}

TEST_CASE("a link in an archive leads only to another of its files") {
  const Downloads here;
  here.command(
      "mkdir blobs && for f in tf1/assets/*; do mv $f blobs/1 && ln -s ../../blobs/1 $f; done && tar cf whole.tar tf1 "
      "blobs");
  check_has(here.runnel("run whole.tar --signature note").out, {"an asset"});
  here.command("tar cf part.tar tf1");
  check_has(here.runnel("run part.tar --signature note").error, {"NotFound", "a file that is not in the archive"});
}

TEST_CASE("an archive that cannot be used is refused with the cause") {
  const Downloads here;
  here.command(
      "tar cf two.tar tf1 tf2 && tar cf none.tar x.npy && tar czf whole.tgz tf2 && head -c 600 whole.tgz >cut.tgz");
  check_has(here.runnel("run two.tar").error, {"2 models", "tf1/saved_model.pb", "tf2/saved_model.pb"});
  check_has(here.runnel("run none.tar").error, {"NotFound", "\"none.tar\"", "no saved_model.pb"});
  check_has(here.runnel("run cut.tgz").error, {"DataLoss", "\"cut.tgz\""});
  here.command("gzip --keep model");
  check_has(here.runnel("run model.gz").error, {"InvalidArgument", "no tar or zip archive", "gunzip"});
  check_has(here.runnel("run whole.tgz --limit-total-bytes 1000").error, {"ResourceExhausted", "--limit-total-bytes"});
  check_has(here.runnel(detail::format("run '{}'", fixture("model.keras").string())).error, {"a .keras archive"});
}

}  // namespace runnel::test

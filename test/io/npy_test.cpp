#include "support/checks.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/io/npy.hpp>

#include <numeric>

namespace runnel::test {

TEST_CASE("an array reads the same however NumPy stored it") {
  Tensor counting(DType::float32, {2, 3, 4});
  std::iota(counting.mutable_values<float>().begin(), counting.mutable_values<float>().end(), 0);
  for (const std::string name : {"plain", "fortran", "big_endian", "fortran_big_endian", "version2", "version3"}) {
    CAPTURE(name);
    CHECK(difference(read_npy(fixture(name + ".npy")), counting) == "");
  }
  const Tensor words = Tensor::of<std::string>({2, 2}, {"a", "größe", "", "🧦"});
  for (const std::string name : {"bytes", "unicode", "unicode_fortran_big_endian"}) {
    CAPTURE(name);
    CHECK(difference(read_npy(fixture(name + ".npy")), words) == "");
  }
  const Tensor complex = Tensor::of<std::complex<float>>({2}, {{1, 2}, {0, -3}});
  CHECK(difference(read_npy(fixture("complex_big_endian.npy")), complex) == "");
}

TEST_CASE("an array is written as NumPy writes it") {
  const ScratchFolder folder;
  for (const std::string name : {"plain.npy", "scalar.npy", "empty.npy", "bytes.npy"}) {
    CAPTURE(name);
    write_npy(folder / name, read_npy(fixture(name)));
    CHECK(bytes_of(folder / name) == bytes_of(fixture(name)));
  }
}

TEST_CASE("every dtype survives a file, and bfloat16 as float32") {
  const ScratchFolder folder;
  for (const DType dtype : detail::element_dtypes) {
    write_npy(folder / "a.npy", Tensor(dtype, {2, 1}));
    const Tensor expected(dtype == DType::bfloat16 ? DType::float32 : dtype, {2, 1});
    CHECK(difference(read_npy(folder / "a.npy"), expected) == "");
  }
}

TEST_CASE("what is not an array of a tensor's type is refused by name") {
  check_error([] { read_npy(fixture("objects.npy")); }, Code::unimplemented, {"objects.npy", "pickled"});
  check_error([] { read_npy(fixture("structured.npy")); }, Code::unimplemented, {"structured arrays"});
  check_error([] { read_npy(fixture("dates.npy")); }, Code::unimplemented, {"<M8[D]"});
  check_error([] { read_npy(fixture("archive.npz")); }, Code::invalid_argument, {"zip archive"});
  check_error([] { read_npy(fixture("dense.pb")); }, Code::invalid_argument, {"not a NumPy"});
  check_error([] { read_npy(fixture("absent.npy")); }, Code::not_found, {"absent.npy"});
  check_error([] { write_npy(fixture("absent/a.npy"), Tensor::scalar(1)); }, Code::not_found, {"cannot write"});
}

TEST_CASE("an array that is cut short anywhere is refused") {
  const std::string bytes = bytes_of(fixture("plain.npy"));
  for (std::size_t size = 6; size < bytes.size(); ++size) {
    check_error([&] { parse_npy(bytes.substr(0, size)); }, Code::data_loss, {"truncated"});
  }
}

}  // namespace runnel::test

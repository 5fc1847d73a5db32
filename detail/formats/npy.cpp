#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/io/npy.hpp>

#include <runnel/detail/core/utf8.hpp>
#include "../files/file.hpp"
#include "foreign_format.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace runnel {
namespace detail {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// NumPy's letter for the kind of a numeric type.
char npy_kind(DType dtype) {
  if (dtype == DType::boolean) return 'b';
  if (dtypes::complexes.contains(dtype)) return 'c';
  if (dtypes::floats.contains(dtype)) return 'f';
  return dtypes::signed_integers.contains(dtype) ? 'i' : 'u';
}

/// The header of a .npy file, which is a Python dict with three keys.
class NpyHeader {
 public:
  explicit NpyHeader(std::string_view text) : text_(text) {}

  bool fortran_order() const {
    const std::string_view value = value_of("fortran_order");
    check(value.starts_with("True") || value.starts_with("False"));
    return value.starts_with("True");
  }

  std::string_view descr() const {
    const std::string_view value = value_of("descr");
    if (value.starts_with('[')) fail(Code::unimplemented, "structured arrays cannot be tensors");
    const std::size_t closing = value.find(value[0], 1);
    check((value[0] == '\'' || value[0] == '"') && closing != std::string_view::npos);
    return value.substr(1, closing - 1);
  }

  Shape shape() const {
    std::string_view rest = value_of("shape");
    check(rest.starts_with('('));
    rest.remove_prefix(1);
    Dims dims;
    while (!(rest = after(rest, " ,L")).starts_with(')')) {  // Python 2 wrote "3L"
      const auto [stop, error] = std::from_chars(rest.data(), rest.data() + rest.size(), dims.emplace_back());
      check(error == std::errc());
      rest.remove_prefix(stop - rest.data());
    }
    return dims;
  }

 private:
  void check(bool holds) const {
    if (!holds) fail(Code::data_loss, "the header is damaged: {}", quote(text_.substr(0, 200)));
  }
  std::string_view after(std::string_view text, std::string_view skipped) const {
    const std::size_t start = text.find_first_not_of(skipped);
    check(start != std::string_view::npos);
    return text.substr(start);
  }
  std::string_view value_of(std::string_view key) const {
    const std::size_t colon = text_.find(':', text_.find(key));
    check(colon != std::string_view::npos);
    return after(text_.substr(colon + 1), " ");
  }

  std::string_view text_;
};

struct NpyType {
  DType dtype = DType::invalid;
  bool big_endian = false;
  bool unicode = false;
  std::size_t item_bytes = 0;

  explicit NpyType(std::string_view descr) {
    std::string_view rest = descr;
    big_endian = rest.starts_with('>');
    if (rest.find_first_of("<>|=") == 0) rest.remove_prefix(1);
    if (rest.starts_with('O')) {
      fail(Code::unimplemented, "the array holds pickled Python objects; convert it with astype before saving it");
    }
    const char* const last = rest.data() + rest.size();
    if (rest.size() > 1 && std::from_chars(rest.data() + 1, last, item_bytes).ptr == last) {
      unicode = rest[0] == 'U';
      if (unicode) item_bytes = checked_bytes(item_bytes, sizeof(char32_t));
      if (unicode || rest[0] == 'S') dtype = DType::string;
      for (const DType number : element_dtypes) {
        const bool in_numpy = number != DType::string && number != DType::bfloat16;
        if (in_numpy && npy_kind(number) == rest[0] && size_of(number) == item_bytes) dtype = number;
      }
    }
    if (dtype == DType::invalid || item_bytes == 0) {
      fail(Code::unimplemented, "NumPy's type {} has no tensor type", quote(descr));
    }
  }
};

std::uint32_t read_unsigned(std::string_view bytes, bool big_endian = false) {
  std::uint32_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = (value << 8U) | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

std::string utf8_from_utf32(std::string_view bytes, bool big_endian) {
  std::string text;
  for (; !bytes.empty(); bytes.remove_prefix(4)) {
    const char32_t code = read_unsigned(bytes.substr(0, 4), big_endian);
    if (code > last_code_point || (code >= 0xd800 && code < 0xe000))
      fail(Code::data_loss, "a string is not valid Unicode");
    append_utf8(text, code);
  }
  return text;
}

Tensor decode_elements(const NpyType& type, const Shape& shape, std::string_view data) {
  Tensor tensor = Tensor::uninitialized(type.dtype, shape);
  if (type.dtype == DType::string) {
    for (std::string& text : tensor.mutable_values<std::string>()) {
      const std::string_view item = data.substr(0, type.item_bytes);
      text = type.unicode ? utf8_from_utf32(item, type.big_endian) : std::string(item);
      text.erase(text.find_last_not_of('\0') + 1);
      data.remove_prefix(type.item_bytes);
    }
  } else if (type.dtype == DType::boolean) {
    std::ranges::transform(data, tensor.mutable_values<bool>().begin(), [](char byte) { return byte != 0; });
  } else {
    auto* bytes = static_cast<char*>(tensor.mutable_data());
    std::ranges::copy(data, bytes);
    const std::size_t word = type.item_bytes / (dtypes::complexes.contains(type.dtype) ? 2 : 1);
    for (std::size_t i = 0; type.big_endian && i < data.size(); i += word) std::reverse(bytes + i, bytes + i + word);
  }
  return tensor;
}

Tensor from_fortran_order(const Tensor& stored) {
  const Dims& dims = stored.shape().dims();
  Dims strides = row_major_strides(Dims(dims.rbegin(), dims.rend()));
  std::ranges::reverse(strides);
  Tensor tensor = Tensor::uninitialized(stored.dtype(), dims);
  StridedCopy(stored.dtype(), dims, {0, strides})(stored.data(), tensor.mutable_data());
  return tensor;
}

using NpyParts = std::initializer_list<std::string_view>;

void write_array(FunctionRef<void(NpyParts)> write, std::string_view descr, const Shape& shape, std::string_view data) {
  constexpr std::size_t prefix_bytes = 10;
  std::string header = detail::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", descr,
                                      join(shape.dims()), shape.rank() == 1 ? "," : "");
  header.resize(round_up<std::size_t>(prefix_bytes + header.size() + 1, 64) - prefix_bytes, ' ');
  header.back() = '\n';
  const std::string version_and_size = {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8U)};
  write({npy_magic, version_and_size, header, data});
}

template <class T>
std::string_view bytes_of(const T* data, std::size_t bytes) {
  return {static_cast<const char*>(static_cast<const void*>(data)), bytes};
}

void write_tensor(FunctionRef<void(NpyParts)> write, const Tensor& tensor) {
  if (tensor.dtype() == DType::string) {
    std::size_t width = 1;
    for (const std::string& text : tensor.values<std::string>()) width = std::max(width, text.size());
    std::string padded;
    for (const std::string& text : tensor.values<std::string>()) padded.append(text).append(width - text.size(), '\0');
    write_array(write, detail::format("|S{}", width), tensor.shape(), padded);
  } else if (tensor.dtype() == DType::bfloat16) {
    std::vector<float> wide;
    for (const BFloat16 value : tensor.values<BFloat16>()) wide.push_back(static_cast<float>(value));
    write_array(write, "<f4", tensor.shape(), bytes_of(wide.data(), wide.size() * sizeof(float)));
  } else {
    const std::size_t size = size_of(tensor.dtype());
    const std::string descr =
        std::string{size == 1 ? '|' : '<', npy_kind(storage_dtype(tensor.dtype()))} + std::to_string(size);
    write_array(write, descr, tensor.shape(), bytes_of(tensor.data(), tensor.byte_size()));
  }
}

}  // namespace
}  // namespace detail

Tensor parse_npy(std::string_view bytes) {
  detail::refuse_lfs_pointer(bytes);
  require(!bytes.starts_with("PK\x03\x04"), "this is a zip archive (.npz), not one array; save it with numpy.save");
  require(!bytes.empty(), "the file is empty");
  require(bytes.starts_with(detail::npy_magic), "this is not a NumPy .npy file");
  const auto take = [&](std::size_t count, std::string_view what) {
    if (count > bytes.size()) {
      fail(Code::data_loss, "the file is truncated: {} takes {} bytes, but {} are left", what, count, bytes.size());
    }
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
  };
  const int version = static_cast<unsigned char>(take(8, "the header")[6]);
  if (version < 1 || version > 3) fail(Code::unimplemented, "version {} of the .npy format is not known", version);
  const detail::NpyHeader header(take(detail::read_unsigned(take(version == 1 ? 2 : 4, "the header")), "the header"));
  const detail::NpyType type(header.descr());
  const Shape shape = header.shape();
  const std::string_view data = take(detail::checked_bytes(shape.size(), type.item_bytes), "the array");
  const Tensor tensor = detail::decode_elements(type, shape, data);
  return header.fortran_order() ? detail::from_fortran_order(tensor) : tensor;
}

Tensor read_npy(const std::filesystem::path& path) {
  const std::string bytes = detail::read_file(path);
  try {
    return parse_npy(bytes);
  } catch (...) {
    detail::rethrow_in(detail::quote(path.string()));
  }
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  detail::write_tensor([&](detail::NpyParts parts) { detail::write_file(path, parts); }, tensor);
}

std::string serialize_npy(const Tensor& tensor) {
  std::string bytes;
  const auto append = [&](detail::NpyParts parts) {
    for (const std::string_view part : parts) bytes += part;
  };
  detail::write_tensor(append, tensor);
  return bytes;
}

}  // namespace runnel

#include <runnel/detail/kernels/image_decoders.hpp>
#include <runnel/detail/kernels/image_encoders.hpp>
#include "error_trap.hpp"

#include <array>
#include <string>
#include <utility>

#include <png.h>

namespace runnel::detail {
namespace {

class PngEncoder {
 public:
  explicit PngEncoder(const Evaluation& op) : op_(op), held_(internals(op).budget()) {}
  PngEncoder(const PngEncoder&) = delete;
  PngEncoder& operator=(const PngEncoder&) = delete;
  ~PngEncoder() { png_destroy_write_struct(&png_, &info_); }

  std::string encode(const Tensor& image, int compression) {
    const Shape& shape = image.shape();
    check_image_size(shape[0], shape[1]);
    const std::size_t row_bytes = image.byte_size() / shape[0];
    constexpr std::size_t compressor_bytes = std::size_t{400} << 10U;
    held_.add(compressor_bytes + 4 * row_bytes);  // libpng keeps some rows, to try filters on
    const int depth = image.dtype() == DType::uint16 ? 16 : 8;
    trap_.call([&] { write_header(shape, depth, compression); });
    if (info_ == nullptr) fail(Code::resource_exhausted, "libpng cannot start");
    const auto* const rows = static_cast<png_const_bytep>(image.data());
    StopCheck stop = op_.stop_check();
    for (Index row = 0; row < shape[0]; ++row, stop.after(shape[1])) {
      trap_.call([&] { png_write_row(png_, rows + row * row_bytes); });
    }
    trap_.call([&] { png_write_end(png_, nullptr); });
    return std::move(file_);
  }

 private:
  static PngEncoder& of(png_structp png) { return *static_cast<PngEncoder*>(png_get_error_ptr(png)); }

  static void on_write(png_structp png, png_bytep bytes, std::size_t count) {
    of(png).trap_.run_or_leave([=] {
      of(png).held_.add(count);
      of(png).file_.append(reinterpret_cast<const char*>(bytes), count);
    });
  }

  static void on_error(png_structp png, png_const_charp reason) {
    of(png).trap_.run_or_leave(
        [reason] { fail(Code::invalid_argument, "the image cannot be a PNG file: {}", std::string_view(reason)); });
  }

  void write_header(const Shape& shape, int depth, int compression) {
    constexpr std::array colours = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                    PNG_COLOR_TYPE_RGB_ALPHA};
    constexpr int most_memory = 9;
    png_ = png_create_write_struct(PNG_LIBPNG_VER_STRING, this, &on_error, [](png_structp, png_const_charp) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) return;
    png_set_write_fn(png_, nullptr, &on_write, [](png_structp) {});
    png_set_compression_level(png_, compression);
    png_set_compression_mem_level(png_, most_memory);
    png_set_IHDR(png_, info_, static_cast<png_uint_32>(shape[1]), static_cast<png_uint_32>(shape[0]), depth,
                 colours[shape[2] - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png_, info_);
    if (depth == 16) png_set_swap(png_);
  }

  const Evaluation& op_;
  Reservation held_;
  ErrorTrap trap_;
  std::string file_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

}  // namespace

std::string encode_png(const Evaluation& op, const Tensor& image, int compression) {
  return PngEncoder(op).encode(image, compression);
}

}  // namespace runnel::detail

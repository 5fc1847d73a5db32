#include <runnel/detail/kernels/image_decoders.hpp>
#include "error_trap.hpp"

#include <cstring>
#include <new>
#include <string_view>

#include <png.h>

namespace runnel::detail {
namespace {

class PngDecoder {
 public:
  PngDecoder(const Evaluation& op, std::string_view file)
      : op_(op), unread_(file), working_memory_(internals(op).budget()) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Tensor decode(Index channels) {
    trap_.call([&] { read_header(channels == 1); });
    if (info_ == nullptr) fail(Code::resource_exhausted, "libpng cannot start");
    const Index height = png_get_image_height(png_, info_);
    const Index width = png_get_image_width(png_, info_);
    check_image_size(height, width);
    if (channels == 0) channels = stored_channels();
    const bool is_deep = png_get_bit_depth(png_, info_) == 16 && op_.output_dtype() != DType::uint8;
    Tensor image =
        internals(op_).budget().uninitialized(is_deep ? DType::uint16 : DType::uint8, {height, width, channels});

    int passes = 0;
    trap_.call([&] {
      choose_output(channels, is_deep);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const std::size_t row_bytes = image.byte_size() / height;
    require(png_get_rowbytes(png_, info_) == row_bytes, "the PNG file cannot give {} channels", channels);
    auto* const rows = static_cast<png_bytep>(image.mutable_data());
    StopCheck stop = op_.stop_check();
    for (Index row = 0; row < passes * height; ++row, stop.after(width)) {
      trap_.call([&] { png_read_row(png_, rows + row % height * row_bytes, nullptr); });
    }
    trap_.call([&] { png_read_end(png_, info_); });
    return image;
  }

 private:
  /// libpng asks for a few kilobytes at a time, also of compressed data that goes on past the last row. It may throw.
  void read(png_bytep to, std::size_t count) {
    op_.stop_check().now();
    require(count <= unread_.size(), "the PNG file is cut short");
    std::memcpy(to, unread_.data(), count);
    unread_.remove_prefix(count);
  }

  static PngDecoder& of(png_structp png) { return *static_cast<PngDecoder*>(png_get_mem_ptr(png)); }

  static void on_read(png_structp png, png_bytep to, std::size_t count) {
    of(png).trap_.run_or_leave([=] { of(png).read(to, count); });
  }

  static void on_error(png_structp png, png_const_charp reason) {
    of(png).trap_.run_or_leave(
        [reason] { fail(Code::invalid_argument, "the PNG file cannot be decoded: {}", std::string_view(reason)); });
  }

  /// libpng makes only a few buffers for a file, so what it frees stays counted to the end.
  static png_voidp allocate(png_structp png, png_alloc_size_t bytes) {
    PngDecoder& self = of(png);
    void* memory = nullptr;
    self.trap_.attempt([&] {
      self.working_memory_.add(bytes);
      memory = ::operator new(bytes);
    });
    return memory;
  }

  void read_header(bool may_drop_colour) {
    png_ = png_create_read_struct_2(
        PNG_LIBPNG_VER_STRING, nullptr, &on_error, [](png_structp, png_const_charp) {}, this, &allocate,
        [](png_structp, png_voidp memory) { ::operator delete(memory); });
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) return;
    png_set_read_fn(png_, nullptr, &on_read);
    // Chunks that change no pixel are skipped, so compressed text is never inflated. Those that describe the colours
    // matter only when libpng turns colour into grey, which it does in linear light if it knows the gamma.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    if (may_drop_colour) {
      const auto* names = reinterpret_cast<png_const_bytep>("cHRM\0gAMA\0iCCP\0sBIT\0sRGB");
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, names, 5);
    }
    png_read_info(png_, info_);
  }

  bool has(unsigned colour_mask) const { return (png_get_color_type(png_, info_) & colour_mask) != 0; }
  bool has_transparency() const { return png_get_valid(png_, info_, PNG_INFO_tRNS) != 0; }

  Index stored_channels() const {
    if (has(PNG_COLOR_MASK_PALETTE)) return has_transparency() ? 4 : 3;
    return png_get_channels(png_, info_);
  }

  void choose_output(Index channels, bool is_deep) {
    const unsigned depth = png_get_bit_depth(png_, info_);
    if (channels % 2 == 1) {
      png_set_strip_alpha(png_);
    } else if (has_transparency()) {
      png_set_tRNS_to_alpha(png_);
    } else if (!has(PNG_COLOR_MASK_ALPHA)) {
      // As in TensorFlow, this is the file's highest level, even if the samples are then stretched to 8 bits.
      png_set_add_alpha(png_, (1U << depth) - 1, PNG_FILLER_AFTER);
    }

    if (has(PNG_COLOR_MASK_PALETTE)) png_set_palette_to_rgb(png_);
    if (!has(PNG_COLOR_MASK_COLOR) && depth < 8) png_set_expand_gray_1_2_4_to_8(png_);
    if (has(PNG_COLOR_MASK_COLOR) && channels < 3) png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    if (!has(PNG_COLOR_MASK_COLOR) && channels >= 3) png_set_gray_to_rgb(png_);
    if (depth == 16) is_deep ? png_set_swap(png_) : png_set_strip_16(png_);
  }

  const Evaluation& op_;
  std::string_view unread_;
  Reservation working_memory_;
  ErrorTrap trap_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

}  // namespace

Tensor decode_png(const Evaluation& op, std::string_view file, Index channels) {
  return PngDecoder(op, file).decode(channels);
}

}  // namespace runnel::detail

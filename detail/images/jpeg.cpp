#include <runnel/detail/kernels/image_decoders.hpp>
#include "error_trap.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>  // jpeglib.h uses FILE without declaring it
#include <span>
#include <vector>

#include <jpeglib.h>

#ifndef LIBJPEG_TURBO_VERSION
#error "Runnel needs libjpeg-turbo, since other libraries called libjpeg do not give TensorFlow's pixels."
#endif

namespace runnel::detail {
namespace {

class JpegDecoder {
 public:
  JpegDecoder(const Evaluation& op, std::string_view file, const JpegOptions& options) : op_(op), options_(options) {
    jpeg_.client_data = this;
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = &on_error;
    errors_.emit_message = [](j_common_ptr, int) {};
    progress_.progress_monitor = [](j_common_ptr jpeg) {
      of(jpeg).trap_.run_or_leave([jpeg] { of(jpeg).on_progress(); });
    };
    source_.next_input_byte = reinterpret_cast<const JOCTET*>(file.data());
    source_.bytes_in_buffer = file.size();
    source_.init_source = source_.term_source = [](j_decompress_ptr) {};
    source_.fill_input_buffer = &on_end_of_file;
    source_.skip_input_data = &skip_bytes;
    source_.resync_to_restart = &jpeg_resync_to_restart;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }

  Dims shape() {
    read_header();
    return {jpeg_.image_height, jpeg_.image_width, jpeg_.num_components};
  }

  Tensor decode(Index channels) {
    read_header();
    if (channels == 0) channels = std::min(jpeg_.num_components, 3);
    choose_output(channels);
    const auto [top, left, height, width] = window();
    reserve_working_memory();
    Tensor image = internals(op_).budget().uninitialized(DType::uint8, {height, width, channels});

    // For a progressive file, this reads all the scans.
    bool has_started = false;
    trap_.call([&] { has_started = jpeg_start_decompress(&jpeg_) != FALSE; });
    if (!has_started) fail_as_truncated();
    const Index margin = options_.crop ? left - skip_to(top, left, width) : 0;
    if (read_rows(image, margin) && jpeg_.output_scanline == jpeg_.output_height) {
      trap_.call([&] { jpeg_finish_decompress(&jpeg_); });
    }
    return image;
  }

 private:
  /// libjpeg calls this before each row of the image, and before each row of blocks in a scan. It may throw.
  void on_progress() const {
    op_.stop_check().now();
    // A scan of a few bytes can visit every block of the image. Encoders write about ten.
    constexpr int most_scans = 500;
    require(jpeg_.input_scan_number <= most_scans, "the JPEG file has more than {} scans", most_scans);
  }

  template <class Handle>
  static JpegDecoder& of(Handle* jpeg) {
    return *static_cast<JpegDecoder*>(jpeg->client_data);
  }

  static void on_error(j_common_ptr jpeg) {
    of(jpeg).trap_.run_or_leave([jpeg] {
      std::array<char, JMSG_LENGTH_MAX> reason{};
      jpeg->err->format_message(jpeg, reason.data());
      fail(Code::invalid_argument, "the JPEG file cannot be decoded: {}", std::string_view(reason.data()));
    });
  }

  [[noreturn]] static void fail_as_truncated() { fail(Code::invalid_argument, "the JPEG file is cut short"); }

  /// The source still holds the bytes of the block or the segment that the end has cut. To recover, TensorFlow lets
  /// libjpeg read those again as if they followed, and gives an end marker once none is left. The pixels at the cut
  /// depend on that, so it is the same here.
  static boolean on_end_of_file(j_decompress_ptr jpeg) {
    static constexpr std::array<JOCTET, 2> end_of_image = {0xff, JPEG_EOI};
    JpegDecoder& self = of(jpeg);
    jpeg_source_mgr& source = self.source_;
    if (!self.options_.recovers_truncated) {
      if (source.bytes_in_buffer == 0) self.trap_.run_or_leave(&fail_as_truncated);
      return FALSE;
    }
    // Bytes of 0xff count as none, since they are padding, which libjpeg would skip again for ever.
    const std::span rest(source.next_input_byte, source.bytes_in_buffer);
    if (std::ranges::all_of(rest, [](JOCTET byte) { return byte == 0xff; })) {
      source.next_input_byte = end_of_image.data();
      source.bytes_in_buffer = end_of_image.size();
    }
    return TRUE;
  }

  static void skip_bytes(j_decompress_ptr jpeg, long count) {
    jpeg_source_mgr& source = *jpeg->src;
    const std::size_t wanted = std::max(count, 0L);
    const std::size_t skipped = std::min(wanted, source.bytes_in_buffer);
    source.next_input_byte += skipped;
    source.bytes_in_buffer -= skipped;
    if (skipped < wanted) on_end_of_file(jpeg);
  }

  void read_header() {
    int status = JPEG_SUSPENDED;
    trap_.call([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.src = &source_;
      jpeg_.progress = &progress_;
      status = jpeg_read_header(&jpeg_, TRUE);
    });
    if (status == JPEG_SUSPENDED) fail_as_truncated();
  }

  void choose_output(Index channels) {
    const bool has_inks = jpeg_.jpeg_color_space == JCS_CMYK || jpeg_.jpeg_color_space == JCS_YCCK;
    require(channels == 3 || (channels == 1 && !has_inks), "a {}JPEG file cannot give {} channels; ask for 3",
            has_inks ? "CMYK " : "", channels);
    jpeg_.out_color_space = channels == 1 ? JCS_GRAYSCALE : (has_inks ? JCS_CMYK : JCS_RGB);
    jpeg_.do_fancy_upsampling = options_.fancy_upscaling ? TRUE : FALSE;
    jpeg_.dct_method = options_.accurate_dct ? JDCT_ISLOW : JDCT_IFAST;
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = static_cast<unsigned>(options_.ratio);
    trap_.call([&] { jpeg_calc_output_dimensions(&jpeg_); });
    check_image_size(jpeg_.output_height, jpeg_.output_width, jpeg_.num_components);
  }

  std::array<Index, 4> window() const {
    const Index rows = jpeg_.output_height;
    const Index columns = jpeg_.output_width;
    const auto [top, left, height, width] = options_.crop.value_or(std::array<Index, 4>{0, 0, rows, columns});
    require(
        top >= 0 && left >= 0 && height > 0 && width > 0 && top + height <= rows && left + width <= columns,
        "the crop window of {} rows from {} and {} columns from {} is not within the image's {} rows and {} columns",
        height, top, width, left, rows, columns);
    return {top, left, height, width};
  }

  /// libjpeg takes no allocator, so this is what it will need: a band of rows for each component, and for a file of
  /// several scans all the coefficients, whatever the ratio and the crop.
  void reserve_working_memory() {
    bool keeps_coefficients = false;
    trap_.call([&] { keeps_coefficients = jpeg_has_multiple_scans(&jpeg_) != FALSE; });
    const Index band_rows = Index{DCTSIZE + 4} * jpeg_.max_v_samp_factor;
    Index bytes = band_rows * jpeg_.image_width * jpeg_.num_components;
    for (const jpeg_component_info& part : std::span(jpeg_.comp_info, keeps_coefficients ? jpeg_.num_components : 0)) {
      const Index columns = ceil_div<Index>(part.width_in_blocks, part.h_samp_factor) * part.h_samp_factor;
      const Index rows = ceil_div<Index>(part.height_in_blocks, part.v_samp_factor) * part.v_samp_factor;
      bytes += columns * rows * Index{sizeof(JBLOCK)};
    }
    internals(op_).budget().check_array(bytes, 1);
    working_memory_ = internals(op_).budget().reserve(bytes);
  }

  /// Returns the column at which the rows will start, since libjpeg can skip only whole blocks.
  Index skip_to(Index top, Index left, Index width) {
    auto first = static_cast<JDIMENSION>(left);
    auto count = static_cast<JDIMENSION>(width);
    trap_.call([&] {
      jpeg_crop_scanline(&jpeg_, &first, &count);
      jpeg_skip_scanlines(&jpeg_, static_cast<JDIMENSION>(top));
    });
    return first;
  }

  /// Reads the rows of the image, and returns whether the file had them all. The first `margin` pixels of each are left
  /// out.
  bool read_rows(Tensor& image, Index margin) {
    const Index height = image.shape()[0];
    const std::size_t row_size = image.shape().size(1, 3);
    const std::span<std::uint8_t> samples = image.mutable_values<std::uint8_t>();
    std::vector<JSAMPLE> row(std::size_t{jpeg_.output_width} * jpeg_.output_components);
    for (Index y = 0; y < height; ++y) {
      JSAMPROW start = row.data();
      JDIMENSION rows_read = 0;
      trap_.call([&] { rows_read = jpeg_read_scanlines(&jpeg_, &start, 1); });
      if (rows_read == 0) {
        const float fraction = static_cast<float>(y) / static_cast<float>(height);
        if (fraction < std::min(1.0F, options_.acceptable_fraction)) fail_as_truncated();
        std::ranges::fill(samples.subspan(y * row_size), 0);
        return false;
      }
      store_row(start + margin * jpeg_.output_components, samples.subspan(y * row_size, row_size));
    }
    return true;
  }

  void store_row(const JSAMPLE* from, std::span<std::uint8_t> to) const {
    if (jpeg_.out_color_space != JCS_CMYK) {
      std::copy_n(from, to.size(), to.begin());
      return;
    }
    // Adobe's programs store how much light an ink lets through, and others how much ink there is.
    const auto light = [inverted = jpeg_.saw_Adobe_marker != FALSE](int ink) { return inverted ? ink : 255 - ink; };
    for (std::size_t at = 0; at < to.size(); at += 3, from += 4) {
      for (std::size_t c = 0; c < 3; ++c) to[at + c] = static_cast<std::uint8_t>(light(from[c]) * light(from[3]) / 255);
    }
  }

  const Evaluation& op_;
  JpegOptions options_;
  ErrorTrap trap_;
  Reservation working_memory_;
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  jpeg_source_mgr source_{};
  jpeg_decompress_struct jpeg_{};
};

}  // namespace

Tensor decode_jpeg(const Evaluation& op, std::string_view file, Index channels, const JpegOptions& options) {
  return JpegDecoder(op, file, options).decode(channels);
}

Dims jpeg_shape(const Evaluation& op, std::string_view file) { return JpegDecoder(op, file, {}).shape(); }

}  // namespace runnel::detail

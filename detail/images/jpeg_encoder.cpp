#include <runnel/detail/kernels/image_decoders.hpp>
#include <runnel/detail/kernels/image_encoders.hpp>
#include "error_trap.hpp"

#include <array>
#include <cstdio>  // jpeglib.h uses FILE without declaring it
#include <string>
#include <utility>

#include <jpeglib.h>

namespace runnel::detail {
namespace {

class JpegEncoder {
 public:
  explicit JpegEncoder(const Evaluation& op) : op_(op), held_(internals(op).budget()) {
    jpeg_.client_data = this;
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = &on_error;
    errors_.emit_message = [](j_common_ptr, int) {};
    progress_.progress_monitor = [](j_common_ptr jpeg) {
      of(jpeg).trap_.run_or_leave([jpeg] { of(jpeg).op_.stop_check().now(); });
    };
    destination_.init_destination = [](j_compress_ptr jpeg) { of(jpeg).take_buffer(0); };
    destination_.empty_output_buffer = [](j_compress_ptr jpeg) -> boolean {
      of(jpeg).take_buffer(buffer_bytes);
      return TRUE;
    };
    destination_.term_destination = [](j_compress_ptr jpeg) {
      of(jpeg).take_buffer(buffer_bytes - jpeg->dest->free_in_buffer);
    };
  }
  JpegEncoder(const JpegEncoder&) = delete;
  JpegEncoder& operator=(const JpegEncoder&) = delete;
  ~JpegEncoder() { jpeg_destroy_compress(&jpeg_); }

  std::string encode(const Tensor& image, const JpegEncoding& encoding) {
    const Shape& shape = image.shape();
    check_image_size(shape[0], shape[1], shape[2]);
    require(encoding.quality >= 0 && encoding.quality <= 100, "the quality must be in [0, 100], but is {}",
            encoding.quality);
    // libjpeg takes no allocator. It keeps a band of rows, or for several passes a coefficient for each sample.
    constexpr Index band_rows = Index{2} * DCTSIZE;
    const Index rows = band_rows + (encoding.progressive || encoding.optimizes_size ? shape[0] : 0);
    held_.add(rows * (shape[1] + band_rows) * shape[2] * sizeof(JCOEF));

    trap_.call([&] { start(shape, encoding); });
    if (!encoding.xmp_metadata.empty()) write_xmp(encoding.xmp_metadata);
    for (Index row = 0; row < shape[0]; ++row) {
      auto* samples = const_cast<JSAMPLE*>(image.values<std::uint8_t>().data() + row * shape[1] * shape[2]);
      trap_.call([&] { jpeg_write_scanlines(&jpeg_, &samples, 1); });
    }
    trap_.call([&] { jpeg_finish_compress(&jpeg_); });
    return std::move(file_);
  }

 private:
  static constexpr std::size_t buffer_bytes = 4096;

  template <class Handle>
  static JpegEncoder& of(Handle* jpeg) {
    return *static_cast<JpegEncoder*>(jpeg->client_data);
  }

  static void on_error(j_common_ptr jpeg) {
    of(jpeg).trap_.run_or_leave([jpeg] {
      std::array<char, JMSG_LENGTH_MAX> reason{};
      jpeg->err->format_message(jpeg, reason.data());
      fail(Code::invalid_argument, "the image cannot be a JPEG file: {}", std::string_view(reason.data()));
    });
  }

  /// Moves so many bytes from the buffer to the file, and lets libjpeg fill it again.
  void take_buffer(std::size_t count) {
    trap_.run_or_leave([this, count] {
      held_.add(count);
      file_.append(reinterpret_cast<const char*>(buffer_.data()), count);
    });
    destination_.next_output_byte = buffer_.data();
    destination_.free_in_buffer = buffer_.size();
  }

  void start(const Shape& shape, const JpegEncoding& encoding) {
    jpeg_create_compress(&jpeg_);
    jpeg_.dest = &destination_;
    jpeg_.progress = &progress_;
    jpeg_.image_height = static_cast<JDIMENSION>(shape[0]);
    jpeg_.image_width = static_cast<JDIMENSION>(shape[1]);
    jpeg_.input_components = static_cast<int>(shape[2]);
    jpeg_.in_color_space = shape[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg_);
    jpeg_.optimize_coding = encoding.optimizes_size ? TRUE : FALSE;
    jpeg_.density_unit = encoding.density_is_per_inch ? 1 : 2;
    jpeg_.X_density = static_cast<UINT16>(encoding.x_density);
    jpeg_.Y_density = static_cast<UINT16>(encoding.y_density);
    jpeg_set_quality(&jpeg_, static_cast<int>(encoding.quality), TRUE);
    if (encoding.progressive) jpeg_simple_progression(&jpeg_);
    if (!encoding.halves_chroma) jpeg_.comp_info[0].h_samp_factor = jpeg_.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&jpeg_, TRUE);
  }

  void write_xmp(const std::string& metadata) {
    const std::string segment = std::string("http://ns.adobe.com/xap/1.0/") + '\0' + metadata;
    constexpr std::size_t most_bytes = 65533;
    require(segment.size() <= most_bytes, "{} bytes of XMP metadata do not fit in a JPEG file", metadata.size());
    trap_.call([&] {
      jpeg_write_marker(&jpeg_, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(segment.data()),
                        static_cast<unsigned>(segment.size()));
    });
  }

  const Evaluation& op_;
  Reservation held_;
  ErrorTrap trap_;
  std::string file_;
  std::array<JOCTET, buffer_bytes> buffer_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  jpeg_destination_mgr destination_{};
  jpeg_compress_struct jpeg_{};
};

}  // namespace

std::string encode_jpeg(const Evaluation& op, const Tensor& image, const JpegEncoding& encoding) {
  return JpegEncoder(op).encode(image, encoding);
}

}  // namespace runnel::detail

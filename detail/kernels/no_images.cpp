// In a build without the image libraries, a KernelSet that lists a decoding op still links, and running it says what to
// do.

#include "no_images.hpp"

#include <runnel/detail/kernels/image_decoders.hpp>
#include <runnel/detail/kernels/image_encoders.hpp>

namespace runnel::detail {
namespace {

[[noreturn]] void refuse_to_decode() { fail(Code::unimplemented, "{}", no_images_advice); }

}  // namespace

Tensor decode_jpeg(const Evaluation&, std::string_view, Index, const JpegOptions&) { refuse_to_decode(); }
Tensor decode_bmp(const Evaluation&, std::string_view, Index) { refuse_to_decode(); }
Tensor decode_png(const Evaluation&, std::string_view, Index) { refuse_to_decode(); }
Tensor decode_gif(const Evaluation&, std::string_view, GifFrames) { refuse_to_decode(); }
Dims jpeg_shape(const Evaluation&, std::string_view) { refuse_to_decode(); }
std::string encode_jpeg(const Evaluation&, const Tensor&, const JpegEncoding&) { refuse_to_decode(); }
std::string encode_png(const Evaluation&, const Tensor&, int) { refuse_to_decode(); }

}  // namespace runnel::detail

// As in TensorFlow, the canvas has the width of the widest frame and the height of the tallest, whatever the file's
// header says. It starts black, and each frame is drawn over the one before: none is ever disposed of.

#include <runnel/detail/kernels/image_decoders.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gif_lib.h>

namespace runnel::detail {
namespace {

/// Reads one frame after another, in constant memory. giflib's own DGifSlurp would hold them all.
class GifReader {
 public:
  explicit GifReader(std::string_view file) : unread_(file) {
    int error = 0;
    gif_.reset(DGifOpen(&unread_, &read, &error));
    if (!gif_) fail_with(error);
  }
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;

  /// Goes to the pixels of the next frame. As in TensorFlow, damage between two frames only ends the animation.
  bool next_frame() {
    bool has_control = false;
    transparent_ = NO_TRANSPARENT_COLOR;
    for (GifRecordType record{}; DGifGetRecordType(gif_.get(), &record) == GIF_OK;) {
      if (record == IMAGE_DESC_RECORD_TYPE) return DGifGetImageHeader(gif_.get()) == GIF_OK;
      int kind = 0;
      GifByteType* block = nullptr;  // its length, and then its bytes
      if (record != EXTENSION_RECORD_TYPE || DGifGetExtension(gif_.get(), &kind, &block) != GIF_OK) return false;
      if (kind == GRAPHICS_EXT_FUNC_CODE && block != nullptr && !std::exchange(has_control, true)) {
        GraphicsControlBlock control{};
        if (DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) transparent_ = control.TransparentColor;
      }
      while (block != nullptr) {
        if (DGifGetExtensionNext(gif_.get(), &block) != GIF_OK) return false;
      }
    }
    return false;
  }

  const GifImageDesc& frame() const { return gif_->Image; }

  /// Skips the pixels of the current frame, and returns whether the file holds them all.
  bool skip_pixels() {
    GifByteType* block = nullptr;
    do {
      if (DGifGetCodeNext(gif_.get(), &block) != GIF_OK) return false;
    } while (block != nullptr);
    return true;
  }

  /// Decodes the frame's next row, and draws as much of it as fits over the RGB samples of `canvas`.
  void draw_row(std::span<std::uint8_t> canvas) {
    indices_.resize(frame().Width);
    if (DGifGetLine(gif_.get(), indices_.data(), frame().Width) != GIF_OK) fail_with(gif_->Error);
    const ColorMapObject* palette = frame().ColorMap != nullptr ? frame().ColorMap : gif_->SColorMap;
    require(palette != nullptr, "a frame of the GIF file has no palette");
    for (std::size_t x = 0; x < std::min(indices_.size(), canvas.size() / 3); ++x) {
      const int index = indices_[x];
      if (index == transparent_) continue;
      require(index < palette->ColorCount, "the GIF file uses colour {} of a palette of {}", index,
              palette->ColorCount);
      const GifColorType& colour = palette->Colors[index];
      std::ranges::copy(std::array{colour.Red, colour.Green, colour.Blue}, &canvas[3 * x]);
    }
  }

 private:
  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int read(GifFileType* gif, GifByteType* to, int count) {
    std::string_view& unread = *static_cast<std::string_view*>(gif->UserData);
    const std::size_t copied = unread.copy(reinterpret_cast<char*>(to), count);
    unread.remove_prefix(copied);
    return static_cast<int>(copied);
  }

  [[noreturn]] static void fail_with(int error) {
    const char* reason = GifErrorString(error);
    fail(Code::invalid_argument, "the GIF file is damaged or cut short: {}", reason != nullptr ? reason : "unreadable");
  }

  std::string_view unread_;
  std::unique_ptr<GifFileType, Close> gif_;
  std::vector<GifPixelType> indices_;
  int transparent_ = NO_TRANSPARENT_COLOR;
};

/// The shape of the result, found without decoding a pixel.
Shape measure_gif(std::string_view file, GifFrames wanted) {
  Index frames = 0;
  Index height = 0;
  Index width = 0;
  bool is_whole = true;
  for (GifReader reader(file); is_whole && reader.next_frame(); ++frames) {
    check_image_size(reader.frame().Height, reader.frame().Width);
    height = std::max<Index>(height, reader.frame().Height);
    width = std::max<Index>(width, reader.frame().Width);
    is_whole = reader.skip_pixels();
  }
  require(frames > 0, "the GIF file has no frame, or is cut short");
  require(is_whole || (wanted == GifFrames::first && frames > 1), "the GIF file is cut short");
  require(frames == 1 || wanted != GifFrames::the_only_one,
          "the GIF file has {} frames, and only DecodeGif and DecodeImage take an animation", frames);
  check_image_size(height, width);
  return {wanted == GifFrames::all ? frames : 1, height, width, 3};
}

/// Where the row that a frame stores in this position belongs. An interlaced frame has its rows in four passes.
Index row_in_frame(const GifImageDesc& frame, Index position) {
  if (!frame.Interlace) return position;
  for (const auto& [first, step] : {std::pair<Index, Index>{0, 8}, {4, 8}, {2, 4}}) {
    const Index rows = (frame.Height - first + step - 1) / step;
    if (position < rows) return first + position * step;
    position -= rows;
  }
  return 1 + position * 2;
}

}  // namespace

Tensor decode_gif(const Evaluation& op, std::string_view file, GifFrames wanted) {
  const Shape shape = measure_gif(file, wanted);
  const Index height = shape[1];
  const Index row_size = shape.size(2, 4);
  Tensor frames = internals(op).budget().uninitialized(DType::uint8, shape);
  const auto canvas_row = [samples = frames.mutable_values<std::uint8_t>(), height, row_size](Index frame, Index y) {
    return samples.subspan((frame * height + y) * row_size, row_size);
  };

  StopCheck stop = op.stop_check();
  GifReader reader(file);
  for (Index frame = 0; frame < shape[0]; ++frame) {
    require(reader.next_frame(), "frame {} of the GIF file is damaged", frame);
    const GifImageDesc& area = reader.frame();
    for (Index y = 0; y < height; ++y, stop.after(row_size)) {
      if (frame == 0) std::ranges::fill(canvas_row(frame, y), 0);
      if (frame > 0) std::ranges::copy(canvas_row(frame - 1, y), canvas_row(frame, y).begin());
    }
    for (Index position = 0; position < area.Height; ++position, stop.after(area.Width)) {
      const Index y = area.Top + row_in_frame(area, position);
      const bool is_visible = y < height && area.Left < shape[2];
      reader.draw_row(is_visible ? canvas_row(frame, y).subspan(Index{3} * area.Left) : std::span<std::uint8_t>());
    }
  }
  return frames;
}

}  // namespace runnel::detail

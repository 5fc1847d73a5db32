#pragma once

#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/ops/volume.hpp>

#include <utility>

namespace runnel::detail {

/// A window whose sizes are all known, over volumes with the channels last.
struct BoundVolume : VolumeWindow {
  Index count = Shape(batch).size();
  Shape input{axes[0].input, axes[1].input, axes[2].input, channels};
  Shape output{axes[0].output, axes[1].output, axes[2].output};
  Shape taps{axes[0].filter, axes[1].filter, axes[2].filter};

  explicit BoundVolume(VolumeWindow window) : VolumeWindow(std::move(window)) {}

  /// The window along the last two axes, over so many planes.
  Window over_planes(Index planes) const {
    Window window;
    window.batch = planes;
    window.channels = channels;
    window.y = axes[1];
    window.x = axes[2];
    return window;
  }

  template <class T, class Body>
  Launch launch(Binding& op, int volume_input, Body body) const {
    return channels_last<T>(op, volume_input, channels_first, static_cast<int>(batch.size()), std::move(body));
  }
};

}  // namespace runnel::detail

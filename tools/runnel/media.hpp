#pragma once

// Pictures and sounds get a batch axis if the input has one. They are never resized, resampled or normalised.

#include <runnel/runnel.hpp>

#include <string_view>

namespace runnel::cli {

bool is_picture(std::string_view bytes);
bool is_sound(std::string_view bytes);

/// The pixels as they are stored, with as many channels as the input takes.
Tensor picture_for(const TensorInfo& input, std::string_view bytes, const Limits& limits);

/// The samples: as they are stored for an input of integers, and else from -1 to 1.
Tensor sound_for(const TensorInfo& input, std::string_view bytes, const Limits& limits);

}  // namespace runnel::cli

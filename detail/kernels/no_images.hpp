#pragma once

// For a build that leaves out the ops that decode and encode images.

#include <runnel/ops/image_decoding.hpp>
#include <runnel/ops/image_encoding.hpp>

#include <string_view>

namespace runnel::detail {

inline constexpr std::string_view no_images_advice =
    "Runnel was built without the ops that decode images. Configure it with -DRUNNEL_IMAGES=ON; or, from the headers "
    "alone, define RUNNEL_WITH_IMAGES and link -ljpeg -lpng -lgif";

inline bool decodes_images(std::string_view op) {
  const auto is_among = [op]<class... Ops>(OpList<Ops...>) { return ((op == Ops::name) || ...); };
  return is_among(ImageDecodingOps{}) || is_among(ImageEncodingOps{});
}

}  // namespace runnel::detail

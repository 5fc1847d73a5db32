#pragma once

// For a build that leaves out the ops that decode images.

#include <runnel/ops/image_decoding.hpp>

#include <string_view>

namespace runnel::detail {

inline constexpr std::string_view no_images_advice =
    "Runnel was built without the ops that decode images. Configure it with -DRUNNEL_IMAGES=ON; or, from the headers "
    "alone, define RUNNEL_WITH_IMAGES and link -ljpeg -lpng -lgif";

inline bool decodes_images(std::string_view op) {
  return [op]<class... Ops>(OpList<Ops...>) { return ((op == Ops::name) || ...); }(ImageDecodingOps{});
}

}  // namespace runnel::detail

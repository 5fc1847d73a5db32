"""The ops that write image files, and ExtractJpegShape."""

from .. import image_files as files
from ..draw import Array, Draw, i32
from ..family import Arguments, Family
from .image_decoding import JPEG_MODES
from .strings import text

family = Family()


def pixels(d: Draw, channels: int, dtype: str = "uint8") -> Array:
    most = 70 if d.large else 9
    return d.integers([d.randint(1, most), d.randint(1, most), channels], 0, 255 if dtype == "uint8" else 65535).astype(
        dtype
    )


@family.random("EncodePng", count=6)
def png(d: Draw) -> Arguments:
    image = pixels(d, d.randint(1, 4), d.dtype)
    return {"image": image[None].repeat(2, 0) if d.chance(0.3) else image, "compression": d.one_of(-1, 0, 9)}


@family.random("EncodeJpeg", count=6, types="")
def jpeg(d: Draw) -> Arguments:
    channels = d.one_of(1, 3, 3)
    return {
        "image": pixels(d, channels),
        "format": d.one_of("", "rgb" if channels == 3 else "grayscale"),
        "quality": d.one_of(0, 50, 95, 100),
        "progressive": d.chance(0.3),
        "optimize_size": d.chance(),
        "chroma_downsampling": d.chance(),
        **d.one_of({}, {"density_unit": "cm", "x_density": 7, "y_density": 9, "xmp_metadata": "<x/>"}),
    }


@family.random("EncodeJpegVariableQuality", count=2, types="")
def variable_quality(d: Draw) -> Arguments:
    return {"images": pixels(d, d.one_of(1, 3)), "quality": i32(d.randint(0, 100))}


@family.random("ExtractJpegShape", count=4, types="output_type")
def jpeg_shape(d: Draw) -> Arguments:
    file = files.jpeg(d, (d.randint(1, 9), d.randint(1, 9)), d.choice(JPEG_MODES[2:]))
    return {"contents": text(file), "output_type": d.dtype}


family.example("ExtractJpegShape", {"contents": text(b"not a JPEG file")})

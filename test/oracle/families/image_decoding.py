"""The ops that decode image files."""

from .. import image_files as files
from ..draw import Draw, i32
from ..family import Arguments, Family
from .strings import text

family = Family()

JPEG_MODES = ("RGB", "RGB", "RGB", "L", "CMYK", "YCCK", "plain CMYK")


def jpeg_size(d: Draw) -> tuple[int, int]:
    return (d.randint(1, 90), d.randint(1, 70)) if d.large else (d.randint(9, 24), d.randint(3, 20))


def jpeg_attributes(d: Draw) -> Arguments:
    return {
        "channels": d.one_of(0, 0, 1, 3),
        "ratio": d.one_of(1, 1, 2, 4, 8),
        "fancy_upscaling": d.chance(0.6),
        "dct_method": d.one_of("", "INTEGER_FAST", "INTEGER_ACCURATE"),
    }


@family.random("DecodeJpeg", count=16, types="")
def whole(d: Draw) -> Arguments:
    file = files.jpeg(d, jpeg_size(d), d.choice(JPEG_MODES), progressive=d.chance(0.3))
    return {"contents": text(file), **jpeg_attributes(d)}


@family.random("DecodeJpeg", count=2, types="")
def from_webcam(d: Draw) -> Arguments:
    return {"contents": text(files.jpeg(d, jpeg_size(d), "RGB", standard_tables=True))}


@family.random("DecodeJpeg", count=12, types="")
def truncated(d: Draw) -> Arguments:
    file = files.jpeg(d, (d.randint(9, 60 if d.large else 12), 40), d.one_of("RGB", "L"), progressive=d.chance(0.25))
    scans = files.jpeg_segments(file)[1]
    # TensorFlow may never end if it is to recover a file whose last byte is 0xff.
    file = file[: -d.randint(1, len(scans) // d.one_of(1, 2, 2))].rstrip(b"\xff")
    recovery = d.one_of({"try_recover_truncated": True}, {"acceptable_fraction": d.one_of(0.0, 0.3, 0.7, 1.0)})
    return {"contents": text(file), **jpeg_attributes(d), **recovery}


@family.random("DecodeAndCropJpeg", count=10, types="")
def cropped(d: Draw) -> Arguments:
    size, attributes = jpeg_size(d), jpeg_attributes(d)
    columns, rows = (-(-length // attributes["ratio"]) for length in size)
    top, left = d.randrange(rows), d.randrange(columns)
    window = [top, left, d.randint(1, rows - top) + d.chance(0.1), d.randint(1, columns - left)]
    file = files.jpeg(d, size, d.choice(JPEG_MODES), progressive=d.chance(0.3))
    return {"contents": text(file), "crop_window": i32(window), **attributes}


@family.random("DecodePng", count=30, types="dtype")
def png(d: Draw) -> Arguments:
    return {"contents": text(files.png(d)), "channels": d.one_of(0, 1, 3, 4), "dtype": d.dtype}


@family.random("DecodeGif", count=8, types="")
def animation(d: Draw) -> Arguments:
    return {"contents": text(files.gif(d, d.randint(1, 4)))}


@family.random("DecodeBmp", count=6, types="")
def bmp(d: Draw) -> Arguments:
    return {"contents": text(files.bmp(d)), "channels": d.one_of(0, 3, 4)}


def any_file(d: Draw) -> bytes:
    # TensorFlow fails to allocate if it is to convert the samples of a BMP file that runs downwards.
    choices = files.jpeg(d, (5, 4), "RGB"), files.png(d), files.gif(d, d.randint(1, 2)), files.bmp(d, False)
    return d.choice(choices)


@family.random("DecodeImage", count=24, types="dtype")
def any_format(d: Draw) -> Arguments:
    attributes = {"channels": d.one_of(0, 0, 3, 3, 1, 4), "dtype": d.dtype, "expand_animations": d.chance()}
    return {"contents": text(any_file(d)), **attributes}


@family.random("DecodeJpeg DecodePng DecodeGif DecodeBmp", count=5, types="")
def other_format(d: Draw) -> Arguments:
    return {"contents": text(any_file(d))}


@family.random("DecodeImage", count=4, types="")
def damaged(d: Draw) -> Arguments:
    file = bytearray(files.png(d))
    position = d.randrange(len(file))
    if d.chance():
        del file[position:]
    else:
        file[position] ^= 0x10
    return {"contents": text(bytes(file))}


for wrong in (b"", b"no image", b"\xff\xd8\xff", b"GIF89a", b"BM"):
    family.example("DecodeImage", {"contents": text(wrong)})

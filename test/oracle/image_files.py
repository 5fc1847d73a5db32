"""Writes random image files. PNG, GIF and BMP are made by hand, since Pillow writes only their commonest kinds."""

import io
import struct
import zlib

from PIL import Image

from .draw import Draw


def jpeg_segments(file: bytes) -> tuple[list[bytes], bytes]:
    """Those before the first scan, and the rest of the file."""
    segments, at = [], 2
    while file[at + 1] != 0xDA:
        size = 2 + int.from_bytes(file[at + 2 : at + 4], "big")
        segments.append(file[at : at + size])
        at += size
    return segments, file[at:]


def jpeg(d: Draw, size: tuple[int, int], mode: str, progressive: bool = False, standard_tables: bool = False) -> bytes:
    """The mode is one of Pillow's, or YCCK, or "plain CMYK" for a file without Adobe's segment."""
    stored = "CMYK" if mode in ("YCCK", "plain CMYK") else mode
    image = Image.frombytes(stored, (4, 3), d.randbytes(12 * len(stored))).resize(size, Image.Resampling.BICUBIC)
    options = {"quality": d.randint(20, 98), "progressive": progressive, "optimize": not standard_tables}
    if mode == "RGB":
        options["subsampling"] = d.one_of(0, 1, 2, 2)
    if d.chance(0.2):
        options["restart_marker_blocks"] = d.randint(1, 3)
    file = io.BytesIO()
    image.save(file, "JPEG", **options)

    segments, scans = jpeg_segments(file.getvalue())
    if standard_tables:  # which a webcam leaves out
        segments = [segment for segment in segments if segment[1] != 0xC4]
    if mode == "plain CMYK":
        segments = [segment for segment in segments if segment[1] != 0xEE]
    if mode == "YCCK":
        segments = [segment[:-1] + b"\2" if segment[1] == 0xEE else segment for segment in segments]
    return b"\xff\xd8" + b"".join(segments) + scans


def png_chunk(name: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png(d: Draw) -> bytes:
    kind, channels, depths = d.one_of(
        (0, 1, (1, 2, 4, 8, 16)), (2, 3, (8, 16)), (3, 1, (1, 2, 4, 8)), (4, 2, (8, 16)), (6, 4, (8, 16))
    )
    width, height, depth, interlaced = d.dim(1), d.dim(1) % 9 + 1, d.choice(depths), d.chance(0.4)
    # The first column and row of each pass, and its steps.
    adam7 = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))
    rows = b""
    for left, top, across, down in adam7 if interlaced else [(0, 0, 1, 1)]:
        if row_bytes := (len(range(left, width, across)) * channels * depth + 7) // 8:
            rows += b"".join(bytes([d.randint(0, 4)]) + d.randbytes(row_bytes) for _ in range(top, height, down))

    chunks = [png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, interlaced))]
    chunks += d.one_of([], [], [png_chunk(b"gAMA", struct.pack(">I", 55000))], [png_chunk(b"sRGB", b"\0")])
    if kind == 3:
        chunks.append(png_chunk(b"PLTE", d.randbytes(3 * min(2**depth, 20))))
    if kind == 3 and d.chance():
        chunks.append(png_chunk(b"tRNS", d.randbytes(2)))
    if kind in (0, 2) and d.chance():
        # No filter changes the first pixel, so the colour that is transparent does occur.
        first = int.from_bytes(rows[1:7].ljust(6, b"\0"), "big")
        samples = [first >> (48 - depth * (c + 1)) & (2**depth - 1) for c in range(channels)]
        chunks.append(png_chunk(b"tRNS", struct.pack(f">{channels}H", *samples)))
    chunks += d.one_of([], [png_chunk(b"zTXt", b"note\0\0" + zlib.compress(b"text"))])
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks) + png_chunk(b"IDAT", zlib.compress(rows)) + png_chunk(b"IEND", b"")


def gif_frame(d: Draw, has_palette: bool) -> bytes:
    width, height = d.randint(1, 5), d.randint(1, 10)
    left, top = d.one_of((0, 0), (d.randint(0, 5), d.randint(0, 5)))
    disposal, is_transparent, interlaced = d.randint(0, 3), d.chance(), d.chance(0.3)
    control = b"\x21\xf9\4" + struct.pack("<BHBB", disposal << 2 | is_transparent, 10, d.randint(0, 3), 0)
    header = b"\x2c" + struct.pack("<HHHHB", left, top, width, height, 0x81 * has_palette | 0x40 * interlaced)
    # With 7 bits for a pixel, each code is a byte for as long as the table is small: clear, the pixels, and end.
    codes = bytes([128, *d.choices(range(4), k=width * height), 129])
    extensions = d.one_of(b"", control, control, b"\x21\xfe\2hi\0" + control)
    return extensions + header + d.randbytes(12 * has_palette) + bytes([7, len(codes)]) + codes + b"\0"


def gif(d: Draw, frames: int) -> bytes:
    has_palette = d.chance(0.7)
    screen = struct.pack("<HHBBB", d.randint(1, 9), d.randint(1, 9), 0x81 * has_palette, d.randint(0, 3), 0)
    body = b"".join(gif_frame(d, not has_palette or d.chance(0.3)) for _ in range(frames))
    return b"GIF89a" + screen + d.randbytes(12 * has_palette) + body + d.one_of(b";", b";", b";junk", b"")


def bmp(d: Draw, may_run_downwards: bool = True) -> bytes:
    width, height, bits = d.dim(1), d.randint(1, 3), d.one_of(8, 24, 32)
    pixels = d.randbytes((width * bits + 31) // 32 * 4 * height)
    palette = d.randbytes(16 if bits == 8 else 0)
    height *= -1 if may_run_downwards and d.chance() else 1
    info = struct.pack("<IiiHHIIiiII", 40, width, height, 1, bits, 0, len(pixels), 0, 0, len(palette) // 4, 0)
    start = 14 + len(info) + len(palette)
    return b"BM" + struct.pack("<III", start + len(pixels), 0, start) + info + palette + pixels

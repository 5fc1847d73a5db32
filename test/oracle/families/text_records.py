"""Ops that take records of text or bytes apart, or put them together."""

import gzip
import math
import zlib

from ..draw import Draw, array, f32, i32
from ..family import Arguments, Family
from .strings import phrases, text

family = Family()

FIELDS = {
    "string": ["a", " b ", '"x,y;z"', '"say ""hi"""', '""', "é", '"two\nlines"'],
    "int": ["0", "-7", " 12", '"3"', "2147483647"],
    "float": ["1.5", "-2e3", " .25 ", "inf", "7", '"1e-3"'],
}


@family.random("DecodeCSV", count=12, types="")
def csv(d: Draw) -> Arguments:
    types = [d.one_of("float32", "float64", "int32", "int64", "string") for _ in range(d.randint(2, 4))]
    shape, delimiter = d.shape(0, 2), d.one_of(",", ";")

    def record() -> bytes:
        fields = [d.one_of("", "NA") if d.chance(0.15) else d.choice(FIELDS[each.rstrip("2346")]) for each in types]
        return delimiter.join(fields).encode()

    selected = sorted(d.sample(range(len(types)), d.randint(1, len(types)))) if d.chance(0.4) else []
    wanted = [types[column] for column in selected] or types
    return {
        "records": text([record() for _ in range(math.prod(shape))]).reshape(shape),
        "record_defaults": [d.tensor(d.one_of([], [1], [1], [1], [0]), each) for each in wanted],
        "field_delim": delimiter,
        "na_value": "NA",
        "select_cols": selected,
    }


for record in (
    b"",
    b",",
    b"a",
    b"a,b,",
    b'a,"b',
    b'a,b"',
    b'"a"b,c',
    b"a,b\n",
    b'\na,"b"',
    b'a,"b"\n',
    b'"a",',
    b'a,"',
):
    for quotes in (True, False):
        defaults = [text([b"x"]), text([b"y"])]
        family.example("DecodeCSV", {"records": text(record), "record_defaults": defaults, "use_quote_delim": quotes})
for record in (b"2147483648", b"1.5", b"1 2"):
    family.example("DecodeCSV", {"records": text(record), "record_defaults": [i32([])]})
family.example("DecodeCSV", {"records": text(b"1,2"), "record_defaults": [f32([])], "select_cols": [2]})


@family.random("UnsortedSegmentJoin", count=8, types="")
def segment_join(d: Draw) -> Arguments:
    shape, count = d.shape(1, 3), d.randint(1, 3)
    return {
        "inputs": d.tensor(shape, "string"),
        "segment_ids": d.indices(d.integers(shape[: d.randint(1, len(shape))], 0, count - 1), "Tindices"),
        "num_segments": d.indices(count, "Tnumsegments"),
        "separator": d.one_of("", "--", "--"),
    }


@family.random("DecodeCompressed", count=6, types="")
def compressed(d: Draw) -> Arguments:
    kind, shape = d.one_of("", "ZLIB", "ZLIB", "GZIP", "GZIP"), d.shape(0, 1)
    compress = {"": bytes, "ZLIB": zlib.compress, "GZIP": lambda data: gzip.compress(data, mtime=0)}[kind]
    packed = [compress(each * (3000 if d.large else 2)) for each in phrases(d, [math.prod(shape)])]
    return {"bytes": text(packed).reshape(shape), "compression_type": kind}


for packed in (b"", b"not compressed", gzip.compress(b"one", mtime=0) + gzip.compress(b"two", mtime=0)):
    family.example("DecodeCompressed", {"bytes": text(packed), "compression_type": "GZIP"})


@family.random("DecodePaddedRaw", count=0, types="out_type")
def padded_raw(d: Draw) -> Arguments:
    shape, width, little_endian = d.shape(0, 2), array(0, d.dtype).itemsize, d.chance()
    # To swap the bytes of a number that is cut short, TensorFlow reads past the end of the string.
    lengths = [d.randint(0, 3 * width) if little_endian else width * d.randint(0, 3) for _ in range(math.prod(shape))]
    return {
        "input_bytes": text([bytes(d.randint(1, 100) for _ in range(length)) for length in lengths]).reshape(shape),
        "fixed_length": i32(width * d.randint(1, 2)),
        "out_type": d.dtype,
        "little_endian": little_endian,
    }


@family.random("Fingerprint", count=8)
def fingerprint(d: Draw) -> Arguments:
    return {"data": d.tensor(d.shape(1, 3, least_dim=1)), "method": text(b"farmhash64")}


for data in (text([b"a", b""]), text([[b"a", b"b"]]), f32([[], []])):
    family.example("Fingerprint", {"data": data, "method": text(b"farmhash64")})
family.example("Fingerprint", {"data": f32([1]), "method": text(b"md5")})
family.example("DecodePaddedRaw", {"input_bytes": text(b"abc"), "fixed_length": i32(3), "out_type": "int16"})


@family.random("UnicodeTranscode", count=20, types="")
@family.random("UnicodeDecodeWithOffsets", count=4, types="")
def transcode(d: Draw) -> Arguments:
    encoding = d.one_of("UTF-8", "utf8", "UTF-16-BE", "UTF-16-LE", "UTF-32-BE", "UTF-32-LE", "ISO-8859-1", "US-ASCII")

    def sample() -> bytes:
        good = "".join(d.choices("a\té€😀", k=d.randint(0, 4))).encode(encoding, "ignore")
        return (
            good[: d.randint(0, len(good))] + d.one_of(b"", b"\xd8", b"\xdc\xdc", b"\xff") + good
            if d.chance(0.4)
            else good
        )

    arguments = {
        "input": text([sample() for _ in range(d.dim())]),
        "input_encoding": encoding,
        "errors": d.one_of("replace", "replace", "ignore", "strict"),
        "replacement_char": d.one_of(0xFFFD, 63),
    }
    if d.op != "UnicodeTranscode":
        return arguments
    output = d.one_of("UTF-8", "UTF-16-BE", "UTF-32-BE")
    return {**arguments, "output_encoding": output, "replace_control_characters": d.chance(0.3)}

"""Ops that turn numbers into strings, and back."""

import base64

from ..draw import Draw, f32, i32
from ..family import Arguments, Family
from .strings import phrase, phrases, row_splits, text

family = Family()


@family.random("AsString", count=0)
def as_string(d: Draw) -> Arguments:
    arguments = {"input": d.tensor(d.shape(0, 2)), "width": d.one_of(-1, 3, 12)}
    if d.dtype not in ("string", "bool"):
        arguments["fill"] = d.one_of("", "0", " ", "+", "-")
    if "float" in d.dtype or "complex" in d.dtype:
        arguments |= {"precision": d.one_of(-1, 0, 3), **d.one_of({}, {"scientific": True}, {"shortest": True})}
    return arguments


@family.random("StringToNumber", count=0, types="out_type")
def to_number(d: Draw) -> Arguments:
    values = d.tensor([d.dim()])
    spelt = [(d.one_of("", " ") + str(value) + d.one_of("", "\n")).encode() for value in values]
    return {"string_tensor": text(spelt), "out_type": d.dtype}


family.example(
    "StringToNumber", {"string_tensor": text(b"+1 .5 5. 1E3 -0 1e99 -1e999 1e-999 0x1A -Infinity NaN 007".split())}
)
family.example("StringToNumber", {"string_tensor": text([b"-2147483648", b"007", b"+5"]), "out_type": "int32"})
for wrong in (b"", b"1,5", b"1 2", b"--1", b"1e"):
    family.example("StringToNumber", {"string_tensor": text(wrong)})
for wrong in (b"2147483648", b"1.0"):
    family.example("StringToNumber", {"string_tensor": text(wrong), "out_type": "int32"})


@family.random("StringFormat", count=6, types="")
def string_format(d: Draw) -> Arguments:
    dtypes = ("float32", "float64", "float16", "int32", "uint8", "bool", "string")
    inputs = [d.tensor(d.shape(0, 3, least_dim=1), d.choice(dtypes)) for _ in range(d.randint(1, 2))]
    return {
        "inputs": inputs,
        "template": "<" + "{}, " * len(inputs),
        "placeholder": "{}",
        "summarize": d.one_of(-1, 1, 3),
    }


family.example(
    "StringFormat", {"inputs": [text(b"a'\"\n\x01"), i32(range(8)), f32([0.1, 1 / 3, 1e10])], "template": "%s %s %s"}
)
family.example("StringFormat", {"inputs": [i32(1)], "template": "%s %s"})
family.example("Print", {"input": f32([1, 2]), "data": [i32(3)], "first_n": 0})
family.example("PrintV2", {"input": text(b"")})


@family.random("DecodeRaw", count=0, types="out_type")
def decode_raw(d: Draw) -> Arguments:
    little, count = d.chance(), d.dim()
    rows = [d.tensor([count], special=0) for _ in range(d.dim() % 4)]
    strings = text([(row if little else row.byteswap()).tobytes() for row in rows])
    return {"bytes": strings, "out_type": d.dtype, "little_endian": little}


family.example("DecodeRaw", {"bytes": text([b"ab", b"abcd"]), "out_type": "int16"})
family.example("DecodeRaw", {"bytes": text(b"abc"), "out_type": "int16"})


@family.random("EncodeBase64 DecodeBase64", count=3, types="")
def base_64(d: Draw) -> Arguments:
    strings = [d.randbytes(d.randint(0, 9)) for _ in range(d.dim() + 2)]
    if d.op == "EncodeBase64":
        return {"input": text(strings), "pad": d.chance()}
    return {"input": text([base64.urlsafe_b64encode(each).rstrip(d.one_of(b"=", b" ")) for each in strings])}


for wrong in (b"a", b"ab+/", b"a===", b"ab=", b"ab\ncd"):
    family.example("DecodeBase64", {"input": text(wrong)})


@family.random("UnicodeDecode UnicodeDecodeWithOffsets", count=4, types="")
def unicode_decode(d: Draw) -> Arguments:
    damaged = text(
        [phrase(d)[: d.randint(0, 9)] + d.one_of(b"", b"\xff", b"\xed\xa0\x80", b"\xc0\x80a") for _ in range(2)]
    )
    return {
        "input": damaged if d.chance() else phrases(d, [d.dim()]),
        "input_encoding": "UTF-8",
        "errors": d.one_of("replace", "replace", "ignore", "strict"),
        "replacement_char": d.one_of(0xFFFD, 63),
        "replace_control_characters": d.chance(),
        "Tsplits": d.type_of("Tsplits"),
    }


@family.random("UnicodeEncode", count=6, types="")
def unicode_encode(d: Draw) -> Arguments:
    codes = d.choices((0, 65, 0xE9, 0x7FF, 0x800, 0x20AC, 0x1F600, 0x10FFFD, -1, 0x110000), k=d.dim() + 2)
    return {
        "input_values": i32(codes),
        "input_splits": d.indices(row_splits(d, len(codes)), "Tsplits"),
        "output_encoding": d.one_of("UTF-8", "UTF-16-BE", "UTF-32-BE"),
        "errors": d.one_of("replace", "replace", "ignore", "strict"),
    }


family.example(
    "UnicodeEncode",
    {
        "input_values": i32([0xD800, 0xFFFE, 0xFDD0]),
        "input_splits": i32([0, 3]),
        "output_encoding": "UTF-8",
        "replacement_char": 63,
    },
)


@family.random("EncodeWav", count=3, types="")
def encode_wav(d: Draw) -> Arguments:
    return {"audio": d.tensor([d.dim(1), d.randint(1, 2)], special=0) / 4, "sample_rate": i32(d.one_of(8000, 44100))}

"""Ops that join, cut, search and hash strings."""

import math
from typing import Any

import numpy as np

from ..draw import Array, Draw, Shape, i32, i64
from ..family import Arguments, Family

family = Family()

PIECES = ("a", "b", "ab", "B", " ", "  ", ",", "\t", "\n", "1", "_", "é", "Σ", "ß", "€", "😀", "'")


def text(values: Any) -> Array:
    return np.array(values, object)


def phrase(d: Draw) -> bytes:
    return "".join(d.choices(PIECES, k=d.randint(0, 12 if d.large else 6))).encode()


def phrases(d: Draw, shape: Shape) -> Array:
    return text([phrase(d) for _ in range(math.prod(shape))]).reshape(shape)


def row_splits(d: Draw, count: int) -> list[int]:
    return [0, *sorted(d.randint(0, count) for _ in range(d.dim() % 5)), count]


@family.random("StringJoin", count=4, types="")
def join(d: Draw) -> Arguments:
    shape = d.shape(0, 2)
    return {
        "inputs": [phrases(d, d.one_of(shape, shape, [])) for _ in range(d.randint(1, 3))],
        "separator": d.one_of("", "--"),
    }


@family.random("ReduceJoin", count=6, types="")
def reduce_join(d: Draw) -> Arguments:
    shape = d.shape(1, 3)
    axes = i32(d.axes(len(shape)) if d.chance(0.8) else d.axis(len(shape)))
    return {
        "inputs": phrases(d, shape),
        "reduction_indices": axes,
        "keep_dims": d.chance(),
        "separator": d.one_of("", "/"),
    }


@family.random("StringSplit", count=6, types="")
def split(d: Draw) -> Arguments:
    return {"input": phrases(d, [d.dim()]), "delimiter": text(d.one_of(b"", b" ", b" ,a")), "skip_empty": d.chance()}


@family.random("StringSplitV2", types="")
def split_v2(d: Draw) -> Arguments:
    return {
        "input": phrases(d, [d.dim()]),
        "sep": text(d.one_of(b"", b"", b" ", b"ab")),
        "maxsplit": d.one_of(-1, -1, 0, 1, 2),
    }


for most in (-1, 0, 1):
    family.example(
        "StringSplitV2", {"input": text([b"", b" ", b" a ", b"a  b c "]), "sep": text(b""), "maxsplit": most}
    )
for skip in (False, True):
    family.example("StringSplit", {"input": text([b"", b",", b",a,,b,"]), "delimiter": text(b","), "skip_empty": skip})


@family.random("StringNGrams", types="")
def ngrams(d: Draw) -> Arguments:
    count = d.dim() + d.randint(0, 2)
    return {
        "data": text([bytes([97 + i % 26]) for i in range(count)]),
        "data_splits": d.indices(row_splits(d, count), "Tsplits"),
        "separator": d.one_of(" ", "|"),
        "ngram_widths": [d.randint(1, 5) for _ in range(d.randint(1, 2))],
        "left_pad": "<",
        "right_pad": ">",
        "pad_width": d.randint(-1, 2),
        "preserve_short_sequences": d.chance(),
    }


@family.random("StringLower StringUpper", count=3, types="")
def change_case(d: Draw) -> Arguments:
    return {"input": phrases(d, d.shape(0, 2)), "encoding": d.one_of("", "utf-8")}


for op in ("StringLower", "StringUpper"):
    words = [word.encode() for word in ("ΟΔΟΣ Σ ΑΣΑ Α'Σ.", "İıŉǅǆ Straße ﬃ", "ĀāĂă Привет ԱԲ 𐐀𐐨", "@AZ[`az{")]  # noqa: RUF001
    for encoding in ("", "utf-8"):
        family.example(op, {"input": text([*words, b"A\xffb\xe2\x82"]), "encoding": encoding})


@family.random("StringStrip", count=2, types="")
def strip(d: Draw) -> Arguments:
    return {"input": phrases(d, d.shape(0, 2))}


family.example("StringStrip", {"input": text([b"", b" \t\n\v\f\r", b"\v a b\f", b"\0a\xa0"])})


@family.random("StringLength", count=3, types="")
def length(d: Draw) -> Arguments:
    return {"input": phrases(d, d.shape(0, 2)), "unit": d.one_of("BYTE", "UTF8_CHAR")}


@family.random("Substr")
def substr(d: Draw) -> Arguments:
    shape = d.shape(0, 2, least_dim=1)
    ranges, unit = d.broadcastable(shape), d.one_of("BYTE", "UTF8_CHAR")
    return {
        "input": text([phrase(d) + "é.".encode() for _ in range(math.prod(shape))]).reshape(shape),
        "pos": d.integers(ranges, -2, 2).astype(d.dtype),
        "len": d.integers(ranges, -1 if unit == "BYTE" else 0, 4).astype(d.dtype),
        "unit": unit,
    }


def hash_arguments(op: str, strings: Array, buckets: int) -> Arguments:
    key = {"key": [0x0706050403020100, -7]} if op.endswith("Strong") else {}
    return {"string_tensor" if op == "StringToHashBucket" else "input": strings, "num_buckets": buckets, **key}


@family.random("StringToHashBucketFast StringToHashBucket StringToHashBucketStrong", count=1, types="")
def hash_bucket(d: Draw) -> Arguments:
    shape = d.shape(0, 2)
    strings = text([d.randbytes(d.randint(0, 300 if d.large else 9)) for _ in range(math.prod(shape))])
    return hash_arguments(d.op, strings.reshape(shape), d.one_of(7, 2**40))


for op, sizes in (
    ("StringToHashBucketFast", [*range(10), 16, 17, 32, 33, 63, 64, 65, 127, 128, 129, 200]),
    ("StringToHashBucket", list(range(18))),
    ("StringToHashBucketStrong", [*range(18), 260]),
):
    family.example(
        op, hash_arguments(op, text([bytes((37 * i + size) % 256 for i in range(size)) for size in sizes]), 2**63 - 1)
    )

ATOMS = (
    *("a", "b", "ab", "B", ".", "é", "Σ", r"\x{20ac}", r"\,", r"\n", "[ab]", "[^a]", "[a-z]", "[[:upper:]]"),
    *(r"\d", r"\w", r"\W", r"\s", r"\S", r"[^\s,]", r"\pL", r"\P{Ll}", "^", "$", r"\b", r"\B", r"\A", r"\z"),
)
REPEATS = ("", "", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,}", "{1,3}?")


def pattern(d: Draw, depth: int = 0) -> str:
    def item() -> str:
        if depth < 2 and d.chance(0.25):
            return d.one_of("(", "(", "(?:", "(?i:", "(?ms:", "(?U:") + pattern(d, depth + 1) + ")"
        return d.choice(ATOMS)

    return "|".join(
        "".join(item() + d.choice(REPEATS) for _ in range(d.randint(1, 3))) for _ in range(d.one_of(1, 1, 2))
    )


@family.random("RegexFullMatch StaticRegexFullMatch RegexReplace StaticRegexReplace", count=4, types="")
def regex(d: Draw) -> Arguments:
    operand = (lambda value: value) if d.op.startswith("Static") else (lambda value: text(value.encode()))
    arguments = {"input": phrases(d, [d.dim()]), "pattern": operand(pattern(d))}
    if d.op.endswith("Replace"):
        arguments |= {"rewrite": operand(d.one_of("", "-", r"<\0>", r"\1\\")), "replace_global": d.chance(0.7)}
    return arguments


SENTENCES = text([b"", b"Hello, World! [a-b]^2 {x}\\", "Über 9€\nno. k\u212a".encode(), b"aaab\xffab"])
for expression, rewrite in (
    (r'[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']', ""),  # how Keras strips punctuation
    (r"([[:punct:]]|\p{Sc})", r" \1 "),
    (r"(?P<head>\w)(\w*)", r"\2\1"),
    (r"(?i)üBER|K+", "_"),
    (r"(?m)^|$", "|"),
    (r"a*", "-"),
    (r"(a|ab)(b*)|(x)", r"\3\2\1"),
    (r"\Q[a-b]^\E2?|{x}|\041|\x2c", "."),
    (r"[]a-]|[^\x00-\x{ff}]", "?"),
    (r"(a*)*b|(|a)+", r"[\1]"),
    (r"a", r"\1"),
    *(
        (wrong, "")
        for wrong in ("(", "a)", "[a", "*", "a**", "a{2,1}", "a{1001}", r"\1", r"\y", "(?=a)", "[b-a]", "\\")
    ),
):
    family.example(
        "StaticRegexReplace",
        {
            "input": SENTENCES if len(expression) > 7 or rewrite else text(b"a"),
            "pattern": expression,
            "rewrite": rewrite,
        },
    )
family.example("StaticRegexFullMatch", {"input": text([b"s3://a", b"/s3://", b"s3://\n"]), "pattern": "^s3://.*"})
family.example("StaticRegexFullMatch", {"input": text([b"ab", b"a", b"abc"]), "pattern": "a|ab"})
family.example("Substr", {"input": text([b"abc"]), "pos": i64(1), "len": i64(-1), "unit": "UTF8_CHAR"})
family.example("ReduceJoin", {"inputs": text([b"a"]), "reduction_indices": i32(1)})
family.example("Substr", {"input": text([b"abc"]), "pos": i64(4), "len": i64(1)})

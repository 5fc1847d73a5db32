"""The front end of speech models."""

import struct
from typing import Any

import numpy as np
import tensorflow as tf

from ..draw import Draw, array, f32, i32
from ..family import Arguments, Family, raw

family = Family()


def chunk(name: bytes, body: bytes) -> bytes:
    return name + struct.pack("<I", len(body)) + body


def format_chunk(channels: int, bits: int = 16, code: int = 1, extra: bytes = b"") -> bytes:
    frame = channels * bits // 8
    return chunk(b"fmt ", struct.pack("<HHIIHH", code, channels, 8000, 8000 * frame, frame, bits) + extra)


def wav(*chunks: bytes) -> bytes:
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks))


@family.random("DecodeWav", types="")
def file(d: Draw) -> Arguments:
    channels = d.randint(1, 3)
    header = format_chunk(channels, extra=d.one_of(b"", b"\0\0"))
    notes = [chunk(d.one_of(b"LIST", b"JUNK", b"fact"), d.randbytes(4)) for _ in range(d.randint(0, 2))]
    contents = wav(header, *notes, chunk(b"data", d.randbytes(2 * channels * d.dim())))
    desired = {"desired_channels": d.one_of(-1, 1, 4), "desired_samples": d.one_of(-1, 0, 2, 5)}
    return {"contents": array(contents, "string"), **desired}


@family.random("DecodeWav", types="")
def damaged(d: Draw) -> Arguments:
    contents = bytearray(file(d)["contents"].item())
    position = d.randrange(len(contents))
    if d.chance():
        del contents[position:]
    else:
        contents[position] = d.one_of(0, 1, 3, 255)
    return {"contents": array(bytes(contents), "string")}


@family.random("AudioSpectrogram", types="", rounds=True)
def spectrogram(d: Draw) -> Arguments:
    window = d.randint(2, 70 if d.large else 9)
    samples = d.summable([d.randint(0, 3 * window), d.randint(1, 2)])
    return {
        "input": samples,
        "window_size": window,
        "stride": d.randint(1, window + 1),
        "magnitude_squared": d.chance(),
    }


def below_nyquist(op: str, **arguments: Any) -> Any:
    """With a limit that the spectrum does not reach, TensorFlow only logs the error, and gives zeros."""
    nyquist = tf.cast(arguments["sample_rate"], tf.float32) / 2
    with tf.control_dependencies([tf.debugging.assert_less_equal(arguments["upper_frequency_limit"], nyquist)]):
        return raw(op, **arguments)


@family.random("Mfcc", types="", rounds=True, reference=below_nyquist)
def cepstrum(d: Draw) -> Arguments:
    bands = d.randint(1, 40 if d.large else 6)
    shape = [min(d.dim(), 2), min(d.dim(), 2), d.one_of(129, 257) if d.large else d.one_of(2, 9, 17)]
    return {
        "spectrogram": np.abs(d.summable(shape)),
        "sample_rate": i32(d.one_of(8000, 16000, 44100)),
        "upper_frequency_limit": d.one_of(4000.0, 3000.0),
        "lower_frequency_limit": d.one_of(20.0, 0.0, 300.0),
        "filterbank_channel_count": bands,
        "dct_coefficient_count": d.randint(1, bands),
    }


SAMPLES = chunk(b"data", struct.pack("<4h", -32768, 32767, 0, -1))
for contents in (
    wav(format_chunk(1), SAMPLES, chunk(b"LIST", b"info")),
    wav(chunk(b"JUNK", bytes(4)), format_chunk(2), SAMPLES),
    wav(format_chunk(3), SAMPLES),
    wav(format_chunk(1), SAMPLES, SAMPLES),
    wav(format_chunk(0), SAMPLES),
    wav(format_chunk(1, bits=8), SAMPLES),
    wav(format_chunk(1, bits=32, code=3), SAMPLES),
    wav(format_chunk(1)),
    wav(chunk(b"JUNK", bytes(3)), format_chunk(1), chunk(b"LIST", b"odd"), SAMPLES),
    wav(format_chunk(1), SAMPLES, chunk(b"LIST", b"odd"), chunk(b"id3 ", b"x")),
    wav(format_chunk(1), bytes(8), SAMPLES, bytes(16)),
    wav(format_chunk(1), SAMPLES, bytes(2)),
    wav(format_chunk(1), SAMPLES, chunk(b"LIST", b"cut short")[:-4]),
    wav(format_chunk(1), SAMPLES, format_chunk(2)),
    wav(format_chunk(1), SAMPLES) + b"TAGa title, as ID3 appends it",
    b"RIFF\0\0\0\0" + wav(format_chunk(1), SAMPLES)[8:],
    b"RIFF\xff\xff\xff\xff" + wav(format_chunk(1), SAMPLES)[8:],
):
    family.example("DecodeWav", {"contents": array(contents, "string")})
# The limit is above half the sample rate, but by less than one bin.
family.example(
    "Mfcc", {"spectrogram": f32([[[1] * 9]]), "sample_rate": i32(8000), "upper_frequency_limit": 4100.0}, rounds=True
)

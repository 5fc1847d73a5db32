"""The op sweep's cases that move, select and convert data: arrays, sparse and ragged tensors, images and strings."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from compare_cases import Array
from sweep_case import Case, Fed, Table, below, cases, fractions, normal, scalar, shuffled, single

X, MAPS, PIXELS = normal(512, 512), normal(4, 32, 32, 64), fractions(1, 224, 224, 3)
TABLE = normal(4096, 64)
WORDS = np.array([f"Word{number}" for number in below(5000, 16384)], "S")
SENTENCES = np.array([b" ".join(words) for words in WORDS.reshape(-1, 16)])
SPLITS = np.concatenate([[0], np.sort(below(16384, 1023, dtype="int64")), [16384]])  # of a ragged tensor's rows


def permutations() -> Iterator[Case]:
    yield from cases("Transpose", "float32 float64 float16 uint8", "of a matrix", normal(500, 600), [1, 0])
    yield from cases("ConjugateTranspose", "complex64", "", normal(500, 600), [1, 0])
    yield from cases("Transpose", "float32", "of heads", normal(4, 128, 12, 32), [0, 2, 1, 3])
    yield from cases("Transpose", "float32", "of keys", normal(4, 128, 12, 32), [0, 2, 3, 1])
    for label, x in {"maps": MAPS, "pixels": PIXELS}.items():
        yield from cases("Transpose", "float32", f"of {label} to channels first", x, [0, 3, 1, 2])
        yield from cases("Transpose", "float32", f"of {label} to channels last", x.transpose(0, 3, 1, 2), [0, 2, 3, 1])
        yield from cases("ReverseV2", "float32 uint8", f"of {label} sideways", x, [2])
        yield from cases("ReverseV2", "float32", f"of the channels of {label}", x, [3])
        yield from cases("Roll", "float32", f"of {label}", x, [3, 3], [1, 2])
        yield from cases("SpaceToDepth", "float32", f"of {label}", x, block_size=2)
        window = {"ksizes": [1, 3, 3, 1], "strides": [1, 2, 2, 1], "rates": [1] * 4, "padding": "SAME"}
        yield from cases("ExtractImagePatches", "float32", f"of {label}", x, **window)
    yield from cases("Reverse", "float32", "", X, [True, False])
    yield from cases("ReverseSequence", "float32", "", normal(32, 128, 64), below(128, 32), seq_dim=1)
    yield from cases("DepthToSpace", "float32", "of maps", MAPS, block_size=2)
    yield from cases("DepthToSpace", "float32", "of pixels", normal(1, 128, 128, 12), block_size=2)
    edges = [[2, 2], [2, 2]]
    yield from cases("SpaceToBatch BatchToSpace", "float32", "", MAPS, edges, block_size=2)
    yield from cases("SpaceToBatchND BatchToSpaceND", "float32", "", MAPS, [2, 2], edges)
    yield from cases("InvertPermutation", "", "", shuffled(65536))


def joins_and_slices() -> Iterator[Case]:
    columns = tuple(normal(32768, 1, seed=seed) for seed in range(4))
    yield from cases("ConcatV2", "float32", "of maps", (MAPS, MAPS), 3)
    yield from cases("ConcatV2", "float32 int64", "of columns", columns, 1)
    yield from cases("Concat", "float32", "", 0, (X, X))
    yield from cases("Pack", "float32", "", (X, X))
    yield from cases("Pack", "float32", "of columns", columns, axis=1)
    yield from cases("Unpack", "float32", "", MAPS, num=32, axis=1)
    yield from cases("Unpack", "float32", "of columns", normal(32768, 4), num=4, axis=1)
    yield from cases("Split", "float32", "of maps", 3, MAPS, num_split=2)
    yield from cases("Split", "float32", "of pixels", 3, PIXELS, num_split=3)
    yield from cases("SplitV", "float32", "", MAPS, [16, 48], 3, num_split=2)
    edges = [[0, 0], [2, 2], [2, 2], [0, 0]]
    for label, x in {"of maps": MAPS, "of pixels": PIXELS}.items():
        shape, ones = list(x.shape), [1] * 4
        yield from cases("Slice", "float32", label, x, [0, 2, 2, 0], [-1] * 4)
        yield from cases("StridedSlice", "float32", f"{label} by twos", x, [0] * 4, shape, [1, 2, 2, 1])
        yield from cases("StridedSlice", "float32", f"{label} but a channel", x, [0, 0, 0, 1], shape, ones)
        part = ([0, 2, 2, 0], shape, ones, x[:, 2:, 2:])
        yield from cases("StridedSliceGrad", "float32", label, shape, *part)
        yield from cases("TensorStridedSliceUpdate", "float32", label, x, *part)
        yield from cases("Pad", "float32", label, x, edges)
        yield from cases("PadV2", "float32", label, x, edges, scalar(1))
        yield from cases("MirrorPad MirrorPadGrad", "float32", label, x, edges, mode="REFLECT")
    yield from cases("Tile", "float32", "of rows", normal(128, 1, 64), [1, 32, 1])
    yield from cases("Tile", "float32", "of a channel", normal(256, 256, 1), [1, 1, 3])
    yield from cases("BroadcastTo", "float32", "of a row", normal(512), [512, 512])
    yield from cases("BroadcastTo", "float32", "of a column", normal(512, 1), [512, 512])


def generators() -> Iterator[Case]:
    yield from cases("OneHot", "float32", "", below(1000, 256), 1000, scalar(1), scalar(0))
    yield from cases("OneHot", "float32", "of few classes", below(10, 32768), 10, scalar(1), scalar(0))
    yield from cases("Fill", "float32 int64", "", [512, 512], Fed(scalar(1)))
    yield from cases("Range", "float32 int32", "", Fed(scalar(0)), scalar(1024), scalar(1 / 64))
    yield from cases("LinSpace", "float32", "", Fed(scalar(0)), scalar(1), 131072)
    batch, diagonals = normal(64, 64, 64), normal(64, 64)
    yield from cases("Diag", "float32", "", normal(512))
    yield from cases("DiagPart", "float32", "", normal(2048, 2048))
    yield from cases("MatrixBandPart", "float32", "", batch, -1, 0)
    yield from cases("MatrixDiag", "float32", "", diagonals)
    yield from cases("MatrixDiagV2 MatrixDiagV3", "float32", "", diagonals, 0, -1, -1, scalar(0))
    yield from cases("MatrixDiagPart", "float32", "", normal(4096, 8, 8))
    yield from cases("MatrixDiagPartV2 MatrixDiagPartV3", "float32", "", normal(4096, 8, 8), 0, scalar(0))
    yield from cases("MatrixSetDiag", "float32", "", batch, diagonals)
    yield from cases("MatrixSetDiagV2 MatrixSetDiagV3", "float32", "", batch, diagonals, 0)


def gathers_and_scatters() -> Iterator[Case]:
    rows, cells = below(4096, 4096), np.stack(np.divmod(shuffled(X.size)[:65536], 512), 1)
    yield from cases("Gather", "float32", "", TABLE, rows)
    yield from cases("GatherV2", "float32", "of rows", TABLE, rows, 0)
    yield from cases("GatherV2", "float32 int64", "of elements", normal(65536), below(65536, 65536), 0)
    yield from cases("GatherV2", "float32", "of columns", X, below(512, 256), 1)
    yield from cases("GatherV2", "float32", "in batches", X, below(512, 512, 128), 1, batch_dims=1)
    yield from cases("GatherNd", "float32", "of rows", TABLE, rows[:, None])
    yield from cases("GatherNd", "float32", "of elements", X, cells)
    yield from cases("ScatterNd", "float32", "of rows", rows[:, None], TABLE, [4096, 64])
    yield from cases("ScatterNd", "float32", "of elements", cells, normal(65536), [512, 512])
    scatters = "TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin TensorScatterUpdate"
    yield from cases(scatters, "float32", "of rows", TABLE, shuffled(4096)[:1024, None], normal(1024, 64))
    yield from cases(scatters, "float32", "of elements", X, cells, normal(65536))
    for label, x in {"of rows": TABLE, "of elements": normal(65536)}.items():
        places = tuple(np.split(shuffled(len(x)), 2))
        yield from cases("DynamicPartition", "float32", label, x, below(4, len(x)), num_partitions=4)
        yield from cases("DynamicStitch ParallelDynamicStitch", "float32", label, places, tuple(np.split(x, 2)))
    yield from cases("Where", "bool float32", "", np.maximum(X, 0))
    yield from cases("Where", "bool", "of few", normal(262144) - 2.5)


def segments() -> Iterator[Case]:
    for label, x in {"of rows": TABLE, "of elements": normal(65536)}.items():
        count = len(x) // 16
        ids, picks = below(count, len(x)), below(len(x), len(x))
        for rule in ("Sum", "Max", "Min", "Prod"):
            dtypes = "float32 float64" if rule == "Sum" else "float32"
            yield from cases(f"Segment{rule}", dtypes, label, x, np.sort(ids))
            yield from cases(f"UnsortedSegment{rule}", dtypes, label, x, ids, count)
        yield from cases("SegmentMean", "float32", label, x, np.sort(ids))
        for op in ("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"):
            yield from cases(op, "float32", label, x, picks, np.sort(ids))
            yield from cases(f"{op}WithNumSegments", "float32", label, x, picks, np.sort(ids), count)
            yield from cases(f"{op}Grad {op}GradV2", "float32", label, x[:count], picks, np.sort(ids), len(x))


def searches() -> Iterator[Case]:
    yield from cases("TopKV2", "float32 int32", "5 of 1,000", normal(128, 1000), 5)
    yield from cases("TopKV2", "float32", "1 of 1,000", normal(128, 1000), 1)
    yield from cases("TopKV2", "float32", "50 of 50,000", normal(2, 50000), 50)
    yield from cases("TopKV2", "float32", "16 of 128", normal(512, 128), 16)
    yield from cases("TopKV2", "float32 int32", "as a sort", normal(16384), 16384)
    scores = normal(256, 1000)
    labels = np.where(below(5, 256) > 0, scores.argmax(1), below(1000, 256))  # of a model that is mostly right
    yield from cases("InTopK", "float32", "", scores, labels, k=5)
    yield from cases("InTopKV2", "float32", "", scores, labels, 5)
    yield from cases("LowerBound UpperBound", "float32", "", np.sort(normal(1, 1024)), normal(1, 16384))
    yield from cases("Bucketize", "float32", "", normal(32768), boundaries=np.linspace(-2, 2, 16).tolist())
    ids = below(5000, 65536, dtype="int64")
    for label, x in {"of int64": ids, "of strings": WORDS}.items():
        yield from cases("Unique UniqueWithCounts", "", label, x)
        yield from cases("ListDiff", "", label, x, x[:1000])
    yield from cases("UniqueV2 UniqueWithCountsV2", "", "of rows", below(16, 16384, 3), [0])
    yield from cases("Bincount DenseBincount", "float32", "", below(1000, 65536), 1000, normal(65536))
    yield from cases("Bincount DenseBincount", "float32", "unweighted", below(1000, 65536), 1000, normal(0))
    yield from cases("RaggedBincount", "float32", "", SPLITS, below(100, 16384), 100, normal(16384))
    keys = np.arange(4000, dtype="int64")
    for label, (known, sought) in {"int64": (keys, ids), "strings": (np.unique(WORDS)[:4000], WORDS)}.items():
        yield from cases("LookupTableFindV2", "int64", f"for {label}", Table(known, keys), sought, scalar(0))
        mutable = Table(known, keys, mutable=True)
        yield from cases("LookupTableFindV2", "int64", f"for {label}, mutable", mutable, sought, scalar(0))


def sparse_and_ragged() -> Iterator[Case]:
    cells = np.stack(np.divmod(np.sort(shuffled(X.size)[:16384]), 512), 1).astype("int64")
    values, shape = normal(16384), np.array([512, 512])
    yield from cases("SparseToDense", "float32", "", cells, shape, values, scalar(0))
    yield from cases("SparseReorder", "float32", "", cells[shuffled(16384)], values, shape)
    yield from cases("SparseReshape", "", "", cells, shape, [1024, 256])
    yield from cases("SparseSlice", "float32", "", cells, values, shape, [100, 100], [300, 300])
    yield from cases("SparseFillEmptyRows", "float32", "", cells * [2, 1], values, [1024, 512], scalar(0))
    yield from cases("SparseFillEmptyRowsGrad", "float32", "", np.arange(0, 16384, 2), fractions(16384))
    yield from cases("SparseTensorDenseMatMul", "float32", "", cells, values, shape, normal(512, 64))
    yield from cases(
        "SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv", "float32", "", cells, values, shape, X
    )
    yield from cases("SparseTensorDenseAdd", "float32", "", cells, values, shape, X)
    for op in ("SparseReduceSum", "SparseReduceMax"):
        yield from cases(f"{op} {op}Sparse", "float32", "", cells, values, shape, [1])
    ids, unweighted = below(1000, 16384), np.zeros(0, "float32")
    yield from cases("DenseCountSparseOutput", "", "", ids.reshape(-1, 64), unweighted, binary_output=False)
    yield from cases("RaggedCountSparseOutput", "", "", np.arange(257) * 64, ids, unweighted, binary_output=False)
    yield from cases("SparseCountSparseOutput", "", "", cells, ids, shape, unweighted, binary_output=False)
    features = (WORDS[:2048].reshape(-1, 2), WORDS[2048:4096].reshape(-1, 2))
    hashed: dict[str, Any] = {"hashed_output": True, "num_buckets": 1000, "hash_key": 1}
    yield from cases("SparseCross", "", "", (), (), (), features, out_type="int64", internal_type="int64", **hashed)
    yield from cases("SparseCrossV2", "", "", (), (), (), features, "_X_")
    yield from cases("RaggedGather", "float32", "", (SPLITS,), values, below(1024, 2048), OUTPUT_RAGGED_RANK=1)
    yield from cases("RaggedRange", "", "", 0, below(64, 2048), 1)
    yield from cases("RaggedTensorToSparse", "float32", "", (SPLITS,), values)
    yield from cases("RaggedTensorToTensor", "float32", "", np.array(-1), values, scalar(0), (SPLITS,),
                     row_partition_types=["ROW_SPLITS"])  # fmt: skip


def sparse_joins_and_sets() -> Iterator[Case]:
    cells = np.stack(np.divmod(np.sort(shuffled(X.size)[:16384]), 512), 1).astype("int64")
    values, ids, shape = normal(16384), below(100, 16384), np.array([512, 512])
    yield from cases("SparseConcat", "float32", "", (cells, cells), (values, values), (shape, shape), concat_dim=1)
    yield from cases("SparseSplit", "float32", "", 1, cells, values, shape, num_split=4)
    yield from cases("SparseAdd", "float32", "", cells, values, shape, cells, values, shape, scalar(0))
    yield from cases("SparseSoftmax SerializeSparse SerializeManySparse", "float32", "", cells, values, shape)
    yield from cases("SparseBincount", "float32", "", cells, ids, shape, 100, values)
    yield from cases("RaggedFillEmptyRows", "float32", "", cells[:, 0] * 2, values, 1024, scalar(0))
    sets, operation = (cells, ids, shape), "intersection"
    yield from cases(
        "DenseToDenseSetOperation", "", "", ids.reshape(512, -1), ids[::-1].reshape(512, -1), set_operation=operation
    )
    yield from cases("DenseToSparseSetOperation", "", "", ids.reshape(512, -1), *sets, set_operation=operation)
    yield from cases("SparseToSparseSetOperation", "", "", *sets, cells, ids[::-1], shape, set_operation=operation)
    yield from cases("SetSize", "", "", *sets)
    yield from cases("EditDistance", "", "", *sets, cells, ids[::-1], shape)
    yield from cases("UnravelIndex", "", "", ids, [4, 5, 5])
    words = (WORDS[:2048].reshape(-1, 2), WORDS[2048:4096].reshape(-1, 2))
    yield from cases("SparseCrossHashed", "", "", (), (), (), words, 1000, False, [1, 2])
    yield from cases("RaggedCross", "", "", (WORDS,), (SPLITS,), (), (), (), words[:1], input_order="RD",
                     hashed_output=True, num_buckets=1000, hash_key=1, out_values_type="int64",
                     out_row_splits_type="int64")  # fmt: skip


def images() -> Iterator[Case]:
    resizes = "ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea"
    yield from cases(resizes, "float32 uint8", "of a photograph", fractions(1, 480, 640, 3), [224, 224])
    yield from cases(resizes, "float32", "of maps", MAPS[:1], [64, 64])
    yield from cases("ResizeBilinearGrad ResizeBicubicGrad", "float32", "", MAPS, MAPS[:, :16, :16])
    yield from cases("ResizeNearestNeighborGrad", "float32", "", MAPS, [16, 16])
    yield from cases("ScaleAndTranslate", "float32", "", PIXELS, [112, 112], [0.5, 0.5], [0.0, 0.0])
    yield from cases("ScaleAndTranslateGrad", "float32", "", PIXELS[:, ::2, ::2], PIXELS, [0.5, 0.5], [0.0, 0.0])
    yield from cases("AdjustContrastv2 AdjustHue AdjustSaturation", "float32", "", PIXELS, 0.3)
    yield from cases("RGBToHSV HSVToRGB", "float32", "", PIXELS)
    turn = [[0.9, 0.1, 2.0, -0.1, 0.9, 3.0, 0.0, 0.0]]
    for method in ("NEAREST", "BILINEAR"):
        yield from cases("ImageProjectiveTransformV2", "float32", method, PIXELS, turn, [224] * 2, interpolation=method)
        yield from cases("ImageProjectiveTransformV3", "float32", method, PIXELS, turn, [224] * 2, 0.0,
                         interpolation=method)  # fmt: skip
    corners = fractions(2048, 2) * 0.7
    boxes, scores = np.concatenate([corners, corners + fractions(2048, 2, seed=1) * 0.3], 1), fractions(2048, seed=2)
    yield from cases("CropAndResize", "float32", "of maps", MAPS, boxes[:64], below(4, 64), [7, 7])
    yield from cases("CropAndResize", "float32", "of pixels", PIXELS, boxes[:32], below(1, 32), [48, 48])
    crops, chosen = fractions(64, 7, 7, 64), (boxes[:64], below(4, 64))
    yield from cases("CropAndResizeGradImage", "float32", "", crops, *chosen, list(MAPS.shape), T="float32")
    yield from cases("CropAndResizeGradBoxes", "float32", "", crops, MAPS, *chosen)
    yield from cases("DrawBoundingBoxes", "float32", "", PIXELS, single(boxes[None, :32]))
    yield from cases("DrawBoundingBoxesV2", "float32", "", PIXELS, single(boxes[None, :32]), [[1.0, 0.0, 0.0, 1.0]])
    yield from cases("ExtractGlimpseV2", "float32", "", MAPS, [16, 16], np.zeros([4, 2]))
    yield from cases("NonMaxSuppression", "float32", "", boxes, scores, 100)
    yield from cases("NonMaxSuppressionV2", "float32", "", boxes, scores, 100, 0.5)
    yield from cases("NonMaxSuppressionV3 NonMaxSuppressionV4", "float32", "", boxes, scores, 100, 0.5, 0.1)
    yield from cases("NonMaxSuppressionV5", "float32", "", boxes, scores, 100, 0.5, 0.1, 0.5)
    yield from cases("NonMaxSuppressionWithOverlaps", "float32", "", fractions(512, 512), scores[:512], 100, 0.9, 0.1)
    yield from cases("CombinedNonMaxSuppression", "float32", "", boxes[None, :, None], fractions(1, 2048, 20), 50, 100,
                     0.5, 0.5)  # fmt: skip


def encoded(tensor: Any) -> Array:
    return np.array(tensor.numpy(), "S")


def codecs() -> Iterator[Case]:
    """An array of strings drops the zero bytes at a string's end, so these samples end in others."""
    photograph = tf.cast(tf.image.resize(single(fractions(30, 40, 3)) * 255, (240, 320)), tf.uint8)
    jpeg, sound = encoded(tf.io.encode_jpeg(photograph)), fractions(16000, 2)
    yield from cases("DecodeJpeg DecodeImage", "", "", jpeg)
    yield from cases("DecodeAndCropJpeg", "", "", jpeg, [10, 10, 200, 200])
    yield from cases("DecodePng", "", "", encoded(tf.io.encode_png(photograph)))
    yield from cases("EncodeJpeg EncodePng", "", "", photograph.numpy())
    yield from cases("EncodeJpegVariableQuality", "", "", photograph.numpy(), 80)
    yield from cases("SerializeTensor", "float32", "", X)
    yield from cases("ParseTensor", "", "", encoded(tf.io.serialize_tensor(single(X))), out_type="float32")
    sparse = encoded(tf.io.serialize_many_sparse(tf.sparse.from_dense(WORDS.reshape(-1, 16))))
    yield from cases(
        "DeserializeSparse", "", "", np.char.add(sparse, b"\x18\x01"), dtype="string"
    )  # adds a version number
    yield from cases("DecodeCompressed", "", "", np.array(zlib.compress(WORDS.tobytes())), compression_type="ZLIB")
    yield from cases("DecodePaddedRaw", "", "", SENTENCES, 128, out_type="uint8")
    yield from cases("DecodeCSV", "", "", np.array([b"12,3.5,word"] * 4096), ([0], [0.0], [""]))
    yield from cases("DecodeWav", "", "", encoded(tf.audio.encode_wav(single(sound), 16000)))
    yield from cases("EncodeWav", "float32", "", sound, 16000)
    yield from cases("DecodeRaw", "", "", np.array([b"abcd" * 784] * 128), out_type="int32")
    yield from cases("EncodeBase64", "", "", SENTENCES)
    yield from cases("DecodeBase64", "", "", np.array([base64.urlsafe_b64encode(text) for text in SENTENCES]))

    def example(count: int) -> bytes:
        features = {"dense": {"float_list": {"value": normal(count)}}, "ids": {"int64_list": {"value": below(999, 16)}}}
        return bytes(tf.train.Example(features={"feature": features}).SerializeToString(deterministic=True))

    batch, defaults = np.array([example(64)] * 256), (normal(0),)
    types: dict[str, Any] = {"sparse_types": ["int64"], "dense_shapes": [[64]]}
    yield from cases("ParseExample", "float32", "", batch, [], ("ids",), ("dense",), defaults, **types)
    yield from cases("ParseExampleV2", "float32", "", batch, [], ["ids"], ["dense"], [], defaults, num_sparse=1,
                     ragged_value_types=[], ragged_split_types=[], **types)  # fmt: skip
    yield from cases("ParseSingleExample", "float32", "", np.array(example(65536)), defaults, num_sparse=1,
                     sparse_keys=["ids"], dense_keys=["dense"], **types | {"dense_shapes": [[65536]]})  # fmt: skip
    steps = {"x": {"feature": [{"float_list": {"value": normal(8)}}] * 16}}
    sequences = np.array([tf.train.SequenceExample(feature_lists={"feature_list": steps}).SerializeToString()] * 256)
    yield from cases("ParseSequenceExampleV2", "", "", sequences, [], [], [], [], [], ["x"], [], [False], (),
                     Nfeature_list_dense=1, feature_list_dense_types=["float32"],
                     feature_list_dense_shapes=[[8]])  # fmt: skip


def sequences_and_statistics() -> Iterator[Case]:
    logits, lengths = normal(100, 8, 30) * 3, np.full(8, 100, "int32")
    yield from cases("CTCGreedyDecoder", "float32", "", logits, lengths)
    yield from cases("CTCBeamSearchDecoder", "float32", "", logits, lengths, beam_width=10, top_paths=1)
    yield from cases("CTCLoss", "float32", "", logits, np.argwhere(np.ones((8, 20))), below(29, 160), lengths)
    yield from cases("InplaceUpdate InplaceAdd InplaceSub", "float32", "", X, shuffled(512)[:64], normal(64, 512))
    yield from cases("NthElement", "float32", "", X, 100)
    yield from cases("HistogramFixedWidth", "float32", "", X, np.array([-3.0, 3.0]), 64)
    maps, ones, twos = normal(4, 32, 32, 64), [1, 1, 1, 1], [1, 2, 2, 1]
    yield from cases("MaxPoolWithArgmax", "float32", "", maps, ksize=twos, strides=twos, padding="SAME")
    yield from cases("Dilation2D", "float32", "", maps, normal(3, 3, 64), strides=ones, rates=ones, padding="SAME")


def strings() -> Iterator[Case]:
    yield from cases("AsString", "float32 int64", "", normal(4096))
    yield from cases("StringToNumber", "", "", normal(4096).astype("S12"))
    yield from cases("StringLength StringLower StringUpper StringStrip", "", "", SENTENCES)
    yield from cases("StringLower", "", "in UTF-8", SENTENCES, encoding="utf-8")
    yield from cases("Add Equal", "", "of strings", WORDS, WORDS[::-1])
    yield from cases("GatherV2", "", "of strings", WORDS, shuffled(len(WORDS)), 0)
    yield from cases("StringJoin", "", "", (WORDS, WORDS[::-1]), separator=" ")
    yield from cases("ReduceJoin", "", "", WORDS.reshape(-1, 16), [1], separator=" ")
    yield from cases("StringSplit StringSplitV2", "", "", SENTENCES, " ")
    yield from cases("Substr", "", "", SENTENCES, 5, 40)
    yield from cases("StringToHashBucket StringToHashBucketFast", "", "", WORDS, num_buckets=1000)
    yield from cases("StringToHashBucketStrong", "", "", WORDS, num_buckets=1000, key=[1, 2])
    yield from cases("StringNGrams", "", "", WORDS, SPLITS, separator=" ", ngram_widths=[2], left_pad="", right_pad="",
                     pad_width=0, preserve_short_sequences=False)  # fmt: skip
    yield from cases("RegexFullMatch", "", "", WORDS, "W[a-z]+[0-4]+")
    yield from cases("StaticRegexFullMatch", "", "", SENTENCES, pattern=".*Word1[0-9]* .*")
    yield from cases("RegexReplace", "", "", SENTENCES, "[0-9]+", "#")
    punctuation = r"[!\"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']"  # as TextVectorization strips it
    yield from cases("StaticRegexReplace", "", "", SENTENCES, pattern=punctuation, rewrite="")
    yield from cases("UnicodeDecode UnicodeDecodeWithOffsets", "", "", SENTENCES, input_encoding="UTF-8")
    yield from cases("UnicodeEncode", "", "", below(1000, 16384) + 32, SPLITS, output_encoding="UTF-8")
    yield from cases("UnicodeTranscode", "", "", SENTENCES, input_encoding="ISO-8859-1", output_encoding="UTF-8")
    yield from cases("UnsortedSegmentJoin", "", "", WORDS, below(1024, 16384), 1024, separator=" ")
    yield from cases("Fingerprint", "", "", SENTENCES, "farmhash64")


FAMILIES = [permutations, joins_and_slices, generators, gathers_and_scatters, segments, searches, sparse_and_ragged,
            sparse_joins_and_sets, images, codecs, sequences_and_statistics, strings]  # fmt: skip

"""Why the op sweep has no case for some ops."""

from __future__ import annotations

import re
import subprocess

# The first pattern that matches the whole of an op's name gives the reason.
REASONS = {
    "It hands on a tensor or reads its shape, and touches no element": (
        "Bitcast|Const|EnsureShape|ExpandDims|FakeParam|Identity|IdentityN|NoOp|Placeholder.*|PreventGradient|Rank|"
        "Reshape|ShapeN?|Size|Snapshot|Squeeze|StopGradient|DeepCopy|GuaranteeConst"
    ),
    "Its operands are a few numbers": (
        "Broadcast(Gradient)?Args|ConcatOffset|(Resource)?CountUpTo|StatelessRandomGet.*|RngReadAndSkip|ShardedFilename|"
        "Timestamp|ToBool|LogUniformCandidateSampler|"
        ".*SampleDistortedBoundingBox.*|ExtractJpegShape"
    ),
    "It is control flow, or a list or stack for a loop; `lstm` and `gru` in bench/compare time loops": (
        "(Ref)?(Enter|Exit|Identity|Merge|NextIteration|Switch)|_SwitchN|LoopCond|ControlTrigger|Assert|"
        "(Stateless)?(If|Case|While)|(Stateful)?PartitionedCall|Stack.*|TensorArray.*|.*TensorList.*|Optional.*|"
        "BatchFunction"
    ),
    "It is part of an input pipeline, which compare_pipelines.py times": ".*Dataset.*|.*Iterator.*|Dummy.*",
    "It is for several ranks or devices; ranks.cpp times the sum": "Collective.*|Nccl.*",
    "It makes, fills or reads a variable or a table as a whole": (
        "Assign|AssignVariableOp|ReadVariableOp|Var.*|IsVariableInitialized|DestroyResourceOp|DisableCopyOnRead|"
        ".*HashTable.*|InitializeTable.*|LookupTable.*"
    ),
    "It reads or writes files, logs or summaries": (
        "(Read|Write)File|SaveV2|RestoreV2|MergeV2Checkpoints|Print.*|StringFormat|.*Summary"
    ),
    "TensorFlow no longer runs it, or only under XLA": (
        "BatchNormWithGlobalNormalization|TopK|Segment.*V2|Xla.*|ApproxTopK|ParallelConcat"
    ),
    "TensorFlow leaves its result uninitialised, or the signs and branches of that open": (
        "Empty|Svd|SelfAdjointEigV2|Eig|MatrixLogarithm"
    ),
    "It is for .tflite models, which `bench/compare --precision int8-file` times": (
        "_QLinear.*|_Rescale|_DetectionPostProcess"
    ),
    "It is composed of other ops, which have cases": (
        "_Fused.*|_UnaryOpsComposition|Fused(ResizeAnd)?PadConv2D|AccumulateNV2|SparseMatMul|ExtractVolumePatches|"
        "(LSTM|GRU)BlockCell|BlockLSTM(V2)?|CudnnRNN.*|Quantized.*|QuantizeV2|QuantizeDown.*|Requantiz.*"
    ),
    "It has the kernel of RandomShuffle or of StatelessRandomUniformFullIntV2": (
        "StatelessShuffle|StatelessRandomUniformFullInt"
    ),
    "It gives or takes a variant, which cannot be fed or fetched": "RaggedTensor(To|From)Variant",
    "It shares its kernel with an op that has a case": "Parse(Single)?SequenceExample|DeserializeManySparse",
    "TensorFlow has no encoder to make a sample with": "DecodeBmp|DecodeGif",
    "Its operands must be LRN's own, and TensorFlow's kernel also wants a workspace from that": "LRNGrad",
}
NO_REASON = "No reason is given, so add a case"


def ops_without_a_case(runnel: str, covered: set[str]) -> dict[str, list[str]]:
    """By their reasons."""
    listing = subprocess.run([runnel, "ops"], capture_output=True, text=True, check=True).stdout
    left: dict[str, list[str]] = {}
    for op in re.findall(r"^\| (\w+) \| `", listing, re.MULTILINE):
        if op not in covered:
            reason = next((reason for reason, ops in REASONS.items() if re.fullmatch(ops, op)), NO_REASON)
            left.setdefault(reason, []).append(op)
    return left

"""Refusals that come from the limits of TensorFlow's CPU kernels, and do not mean that a case is wrong."""

# Patterns of error messages. A case that meets one is left out, since Runnel may well compute it.
KERNEL_LIMITS = (
    "No OpKernel was registered",
    "WhereOp : Unhandled input dimensions",
    "Requested more than 0 entries, but params is empty",  # GatherNd, even where nothing is read
    "paddings must be less than the dimension size: 0, 0 ",  # MirrorPad of nothing by nothing
    "If there is only one output, it must have the same size as the input.* output size: -1$",  # SplitV
    "Invalid input first dimension",  # Reverse of nothing
    "only supports equal length strides",
    "FusedBatchNormGrad with is_training=False only support NHWC",
    "Must have some elements to add",  # QuantizedAdd
    "Unexpected field",  # DecodeWav knows only a few kinds of chunk,
    "Bad format chunk size",  # and two sizes of header
)

"""Asks TensorFlow for the results of op cases; see README.md."""

import os

# These must be set before TensorFlow is imported. oneDNN would replace the kernels that define the behaviour.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

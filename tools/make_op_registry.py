"""Writes detail/formats/tensorflow/op_registry_data.hpp from the op registry of the installed TensorFlow."""

import ctypes
import importlib.util
from pathlib import Path
from typing import Any

TARGET = Path(__file__).resolve().parent.parent / "detail/formats/tensorflow/op_registry_data.hpp"


class Buffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t))


def registered_ops() -> list[Any]:
    """The library is asked before the Python package is imported, since that registers the ops of its tests too."""
    package = importlib.util.find_spec("tensorflow")
    assert package is not None and package.origin is not None
    library = ctypes.CDLL(str(Path(package.origin).parent / "libtensorflow_cc.so.2"))
    library.TF_GetAllOpList.restype = ctypes.POINTER(Buffer)
    buffer = library.TF_GetAllOpList().contents
    from tensorflow.core.framework import op_def_pb2

    return sorted(op_def_pb2.OpList.FromString(ctypes.string_at(buffer.data, buffer.length)).op, key=lambda op: op.name)


def without_prose(op: Any) -> bytes:
    op.ClearField("summary")
    for part in (op, *op.input_arg, *op.output_arg, *op.attr):
        part.ClearField("description")
    return bytes(op.SerializeToString(deterministic=True))


def literal(data: bytes) -> str:
    """An octal escape is as short as it can be, unless a digit follows it."""
    parts = []
    for byte, following in zip(data, data[1:] + b" ", strict=True):
        is_plain = 32 <= byte < 127 and chr(byte) not in '"\\?'
        parts.append(chr(byte) if is_plain else f"\\{byte:03o}" if chr(following).isdigit() else f"\\{byte:o}")
    return f'"{"".join(parts)}"sv'


def main() -> None:
    ops = registered_ops()
    from tensorflow import __version__ as version

    rows = "".join(f'    {{"{op.name}", {literal(without_prose(op))}}},\n' for op in ops)
    TARGET.write_text(f"""#pragma once

// Written by tools/make_op_registry.py from the registry of TensorFlow {version}.

#include <runnel/io/op_schema.hpp>

#include <array>

namespace runnel::detail::op_registry {{

using std::string_view_literals::operator""sv;

// clang-format off
inline constexpr std::array<RegisteredOp, {len(ops)}> ops{{{{
{rows}}}}};
// clang-format on

}}  // namespace runnel::detail::op_registry
""")


if __name__ == "__main__":
    main()

"""Writes detail/formats/tensorflow/text_schema_data.hpp from the protobuf descriptors of the installed TensorFlow."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import descriptor_pb2
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.training import checkpoint_state_pb2

ROOTS = [saved_model_pb2.SavedModel.DESCRIPTOR, checkpoint_state_pb2.CheckpointState.DESCRIPTOR]
# By the number of the type in descriptor.proto.
KINDS = {
    1: "float64",
    2: "float32",
    3: "int64",
    4: "uint64",
    5: "int32",
    6: "fixed64",
    8: "boolean",
    9: "bytes",
    11: "message",
    12: "bytes",
    13: "uint32",
    14: "enumeration",
    18: "sint64",
}


def reachable_types() -> list[Any]:
    """The messages and enums that the roots can hold."""
    types = list(ROOTS)
    for descriptor in types:
        for field in getattr(descriptor, "fields", []):
            inner = field.message_type or field.enum_type
            if inner is not None and inner not in types:
                types.append(inner)
    return types


def reserved_names(message: Any) -> list[str]:
    proto = descriptor_pb2.DescriptorProto()
    message.CopyToProto(proto)
    return list(proto.reserved_name)


def members_of(descriptor: Any, types: list[Any]) -> Iterator[tuple[str, str]]:
    """The name of each, and the rest of its initialiser."""
    if not hasattr(descriptor, "fields"):
        yield from ((value.name, str(value.number)) for value in descriptor.values)
        return
    groups: dict[str, int] = {}
    for field in descriptor.fields:
        owner = (field.containing_oneof or field).name
        group = 0 if field.is_repeated else groups.setdefault(owner, len(groups) + 1)
        inner = field.message_type or field.enum_type
        ending = "" if inner is None else f", {types.index(inner)}"
        yield field.name, f"{field.number}, TextKind::{KINDS[field.type]}, {group}{ending}"
    yield from ((name, "0, TextKind::reserved") for name in reserved_names(descriptor))


def header() -> str:
    types = reachable_types()
    offsets: dict[str, int] = {}
    names = ""

    def offset_of(name: str) -> int:
        nonlocal names
        if name not in offsets:
            offsets[name] = len(names)
            names += name + " "
        return offsets[name]

    type_rows: list[str] = []
    member_rows: list[str] = []
    for position, descriptor in enumerate(types):
        name = descriptor.full_name.removeprefix("tensorflow.")
        members = list(members_of(descriptor, types))
        type_rows.append(f"    {{{offset_of(name)}, {len(member_rows)}, {len(members)}}},  // {position}: {name}\n")
        for member, rest in members:
            member_rows.append(f"    {{{offset_of(member)}, {rest}}},  // {descriptor.name}.{member}\n")
    lines = "\n".join(f'    "{names[start : start + 112]}"' for start in range(0, len(names), 112))
    return f"""#pragma once

// Written by tools/make_text_schema.py from the descriptors of TensorFlow {tf.__version__}.

#include "text_schema.hpp"

#include <array>

// clang-format off
namespace runnel::detail::text_schema_data {{

inline constexpr auto names = std::to_array(
{lines});

inline constexpr std::array<TextType, {len(type_rows)}> types = {{{{
{"".join(type_rows)}}}}};

inline constexpr std::array<TextMember, {len(member_rows)}> members = {{{{
{"".join(member_rows)}}}}};

}}  // namespace runnel::detail::text_schema_data
// clang-format on
"""


if __name__ == "__main__":
    (Path(__file__).resolve().parent.parent / "detail/formats/tensorflow/text_schema_data.hpp").write_text(header())

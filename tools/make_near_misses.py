"""Writes include/runnel/detail/ops/near_misses.hpp, the misspellings of hooks that do not compile.

C++ cannot list the members of a struct, nor make a name from a string, so each misspelling has to be written out. With
--check, it only says whether the file is as it would be written.
"""

import string
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

PATH = Path(__file__).resolve().parent.parent / "include/runnel/detail/ops/near_misses.hpp"

KEYWORDS = {"default"}
# Slips of one letter that a struct may well mean. They count only as aliases.
WORDS = {"type", "typed", "typer", "typos", "tapes", "passed", "passer", "parses", "pauses", "masses", "pastes"}
WORDS |= {"bin", "bid", "ind", "infr", "nam"}


@dataclass(frozen=True)
class Hook:
    name: str
    # A requirement that holds if T has a member NAME of the hook's kind. A hook that every op or kernel must have needs
    # none: to misspell it is an error anyway, except where a base class has it.
    use: str = ""
    synonyms: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return self.name.title().replace("_", "")

    def slips(self) -> set[str]:
        """The name with one letter dropped, doubled, swapped with the next or, for an optional hook, replaced."""
        found = set()
        for i, letter in enumerate(self.name):
            before, after = self.name[:i], self.name[i + 1 :]
            found |= {before + after, before + after[:1] + letter + after[1:]}
            if letter != "_":
                found.add(before + 2 * letter + after)
                found |= {before + other + after for other in string.ascii_lowercase if self.use}
        return found - {self.name} - KEYWORDS

    def aliases(self) -> set[str]:
        """Names that a reader would take for the hook. None is all capitals, since a program may have such a macro."""
        plural = {self.name + "s"} - self.slips()
        cases = {self.title, self.title[0].lower() + self.title[1:], "k" + self.title, self.name + "_"}
        prefixed = {"is_" + self.name, "has_" + self.name, "is" + self.title, "has" + self.title}
        return (plural | cases | prefixed | set(self.synonyms) | (self.slips() & WORDS)) - {self.name}


FLAG = "T::NAME;"
HOOKS = [
    Hook("stateful", FLAG, ("state_ful", "has_state")),
    Hook("only_reads", FLAG, ("read_only", "readonly", "reads_only")),
    Hook("stops_gradient", FLAG, ("no_gradient",)),
    Hook("types", "{ T::NAME } -> std::convertible_to<DTypeSet>;", ("dtypes", "allowed_types", "supported_types")),
    Hook("defaults", "{ T::NAME() } -> std::same_as<Attributes>;", ("default_", "attributes", "default_attributes")),
    Hook("gradient", "T::NAME(op);", ("grad", "backward")),
    Hook("passes", "PassList(typename T::NAME());", ("pass",)),
    *map(Hook, ["name", "signature", "infer", "bind", "compute"]),
]

HEADER = """\
#pragma once

// Written by tools/make_near_misses.py. spelling.hpp says how it is used.

#include <runnel/core/dtype.hpp>
#include <runnel/detail/ops/passes.hpp>
#include <runnel/graph/attributes.hpp>

#include <concepts>

namespace runnel {{
class Backward;
}}  // namespace runnel

// clang-format off
namespace runnel::detail::near_misses {{

{}
}}  // namespace runnel::detail::near_misses
// clang-format on
"""


def wrapped(text: str) -> str:
    return textwrap.fill(text, 120, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)


def code_of(hook: Hook) -> str:
    slips = sorted(hook.slips() - WORDS)
    code = f"struct SlipsOf{hook.title} {{ enum {{\n{wrapped(', '.join(slips))}\n}}; }};\n"
    code += f"template <class T>\nconcept NoSlipOf{hook.title} = requires {{\n"
    code += wrapped(" ".join(f"T::{slip};" for slip in slips)) + "\n};\n"
    if hook.use:
        start = "requires(Backward& op)" if "(op)" in hook.use else "requires"
        uses = (f"  {start} {{ {hook.use.replace('NAME', alias)} }}" for alias in sorted(hook.aliases()))
        code += f"template <class T>\nconcept AliasOf{hook.title} =\n" + " ||\n".join(uses) + ";\n"
    return code


def main() -> int:
    text = HEADER.format("\n".join(map(code_of, HOOKS)))
    if sys.argv[1:] != ["--check"]:
        PATH.write_text(text)
    elif PATH.read_text() != text:
        print(f"{PATH} is out of date; run {Path(__file__).name}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

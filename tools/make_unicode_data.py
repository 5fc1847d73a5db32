"""Writes detail/text/unicode_data.hpp from the Unicode database in Python. Run clang-format on the result."""

import sys
import unicodedata
from collections.abc import Callable
from pathlib import Path

CODES = range(sys.maxunicode + 1)


def array(kind: str, name: str, items: list[str]) -> str:
    return f"inline constexpr std::array<{kind}, {len(items)}> {name} = {{{{{', '.join(items)}}}}};\n"


def categories() -> str:
    of = [unicodedata.category(chr(code)) for code in CODES]
    starts = [code for code in CODES if code == 0 or of[code] != of[code - 1]]
    names = "".join(of[code] for code in starts)
    return (
        "/// Where each stretch of one general category starts, and two letters for each.\n"
        + array("char32_t", "category_starts", [str(code) for code in starts])
        + f'inline constexpr std::string_view category_names = "{names}";\n'
    )


def case_mapping(name: str, convert: Callable[[str], str]) -> str:
    runs: list[list[int]] = []
    expansions = []
    for code in CODES:
        result = [ord(letter) for letter in convert(chr(code))]
        shift = result[0] - code
        if len(result) > 1:
            expansions.append(f"{{{code}, {{{', '.join(map(str, result))}}}}}")
        elif shift != 0:
            first, last, step, last_shift = runs[-1] if runs else (0, 0, 0, 0)
            if shift == last_shift and (code - last == step or (first == last and code - last == 2)):
                runs[-1] = [first, code, code - last, shift]
            else:
                runs.append([code, code, 1, shift])
    rows = [f"{{{', '.join(map(str, run))}}}" for run in runs]
    return array("CaseRun", f"{name}_runs", rows) + array("CaseExpansion", f"{name}_expansions", expansions)


HEADER = f"""#pragma once

// Written by tools/make_unicode_data.py from version {unicodedata.unidata_version} of the Unicode Character Database.

#include <array>
#include <string_view>

namespace runnel::detail::unicode_data {{

/// Every `step`th character from `first` to `last` changes case by adding `shift`.
struct CaseRun {{ char32_t first; char32_t last; char32_t step; int shift; }};

/// A character that becomes several; unused places are 0.
struct CaseExpansion {{ char32_t code; std::array<char32_t, 3> result; }};

{case_mapping("lower", str.lower)}
{case_mapping("upper", str.upper)}
{categories()}
}}  // namespace runnel::detail::unicode_data
"""

if __name__ == "__main__":
    (Path(__file__).resolve().parent.parent / "detail/text/unicode_data.hpp").write_text(HEADER)

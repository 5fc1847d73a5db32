"""Lists the C functions of the installed TensorFlow, and writes a stub for each that detail/libtensorflow lacks.

It writes exports.txt and unimplemented.cpp there, and the list of the functions that work in docs/libtensorflow.md.
"""

import importlib.util
import re
import subprocess
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYER = ROOT / "detail/libtensorflow"
STUBS = LAYER / "unimplemented.cpp"
BY_VALUE = {
    "float": "float",
    "double": "double",
    "TF_Output": "TwoWords",
    "TF_Input": "TwoWords",
    "TF_StringView": "TwoWords",
    "TF_Buffer": "ThreeWords",
}
# The wheel's libraries lack these, but other builds or releases have them. Each has its parameters up to its status.
ELSEWHERE = {
    "TF_StringDecode": "char*, size_t, char**, size_t*, TF_Status*",
    "TF_StringEncode": "char*, size_t, char*, size_t, TF_Status*",
    "TF_StringEncodedSize": "",
    "TFE_CallDLManagedTensorDeleter": "",
    "TFE_GetDLDevice": "void*, TF_Status*",
    "TFE_HandleFromDLPack": "void*, TF_Status*",
    "TFE_HandleToDLPack": "void*, TF_Status*",
}


def exported(package: Path) -> list[str]:
    listing = subprocess.check_output(["nm", "-D", "--defined-only", *package.glob("libtensorflow*.so.2")], text=True)
    return sorted({*re.findall(r" [TW] (TFE?_\w+)", listing), *ELSEWHERE})


def prototypes(package: Path) -> dict[str, tuple[str, list[str]]]:
    """The type of each function's result, and its parameters."""
    found = {name: ("", parameters.split(",")) for name, parameters in ELSEWHERE.items()}
    for header in sorted((package / "include/tensorflow/c").rglob("*.h")):
        text = re.sub(r"//.*|/\*(?s:.*?)\*/|^#.*", "", header.read_text(), flags=re.MULTILINE)
        for result, name, parameters in re.findall(r"([\w\s*]+?)\b(TFE?_\w+)\s*\(([^;{}]*)\)\s*;", text):
            # The parameters of a callback are not the function's own.
            own = re.sub(r"\([^()]*\)\s*\([^()]*\)", "*", parameters)
            if "::" not in own:
                found[name] = result, own.split(",")
    return found


def register_type(declaration: str) -> str:
    words = [] if "*" in declaration else declaration.split()
    return next((BY_VALUE[word] for word in words if word in BY_VALUE), "Word")


def stub(name: str, result: str, parameters: list[str]) -> str:
    start = f"TF_CAPI_EXPORT {register_type(result)} {name}"
    position = next((i for i, each in enumerate(parameters) if re.fullmatch(r"\s*TF_Status\s*\*\s*\w*\s*", each)), None)
    if position is not None:
        leading = "".join(f"{register_type(each)}, " for each in parameters[:position])
        return f'{start}({leading}TF_Status* status) {{ refuse("{name}", status); return {{}}; }}\n'
    if "_Delete" in name or "MonitoringDelete" in name:  # a program can only have null to delete
        return f"{start}() {{ return {{}}; }}\n"
    return f'{start}() {{ refuse("{name}"); return {{}}; }}\n'


def main() -> None:
    spec = importlib.util.find_spec("tensorflow")
    assert spec is not None and spec.origin is not None
    package = Path(spec.origin).parent
    sources = "".join(file.read_text() for file in LAYER.glob("*.cpp") if file != STUBS)
    implemented = set(re.findall(r"^\w[\w *]* (TFE?_\w+)\(", sources, re.MULTILINE))
    names, declared = exported(package), prototypes(package)
    (LAYER / "exports.txt").write_text("".join(f"{name}\n" for name in names))

    stubs = "".join(stub(name, *declared.get(name, ("", []))) for name in names if name not in implemented)
    STUBS.write_text(f"""// Written by tools/make_libtensorflow_exports.py.

#include "unimplemented.hpp"

#include <tensorflow/c/c_api_macros.h>

using namespace runnel::libtensorflow;

// clang-format off
extern "C" {{
{stubs}}}
// clang-format on
""")
    manual = ROOT / "docs/libtensorflow.md"
    listing = textwrap.fill(" ".join(sorted(implemented.intersection(names))), 120)
    manual.write_text(re.sub(r"(?s)```text\n.*?```", f"```text\n{listing}\n```", manual.read_text()))


if __name__ == "__main__":
    main()

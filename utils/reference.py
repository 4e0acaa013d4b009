#!/usr/bin/env python
"""Writes the manual's generated pages, or with --check fails if one is out of date."""

import re
import subprocess
import sys
from pathlib import Path

from cases import STATIC_OPERANDS

ROOT = Path(__file__).resolve().parent.parent
LLVM = Path("/usr/lib/llvm-22")
NOTICE = "<!-- Written by utils/reference.py. -->\n"


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def tablegen(generator: str, *files: str) -> str:
    includes = f"-I{ROOT}/include", f"-I{LLVM}/include"
    pages = [
        output_of(
            LLVM / "bin/mlir-tblgen", generator, *includes, ROOT / f"include/onnx-lite/{name}.td"
        )
        for name in files
    ]
    return re.sub(r"<!--.*?-->\n", "", "".join(pages))


def describe_ops(family: str) -> str:
    """Keeps each op's summary, syntax and description."""
    text = tablegen("-gen-op-doc", f"Dialect/{family}")
    text = re.sub(
        r"^(Traits|Interfaces|Effects):.*\n|^#### .*\n\n(?:[|<].*\n)+", "", text, flags=re.M
    )
    return re.sub(r" \(onnx_lite::\w+\)|Syntax:\n", "", text)


def operators() -> str:
    listed = ", ".join(STATIC_OPERANDS)
    return f"""# Operators

Each operator is supported from the opset in its row to the newest in onnx 1.24. `--custom-op` can
bind a function of yours to any that is not. [Contributing](contributing.md#adding-an-operator)
shows how to add one.

Any size may be open, except one that sets a result's rank where the file declares none, or a
filter's length. These operators have such an operand: {listed}.

{output_of("onnx-lite-translate", "--list-operators")}"""


def dialect() -> str:
    source = (ROOT / "include/onnx-lite/Dialect/OnnxLiteDialect.td").read_text()
    summary = re.sub(r"(?m)^ +", "", source.split("[{")[1].split("}]")[0])
    families = {
        "ElementwiseOps": "Elementwise ops",
        "TensorOps": "Tensor ops",
        "ProgramOps": "Calls",
        "BufferOps": "Buffers",
    }
    sections = [f"## {title}\n\n{describe_ops(family)}" for family, title in families.items()]
    types = tablegen("-gen-typedef-doc", "Dialect/OnnxLiteDialect")
    return f"# The onnx_lite dialect\n{summary}\n## Types\n\n{types}\n{''.join(sections)}"


def passes() -> str:
    stages = ("Transforms", "Conversion", "Codegen", "Driver")
    return "# Passes\n\n" + "".join(
        f"## {stage}\n\n{tablegen('-gen-pass-doc', f'{stage}/Passes')}\n" for stage in stages
    )


def main() -> int:
    for page in operators, dialect, passes:
        path = ROOT / f"docs/{page.__name__}.md"
        text = NOTICE + re.sub(r"\n{3,}", "\n\n", page()).strip() + "\n"
        if sys.argv[1:] != ["--check"]:
            path.write_text(text)
        elif path.read_text() != text:
            print(f"{path} is out of date; run utils/reference.py")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Runs the manual's examples, each page in a scratch folder that has the checkout's utils/."""

import re
import subprocess
import sys

import pytest

from support import ROOT

NAMES = ("c-api", "decoders", "getting-started", "python-api", "tools")
PAGES = ["README.md", *(f"docs/{name}.md" for name in NAMES)]


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, tmp_path):
    """A `c` block becomes main.c, for the `sh` blocks after it. Other kinds are only shown."""
    (tmp_path / "utils").symlink_to(ROOT / "utils")
    blocks = re.findall(r"^```(c|python|sh)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert blocks
    for language, code in blocks:
        file = tmp_path / f"main.{'py' if language == 'python' else language}"
        file.write_text(code)
        if language != "c":
            command = [sys.executable] if language == "python" else ["bash", "-euo", "pipefail"]
            subprocess.run([*command, file], cwd=tmp_path, check=True, timeout=300)

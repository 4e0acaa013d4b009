"""A change to the C interface comes with a new version, which loaders check."""

import hashlib
import re

from support import ROOT

DECLARATIONS = {2: "749376e1c0fe68ee", 3: "2eef81111f100657"}


def test_the_version_follows_the_declarations():
    text = (ROOT / "include/onnx-lite/Runtime/Interface.h").read_text()
    version = int(re.search(r"ONNX_LITE_INTERFACE_VERSION (\d+)", text)[1])
    code = re.sub(r"/\*.*?\*/|\s", "", text, flags=re.DOTALL)
    assert hashlib.sha256(code.encode()).hexdigest()[:16] == DECLARATIONS[version]

"""The stub of the generated module `sample`, as mypy reads it."""

import ast
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import sample

STUB = Path(sample.__file__).with_name("sample.pyi")
PROGRAM = """
from typing import assert_type

import numpy as np
import sample
from numpy.typing import NDArray


class Other:
    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


xs = np.zeros(3, np.float32)
assert_type(sample.split(xs, 1), tuple[NDArray[np.float32], tuple[float, NDArray[np.bool_]]])
assert_type(sample.axpy(np.float32(2), Other(), Other(), stream=1), Other)
assert_type(sample.drift(np.zeros(1, sample.Particle.dtype), (1, 2))[1], complex)
assert_type(sample.lambda_(sample.Names(1, 2, True)).from_, int)
assert_type(sample.tuple(), NDArray[np.int64])
sample.split([1.0], 1)  # wrong
sample.split(xs)  # wrong
sample.spin(1.5)  # wrong
"""


class Stub(unittest.TestCase):
    def test_mypy_accepts_the_stub_and_finds_just_the_wrong_calls(self) -> None:
        with tempfile.TemporaryDirectory(prefix="kiln-") as folder:
            command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", folder, "-c", PROGRAM]
            environment = os.environ | {"MYPYPATH": str(STUB.parent), "PYTHONPATH": ""}
            done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        wrong = [f"<string>:{number}" for number, line in enumerate(PROGRAM.splitlines(), 1) if "# wrong" in line]
        self.assertEqual(re.findall(r"(?m)^(.*): error", done.stdout), wrong, done.stdout + done.stderr)

    def test_it_has_the_modules_names(self) -> None:
        declared = {getattr(node, "name", "_") for node in ast.parse(STUB.read_text()).body}
        self.assertEqual(*({name for name in names if name[0] != "_"} for names in [declared, dir(sample)]))


if __name__ == "__main__":
    unittest.main(verbosity=2)

"""Builds examples/python outside the checkout, as docs/python.md says, and runs that page's examples."""

import os
import re
import shutil
import unittest
from pathlib import Path

from test_packaging import CHECKOUT, JOBS, Consumer

EXAMPLE = CHECKOUT / "examples/python"
PAGE = CHECKOUT / "docs/python.md"
TOOLS = CHECKOUT / ".cache/venv/bin"
SYSTEM_PYTHON = "/usr/bin/python3"  # It has the system's NumPy, so the test downloads nothing.


def block(language: str) -> str:
    (text,) = re.findall(rf"```{language}\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    return text


class Python(Consumer):
    def setUp(self) -> None:
        super().setUp()
        self.project = shutil.copytree(EXAMPLE, self.folder / "example")

    def test_the_page_shows_the_examples_files(self) -> None:
        self.assertIn(block("cpp"), (EXAMPLE / "kernels.cpp").read_text())
        self.assertIn(block("cmake"), (EXAMPLE / "CMakeLists.txt").read_text())

    @unittest.skipUnless((TOOLS / "auditwheel").exists(), "it needs ./dev setup test")
    def test_the_wheel_runs_where_there_is_no_kiln(self) -> None:
        prefix = self.install_and_move()
        _installs_tools, *commands = block("sh").splitlines()
        self.environment["PIP_DISABLE_PIP_VERSION_CHECK"] = "1"
        self.output_of("bash", "-ec", "\n".join(commands), PATH=f"{TOOLS}:{os.environ['PATH']}")
        (built,) = self.project.glob("wheelhouse/*-abi3-manylinux*.whl")
        wheel = shutil.move(built, self.folder)
        shutil.rmtree(prefix)
        shutil.rmtree(self.project)

        self.project = self.folder / "a user"
        self.project.mkdir()
        self.output_of(SYSTEM_PYTHON, "-m", "venv", "--system-site-packages", "fresh")
        python = self.project / "fresh/bin/python"
        self.output_of(python, "-m", "pip", "install", "--no-index", wheel)
        self.environment = {"PATH": "", "OMP_NUM_THREADS": "2"}
        report = self.output_of(python, "-m", "doctest", "-v", "-o", "ELLIPSIS", PAGE)
        self.assertIn(f"\n{PAGE.read_text(encoding='utf-8').count('>>> ')} passed", report)

        user = shutil.copy(Path(__file__).with_name("wheel_user.py"), self.project)
        loaded = self.output_of(python, user).splitlines()
        carried = [re.sub(r".*/signals\.libs/lib(.*)-\w+\.so.*", r"\1", path) for path in loaded if "/fresh/" in path]
        self.assertEqual(carried, ["fmt", "gomp", "kiln-core", "kiln-runtime", "xxhash"], loaded)

        program = "import numpy, signals; reveal_type(signals.peaks(numpy.zeros(1, numpy.float32), 1)[1])"
        # mypy needs a current NumPy, so it gets only this package from the fresh environment.
        shutil.copytree(next(self.project.glob("fresh/lib/*/site-packages/signals")), self.project / "signals")
        self.assertRegex(self.output_of(TOOLS / "mypy", "--strict", "-c", program), r'type is "(builtins\.)?float"')

    def test_cmake_builds_the_module_and_its_stub(self) -> None:
        options = [f"-DCMAKE_PREFIX_PATH={self.install_and_move()}", f"-DPython_EXECUTABLE={SYSTEM_PYTHON}"]
        build = self.folder / "a build"
        self.output_of("cmake", "-B", build, "-G", "Ninja", *options)
        self.output_of("ninja", "-C", build, "-j", JOBS)
        program = "import numpy, _kernels; print(_kernels.row_norms(numpy.array([[3.0, 4.0]])))"
        self.assertEqual(self.output_of(SYSTEM_PYTHON, "-c", program, PYTHONPATH=str(build)), "[5.]\n")
        self.assertIn("def row_norms(", (build / "_kernels.pyi").read_text())


if __name__ == "__main__":
    unittest.main(verbosity=2)

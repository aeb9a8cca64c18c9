"""What `./dev` installs and configures. Stand-ins for dpkg-query and ninja keep it from installing or building."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

DEV = Path(__file__).resolve().parents[2] / "dev"
STAND_INS = {
    "dpkg-query": 'echo "$3" >>"$ASKED"; echo installed',
    "ninja": 'case "$*" in *" -j "*) exit 42 ;; *) exec "$REAL_NINJA" "$@" ;; esac',
}


class Dev(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="kiln-")))
        self.build = self.folder / "a build"
        for name, script in STAND_INS.items():
            (self.folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.folder / name).chmod(0o755)

    def packages_for(self, *command: str) -> set[str]:
        """Runs the command up to its build."""
        asked = self.folder / "asked"
        asked.write_text("")
        environment = os.environ | {
            "PATH": f"{self.folder}:{os.environ['PATH']}",
            "KILN_BUILD": str(self.build),
            "ASKED": str(asked),
            "REAL_NINJA": str(shutil.which("ninja")),
        }
        done = subprocess.run([DEV, *command], env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 42, done.stdout + done.stderr)
        return set(asked.read_text().split())

    def facts(self, kind: str) -> dict[str, object]:
        text = (self.build / "meson-info" / f"intro-{kind}.json").read_text()
        return {each["name"]: each.get("value") for each in json.loads(text)}

    def test_a_folder_gains_what_each_command_needs_and_keeps_it(self) -> None:
        for_demo = self.packages_for("demo")
        self.assertFalse(for_demo & {"libopenmpi-dev", "libeigen3-dev", "libopenblas-dev", "libstb-dev"})
        self.assertFalse(self.facts("dependencies").keys() & {"eigen3", "stb", "libexif", "python3"})
        self.assertIn("demo", self.facts("targets"))
        self.assertEqual(self.facts("buildoptions")["optimization"], "1")

        for_example = self.packages_for("example", "canny")
        self.assertIn("canny", self.facts("targets"))
        self.assertNotIn("eigen3", self.facts("dependencies"))

        self.assertTrue(for_demo < for_example < self.packages_for("fuzz"))
        self.packages_for("demo")
        self.assertLessEqual({"demo", "canny", "language-tests"}, self.facts("targets").keys())
        self.assertEqual(self.facts("buildoptions")["optimization"], "2")


if __name__ == "__main__":
    unittest.main(verbosity=2)

"""The generator as a command, and the examples that embed kernels. KILN_BUILD is the build folder."""

import csv
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
BUILD = Path(os.environ["KILN_BUILD"])
CHECK_SYNTAX = ["g++", "-std=c++20", "-fsyntax-only", "-fno-diagnostics-show-caret", f"-I{CHECKOUT / 'include'}"]
OUTPUTS = ["--header", "out.hpp", "--source", "out.cpp"]


class Commands(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="kiln-")))

    def start(self, *command: str | Path, status: int = 0, **environment: str) -> str:
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | environment, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr


class Generator(Commands):
    maker = BUILD / "tests/embedding/second-generator"

    def test_each_bad_manifest_fails_to_compile_with_its_sentence(self) -> None:
        errors = self.start(*CHECK_SYNTAX, "-DMUST_NOT_COMPILE", HERE / "refused.cpp", status=1)
        expected = [
            "an entry's name must be an identifier",
            "a manifest's name must be an identifier",
            "an entry's name is repeated",
            "these sizes have the wrong rank",
            "the sizes must have one entry for each array parameter",
            "an extent must be 0 or more",
            "an earlier variant already takes these sizes",
        ]
        sentences = re.findall(r'"kiln: (.*)"', errors.replace("\\'", "'"))
        self.assertEqual([found[: len(start)] for found, start in zip(sentences, expected, strict=True)], expected)

    def test_shapes_that_disagree_fail_with_the_users_line_and_write_nothing(self) -> None:
        lines = (HERE / "refused.cpp").read_text().splitlines()
        line = next(number for number, text in enumerate(lines, 1) if "xs + ys" in text)
        error = self.start(BUILD / "tests/embedding/refused-generator", *OUTPUTS, status=1)
        self.assertRegex(error, rf"refused\.cpp:{line}: .*\[3\] and \[4\].*\n.*lib::add")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_without_nvrtc_it_builds_for_the_cpu_unless_an_arch_is_named(self) -> None:
        missing = str(self.folder / "libnvrtc.so")
        self.assertIn("for the CPU alone", self.start(self.maker, *OUTPUTS, KILN_NVRTC=missing))
        self.assertIn("NVRTC", self.start(self.maker, *OUTPUTS, "--arch", "sm_90", status=1, KILN_NVRTC=missing))

    def test_it_embeds_machine_code_for_each_arch_and_ptx_for_the_oldest(self) -> None:
        if "for the CPU alone" in self.start(BUILD / "tests/embedding/refused-generator", *OUTPUTS, status=1):
            self.skipTest("it needs NVRTC")
        self.start(self.maker, *OUTPUTS, "--arch", "sm_90,sm_80")
        text = (self.folder / "out.cpp").read_text().replace('"\n"', "")
        self.assertEqual(set(re.findall(r"-arch (sm_\d+)", text)), {"sm_80", "sm_90"})
        self.assertEqual(set(re.findall(r"\.target (sm_\d+)", text)), {"sm_80"})
        self.assertIn("knows only", self.start(self.maker, *OUTPUTS, "--arch", "sm_9", status=1))

    def test_a_python_module_needs_a_name_that_can_be_imported(self) -> None:
        for name in ["a.py", ".pyi", "two words.pyi", "1st.pyi", "lambda.pyi", "__init__.pyi", 'a");b.pyi']:
            self.assertIn("needs MODULE.pyi", self.start(self.maker, *OUTPUTS, "--python", name, status=1))
        self.assertIn("--header is required", self.start(self.maker, "--source", "out.cpp", status=106))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_two_entries_cannot_have_one_name_in_python(self) -> None:
        maker = BUILD / "tests/embedding/python/clashing-generator"
        error = self.start(maker, *OUTPUTS, "--cpu-only", "--python", "out.pyi", status=1)
        self.assertIn("the Python name pass_ would stand for two things", error)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_output_in_another_format_does_not_compile(self) -> None:
        source = (BUILD / "tests/embedding/second.kiln.cpp").read_text()
        (self.folder / "old.cpp").write_text(re.sub(r"embedding_format == \d+", "embedding_format == 0", source))
        self.assertIn("incompatible version of kiln", self.start(*CHECK_SYNTAX, "old.cpp", status=1))


class OtherLanguages(Commands):
    def test_c(self) -> None:
        self.assertEqual(self.start(BUILD / "examples/embedding/from_c", PATH=""), "3\n7.5\n2\n")

    def test_python(self) -> None:
        script = CHECKOUT / "examples/embedding/from_python.py"
        output = self.start(sys.executable, script, BUILD / "examples/embedding/libsignals.so")
        self.assertEqual(output, "[ 5. 13. 17.]\n")


class Demo(Commands):
    demo = BUILD / "examples/demo/demo"

    def price(self, text: str, status: int = 0) -> str:
        (self.folder / "in.csv").write_text(text, encoding="utf-8")
        return self.start(self.demo, "in.csv", "--rate", "0.05", "--volatility", "0.2", status=status)

    def test_the_three_ways_agree_on_made_up_rows(self) -> None:
        self.assertIn("The three ways agree", self.start(self.demo, "--rows", "3000"))

    def test_a_spreadsheets_file_gives_the_textbook_prices(self) -> None:
        self.price('\ufeffName,Years, "Spot",Strike\r\n\r\n"a, b",1,"100",1e2\r\n,,,\r\n')
        (row,) = csv.DictReader((self.folder / "prices.csv").read_text().splitlines())
        self.assertAlmostEqual(float(row["call"]), 10.4506, places=3)
        self.assertAlmostEqual(float(row["put"]), 5.5735, places=3)

    def test_a_bad_row_names_its_line(self) -> None:
        for row in ["1,,1", '"1,250",1,1', "1,1,-1", "nan,1,1", "1,1", "1,1,1,1"]:
            self.assertIn("line 4", self.price(f"spot,strike,years\n1,1,1\n\n{row}\n", status=1), row)


if __name__ == "__main__":
    unittest.main(verbosity=2)

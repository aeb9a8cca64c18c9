"""Starts a bundle's `run` on stand-in programs, which pass, fail, crash and hang on demand."""

import json
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import gather

HERE = Path(__file__).resolve().parent

# A stand-in for a Boost.Test program, in which each case does what its name says.
SUITE = """
case ${1#--run_test=} in
  */passes) ;;
  */fails) echo 'error: 1 != 2' && exit 201 ;;
  */crashes) kill -KILL $$ ;;
  */hangs) sleep 600 & echo $! >child.new && mv child.new child && wait ;;
  */skips) echo 'Test case "s/skips" is skipped because precondition failed: it needs a real GPU' ;;
  */large) [ "$KILN_TEST_LARGE$GIVEN" = 1yes ] ;;
  */left) touch left && until [ -e right ]; do sleep 0.1; done ;;
  */right) touch right && until [ -e left ]; do sleep 0.1; done ;;
esac
"""


def has_ended(process: int) -> bool:
    try:
        return ") Z " in Path(f"/proc/{process}/stat").read_text(encoding="utf-8")
    except (FileNotFoundError, ProcessLookupError):
        return True


class Runner(unittest.TestCase):
    def setUp(self) -> None:
        self.bundle = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a bundle ")))
        shutil.copytree(HERE, self.bundle / "tests/bundle")
        shutil.copy(HERE / "run.sh", self.bundle / "run")
        self.script("specialise/doctor/kiln-doctor", "echo there is no usable GPU; exit 1")
        self.script("suite", SUITE)
        self.script("skipper", "exit 77")
        self.script("tests/fuzz/fuzz", 'echo "$@" >>fuzzed; [ "$2" != 32 ]')
        cases = [f"s/{name}" for name in ("hangs", "crashes", "fails", "skips", "passes")]
        programs = {"suite": cases, "skipper": [], "missing": []}
        entries = [{"name": name, "command": [f"./{name}"], "cases": cases} for name, cases in programs.items()]
        entries.append({"name": "cuda", "command": ["./suite"], "cases": ["t/left", "t/right", "u/large"]})
        manifest = json.dumps([entry | {"environment": {"GIVEN": "yes"}} for entry in entries])
        (self.bundle / "tests.json").write_text(manifest, encoding="utf-8")

    def script(self, name: str, text: str) -> None:
        path = self.bundle / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n", encoding="utf-8")
        path.chmod(0o755)

    def read(self, name: str) -> str:
        return (self.bundle / name).read_text(encoding="utf-8")

    def start(self, *words: str) -> subprocess.Popen[str]:
        environment = os.environ | {"PATH": f"{self.bundle}/bin:{os.environ['PATH']}", "KILN_TEST_LARGE": ""}
        command = [str(self.bundle / "run"), *words]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def finish(self, process: subprocess.Popen[str], status: int) -> str:
        printed = process.communicate(timeout=120)[0]
        self.assertEqual(process.returncode, status, printed)
        return printed

    def output(self, *words: str, status: int) -> str:
        return self.finish(self.start(*words), status)

    def assert_child_ends(self) -> None:
        deadline = time.monotonic() + 30
        while not has_ended(int(self.read("child"))):
            self.assertLess(time.monotonic(), deadline, "the child of the case that hung is still running")
            time.sleep(0.05)

    def test_it_survives_each_kind_of_failure(self) -> None:
        printed = self.output("test", "suite", "skipper", "missing", "--jobs", "1", "--limit", "3", status=1)
        for line in (
            "failed: suite: s/hangs (took over 3 s)",
            "failed: suite: s/crashes (crashed (Killed))",
            "failed: suite: s/fails (status 201)",
            "failed: missing (cannot start: No such file or directory)",
            "skipped: suite: s/skips (it needs a real GPU)",
            "skipped: skipper",
            "    error: 1 != 2",
        ):
            self.assertIn(line, printed.splitlines())
        self.assertRegex(printed, r"\nsuite +1 +3 +1 +0 +\d+\nall +1 +4 +2 +0 +\d+\nThe CUDA target is the EMULATOR")
        self.assertIn("error: 1 != 2", self.read("test.log"))
        self.assert_child_ends()

    def test_cases_run_side_by_side(self) -> None:
        # Each of the two waits for the other.
        self.assertRegex(self.output("test", "cuda/t", "--jobs", "2", "--limit", "60", status=0), r"\nall +2 +0 +0 +0")

    def test_large_runs_only_when_asked(self) -> None:
        self.output("test", "cuda/u/large", status=1)
        self.output("test", "--large", "cuda/u/large", status=0)

    def test_what_the_budget_cuts_off_has_not_passed(self) -> None:
        self.assertRegex(self.output("test", "suite", "--jobs", "1", "--budget", "1", status=1), r"\nall +0 +0 +0 +5")

    def test_a_signal_still_gives_the_table(self) -> None:
        process = self.start("test", "suite", "--jobs", "1")
        while not (self.bundle / "child").exists() and process.poll() is None:
            time.sleep(0.05)
        process.terminate()
        self.assertRegex(self.finish(process, status=143), r"\nall +0 +0 +0 +5")
        self.assert_child_ends()

    def test_each_seed_is_tried_once(self) -> None:
        printed = self.output("fuzz", "--first", "10", "--count", "40", "--target", "cuda", status=1)
        parts = [
            f"--first {first} --count {count} --target cuda" for first, count in ((10, 6), (16, 16), (32, 16), (48, 2))
        ]
        self.assertEqual(sorted(self.read("fuzzed").splitlines()), parts)
        self.assertIn("failed: random_programs: seeds 32 to 47", printed)

    def test_the_sanitizer_needs_a_gpu_and_runs_three_tools(self) -> None:
        self.assertIn("needs a GPU, but there is no usable GPU", self.output("sanitize", status=1))
        self.script("specialise/doctor/kiln-doctor", "echo 0: A stand-in")
        self.script("bin/compute-sanitizer", '[ "$2" != racecheck ]')
        printed = self.output("sanitize", status=1)
        self.assertRegex(printed, r"cuda under memcheck +3 +0 .*\n.* racecheck +0 +3 .*\n.* synccheck +3 +0 ")
        self.assertTrue(printed.endswith("The CUDA target is GPU 0: A stand-in.\n"))

    def test_an_unknown_name_is_refused(self) -> None:
        self.assertIn("The programs are: suite, skipper", self.output("test", "suit", status=1))
        self.assertIn("run sanitize", self.output("tset", status=2))


class Unpacking(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a bundle ")))
        self.bundle, self.unpacked = self.folder / "bundle", self.folder / "bundle-unpacked"

    def pack(self, word: str) -> None:
        script = self.folder / "contents/run"
        script.parent.mkdir(exist_ok=True)
        script.write_text(f'#!/bin/sh\necho {word} "$1"\n', encoding="utf-8")
        script.chmod(0o755)
        shutil.rmtree(self.bundle, ignore_errors=True)
        gather.pack(script.parent, self.bundle)

    def printed(self) -> str:
        done = subprocess.run([self.bundle / "run", "a b"], capture_output=True, text=True, timeout=120)
        return done.stdout + done.stderr

    def test_each_archive_is_unpacked_once_and_outside_the_bundle(self) -> None:
        self.pack("first")
        self.assertEqual(self.printed(), "first a b\n")
        (self.unpacked / "test.log").touch()
        self.assertEqual(self.printed(), "first a b\n")
        self.assertTrue((self.unpacked / "test.log").exists())
        self.assertEqual({file.name for file in self.bundle.iterdir()}, {"run", gather.ARCHIVE})
        self.pack("second")
        self.assertEqual(self.printed(), "second a b\n")

    def test_another_folder_of_that_name_is_left_alone(self) -> None:
        self.pack("first")
        self.unpacked.mkdir()
        (self.unpacked / "notes").touch()
        self.assertIn("move it away first", self.printed())
        self.assertTrue((self.unpacked / "notes").exists())


if __name__ == "__main__":
    unittest.main(verbosity=2)

"""Reads what kiln-doctor reports on a sound machine, on a broken one, and in the emulator.

usage: reports.py KILN_DOCTOR TROUBLED_DOCTOR
"""

import os
import re
import subprocess
import sys
import unittest

DOCTOR, TROUBLED = sys.argv[1:]
# Tests share the machine, so only those that are about time have short limits.
PATIENT = ("--seconds", "800", "--limit", "400")


class Reports(unittest.TestCase):
    def report(self, *command: str, status: int, **variables: str) -> str:
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def test_without_a_gpu_every_shape_is_right_on_the_cpu(self) -> None:
        report = self.report(DOCTOR, *PATIENT, "--no-timing", status=0, CUDA_VISIBLE_DEVICES="")
        self.assertRegex(report, r"(?m)^GPU +none: there is no usable GPU: .")
        self.assertRegex(report, r"(?m)^C\+\+ compiler +/.*, version .*\d+\.\d+")
        self.assertRegex(report, r"(?m)^BLAS +matmul is right")
        self.assertEqual(len(re.findall(r"(?m)^\w+/\w+ +right$", report)), 18)
        self.assertTrue(report.endswith("\n0 failed.\n"))
        self.report(DOCTOR, "--list-gpus", status=1, CUDA_VISIBLE_DEVICES="")
        self.assertRegex(self.report(DOCTOR, "--target", "cuda", status=1, CUDA_VISIBLE_DEVICES=""), "GPU +FAILED")

    def test_only_real_devices_are_timed(self) -> None:
        report = self.report(TROUBLED, *PATIENT, "map/flat", status=0, KILN_OPENBLAS="none", KILN_CUBLAS="none")
        before, on_cpu = report.split("\nOn the CPU\n")
        self.assertIn("EMULATED", before)
        self.assertRegex(before, r"(?s)In the emulator.*map/flat +right\n")
        self.assertNotRegex(before, "GB/s|On GPU")
        self.assertRegex(on_cpu, r"map/flat +right +\d+\.\d GB/s +\d+\.\d\d of the copy")
        self.assertIn("without OpenBLAS", on_cpu)

    def test_a_failing_shape_spoils_no_other(self) -> None:
        shapes = ("trouble/wrong", "trouble/throws", "trouble/crashes", "trouble/exits", "map/flat")
        report = self.report(TROUBLED, *PATIENT, "--target", "cpu", "--no-timing", *shapes, status=1)
        self.assertRegex(report, "wrong +FAILED: it differs from the interpreter: .*-1")
        self.assertRegex(report, "throws +FAILED: out of order")
        self.assertRegex(report, r"crashes +FAILED: it crashed \(Killed\)")
        self.assertRegex(report, "exits +FAILED: it ended with status 7")
        self.assertRegex(report, "map/flat +right\n\n4 failed")

    def test_a_hang_ends_at_either_limit(self) -> None:
        hang = (TROUBLED, "--target", "cpu", "--no-timing", "trouble/hangs")
        self.assertRegex(self.report(*hang, "--limit", "2", status=1), "hangs +FAILED: it gave no answer within 2 s")
        self.assertRegex(self.report(*hang, "--seconds", "2", status=1), "(?s)hangs +out of time.*left out")

    def test_a_missing_compiler_is_named(self) -> None:
        report = self.report(DOCTOR, "--target", "cpu", "map/flat", status=1, KILN_CXX="/no/such/compiler")
        self.assertRegex(report, r'C\+\+ compiler +FAILED: KILN_CXX is "/no/such/compiler"')
        self.assertRegex(report, "map/flat +FAILED")

    def test_an_unknown_shape_is_refused(self) -> None:
        self.assertIn("fold/columns", self.report(DOCTOR, "fodl", status=1))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)

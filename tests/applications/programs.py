"""Runs each application as a user would: on good files, on the same files saved otherwise, and on bad ones."""

import csv
import math
import struct
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path

PROGRAMS = {Path(word).name: Path(word).resolve() for word in sys.argv[1:]}
SAMPLES = Path(__file__).resolve().parent / "data"
GENERAL = "%%MatrixMarket matrix coordinate real general\n"
SYMMETRIC = "%%MatrixMarket matrix coordinate real symmetric\n"


def rgba_png(rows: list[bytes]) -> bytes:
    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", len(rows[0]) // 4, len(rows), 8, 6, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def numbers(table: str) -> list[list[float]]:
    return [[float(cell) for cell in row] for row in list(csv.reader(table.splitlines()))[1:]]


class Applications(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name: str, contents: str | bytes) -> str:
        (self.folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def read(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")

    def png_size(self, name: str) -> tuple[int, ...]:
        return struct.unpack(">II", (self.folder / name).read_bytes()[16:24])

    def start(self, name: str, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        command = [PROGRAMS[name], *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=300, check=False)

    def output(self, name: str, *arguments: str | Path) -> str:
        done = self.start(name, *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def refuses(self, cause: str, name: str, *arguments: str | Path) -> None:
        done = self.start(name, *arguments)
        self.assertGreater(done.returncode, 0, cause)
        self.assertIn(cause, done.stderr)

    def test_help(self) -> None:
        for name in PROGRAMS:
            self.assertIn("--output", self.output(name, "--help"))

    def test_canny(self) -> None:
        # Only the alpha channel tells the halves apart.
        picture = self.write("in.png", rgba_png([b"\0\0\0\xff" * 8 + b"\0\0\0\0" * 8] * 10))
        self.assertIn("10 of 160 pixels", self.output("canny", picture))
        self.assertEqual(self.png_size("edges.png"), (16, 10))
        self.refuses("would replace the input", "canny", picture, "-o", f"./{picture}")
        self.refuses("no folder", "canny", picture, "-o", "missing/edges.png")
        self.refuses("No space left", "canny", picture, "-o", "/dev/full")
        self.refuses("as a PNG or JPEG", "canny", SAMPLES / "web.mtx")

    def test_pictures(self) -> None:
        self.output("mandelbrot", "--width", "12", "--height", "7")
        self.assertEqual(self.png_size("mandelbrot.png"), (12, 7))
        self.refuses("not a number from", "mandelbrot", "--span", "nan")
        self.output("fluids", "--size", "9", "--frames", "2", "--steps", "2")
        self.assertEqual(self.png_size("fluid-0002.png"), (9, 9))

    def test_pagerank(self) -> None:
        printed = self.output("pagerank", SAMPLES / "star.mtx", "--damping", "0.5", "--top", "1")
        self.assertEqual(printed.split(), ["4", "pages,", "6", "links", "page", "rank", "1", "0.416667"])
        upper = "%%MatrixMarket MATRIX Coordinate Pattern Symmetric\r\n%\r\n\r\n4 4 3\r\n1\t2\r\n 1 3 \r\n1 4"
        self.assertEqual(self.output("pagerank", self.write("a.mtx", upper), "--damping", "0.5", "--top", "1"), printed)
        self.assertIn("0.5", self.output("pagerank", self.write("a.mtx", GENERAL + "2 2 0\n")))

    def test_conjugate_gradients(self) -> None:
        self.output("conjugate_gradients", SAMPLES / "chain.mtx", "-b", self.write("b.csv", "b\n0.5\n3\n0.75\n13\n"))
        self.assertEqual([round(x, 8) for [x] in numbers(self.read("solution.csv"))], [1, 2, 3, 4])
        self.assertIn("Laplacian", self.output("conjugate_gradients", SAMPLES / "star.mtx"))
        self.refuses("0 in row 2", "conjugate_gradients", self.write("a.mtx", GENERAL + "2 2 1\n1 1 3\n"))

    def test_bad_matrices(self) -> None:
        for cause, text in {
            "must start with": "2 2 1\n2 1 1\n",
            "is complex": GENERAL.replace("real", "complex") + "1 1 1\n1 1 1 0\n",
            "square": GENERAL + "2 3 1\n1 1 1\n",
            'line 3: "1 1 2,5"': GENERAL + "2 2 1\n1 1 2,5\n",
            'must be "row column value"': GENERAL + "2 2 1\n1 1\n",
            "count from 1": GENERAL + "2 2 1\n0 1 1\n",
            "announces 1 entries, but has 2": GENERAL + "2 2 1\n1 1 1\n2 2 1\n",
            "other triangle": SYMMETRIC + "2 2 2\n2 1 1\n1 2 1\n",
        }.items():
            self.refuses(cause, "pagerank", self.write("a.mtx", text))

    def test_nbody(self) -> None:
        alone = self.write("one.csv", "name,x,y,z,vx,vy,vz,mass\nSun,1,2,3,4,0,-2,5\n")
        self.assertIn("energy from 50 to 50", self.output("nbody", alone, "--steps", "2", "--time", "0.25"))
        self.assertEqual(numbers(self.read("bodies.csv")), [[5, 3, 2, 2, 4, 0, -2]])

    def test_american_options(self) -> None:
        table = self.write("options.csv", "spot,strike,years\n100,100,1\n")
        [[*_, call]] = numbers(self.output("american_options", table, "--call", "--rate", "0"))
        # Without dividends a call is never exercised early, so Black and Scholes give its price.
        self.assertAlmostEqual(call, 100 * math.erf(0.15 / math.sqrt(2)), delta=0.005)
        self.refuses("line 2: spot", "american_options", self.write("bad.csv", "spot,strike,years\n1,1,0\n"))

    def test_kmeans(self) -> None:
        plain = "x,y\n0,1\n2,1\n100,5\n"
        untidy = '\ufeff"X", y ,note\r\n0,+1,"a, b"\r\n,,\r\n"2",1e0,\r\n100,5,c'
        for text in (plain, untidy, "\n" + plain.replace(",", ";"), plain.replace(",", "\t")):
            centres = self.output("kmeans", "--columns", "x,y", self.write("points.csv", text), "-k", "2")
            self.assertEqual(sorted(numbers(centres)), [[1, 1], [100, 5]])

    def test_bad_tables(self) -> None:
        for cause, text in {
            "is empty": "",
            "no rows": "x,y\n",
            '"1" is not a name': "1,2\n3,4\n",
            "CR alone": "x,y\r1,2\r",
            '"x" has "1,5"': "x;y\n1,5;2\n",
            'line 3: the column "y" has ""': "x,y\n1,2\n3,\n",
            'has "1,250"': 'x,y\n"1,250",2\n',
            "3 cells": "x,y\n1,250,2\n",
            "not closed": 'x,y\n"1,2\n',
            "2 columns have": "x,X\n1,2\n",
        }.items():
            self.refuses(cause, "kmeans", self.write("points.csv", text))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])

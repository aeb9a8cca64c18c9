"""Runs each application as a user would: on good files, on the same files saved otherwise, and on bad ones.

usage: programs.py FOLDER_OF_SAMPLES PROGRAM...
"""

import csv
import gzip
import math
import struct
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path

PROGRAMS = {Path(word).name: Path(word).resolve() for word in sys.argv[2:]}
SAMPLES = Path(sys.argv[1]).resolve()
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

    def start(self, name: str, *arguments: str | Path, piped: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = [PROGRAMS[name], *arguments]
        return subprocess.run(command, cwd=self.folder, input=piped, capture_output=True, timeout=300, check=False)

    def output(self, name: str, *arguments: str | Path, piped: bytes = b"") -> str:
        done = self.start(name, *arguments, piped=piped)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.decode()

    def centres(self, table: str | bytes, *options: str) -> list[list[float]]:
        """With as many clusters as points, the centres are the points as they were read."""
        return sorted(numbers(self.output("kmeans", *options, self.write("points.csv", table), "-k", "2")))

    def refuses(self, cause: str, name: str, *arguments: str | Path) -> None:
        done = self.start(name, *arguments)
        self.assertGreater(done.returncode, 0, cause)
        self.assertIn(cause, done.stderr.decode())

    def test_help(self) -> None:
        for name in PROGRAMS:
            self.assertIn("--output", self.output(name, "--help"))

    def test_greeks(self) -> None:
        [header, first, *_, last] = self.output("greeks", "--paths", "2000", "--picture", "g.png").splitlines()
        self.assertEqual(header, "spot,price,delta,gamma,vega,theta,rho,dual_delta")
        self.assertLess(float(first.split(",")[2]), 0.05)
        self.assertGreater(float(last.split(",")[2]), 0.9)
        self.assertEqual(len(self.png_size("g.png")), 2)

    def test_heat_source(self) -> None:
        self.assertIn("of the blurred", self.output("heat_source", "--size", "32", "--steps", "5", "--rounds", "9"))
        self.assertEqual(self.png_size("heat_source.png"), (3 * 32, 32))

    def test_classifier(self) -> None:
        def save(name: str, kind: str, shape: tuple[int, ...], values: list[float], by_column: bool = False) -> str:
            header = repr({"descr": kind, "fortran_order": by_column, "shape": shape}).ljust(117).encode() + b"\n"
            code = {"f4": "f", "f8": "d", "i8": "q", "u1": "B"}[kind[1:]]
            body = struct.pack(f"{kind[0].replace('|', '<')}{len(values)}{code}", *values)
            return self.write(name, b"\x93NUMPY\x01\0" + struct.pack("<H", len(header)) + header + body)

        quick = "--steps", "60", "--hidden", "4"
        points = save("x.npy", "<f4", (4, 2), [0, 7, 1, 7, 200, 7, 201, 7])
        labels = save("y.npy", "<i8", (4,), [0, 0, 1, 1])
        learnt = self.output("classifier", points, labels, *quick)
        self.assertIn("100.0% of 4", learnt)
        by_column = save("columns.npy", ">f8", (4, 2), [0, 1, 200, 201, 7, 7, 7, 7], by_column=True)
        self.assertEqual(self.output("classifier", by_column, save("b.npy", "|u1", (4,), [0, 0, 1, 1]), *quick), learnt)
        self.assertEqual(len(self.png_size("loss.png")), 2)
        self.refuses("needs its labels", "classifier", points)
        self.refuses("3 labels", "classifier", points, save("few.npy", "<i8", (3,), [0, 1, 0]))
        self.refuses("row 1 has the label -1", "classifier", points, save("z.npy", "<i8", (4,), [0, -1, 0, 1]))
        self.refuses("row 0", "classifier", save("nan.npy", "<f4", (4, 1), [math.nan, 1, 2, 3]), labels)
        self.refuses("y.npy", "classifier", labels, labels)

    def test_canny(self) -> None:
        # Only the alpha channel tells the halves apart.
        picture = self.write("in.png", rgba_png([b"\0\0\0\xff" * 8 + b"\0\0\0\0" * 8] * 10))
        self.assertIn("10 of 160 pixels", self.output("canny", picture))
        self.assertEqual(self.png_size("edges.png"), (16, 10))
        self.assertIn("10 of 160", self.output("canny", "/dev/stdin", piped=(self.folder / picture).read_bytes()))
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

    def test_a_matrix_saved_in_other_ways(self) -> None:
        clean = (SAMPLES / "web.mtx").read_text(encoding="utf-8")
        expected = self.output("pagerank", SAMPLES / "web.mtx")
        self.assertEqual(self.output("pagerank", "/dev/stdin", piped=clean.encode()), expected)
        for text in (
            "\ufeff" + clean,
            "\n" + clean.replace("\n", "\r"),
            clean.replace("\n", "\n% " + "words " * 200 + "\n", 1),
            clean.replace("\n", "\n%" + " " * 1100 + "5 5 1\n", 1),
            clean.replace("\n", "\n  % " + "1 " * 600 + "\n"),
        ):
            self.assertEqual(self.output("pagerank", self.write("a.mtx", text)), expected, text[:80])

    def test_repeated_and_mirrored_entries(self) -> None:
        # Both are [[2, 1], [1, 3]], and b is all ones.
        for text in (
            SYMMETRIC + "2 2 4\n2 2 3\n1 1 1.5\n1 2 1\n1 1 .5\n",
            GENERAL + "2 2 4\n1 1 2\n1 2 1\n2 1 1\n2 2 3",
        ):
            self.output("conjugate_gradients", self.write("a.mtx", text))
            self.assertEqual([round(x, 8) for [x] in numbers(self.read("solution.csv"))], [0.4, 0.2])
        skew = SYMMETRIC.replace("symmetric", "skew-symmetric") + "2 2 1\n2 1 1\n"
        self.assertIn("2 links", self.output("pagerank", self.write("a.mtx", skew)))
        self.refuses("not symmetric", "conjugate_gradients", "a.mtx")
        self.assertIn("0 links", self.output("pagerank", self.write("a.mtx", GENERAL + "2 2 2\n2 1 1\n2 1 -1\n")))

    def test_conjugate_gradients(self) -> None:
        self.output("conjugate_gradients", SAMPLES / "chain.mtx", "-b", self.write("b.csv", "b\n0.5\n3\n0.75\n13\n"))
        self.assertEqual([round(x, 8) for [x] in numbers(self.read("solution.csv"))], [1, 2, 3, 4])
        self.assertIn("Laplacian", self.output("conjugate_gradients", SAMPLES / "star.mtx"))
        self.refuses("0 in row 2", "conjugate_gradients", self.write("a.mtx", GENERAL + "2 2 1\n1 1 3\n"))

    def test_bad_matrices(self) -> None:
        texts: dict[str, str | bytes] = {
            "must start with": "2 2 1\n2 1 1\n",
            "is complex": GENERAL.replace("real", "complex") + "1 1 1\n1 1 1 0\n",
            "is array": GENERAL.replace("coordinate", "array") + "1 1\n1\n",
            "is symetric": GENERAL.replace("general", "symetric") + "1 1 0\n",
            "UTF-16": (GENERAL + "1 1 0\n").encode("utf-16"),
            "compressed": gzip.compress((GENERAL + "1 1 0\n").encode(), mtime=0),
            "on the diagonal": GENERAL.replace("general", "skew-symmetric") + "1 1 1\n1 1 1\n",
            "square": GENERAL + "2 3 1\n1 1 1\n",
            'line 3: "1 1 2,5"': GENERAL + "2 2 1\n1 1 2,5\n",
            'must be "row column value"': GENERAL + "2 2 1\n1 1\n",
            "count from 1": GENERAL + "2 2 1\n0 1 1\n",
            "announces 1 entries, but has 2": GENERAL + "2 2 1\n1 1 1\n2 2 1\n",
            "other triangle": SYMMETRIC + "2 2 2\n2 1 1\n1 2 1\n",
        }
        for cause, text in texts.items():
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

    def test_a_table_saved_in_other_ways(self) -> None:
        points = [[1.5, 2], [3, 4]]
        with_other_columns = (
            'x,y,note\n1.5,2,"two\r\n\r\nlines, ""quoted"""\n3,4,\n',
            'note,x,y\n5" disk,1.5,2\n3.5" disk,3,4\n',
            'Points; of March, 2024\n\n# made by hand\nx;y;"a, b, c, d"\n1.5;2;\n3;4;\n',
            "x,y,note\n1.5,2,caf\u00e9\n3,4,\n".encode("cp1252"),
        )
        for text in with_other_columns:
            self.assertEqual(self.centres(text, "--columns", "x,y"), points, text)
        for text in ("# x,y\n1.5e+00,2\n3,4\n", "sep=;\r\nx;y\r\n1.5;2\r\n3;4\r\n", "sep=,\nx,y\r1.5,2\r3,4\r"):
            self.assertEqual(self.centres(text, "--columns", "x,y"), points, text)
            self.assertEqual(self.centres(text), points, text)
        for text in (
            '"Size, cm";"Weight, kg"\n1.5;2\n3;4\n',
            "Size, cm;Weight, kg\n1,5;2,0\n3;4\n",
            '"a;b;c","d\te"\n1.5,2\n3,4\n',
            "a;b;c,d\n1.5,2\n3,4\n",
            "Points;\n\nx;y\n1.5;2\n3;4\n",
            ",0,1\n0,1.5,2\n1,3,4\n",
        ):
            self.assertEqual(self.centres(text), points, text)
        self.assertEqual(self.centres("0,1\n1.5,2\n3,4\n", "--columns", "0,1"), points)
        piped = self.output("kmeans", "/dev/stdin", "-k", "1", piped=b'# x,"y\nz"\n1,2\n')
        self.assertEqual(piped, 'x,"y\nz"\n1,2\n')

    def test_decimal_marks(self) -> None:
        german = self.write("options.csv", "spot;strike;years\n1.250;1.300;2\n")
        self.refuses('line 2: the column "spot" has "1.250", which is ambiguous', "american_options", german)
        for mark, expected in (("comma", [1250, 1300, 2]), ("point", [1.25, 1.3, 2])):
            [[*read, _]] = numbers(self.output("american_options", german, "--decimal", mark, "--steps", "5"))
            self.assertEqual(read, expected)
        self.refuses("point or comma", "american_options", german, "--decimal", "dot")
        # One number that can be read in only one way settles it for the file.
        for text, first in {
            "x;y\n1.250;0.5\n9999;0\n": [1.25, 0.5],
            "x;y\n1.250;0,5\n9999;0\n": [1250, 0.5],
            "x\ty\n-1.250.000\t1,250\n9999\t0\n": [-1250000, 1.25],
            'x,y\n"1,250.5","1,250"\n9999,0\n': [1250.5, 1250],
            "x,y\n1.250,1.300\n9999,0\n": [1.25, 1.3],
            "x\n1.250\n9999\n": [1.25],
        }.items():
            self.assertEqual(self.centres(text)[0], first, text)
        self.assertEqual(self.centres("x\n1,5\n2\n", "--decimal", "comma"), [[1.5], [2]])

    def test_bad_tables(self) -> None:
        texts: dict[str, str | bytes] = {
            "is empty": "",
            "no rows": "x,y\n",
            '"1" is not a name': "1,2\n3,4\n",
            '"1,5" is not a name': "1,5;2,5\n3;4\n",
            "UTF-16": "x,y\n1,2\n".encode("utf-16"),
            'has "1.250", which is ambiguous': "x\ty\n1.250\t2\n",
            '"y" has "2.5", but the file\'s decimal mark is the comma': "x;y\n1,5;2.5\n",
            'has "1.25.0", but must hold numbers': "x;y\n1.25.0;2\n",
            'line 4: the column "x" has "a"': '"x","y\nz"\n1,2\na,3\n',
            "line 2: a quotation mark": 'x,y,\n1,2,"5 disk\n3,4,\n5,6,"other"\n',
            'line 3: the column "y" has ""': "x,y\n1,2\n3,\n",
            'has "1,250"': 'x,y\n"1,250",2\n',
            "3 cells": "x,y\n1,250,2\n",
            "not closed": 'x,y\n"1,2\n',
            "2 columns have": "x,X\n1,2\n",
        }
        for cause, text in texts.items():
            self.refuses(cause, "kmeans", self.write("points.csv", text))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)

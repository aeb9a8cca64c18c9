"""Calls a kernel on a NumPy array, through the C interface of a shared library."""

import argparse
import ctypes
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Signals:
    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path.resolve()))
        matrix, vector = (np.ctypeslib.ndpointer(np.float64, ndim=rank, flags="C_CONTIGUOUS") for rank in (2, 1))
        extent = ctypes.c_int64
        self._library.signals_row_norms_sizes.argtypes = [matrix, extent, extent, ctypes.POINTER(extent)]
        self._library.signals_row_norms.argtypes = [matrix, extent, extent, vector, extent]
        self._library.signals_last_error.restype = ctypes.c_char_p

    def row_norms(self, rows: ArrayLike) -> NDArray[np.float64]:
        matrix = np.ascontiguousarray(rows, dtype=np.float64)
        count = ctypes.c_int64()
        self._require(self._library.signals_row_norms_sizes(matrix, *matrix.shape, count))
        norms = np.empty(count.value)
        self._require(self._library.signals_row_norms(matrix, *matrix.shape, norms, count))
        return norms

    def _require(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self._library.signals_last_error().decode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="libsignals.so, which is built from signals.cpp")
    print(Signals(parser.parse_args().library).row_norms([[3, 4], [5, 12], [8, 15]]))


if __name__ == "__main__":
    main()

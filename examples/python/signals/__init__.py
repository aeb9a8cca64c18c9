"""Kernels for readings. kiln generates `_kernels` and its stub from kernels.cpp, as the package is built."""

from ._kernels import *  # type: ignore[import-not-found, unused-ignore]  # noqa: F403

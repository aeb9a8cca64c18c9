"""Uses the installed package `signals` from `multiprocessing`, and prints the files of kiln that it has loaded."""

import multiprocessing
import re
import unittest
from pathlib import Path

import numpy as np
import signals
from numpy.testing import assert_array_equal

if __name__ == "__main__":
    # Large enough for several threads, which the parent has started before it forks.
    matrices = [np.full((200_000, 4), value, np.float64) for value in range(4)]
    assert_array_equal(signals.row_norms(matrices[1]), 2)
    for method in ["fork", "spawn"]:
        with multiprocessing.get_context(method).Pool(2) as pool:
            for value, norms in enumerate(pool.map_async(signals.row_norms, matrices).get(120)):
                assert_array_equal(norms, np.full(200_000, 2 * value))
            fault = pool.apply_async(signals.pick, (np.zeros(3, np.float32), np.array([17])))
            unittest.TestCase().assertRaisesRegex(signals.EvaluationError, r"kernels\.cpp:\d+: .*17", fault.get, 120)
    libraries = re.findall(r"/.*/lib(?:kiln|fmt|xxhash|gomp).*", Path("/proc/self/maps").read_text())
    print(*sorted(set(libraries)), sep="\n")

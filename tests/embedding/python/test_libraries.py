"""The generated module `sample` with JAX and torch on the CPU. torch is too large to install for a test."""

import importlib.util
import os
import unittest

import numpy as np
import sample
from numpy.testing import assert_array_equal
from producer import Producer

os.environ["JAX_PLATFORMS"] = "cpu"
XS = np.arange(6, dtype=np.float32)


@unittest.skipUnless(importlib.util.find_spec("jax"), "it needs JAX")
class Jax(unittest.TestCase):
    def setUp(self) -> None:
        self.jax = importlib.import_module("jax")
        self.xs = self.jax.numpy.asarray(XS)

    def test_results_are_jaxs_arrays(self) -> None:
        above, (total, mask) = sample.split(self.xs * 2, self.xs[5])
        self.assertIsInstance(above, self.jax.Array)
        self.assertEqual((above.tolist(), total, mask.tolist()), ([6, 8, 10], 30, [False] * 3 + [True] * 3))
        self.assertEqual(sample.split(self.xs, 9)[0].shape, (0,))
        assert_array_equal(sample.waves(self.xs * 1j), XS * 1j)
        assert_array_equal(sample.points(self.xs.reshape(3, 2).T), XS.reshape(3, 2).T)

    def test_bfloat16_which_numpy_lacks(self) -> None:
        xs = self.jax.numpy.array([0.1, 3, 1e30], dtype=self.jax.numpy.bfloat16)
        scaled, factor = sample.scale_bfloat(3, xs)
        self.assertEqual((scaled.dtype, scaled.tolist(), factor), (xs.dtype, (3 * xs).tolist(), 3))

    def test_the_first_array_decides_the_library(self) -> None:
        self.assertIsInstance(sample.axpy(1, self.xs, XS), self.jax.Array)
        self.assertIsInstance(sample.axpy(1, XS, self.xs), np.ndarray)

    def test_jax_takes_a_result_without_a_copy(self) -> None:
        result = sample.axpy(1, Producer(XS.ctypes.data, XS.shape), XS)
        self.assertEqual(self.jax.numpy.from_dlpack(result).unsafe_buffer_pointer(), Producer.taking(result).address)

    def test_errors(self) -> None:
        self.assertRaisesRegex(TypeError, "holds int32, not float32", sample.split, self.xs.astype(int), 1)
        self.assertRaisesRegex(TypeError, "argument 1: .*Tracer", self.jax.jit(lambda xs: sample.split(xs, 1)), self.xs)


@unittest.skipUnless(importlib.util.find_spec("torch"), "it needs torch")
class Torch(unittest.TestCase):
    def setUp(self) -> None:
        self.torch = importlib.import_module("torch")
        self.xs = self.torch.arange(6.0)

    def test_results_are_torchs_tensors(self) -> None:
        above, (total, mask) = sample.split(self.xs[1:], self.xs[3])
        self.assertIsInstance(above, self.torch.Tensor)
        self.assertEqual((above.add_(1).tolist(), total, mask.dtype), ([5, 6], 15, self.torch.bool))
        self.assertEqual(sample.split(self.xs[:0], 9)[0].shape, (0,))
        assert_array_equal(sample.waves(self.xs * 1j), XS * 1j)

    def test_errors(self) -> None:
        self.assertRaisesRegex(TypeError, "holds float64, not float32", sample.split, self.xs.double(), 1)
        self.assertRaisesRegex(sample.ShapeError, "argument 1: the strides", sample.points, self.xs.reshape(3, 2).T)
        self.assertRaisesRegex(BufferError, "detach", sample.split, self.xs.requires_grad_(), 1)


if __name__ == "__main__":
    unittest.main(verbosity=2)

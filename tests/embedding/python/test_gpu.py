"""The generated module `sample` on the emulator's GPUs, which run a stream's work only when something waits for it.

No real library can use those GPUs. So the arrays are this file's own, and pose as torch's and CuPy's.
"""

import ctypes
import sys
import unittest
import weakref
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import sample
from numpy.testing import assert_array_equal
from producer import BOOL, CUDA, FLOAT, INT, Producer

emulator = ctypes.CDLL(str(Path(sample.__file__).with_name("emulated_gpu.so")))
WORD = ctypes.c_size_t
emulator.new_stream.restype = emulator.allocate.restype = emulator.call_count.restype = WORD
emulator.allocate.argtypes = [ctypes.c_int, WORD]
emulator.upload.argtypes = emulator.copy.argtypes = emulator.download.argtypes = [ctypes.c_int, WORD, WORD, WORD, WORD]
emulator.install()

LEGACY = 1
XS = np.arange(1, 7, dtype=np.float32)
DTYPES = {(FLOAT, 32): np.float32, (INT, 64): np.int64, (BOOL, 8): np.bool_}


class OnGpu(Producer):
    @classmethod
    def of(cls, array: np.ndarray, stream: int = LEGACY, gpu: int = 0) -> "OnGpu":
        """The elements arrive only once that stream runs."""
        address = emulator.allocate(gpu, array.nbytes) if array.size else 0
        emulator.upload(gpu, address, array.ctypes.data, array.nbytes, stream)
        return cls(address, array.shape, (CUDA, gpu), FLOAT if array.dtype.kind == "f" else INT, 8 * array.itemsize)

    def fetch(self, stream: int = LEGACY) -> np.ndarray:
        array = np.empty(self.shape, DTYPES[self.code, self.bits])
        emulator.download(self.device[1], array.ctypes.data, self.address, array.nbytes, stream)
        return array


@dataclass
class Stream:
    ptr: int
    cuda_stream: int


def fetch(result: sample.Tensor) -> np.ndarray:
    return OnGpu.taking(result).fetch()


def transfers() -> int:
    return sum(emulator.call_count(b"cuMemcpy%bAsync_v2" % way) for way in [b"HtoD", b"DtoH", b"DtoD"])


class Gpu(unittest.TestCase):
    def test_arrays_stay_on_their_gpu_and_are_not_copied(self) -> None:
        for gpu in [0, 1]:
            xs = OnGpu.of(XS, gpu=gpu)
            before = transfers()
            result = sample.axpy(2, xs, xs)
            self.assertEqual((transfers(), result.__dlpack_device__(), xs.streams), (before, (CUDA, gpu), [LEGACY] * 2))
            assert_array_equal(fetch(sample.axpy(1, result, xs)), 4 * XS)

    def test_several_results_and_sizes_that_the_data_decides(self) -> None:
        for xs in [XS, XS[:0]]:
            above, (total, mask) = sample.split(OnGpu.of(xs), 3.5)
            self.assertEqual((total, above.__dlpack_device__()), (xs.sum(), (CUDA, 0)))
            assert_array_equal(fetch(above), xs[xs > 3.5])
            assert_array_equal(fetch(mask), xs > 3.5)

    def test_a_call_follows_the_work_on_the_named_stream_and_no_other(self) -> None:
        stream, other = emulator.new_stream(0), emulator.new_stream(0)
        xs = OnGpu.of(XS, stream)
        self.assertRaisesRegex(sample.DeviceError, "uninitialised", sample.axpy, 2, xs, xs, stream=other)
        assert_array_equal(fetch(sample.axpy(2, xs, xs, stream=stream)), 3 * XS)
        self.assertEqual(xs.streams, [other, other, stream, stream])

    def test_a_librarys_current_stream_is_used_and_lives_as_long_as_the_result(self) -> None:
        for name, array_class, getter in [
            ("torch", "Tensor", "current_stream"),
            ("cupy", "ndarray", "get_current_stream"),
        ]:
            handle = emulator.new_stream(1)
            streams = {1: Stream(handle, handle)}
            alive = weakref.ref(streams[1])
            cuda = SimpleNamespace(**{getter: streams.pop})
            library = SimpleNamespace(cuda=cuda, from_dlpack=OnGpu.taking, **{array_class: OnGpu})
            xs = OnGpu.of(XS, handle, gpu=1)
            with mock.patch.dict(sys.modules, {name: library}):
                result = sample.axpy(2, xs, xs)
            assert_array_equal(result.fetch(), 3 * XS)
            self.assertIsNotNone(alive())
            del result
            self.assertIsNone(alive())

    def test_a_dropped_result_is_not_overwritten_while_its_stream_still_reads_it(self) -> None:
        stream = emulator.new_stream(0)
        values = np.arange(5000, dtype=np.float32)
        xs, kept = OnGpu.of(values), OnGpu.of(values, stream)
        result = OnGpu.taking(sample.axpy(1, xs, xs, stream=stream))
        emulator.copy(0, kept.address, result.address, values.nbytes, stream)
        del result
        assert_array_equal(fetch(sample.axpy(9, xs, xs)), 10 * values)
        assert_array_equal(kept.fetch(stream), 2 * values)

    def test_the_call_itself_raises_a_fault(self) -> None:
        xs = OnGpu.of(XS)
        for stream in [None, emulator.new_stream(0)]:
            places = OnGpu.of(np.array([0, 17]))
            self.assertRaisesRegex(sample.EvaluationError, "17", sample.gather, xs, places, stream=stream)
            assert_array_equal(fetch(sample.gather(xs, OnGpu.of(np.array([5])), stream=stream)), [6])

    def test_arrays_and_stream_must_be_of_one_device(self) -> None:
        xs = OnGpu.of(XS)
        for first, second, message in [
            (xs, XS, "on the host, but the first is on GPU 0"),
            (XS, xs, "on GPU 0, but the first is on the host"),
            (xs, OnGpu.of(XS, gpu=1), "on GPU 1, but the first is on GPU 0"),
            (xs, OnGpu(XS.ctypes.data, XS.shape, (CUDA, 0)), "its address is on the host"),
        ]:
            self.assertRaisesRegex(sample.DeviceError, message, sample.axpy, 1, first, second)
        foreign = emulator.new_stream(1)
        self.assertRaisesRegex(sample.DeviceError, "belongs to GPU 1", sample.axpy, 1, xs, xs, stream=foreign)
        self.assertRaisesRegex(TypeError, "handle, as an int, not str", sample.axpy, 1, xs, xs, stream="0")

    def test_a_gpu_that_is_ruled_out_is_an_error_and_not_a_hidden_copy(self) -> None:
        with mock.patch.dict("os.environ", KILN_TARGET="cpu"):
            self.assertRaisesRegex(sample.DeviceError, "no code for this GPU", sample.split, OnGpu.of(XS), 1)

    def test_the_hosts_arrays_run_on_the_host_even_beside_a_gpu(self) -> None:
        before = emulator.call_count(b"")
        assert_array_equal(sample.axpy(2, XS, XS), 3 * XS)
        assert_array_equal(sample.tuple(), [0, 1, 2])
        self.assertEqual(emulator.call_count(b""), before)


if __name__ == "__main__":
    unittest.main(verbosity=2)

"""The generated module `sample`, with NumPy and with DLPack on the host."""

import inspect
import pickle
import resource
import subprocess
import sys
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import sample
from numpy.testing import assert_array_equal
from producer import INT, ROCM, Producer

XS = np.arange(6, dtype=np.float32)
LEAST = (False, -(2**7), -(2**15), -(2**31), -(2**63), 0, 0, 0, 0, -1.5, -1e300, 1 - 2j)
MOST = (True, 2**7 - 1, 2**15 - 1, 2**31 - 1, 2**63 - 1, 2**8 - 1, 2**16 - 1, 2**32 - 1, 2**64 - 1, np.inf, 0.1, 3j)


def lent(array: np.ndarray, **changes: object) -> Producer:
    return Producer(**{"address": array.ctypes.data, "shape": array.shape, "keeps": array} | changes)


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


class Values(unittest.TestCase):
    def test_an_array_result_is_an_ordinary_writable_array(self) -> None:
        result = sample.axpy(2, XS, XS)
        self.assertEqual((type(result), result.dtype), (np.ndarray, np.float32))
        result += 1
        assert_array_equal(result, 3 * XS + 1)
        assert_array_equal(sample.row_sums(np.arange(6, dtype=np.int32).reshape(2, 3)), [3, 12])

    def test_results_nest_and_the_data_decides_a_size(self) -> None:
        for limit in [-1, 3.5, 9]:
            above, (total, mask) = sample.split(XS, limit)
            assert_array_equal(above, XS[limit < XS])
            assert_array_equal(mask, limit < XS)
            self.assertEqual((total, type(total), mask.dtype), (15, float, np.bool_))

    def test_empty_arrays(self) -> None:
        self.assertEqual(sample.axpy(2, XS[:0], XS[:0]).shape, (0,))
        self.assertEqual(sample.points(np.empty((0, 3), np.float32)).shape, (0, 3))

    def test_each_scalar_type_keeps_its_extremes(self) -> None:
        for values in [LEAST, MOST]:
            result = sample.scalars(values)
            self.assertEqual(result, values)
            self.assertEqual(list(map(type, result)), list(map(type, values)))

    def test_half_precision(self) -> None:
        xs = np.array([0.1, 3, 60000], dtype=np.float16)
        scaled, factor = sample.scale16(0.3, xs)
        assert_array_equal(scaled, np.float16(0.3) * xs, strict=True)
        self.assertEqual(factor, float(np.float16(0.3)))
        with self.assertRaisesRegex(TypeError, "float16, not bfloat16"):
            sample.scale_bfloat(1, xs)

    def test_numpys_scalars_will_do_for_pythons(self) -> None:
        values = [np.True_, *[np.int64(7)] * 8, np.float32(0.5), np.array(2), np.complex64(1j)]
        self.assertEqual(sample.scalars(values), (True, *[7] * 8, 0.5, 2, 1j))

    def test_complex_numbers_and_fixed_last_axes(self) -> None:
        waves = (XS + 1j).astype(np.complex64)
        assert_array_equal(sample.waves(waves), waves)
        assert_array_equal(sample.points(XS.reshape(2, 3)), XS.reshape(2, 3))

    def test_an_array_of_structs_is_a_structured_array(self) -> None:
        layout = np.dtype([("kind", "i1"), ("position", "f8", 2), ("mass", "f4")], align=True)
        self.assertEqual(sample.Particle.dtype, layout)
        moved, total = sample.drift(np.array([(7, (1, 0), 2), (8, (2, 0), 3)], layout), (4, 0.5))
        assert_array_equal(moved, np.array([(7, (1.5, 1), 2), (8, (2.5, 1), 3)], layout))
        self.assertEqual(total, 5 + 8j)

    def test_an_array_of_tuples_has_the_layout_of_cpp(self) -> None:
        pairs = np.array(
            [(1, 2.5), (3, 4.5)], {"names": ["f0", "f1"], "formats": ["i1", "f8"], "offsets": [8, 0], "itemsize": 16}
        )
        self.assertEqual(sample.pairs(pairs).tolist(), [(1, 2.5), (3, 4.5)])

    def test_a_struct_is_a_named_tuple(self) -> None:
        beam = sample.turn(sample.Beam(positions=XS, turns=1, speeds=XS))
        assert_array_equal(beam.positions, 2 * XS)
        self.assertEqual(sample.turn(beam).turns, 3)

    def test_names_that_python_has_taken(self) -> None:
        self.assertEqual(sample.lambda_((1, 2, True))._asdict(), {"from_": 1, "m_hidden": 2, "dtype_": True})
        assert_array_equal(sample.tuple(), [0, 1, 2])

    def test_a_function_describes_itself(self) -> None:
        self.assertEqual(str(inspect.signature(sample.split)), "(in0, in1, /, *, stream=None)")
        self.assertEqual(sample.split.__doc__, "(float32[:], float32) -> (float32[:], (float32, bool[:]))")

    def test_functions_structs_and_errors_can_be_pickled(self) -> None:
        for value in [sample.axpy, sample.Names(1, 2, True), sample.ShapeError]:
            self.assertEqual(pickle.loads(pickle.dumps(value)), value)


class Memory(unittest.TestCase):
    def test_read_only_input_is_read(self) -> None:
        assert_array_equal(sample.axpy(1, np.frombuffer(XS.tobytes(), np.float32), XS), 2 * XS)

    def test_neither_arguments_nor_results_are_copied_or_kept(self) -> None:
        xs = np.ones(2**25, np.float32)
        before, references = peak_bytes(), sys.getrefcount(xs)
        for _ in range(3):
            self.assertEqual(sample.axpy(1, xs, xs)[-1], 2)
            self.assertEqual(np.from_dlpack(sample.axpy(1, lent(xs), lent(xs)))[-1], 2)
            self.assertRaises(sample.ShapeError, sample.axpy, 1, xs, XS)
        self.assertLess(peak_bytes() - before, 1.5 * xs.nbytes)  # One result at a time.
        self.assertEqual(sys.getrefcount(xs), references)

    def test_a_view_keeps_its_result(self) -> None:
        view = sample.axpy(1, XS, XS)[2:]
        others = [sample.axpy(9, XS, XS) for _ in range(9)]
        assert_array_equal(view, 2 * XS[2:])
        assert_array_equal(others[-1], 10 * XS)

    def test_an_unknown_library_gets_a_tensor(self) -> None:
        tail = lent(XS, shape=(4,), byte_offset=8)
        result = sample.axpy(1, tail, XS[2:])
        self.assertEqual((type(result), tail.streams), (sample.Tensor, [None]))
        assert_array_equal(np.from_dlpack(result), 2 * XS[2:])
        assert_array_equal(sample.axpy(1, XS[2:], result), 3 * XS[2:])
        self.assertIn("dltensor_versioned", repr(result.__dlpack__(max_version=(1, 1), dl_device=(1, 0))))
        self.assertRaises(BufferError, result.__dlpack__, copy=True)
        self.assertRaises(BufferError, result.__dlpack__, dl_device=(2, 0))
        self.assertRaises(TypeError, sample.Tensor)


class Errors(unittest.TestCase):
    def test_a_bad_array_is_refused_with_its_place(self) -> None:
        misaligned = np.frombuffer(bytes(25), np.float32, offset=1)
        for array, error, message in [
            (XS.astype(np.float64), TypeError, "holds float64, not float32"),
            (XS.astype(">f4"), TypeError, "holds >f4, not float32"),
            (lent(XS, code=INT), TypeError, "holds int32, not float32"),
            ([1.0, 2.0], TypeError, "must be an array.* not list"),
            (XS.reshape(2, 3), sample.ShapeError, "has rank 2, not 1"),
            (np.array(1, np.float32), sample.ShapeError, "has rank 0, not 1"),
            (XS[::-1], sample.ShapeError, "contiguous copy"),
            (np.broadcast_to(XS[0], 6), sample.ShapeError, "contiguous copy"),
            (misaligned, sample.Error, "not aligned to 4 bytes"),
        ]:
            with self.subTest(message):
                self.assertRaisesRegex(error, f"^axpy, argument 3: .*{message}", sample.axpy, 1, XS, array)
        self.assertRaisesRegex(sample.ShapeError, "row-major", sample.row_sums, np.ones((3, 3), np.int32).T)
        self.assertRaisesRegex(sample.ShapeError, r"\(3, 2\), but must end in \(3,\)", sample.points, XS.reshape(3, 2))
        self.assertRaisesRegex(TypeError, "must be NumPy's", sample.pairs, lent(XS))
        self.assertRaisesRegex(sample.DeviceError, "device of type 10", sample.split, lent(XS, device=(ROCM, 0)), 1)

    def test_an_integer_that_does_not_fit_is_refused(self) -> None:
        for position in range(1, 9):
            for bad in [LEAST[position] - 1, MOST[position] + 1]:
                values = (*MOST[:position], bad, *MOST[position + 1 :])
                self.assertRaisesRegex(
                    OverflowError, f"argument 1: {bad} does not fit in u?int", sample.scalars, values
                )

    def test_a_scalar_of_the_wrong_kind_is_refused(self) -> None:
        for position, bad in [(0, 2), (0, "yes"), (3, 1.0), (9, "1"), (9, 1j), (10, None), (11, "1j"), (11, None)]:
            values = (*MOST[:position], bad, *MOST[position + 1 :])
            self.assertRaisesRegex(TypeError, "^scalars, argument 1: ", sample.scalars, values)

    def test_the_form_of_a_call_is_checked(self) -> None:
        self.assertRaisesRegex(TypeError, "takes 3 arguments, not 2", sample.axpy, 1, XS)
        self.assertRaisesRegex(TypeError, 'has no "limit"', sample.split, XS, limit=1)
        self.assertRaisesRegex(TypeError, "a tuple of 3, not tuple of 2", sample.turn, (XS, 1))
        self.assertRaisesRegex(TypeError, "a tuple of 3, not int", sample.turn, 1)
        self.assertRaisesRegex(ValueError, "no array is on a GPU", sample.split, XS, 1, stream=1)

    def test_kilns_own_errors_keep_their_message(self) -> None:
        self.assertRaisesRegex(sample.ShapeError, r"kernels\.cpp:\d+: .*\[6\] and \[2\]", sample.axpy, 1, XS, XS[:2])
        self.assertRaisesRegex(ValueError, r"built for \[dynamic, 3\]", sample.row_sums, np.ones((2, 2), np.int32))
        self.assertRaisesRegex(sample.EvaluationError, r"kernels\.cpp:\d+: .*17", sample.gather, XS, np.array([0, 17]))
        assert_array_equal(sample.gather(XS, np.array([5, 0])), [5, 0])


class Threads(unittest.TestCase):
    def test_python_runs_during_a_call(self) -> None:
        # With so long an interval, a thread gives up the GIL only by choice.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(100)
        results = []
        caller = threading.Thread(target=lambda: results.append(sample.spin(10**8)))
        caller.start()
        time.sleep(0.001)
        self.assertEqual(results, [])
        caller.join()
        self.assertTrue(0 < results[0] < 1)

    def test_many_threads_call_at_once(self) -> None:
        xs = np.ones(100_000, np.float32)
        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(lambda a: sample.axpy(a, xs, xs).min(), range(99))), list(range(1, 100)))

    def test_python_exits_while_a_daemon_thread_calls(self) -> None:
        program = (
            "import sample, threading, time\n"
            "threading.Thread(target=lambda: [sample.spin(1000) for _ in iter(int, 1)], daemon=True).start()\n"
            "time.sleep(0.05)"
        )
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60, check=False)
        self.assertEqual((done.returncode, done.stderr), (0, b""))


if __name__ == "__main__":
    unittest.main(verbosity=2)

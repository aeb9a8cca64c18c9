"""A small DLPack producer and consumer, which can describe any memory in any way."""

import ctypes
from dataclasses import dataclass, field
from typing import Protocol

CPU, CUDA, ROCM = 1, 2, 10
INT, FLOAT, BOOL = 0, 2, 6


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Managed(ctypes.Structure):
    _fields_ = (("tensor", DLTensor), ("context", ctypes.c_void_p), ("deleter", ctypes.c_void_p))


new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
CAPSULE_NAME = b"dltensor"


class Lender(Protocol):
    def __dlpack__(self) -> object: ...


@dataclass
class Producer:
    """It is from before DLPack 1, so it takes no `max_version`."""

    address: int
    shape: tuple[int, ...]
    device: tuple[int, int] = (CPU, 0)
    code: int = FLOAT
    bits: int = 32
    byte_offset: int = 0
    keeps: object = None
    streams: list[int | None] = field(default_factory=list)  # Those that consumers have named.

    @classmethod
    def taking(cls, lender: Lender) -> "Producer":
        capsule = lender.__dlpack__()
        tensor = Managed.from_address(capsule_pointer(capsule, CAPSULE_NAME)).tensor
        shape = tuple(tensor.shape[: tensor.ndim])
        return cls(tensor.data, shape, tuple(tensor.device), tensor.code, tensor.bits, tensor.byte_offset, capsule)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(self, *, stream: int | None = None) -> object:
        self.streams.append(stream)
        shape = (ctypes.c_int64 * len(self.shape))(*self.shape)
        self.managed = Managed(
            DLTensor(self.address, self.device, len(shape), self.code, self.bits, 1, shape, None, self.byte_offset)
        )
        return new_capsule(ctypes.addressof(self.managed), CAPSULE_NAME, None)

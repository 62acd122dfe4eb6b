"""Swaps a GPU array between two ranks with mpi4py. Nothing in it knows of Plait.

    plait run -- mpirun -n 2 python swap.py

A CuPy array or a PyTorch tensor can take the place of GpuArray, which is here only to need neither.
"""

import ctypes
import random
import sys

from mpi4py import MPI

SIZE = 16 << 20
cuda = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    if status := getattr(cuda, name)(*arguments):
        raise RuntimeError(f"{name} returned {status}")


class GpuArray:
    def __init__(self, contents: bytes) -> None:
        self.address = ctypes.c_uint64()
        call("cuMemAlloc_v2", ctypes.byref(self.address), ctypes.c_size_t(SIZE))
        call("cuMemcpyHtoD_v2", self.address, contents, ctypes.c_size_t(SIZE))
        call("cuCtxSynchronize")
        self.__cuda_array_interface__ = {
            "shape": (SIZE,),
            "typestr": "|u1",
            "data": (self.address.value, False),
            "version": 2,
        }

    def contents(self) -> bytes:
        copy = ctypes.create_string_buffer(SIZE)
        call("cuMemcpyDtoH_v2", copy, self.address, ctypes.c_size_t(SIZE))
        return copy.raw


world = MPI.COMM_WORLD
peer = 1 - world.rank
context = ctypes.c_void_p()
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), world.rank)
call("cuCtxSetCurrent", context)

mine = GpuArray(random.Random(world.rank).randbytes(SIZE))
theirs = GpuArray(bytes(SIZE))
world.Sendrecv(mine, dest=peer, recvbuf=theirs, source=peer)
if theirs.contents() != random.Random(peer).randbytes(SIZE):
    sys.exit(f"rank {world.rank} received wrong bytes")

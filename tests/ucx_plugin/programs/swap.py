"""Swaps a GPU array between two ranks with mpi4py, as a CuPy program would, and checks it."""

import ctypes
import random

from mpi4py import MPI

SIZE = 16 << 20
cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    status = getattr(cuda, name)(*arguments)
    assert status == 0, f"{name} returned {status}"


class GpuArray:
    def __init__(self, contents):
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

    def contents(self):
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
assert theirs.contents() == random.Random(peer).randbytes(SIZE)

"""Moves GPU buffers and Python objects between two ranks, as a program with CuPy arrays would."""

import ctypes
import random

from mpi4py import MPI

SIZE = 4 << 20
cuda = ctypes.CDLL("libcuda.so.1")
world = MPI.COMM_WORLD
rank, other = world.rank, 1 - world.rank


def call(function, *arguments):
    assert function(*arguments) == 0, function.__name__


class Array:
    def __init__(self, contents):
        self.size = ctypes.c_size_t(len(contents))
        self.address = ctypes.c_void_p()
        call(cuda.cuMemAlloc_v2, ctypes.byref(self.address), self.size)
        call(cuda.cuMemcpyHtoD_v2, self.address, contents, self.size)
        call(cuda.cuCtxSynchronize)
        self.__cuda_array_interface__ = {
            "shape": (len(contents),),
            "typestr": "|u1",
            "data": (self.address.value, False),
            "version": 2,
        }

    def read(self):
        contents = ctypes.create_string_buffer(self.size.value)
        call(cuda.cuMemcpyDtoH_v2, contents, self.address, self.size)
        return contents.raw


def message_of(sender):
    return random.Random(sender).randbytes(SIZE)


context = ctypes.c_void_p()
call(cuda.cuInit, 0)
call(cuda.cuDevicePrimaryCtxRetain, ctypes.byref(context), rank)
call(cuda.cuCtxSetCurrent, context)

comm = world.Dup()
mine, theirs = Array(message_of(rank)), Array(bytes(SIZE))
status = MPI.Status()
sends = [comm.Isend(mine, other, tag=1), comm.isend({"from": rank}, other, tag=1)]
comm.Mprobe(status=status).Recv(theirs)
assert (status.count, status.source, status.tag) == (SIZE, other, 1)
assert comm.recv(source=other) == {"from": other}
MPI.Request.Waitall(sends)
assert theirs.read() == message_of(other)

both = Array(bytes(2 * SIZE))
comm.Allgather(mine, both)
assert both.read() == message_of(0) + message_of(1)
comm.Bcast(mine, root=1)
assert mine.read() == message_of(1)
assert comm.allreduce(rank) == 1
comm.Free()

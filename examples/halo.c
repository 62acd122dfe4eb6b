/* A halo exchange on a ring of ranks, with GPU buffers passed straight to MPI. Nothing in it knows of Plait.
 *
 *     plait run -- mpirun -n 2 ./halo */
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <stdio.h>

enum { HALO_BYTES = 32 << 20, STEPS = 4, LEFT = 0, RIGHT = 1 };

static void fail(const char* reason) {
  fprintf(stderr, "halo: %s\n", reason);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(cudaError_t status) {
  if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

static unsigned char edge_value(int rank, int side, int step) {
  return (unsigned char)(16 * rank + 2 * step + side);
}

static void expect_filled(const void* halo, unsigned char value) {
  static unsigned char copy[HALO_BYTES];
  check(cudaMemcpy(copy, halo, HALO_BYTES, cudaMemcpyDeviceToHost));
  for (size_t at = 0; at < HALO_BYTES; ++at) {
    if (copy[at] != value) fail("a byte is wrong");
  }
}

int main(int argc, char** argv) {
  int rank, ranks, gpus;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  check(cudaGetDeviceCount(&gpus));
  check(cudaSetDevice(rank % gpus));

  /* Allocate once: each new buffer costs the peer a mapping. */
  const int neighbour[2] = {(rank + ranks - 1) % ranks, (rank + 1) % ranks};
  void *edge[2], *halo[2];
  for (int side = LEFT; side <= RIGHT; ++side) {
    check(cudaMalloc(&edge[side], HALO_BYTES));
    check(cudaMalloc(&halo[side], HALO_BYTES));
  }

  double seconds = 0;
  for (int step = 0; step < STEPS; ++step) {
    for (int side = LEFT; side <= RIGHT; ++side)
      check(cudaMemset(edge[side], edge_value(rank, side, step), HALO_BYTES)); /* stands for a kernel */
    check(cudaDeviceSynchronize());
    MPI_Barrier(MPI_COMM_WORLD);

    const double start = MPI_Wtime();
    MPI_Request requests[4];
    for (int side = LEFT; side <= RIGHT; ++side) {
      MPI_Irecv(halo[side], HALO_BYTES, MPI_BYTE, neighbour[side], !side, MPI_COMM_WORLD, &requests[side]);
      MPI_Isend(edge[side], HALO_BYTES, MPI_BYTE, neighbour[side], side, MPI_COMM_WORLD, &requests[2 + side]);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    seconds = MPI_Wtime() - start;

    for (int side = LEFT; side <= RIGHT; ++side)
      expect_filled(halo[side], edge_value(neighbour[side], !side, step));
  }
  if (rank == 0) printf("all bytes right: the last exchange took %.3f ms\n", 1e3 * seconds);
  MPI_Finalize();
  return 0;
}

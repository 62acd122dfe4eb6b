/* The C API between two processes. One fills a buffer on GPU 0 with work on a CUDA stream, and the other gets
 * it into GPU 1, eight times over.
 *
 *     plait run -- ./two_processes */
#include <cuda_runtime_api.h>
#include <plait/plait.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 32 << 20, ROUNDS = 8 };

typedef struct {
  plait_key key;
  uint64_t address;
} Offer;

static void fail(const char* reason) {
  fprintf(stderr, "two_processes: %s\n", reason);
  exit(1);
}

static void check(plait_status status) {
  if (status < 0) fail(plait_last_error());
}

static void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

static void check_socket(ssize_t bytes) {
  if (bytes <= 0) fail("the other process has gone");
}

static void own(plait_runtime* runtime, void* buffer, int peer) {
  cudaStream_t stream;
  plait_region* region;
  Offer offer = {.address = (uintptr_t)buffer};
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(plait_register(runtime, buffer, BYTES, &region));
  check(plait_pack_key(region, buffer, BYTES, &offer.key));

  for (int round = 1; round <= ROUNDS; ++round) {
    check_cuda(cudaMemsetAsync(buffer, round, BYTES, stream)); /* stands for a kernel */
    /* Plait does not order itself after your streams. Offer the buffer when their work on it has ended. */
    check_cuda(cudaStreamSynchronize(stream));
    check_socket(write(peer, &offer, sizeof offer));
    /* Plait's helper thread does this side's part meanwhile. */
    char taken;
    check_socket(read(peer, &taken, 1));
  }
  plait_deregister(region);
  check_cuda(cudaStreamDestroy(stream));
}

static void store_status(void* where, plait_status status) { *(plait_status*)where = status; }

static void fetch(plait_runtime* runtime, void* buffer, int peer) {
  static unsigned char copy[BYTES];
  plait_queue* queue;
  check(plait_queue_create(runtime, &queue));

  for (int round = 1; round <= ROUNDS; ++round) {
    Offer offer;
    plait_remote* remote;
    check_socket(read(peer, &offer, sizeof offer));
    check(plait_remote_open(runtime, &offer.key, &remote));
    plait_status status = plait_get(queue, buffer, remote, offer.address, BYTES, store_status, &status);
    while (status == PLAIT_IN_PROGRESS) plait_progress(queue);
    check(status);
    plait_remote_close(remote);

    /* Every byte has landed, so any stream may read the buffer now. */
    check_cuda(cudaMemcpy(copy, buffer, BYTES, cudaMemcpyDeviceToHost));
    for (size_t at = 0; at < BYTES; ++at) {
      if (copy[at] != round) fail("a byte is wrong");
    }
    check_socket(write(peer, "", 1));
  }
  plait_queue_destroy(queue);
  printf("all bytes right: %.0f MiB direct, %.0f by relays, %.0f through the host\n",
         (double)plait_bytes_moved(runtime, PLAIT_ROUTE_DIRECT) / (1 << 20),
         (double)plait_bytes_moved(runtime, PLAIT_ROUTE_RELAY) / (1 << 20),
         (double)plait_bytes_moved(runtime, PLAIT_ROUTE_HOST) / (1 << 20));
}

int main(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0) fail("cannot make a socket");
  const pid_t child = fork(); /* before the first CUDA call */
  if (child < 0) fail("cannot fork");
  const int side = child == 0;
  close(ends[!side]);

  int gpus;
  void* buffer;
  plait_runtime* runtime;
  check_cuda(cudaGetDeviceCount(&gpus));
  check_cuda(cudaSetDevice(side % gpus));
  check_cuda(cudaMalloc(&buffer, BYTES));
  check(plait_open(NULL, &runtime));
  (side == 0 ? own : fetch)(runtime, buffer, ends[side]);
  plait_close(runtime);
  check_cuda(cudaFree(buffer));

  int child_status = 0;
  if (child != 0) waitpid(child, &child_status, 0);
  return child_status != 0;
}

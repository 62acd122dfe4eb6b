// Prints the GB/s of 64 queued copies of 16 MiB from GPU 0 to each other GPU, as osu_bw would see them.
#include <cuda.h>

#include <cstdio>
#include <ctime>

namespace {

constexpr std::size_t kBytes = 16 << 20;
constexpr int kWindow = 64;

double seconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

CUdeviceptr allocate_on(int device) {
  CUcontext context = nullptr;
  CUdeviceptr address = 0;
  cuCtxCreate(&context, 0, device);
  cuMemAlloc(&address, kBytes);
  return address;
}

}  // namespace

int main() {
  int count = 0;
  cuDeviceGetCount(&count);
  const CUdeviceptr source = allocate_on(0);
  for (int device = 1; device < count; ++device) {
    const CUdeviceptr target = allocate_on(device);
    const double began = seconds();
    for (int copy = 0; copy < kWindow; ++copy) cuMemcpyAsync(target, source, kBytes, nullptr);
    if (cuCtxSynchronize() != CUDA_SUCCESS) return 1;
    std::printf("%f\n", kWindow * kBytes / (seconds() - began) / 1e9);
  }
}

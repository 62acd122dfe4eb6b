#include <cuda_runtime_api.h>

#include "tests/virtual_node/support.hpp"

#define EXPECT_RUNTIME(call) EXPECT_EQ(call, cudaSuccess)

namespace plait::test {
namespace {

cudaMemoryType type_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  EXPECT_RUNTIME(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

TEST(RuntimeApi, MovesBytesThroughEachKindOfMemory) {
  const Child child({}, [] {
    void* device = nullptr;
    void* pooled = nullptr;
    void* managed = nullptr;
    void* pinned = nullptr;
    Bytes pageable(kMiB);
    cudaStream_t stream = nullptr;
    EXPECT_RUNTIME(cudaStreamCreate(&stream));
    EXPECT_RUNTIME(cudaMalloc(&device, kMiB));
    EXPECT_RUNTIME(cudaMallocAsync(&pooled, kMiB, stream));
    EXPECT_RUNTIME(cudaMallocManaged(&managed, kMiB));
    EXPECT_RUNTIME(cudaMallocHost(&pinned, kMiB));
    EXPECT_RUNTIME(cudaMemset(device, 7, kMiB));
    for (const auto& [to, from] : {std::pair{pooled, device}, {managed, pooled}, {pinned, managed}}) {
      EXPECT_RUNTIME(cudaMemcpyAsync(to, from, kMiB, cudaMemcpyDefault, stream));
    }
    EXPECT_RUNTIME(cudaMemcpy(pageable.data(), pinned, kMiB, cudaMemcpyHostToHost));
    EXPECT_TRUE(pageable == Bytes(kMiB, 7));
    EXPECT_EQ(type_of(device), cudaMemoryTypeDevice);
    EXPECT_EQ(type_of(managed), cudaMemoryTypeManaged);
    EXPECT_EQ(type_of(pinned), cudaMemoryTypeHost);
    EXPECT_EQ(type_of(pageable.data()), cudaMemoryTypeUnregistered);
    EXPECT_RUNTIME(cudaFreeAsync(pooled, stream));
    EXPECT_RUNTIME(cudaFreeHost(pinned));
    EXPECT_RUNTIME(cudaFree(device));
  });
}

TEST(RuntimeApi, KeepsTheChosenDeviceThroughAReset) {
  const Child child({}, [] {
    int count = 0;
    EXPECT_RUNTIME(cudaGetDeviceCount(&count));
    EXPECT_RUNTIME(cudaSetDevice(count - 1));
    EXPECT_RUNTIME(cudaDeviceReset());
    EXPECT_RUNTIME(cudaFree(nullptr));
    CUdevice device = -1;
    EXPECT_CUDA(cuCtxGetDevice(&device));
    EXPECT_EQ(device, count - 1);
    cudaDeviceProp properties{};
    EXPECT_RUNTIME(cudaGetDeviceProperties(&properties, device));
    EXPECT_TRUE(properties.major > 0 && properties.totalGlobalMem > 0 && properties.name[0] != 0);
  });
}

TEST(RuntimeApi, KeepsAnErrorUntilItIsRead) {
  const Child child({}, [] {
    EXPECT_EQ(cudaSetDevice(-1), cudaErrorInvalidDevice);
    EXPECT_RUNTIME(cudaDeviceSynchronize());
    EXPECT_STREQ(cudaGetErrorName(cudaGetLastError()), "cudaErrorInvalidDevice");
    EXPECT_RUNTIME(cudaGetLastError());
  });
}

}  // namespace
}  // namespace plait::test

#include <sys/resource.h>

#include <numeric>

#include "tests/virtual_node/contract/contract.hpp"

namespace plait::test {
namespace {

template <typename Value>
Value attribute_of(CUdeviceptr address, CUpointer_attribute attribute) {
  Value value{};
  void* place = &value;
  EXPECT_CUDA(cuPointerGetAttributes(1, &attribute, &place, address));
  return value;
}

TEST(Contexts, CallsNeedTheDriverStartedAndAContext) {
  const Child child({}, [] {
    int count = 0;
    CUdeviceptr address = 0;
    EXPECT_EQ(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
    EXPECT_CUDA(cuInit(0));
    EXPECT_CUDA(cuDeviceGetCount(&count));
    EXPECT_EQ(cuDeviceGet(&count, count), CUDA_ERROR_INVALID_DEVICE);
    EXPECT_EQ(cuMemAlloc(&address, kMiB), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxPopCurrent(nullptr), CUDA_ERROR_INVALID_CONTEXT);
  });
}

TEST(Contexts, AForkedChildCannotUseItsParentsDriver) {
  with_gpu([] { const Child child({}, [] { EXPECT_NE(cuInit(0), CUDA_SUCCESS); }); });
}

TEST(Contexts, APrimaryContextEndsWithItsLastReferenceAndComesBackWithANewId) {
  with_gpu([] {
    unsigned long long first = 0;
    unsigned long long second = 0;
    unsigned flags = 0;
    int active = 1;
    EXPECT_CUDA(cuCtxGetId(nullptr, &first));
    const CUdeviceptr buffer = device_buffer(kMiB);
    EXPECT_CUDA(cuDevicePrimaryCtxRelease(0));
    EXPECT_CUDA(cuDevicePrimaryCtxGetState(0, &flags, &active));
    EXPECT_EQ(active, 0);
    EXPECT_CUDA(cuCtxGetId(use_device(0), &second));
    EXPECT_NE(first, second);
    EXPECT_EQ(attribute_of<unsigned>(buffer, CU_POINTER_ATTRIBUTE_MEMORY_TYPE), 0);
  });
}

TEST(Memory, BytesArriveAtAnyOffsetAndNowhereElse) {
  with_gpu([] {
    Bytes sent(100);
    std::iota(sent.begin(), sent.end(), 1);
    const CUdeviceptr first = device_buffer(256);
    const CUdeviceptr second = device_buffer(256);
    EXPECT_CUDA(cuMemcpyHtoD(first + 3, sent.data(), sent.size()));
    EXPECT_CUDA(cuMemcpyDtoD(second + 77, first + 3, sent.size()));
    EXPECT_EQ(read_back(second + 77, sent.size()), sent);
    EXPECT_TRUE(holds_only(second, 77, 0) && holds_only(second + 177, 79, 0));
  });
}

TEST(Memory, TheCpuFaultsOnDeviceMemory) {
  const Channel reached;
  Child child({}, [&] {
    constexpr rlimit kNoCore{};
    setrlimit(RLIMIT_CORE, &kNoCore);
    use_device(0);
    auto* memory = reinterpret_cast<volatile char*>(device_buffer(kMiB));
    reached.send(!testing::Test::HasFailure());
    *memory = 1;
  });
  EXPECT_NE(child.wait(), 0);
  EXPECT_TRUE(reached.receive<bool>());
}

TEST(Memory, BadSizesAndAddressesAreRefused) {
  with_gpu([] {
    CUdeviceptr address = 0;
    EXPECT_EQ(cuMemAlloc(&address, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuMemAlloc(&address, std::size_t{1} << 44), CUDA_ERROR_OUT_OF_MEMORY);
    const CUdeviceptr buffer = device_buffer(2 * kMiB);
    Bytes host(2 * kMiB);
    EXPECT_EQ(cuMemcpyHtoD(buffer + 1, host.data(), host.size()), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuMemFree(buffer + 256), CUDA_ERROR_INVALID_VALUE);
    EXPECT_CUDA(cuMemFree(buffer));
    EXPECT_EQ(cuMemFree(buffer), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuMemcpyHtoD(buffer, host.data(), 1), CUDA_ERROR_INVALID_VALUE);
  });
}

TEST(Memory, AnInnerPointerNamesItsAllocationAndIdsAreNeverReused) {
  with_gpu([] {
    const CUdeviceptr buffer = device_buffer(4 * kMiB);
    EXPECT_EQ(attribute_of<CUdeviceptr>(buffer + 9, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR), buffer);
    EXPECT_EQ(attribute_of<std::size_t>(buffer + 9, CU_POINTER_ATTRIBUTE_RANGE_SIZE), 4 * kMiB);
    const auto id = attribute_of<std::uint64_t>(buffer, CU_POINTER_ATTRIBUTE_BUFFER_ID);
    EXPECT_CUDA(cuMemFree(buffer));
    EXPECT_NE(attribute_of<std::uint64_t>(device_buffer(4 * kMiB), CU_POINTER_ATTRIBUTE_BUFFER_ID), id);
  });
}

TEST(Memory, HostMemoryIsUnknownUntilItIsRegisteredOnce) {
  with_gpu([] {
    Bytes host(kMiB);
    const auto address = reinterpret_cast<CUdeviceptr>(host.data());
    unsigned type = 0;
    EXPECT_EQ(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address),
              CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(attribute_of<unsigned>(address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE), 0);
    EXPECT_CUDA(cuMemHostRegister(host.data(), kMiB, 0));
    EXPECT_EQ(attribute_of<unsigned>(address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE), CU_MEMORYTYPE_HOST);
    EXPECT_EQ(cuMemHostRegister(host.data() + 8192, 4096, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    EXPECT_CUDA(cuMemHostUnregister(host.data()));
    EXPECT_EQ(cuMemHostUnregister(host.data()), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  });
}

TEST(Memory, PooledAndManagedMemoryHaveNoIpcHandle) {
  with_gpu([] {
    CUdeviceptr pooled = 0;
    CUdeviceptr managed = 0;
    EXPECT_CUDA(cuMemAllocAsync(&pooled, kMiB, nullptr));
    EXPECT_CUDA(cuMemAllocManaged(&managed, kMiB, CU_MEM_ATTACH_GLOBAL));
    EXPECT_EQ(attribute_of<CUcontext>(pooled, CU_POINTER_ATTRIBUTE_CONTEXT), nullptr);
    EXPECT_EQ(attribute_of<unsigned>(managed, CU_POINTER_ATTRIBUTE_IS_MANAGED), 1);
    for (const CUdeviceptr address : {pooled, managed}) {
      CUipcMemHandle handle{};
      EXPECT_EQ(attribute_of<unsigned>(address, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE), 0);
      EXPECT_NE(cuIpcGetMemHandle(&handle, address), CUDA_SUCCESS);
    }
  });
}

}  // namespace
}  // namespace plait::test

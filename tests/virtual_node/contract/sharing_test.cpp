#include "tests/virtual_node/contract/contract.hpp"

namespace plait::test {
namespace {

constexpr std::size_t kGranule = 2 * kMiB;
constexpr auto kDescriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
constexpr CUmemLocation kGpu{CU_MEM_LOCATION_TYPE_DEVICE, 0};
constexpr CUmemAllocationProp kShareable{CU_MEM_ALLOCATION_TYPE_PINNED, kDescriptor, kGpu};
constexpr CUmemAccessDesc kAccess{kGpu, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

CUmemGenericAllocationHandle create() {
  CUmemGenericAllocationHandle handle = 0;
  EXPECT_CUDA(cuMemCreate(&handle, kGranule, &kShareable, 0));
  return handle;
}

// Maps them side by side, and releases the handles.
CUdeviceptr map(const std::vector<CUmemGenericAllocationHandle>& handles) {
  CUdeviceptr address = 0;
  EXPECT_CUDA(cuMemAddressReserve(&address, handles.size() * kGranule, 0, 0, 0));
  for (std::size_t i = 0; i < handles.size(); ++i) {
    EXPECT_CUDA(cuMemMap(address + i * kGranule, kGranule, 0, handles[i], 0));
    EXPECT_CUDA(cuMemRelease(handles[i]));
  }
  EXPECT_CUDA(cuMemSetAccess(address, handles.size() * kGranule, &kAccess, 1));
  return address;
}

TEST(Ipc, AnotherProcessOpensAHandleAndItsMakerCannot) {
  const Channel handles;
  const Channel written;
  const Child other({}, [&] {
    use_device(0);
    const auto handle = handles.receive<CUipcMemHandle>();
    CUdeviceptr address = 0;
    CUdeviceptr again = 0;
    EXPECT_CUDA(cuIpcOpenMemHandle(&address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    EXPECT_CUDA(cuIpcOpenMemHandle(&again, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    EXPECT_EQ(again, address);
    EXPECT_CUDA(cuIpcCloseMemHandle(again));
    EXPECT_TRUE(holds_only(address, kGranule, 1));
    EXPECT_CUDA(cuMemsetD8(address, 2, kGranule));
    EXPECT_CUDA(cuCtxSynchronize());
    EXPECT_CUDA(cuIpcCloseMemHandle(address));
    EXPECT_NE(cuIpcCloseMemHandle(address), CUDA_SUCCESS);
    written.send(true);
  });
  with_gpu([&] {
    const CUdeviceptr buffer = device_buffer(kGranule, 1);
    CUipcMemHandle handle{};
    CUdeviceptr own = 0;
    EXPECT_NE(cuIpcOpenMemHandle(&own, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS), CUDA_SUCCESS);
    EXPECT_CUDA(cuIpcGetMemHandle(&handle, buffer));
    EXPECT_EQ(cuIpcOpenMemHandle(&own, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS),
              CUDA_ERROR_INVALID_CONTEXT);
    handles.send(handle);
    written.receive<bool>();
    EXPECT_TRUE(holds_only(buffer, kGranule, 2));
  });
}

TEST(VirtualMemory, CreatingItMakesNoContext) {
  const Child child({}, [] {
    unsigned flags = 0;
    int active = 1;
    EXPECT_CUDA(cuInit(0));
    create();
    EXPECT_CUDA(cuDevicePrimaryCtxGetState(0, &flags, &active));
    EXPECT_EQ(active, 0);
  });
}

TEST(VirtualMemory, ADescriptorKeepsItAliveAfterItsMakerEnds) {
  const Channel channel;
  with_gpu([&] {
    const auto handle = create();
    int descriptor = -1;
    EXPECT_CUDA(cuMemExportToShareableHandle(&descriptor, handle, kDescriptor, 0));
    EXPECT_CUDA(cuMemsetD8(map({handle}), 8, kGranule));
    EXPECT_CUDA(cuCtxSynchronize());
    channel.send(true, descriptor);
  });
  with_gpu([&] {
    int descriptor = -1;
    channel.receive<bool>(&descriptor);
    CUmemGenericAllocationHandle handle = 0;
    EXPECT_CUDA(cuMemImportFromShareableHandle(&handle, reinterpret_cast<void*>(std::intptr_t{descriptor}),
                                               kDescriptor));
    EXPECT_TRUE(holds_only(map({handle}), kGranule, 8));
  });
}

TEST(VirtualMemory, ACopyMayRunAcrossMappings) {
  with_gpu([] {
    const CUdeviceptr middle = map({create(), create()}) + kGranule;
    EXPECT_CUDA(cuMemcpyDtoD(middle - 100, device_buffer(200, 3), 200));
    EXPECT_TRUE(holds_only(middle - 100, 100, 3) && holds_only(middle, 100, 3));
  });
}

TEST(VirtualMemory, ItComesInWholeGranulesAndTakesNoOlderCall) {
  with_gpu([] {
    CUmemGenericAllocationHandle handle = 0;
    EXPECT_EQ(cuMemCreate(&handle, kGranule + 4096, &kShareable, 0), CUDA_ERROR_INVALID_VALUE);
    const CUdeviceptr address = map({create()});
    const unsigned on = 1;
    CUipcMemHandle ipc{};
    EXPECT_NE(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address), CUDA_SUCCESS);
    EXPECT_NE(cuIpcGetMemHandle(&ipc, address), CUDA_SUCCESS);
    EXPECT_NE(cuMemMap(address, kGranule, 0, create(), 0), CUDA_SUCCESS);
    EXPECT_NE(cuMemUnmap(address, kGranule / 2), CUDA_SUCCESS);
    EXPECT_CUDA(cuMemUnmap(address, kGranule));
    EXPECT_CUDA(cuMemMap(address, kGranule, 0, create(), 0));
    EXPECT_NE(cuMemcpyHtoD(address, &on, sizeof on), CUDA_SUCCESS) << "no access was granted";
  });
}

}  // namespace
}  // namespace plait::test

#include "paths/gpu/cuda_context.hpp"

#include <bit>
#include <utility>

#include "paths/gpu/cuda_stream.hpp"

namespace plait::gpu {
namespace {

class CudaMemory final : public Memory {
 public:
  using Release = void (*)(const CudaApi& api, Address address, std::size_t bytes);

  CudaMemory(std::shared_ptr<const CudaContext> context, Address address, std::size_t bytes, Release release)
      : context_(std::move(context)), address_(address), bytes_(bytes), release_(release) {}
  ~CudaMemory() override {
    context_->clean_up([this] { release_(context_->api(), address_, bytes_); });
  }
  CudaMemory(const CudaMemory&) = delete;
  CudaMemory& operator=(const CudaMemory&) = delete;

  Address address() const override { return address_; }

 private:
  std::shared_ptr<const CudaContext> context_;
  Address address_;
  std::size_t bytes_;
  Release release_;
};

void free_allocation(const CudaApi& api, Address address, std::size_t /*bytes*/) { api.cuMemFree(address); }

void unpin(const CudaApi& api, Address address, std::size_t /*bytes*/) {
  api.cuMemHostUnregister(reinterpret_cast<void*>(address));
}

void close_ipc(const CudaApi& api, Address address, std::size_t /*bytes*/) {
  api.cuIpcCloseMemHandle(address);
}

void unmap(const CudaApi& api, Address address, std::size_t bytes) {
  api.cuMemUnmap(address, bytes);
  api.cuMemAddressFree(address, bytes);
}

}  // namespace

CudaContext::CudaContext(std::shared_ptr<const CudaApi> api, CUcontext handle, std::uint64_t id)
    : api_(std::move(api)), handle_(handle), id_(id) {
  const auto current = enter();
  api_->check(api_->cuCtxGetDevice(&device_), "cuCtxGetDevice");
}

bool CudaContext::alive() const {
  unsigned long long id = 0;
  return api_->cuCtxGetId(handle_, &id) == CUDA_SUCCESS && id == id_;
}

void CudaContext::hold() {
  std::call_once(held_, [this] { reference_.emplace(*api_, device_); });
}

std::unique_ptr<Stream> CudaContext::make_stream() {
  return std::make_unique<CudaStream>(shared_from_this());
}

std::unique_ptr<Memory> CudaContext::allocate(std::size_t bytes) {
  const auto current = enter();
  CUdeviceptr address = 0;
  api_->check(api_->cuMemAlloc(&address, bytes), "cuMemAlloc");
  return std::make_unique<CudaMemory>(shared_from_this(), address, bytes, free_allocation);
}

std::unique_ptr<Memory> CudaContext::pin(void* host_memory, std::size_t bytes) {
  const auto current = enter();
  api_->check(api_->cuMemHostRegister(host_memory, bytes, CU_MEMHOSTREGISTER_PORTABLE), "cuMemHostRegister");
  return std::make_unique<CudaMemory>(shared_from_this(), reinterpret_cast<Address>(host_memory), bytes,
                                      unpin);
}

std::unique_ptr<Memory> CudaContext::map_shareable(const Descriptor& memory, std::size_t bytes) {
  const auto current = enter();
  const PhysicalMemory physical(*api_, memory);
  CUdeviceptr address = 0;
  api_->check(api_->cuMemAddressReserve(&address, bytes, kShareableGranule, 0, 0), "cuMemAddressReserve");
  auto mapping = std::make_unique<CudaMemory>(shared_from_this(), address, bytes, unmap);
  api_->check(api_->cuMemMap(address, bytes, 0, physical.handle(), 0), "cuMemMap");
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, device_}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  api_->check(api_->cuMemSetAccess(address, bytes, &access, 1), "cuMemSetAccess");
  return mapping;
}

IpcHandle CudaContext::export_ipc(Address allocation) {
  const auto current = enter();
  CUipcMemHandle handle{};
  api_->check(api_->cuIpcGetMemHandle(&handle, allocation), "cuIpcGetMemHandle");
  return std::bit_cast<IpcHandle>(handle);
}

std::unique_ptr<Memory> CudaContext::open_ipc(const IpcHandle& handle) {
  const auto current = enter();
  CUdeviceptr address = 0;
  api_->check(api_->cuIpcOpenMemHandle(&address, std::bit_cast<CUipcMemHandle>(handle),
                                       CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS),
              "cuIpcOpenMemHandle");
  return std::make_unique<CudaMemory>(shared_from_this(), address, 0, close_ipc);
}

void CudaContext::synchronize_memory_operations(Address allocation) {
  const auto current = enter();
  const unsigned on = 1;
  if (api_->cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, allocation) == CUDA_SUCCESS) return;
  // Memory from cuMemCreate refuses the attribute. The context's flag covers all memory.
  unsigned flags = 0;
  api_->check(api_->cuCtxGetFlags(&flags), "cuCtxGetFlags");
  if ((flags & CU_CTX_SYNC_MEMOPS) != 0) return;
  // CU_CTX_MAP_HOST is always reported, and is not the caller's to set.
  api_->check(api_->cuCtxSetFlags((flags & ~CU_CTX_MAP_HOST) | CU_CTX_SYNC_MEMOPS), "cuCtxSetFlags");
}

}  // namespace plait::gpu

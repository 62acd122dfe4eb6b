#include "paths/gpu/cuda_context.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <thread>
#include <utility>

#include "paths/gpu/cuda_stream.hpp"

namespace plait::gpu {
namespace {

using namespace std::chrono_literals;

// After these the driver fails every call in the context.
constexpr std::array kStickyErrors{CUDA_ERROR_ECC_UNCORRECTABLE,
                                   CUDA_ERROR_NVLINK_UNCORRECTABLE,
                                   CUDA_ERROR_ILLEGAL_ADDRESS,
                                   CUDA_ERROR_LAUNCH_TIMEOUT,
                                   CUDA_ERROR_ASSERT,
                                   CUDA_ERROR_HARDWARE_STACK_ERROR,
                                   CUDA_ERROR_ILLEGAL_INSTRUCTION,
                                   CUDA_ERROR_MISALIGNED_ADDRESS,
                                   CUDA_ERROR_INVALID_ADDRESS_SPACE,
                                   CUDA_ERROR_INVALID_PC,
                                   CUDA_ERROR_LAUNCH_FAILED};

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

class CudaMemory final : public Memory {
 public:
  using Release = void (*)(const CudaApi& api, Address address, std::size_t bytes);

  CudaMemory(std::shared_ptr<const CudaContext> context, Address address, std::size_t bytes, Release release)
      : context_(std::move(context)), address_(address), bytes_(bytes), release_(release) {}
  ~CudaMemory() override {
    const auto release = [this] { release_(context_->api(), address_, bytes_); };
    // A mapping belongs to the process, and outlives a reset of the context.
    release_ == unmap ? release() : context_->clean_up(release);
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

void CudaContext::check(CUresult result, const char* call) const {
  if (result == CUDA_SUCCESS) return;
  if (std::ranges::count(kStickyErrors, result) > 0 || !alive()) {
    const char* name = nullptr;
    fatal_error_ = api_->cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "an unknown error";
  }
  api_->fail(result, call);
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
  // This call itself waits for the copies that have returned early.
  if (api_->cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, allocation) == CUDA_SUCCESS) return;
  // Memory from cuMemCreate refuses the attribute. The context's flag covers all memory, but only from now
  // on, and UCX may have set it a moment ago.
  unsigned flags = 0;
  api_->check(api_->cuCtxGetFlags(&flags), "cuCtxGetFlags");
  if ((flags & CU_CTX_SYNC_MEMOPS) == 0) {
    // CU_CTX_MAP_HOST is always reported, and is not the caller's to set.
    api_->check(api_->cuCtxSetFlags((flags & ~CU_CTX_MAP_HOST) | CU_CTX_SYNC_MEMOPS), "cuCtxSetFlags");
  }
  std::call_once(flagged_, [this] { await_legacy_stream(); });
}

void CudaContext::see_remote_writes() {
  const auto current = enter();
  // Where the driver cannot flush, the application's next call to it orders the writes.
  api_->cuFlushGPUDirectRDMAWrites(CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX,
                                   CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_ALL_DEVICES);
}

// With a limit, because a kernel there may be waiting for this very message.
void CudaContext::await_legacy_stream() const {
  const auto deadline = std::chrono::steady_clock::now() + 500ms;
  // A query would end the application's graph capture: any in the global mode, unless this thread is relaxed,
  // and in every mode one on a blocking stream, which makes cuStreamIsCapturing fail and does it no harm.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  api_->check(api_->cuThreadExchangeStreamCaptureMode(&mode), "cuThreadExchangeStreamCaptureMode");
  CUstreamCaptureStatus capture{};
  while (api_->cuStreamIsCapturing(CU_STREAM_LEGACY, &capture) == CUDA_SUCCESS &&
         api_->cuStreamQuery(CU_STREAM_LEGACY) == CUDA_ERROR_NOT_READY &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(20us);
  }
  api_->cuThreadExchangeStreamCaptureMode(&mode);
}

}  // namespace plait::gpu

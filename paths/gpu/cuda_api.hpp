#pragma once

#include <cuda.h>

#include "paths/gpu/vendor_library.hpp"

// Every call that Plait makes into the CUDA driver. The newest, cuCtxSetFlags, came with CUDA 12.1.
#define PLAIT_CUDA_CALLS(X)            \
  X(cuInit)                            \
  X(cuDriverGetVersion)                \
  X(cuGetErrorName)                    \
  X(cuThreadExchangeStreamCaptureMode) \
  X(cuDeviceGetCount)                  \
  X(cuDeviceGetUuid_v2)                \
  X(cuDeviceGetAttribute)              \
  X(cuDevicePrimaryCtxGetState)        \
  X(cuDevicePrimaryCtxRetain)          \
  X(cuDevicePrimaryCtxRelease)         \
  X(cuCtxGetCurrent)                   \
  X(cuCtxPushCurrent)                  \
  X(cuCtxPopCurrent)                   \
  X(cuCtxGetId)                        \
  X(cuCtxGetDevice)                    \
  X(cuCtxGetFlags)                     \
  X(cuCtxSetFlags)                     \
  X(cuPointerGetAttributes)            \
  X(cuPointerSetAttribute)             \
  X(cuFlushGPUDirectRDMAWrites)        \
  X(cuMemAlloc)                        \
  X(cuMemFree)                         \
  X(cuMemHostRegister)                 \
  X(cuMemHostUnregister)               \
  X(cuIpcGetMemHandle)                 \
  X(cuIpcOpenMemHandle)                \
  X(cuIpcCloseMemHandle)               \
  X(cuMemCreate)                       \
  X(cuMemRelease)                      \
  X(cuMemExportToShareableHandle)      \
  X(cuMemImportFromShareableHandle)    \
  X(cuMemAddressReserve)               \
  X(cuMemAddressFree)                  \
  X(cuMemMap)                          \
  X(cuMemUnmap)                        \
  X(cuMemSetAccess)                    \
  X(cuStreamCreate)                    \
  X(cuStreamDestroy)                   \
  X(cuStreamIsCapturing)               \
  X(cuStreamQuery)                     \
  X(cuStreamSynchronize)               \
  X(cuMemcpyAsync)                     \
  X(cuEventCreate)                     \
  X(cuEventDestroy)                    \
  X(cuEventRecord)                     \
  X(cuEventQuery)

namespace plait::gpu {

struct CudaApi {
  // Loads and initializes the driver, which makes no context.
  CudaApi();

  void check(CUresult result, const char* call) const {
    if (result != CUDA_SUCCESS) fail(result, call);
  }
  [[noreturn]] void fail(CUresult result, const char* call) const;

  PLAIT_CUDA_CALLS(PLAIT_DECLARE_CALL)
};

// Makes a context current for its own lifetime. That costs one call when the context is current already.
class CurrentContext {
 public:
  CurrentContext(const CudaApi& api, CUcontext context);
  ~CurrentContext();
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;

 private:
  const CudaApi& api_;
  bool pushed_ = false;
};

// A reference to a device's primary context. Taking the first one creates the context.
class PrimaryContext {
 public:
  PrimaryContext(const CudaApi& api, int device);
  ~PrimaryContext();
  PrimaryContext(const PrimaryContext&) = delete;
  PrimaryContext& operator=(const PrimaryContext&) = delete;

  CUcontext handle() const { return handle_; }

 private:
  const CudaApi& api_;
  int device_;
  CUcontext handle_ = nullptr;
};

// A reference to memory from cuMemCreate, which lives while a reference, a mapping or a descriptor does.
class PhysicalMemory {
 public:
  PhysicalMemory(const CudaApi& api, int device, std::size_t bytes);
  PhysicalMemory(const CudaApi& api, const Descriptor& shared);
  ~PhysicalMemory();
  PhysicalMemory(const PhysicalMemory&) = delete;
  PhysicalMemory& operator=(const PhysicalMemory&) = delete;

  CUmemGenericAllocationHandle handle() const { return handle_; }
  Descriptor share() const;

 private:
  const CudaApi& api_;
  CUmemGenericAllocationHandle handle_ = 0;
};

}  // namespace plait::gpu

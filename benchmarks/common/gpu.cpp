#include "benchmarks/common/gpu.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace plait::bench {

void check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  throw std::runtime_error(fmt::format("{} failed: {}", call, name != nullptr ? name : "unknown error"));
}

int visible_gpus() {
  check(cuInit(0), "cuInit");
  int visible = 0;
  check(cuDeviceGetCount(&visible), "cuDeviceGetCount");
  if (visible == 0) throw std::runtime_error("no GPU is visible");
  return visible;
}

CurrentGpu::CurrentGpu(int index) {
  const int visible = visible_gpus();
  if (index >= visible)
    throw std::runtime_error(fmt::format("no GPU {}; choose 0 to {}", index, visible - 1));
  CUcontext context = nullptr;
  check(cuDeviceGet(&device_, index), "cuDeviceGet");
  check(cuDevicePrimaryCtxRetain(&context, device_), "cuDevicePrimaryCtxRetain");
  check(cuCtxSetCurrent(context), "cuCtxSetCurrent");
}

CurrentGpu::~CurrentGpu() { cuDevicePrimaryCtxRelease(device_); }

DeviceBuffer::DeviceBuffer(std::size_t size) : size_(size) {
  CUdeviceptr memory = 0;
  check(cuMemAlloc(&memory, size), "cuMemAlloc");
  memory_.reset(reinterpret_cast<std::byte*>(memory));
}

void DeviceBuffer::clear() const { check(cuMemsetD8(address(), 0, size_), "cuMemsetD8"); }

void DeviceBuffer::write(std::size_t offset, const void* from, std::size_t length) const {
  check(cuMemcpyHtoD(address(offset), from, length), "cuMemcpyHtoD");
}

void DeviceBuffer::read(std::size_t offset, void* to, std::size_t length) const {
  check(cuMemcpyDtoH(to, address(offset), length), "cuMemcpyDtoH");
}

void wait_for_gpu() { check(cuCtxSynchronize(), "cuCtxSynchronize"); }

}  // namespace plait::bench

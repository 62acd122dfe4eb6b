#pragma once

#include <cuda.h>

#include <cstddef>
#include <memory>

namespace plait::bench {

// Throws unless the driver call succeeded.
void check(CUresult result, const char* call);

// Throws if there is none.
int visible_gpus();

// Makes a GPU's primary context current in this thread, and holds it for as long as it lives.
class CurrentGpu {
 public:
  explicit CurrentGpu(int index);
  ~CurrentGpu();
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;

 private:
  CUdevice device_ = 0;
};

class DeviceBuffer {
 public:
  explicit DeviceBuffer(std::size_t size);

  std::size_t size() const { return size_; }
  std::byte* data() const { return memory_.get(); }
  CUdeviceptr address(std::size_t offset = 0) const { return reinterpret_cast<CUdeviceptr>(data()) + offset; }

  // Like the driver's calls, these two may return before the GPU has the bytes.
  void clear() const;
  void write(std::size_t offset, const void* from, std::size_t length) const;
  void read(std::size_t offset, void* to, std::size_t length) const;

 private:
  struct Free {
    void operator()(std::byte* memory) const { cuMemFree(reinterpret_cast<CUdeviceptr>(memory)); }
  };
  std::unique_ptr<std::byte, Free> memory_;
  std::size_t size_;
};

void wait_for_gpu();

}  // namespace plait::bench

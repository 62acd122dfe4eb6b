#pragma once

#include <memory>
#include <vector>

#include "paths/gpu/cuda_context.hpp"

namespace plait::gpu {

// For one thread at a time.
class CudaStream final : public Stream {
 public:
  explicit CudaStream(std::shared_ptr<const CudaContext> context);
  ~CudaStream() override;
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;

  void copy(Address to, Address from, std::size_t bytes) override;
  bool pop_finished() override;
  void wait() override;

 private:
  CUevent free_event();

  std::shared_ptr<const CudaContext> context_;
  const CudaApi& api_;
  CUstream stream_ = nullptr;
  // A ring that grows to the most copies ever queued. From `oldest_` on, `queued_` events mark a copy each.
  std::vector<CUevent> events_;
  std::size_t oldest_ = 0;
  std::size_t queued_ = 0;
};

}  // namespace plait::gpu

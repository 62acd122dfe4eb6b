#include "paths/gpu/cuda_stream.hpp"

#include <algorithm>
#include <utility>

namespace plait::gpu {

CudaStream::CudaStream(std::shared_ptr<const CudaContext> context)
    : context_(std::move(context)), api_(context_->api()) {
  const auto current = context_->enter();
  // Non-blocking, or every copy would wait for the application's kernels on the default stream.
  context_->check(api_.cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
}

CudaStream::~CudaStream() {
  context_->clean_up([this] {
    // The owner frees the copies' memory next.
    if (queued_ > 0) api_.cuStreamSynchronize(stream_);
    for (CUevent event : events_) api_.cuEventDestroy(event);
    api_.cuStreamDestroy(stream_);
  });
}

CUevent CudaStream::free_event() {
  if (queued_ == events_.size()) {
    CUevent event = nullptr;
    context_->check(api_.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "cuEventCreate");
    std::ranges::rotate(events_, events_.begin() + static_cast<std::ptrdiff_t>(std::exchange(oldest_, 0)));
    events_.push_back(event);
  }
  return events_[(oldest_ + queued_) % events_.size()];
}

void CudaStream::copy(Address to, Address from, std::size_t bytes) {
  const auto current = context_->enter();
  CUevent mark = free_event();
  context_->check(api_.cuMemcpyAsync(to, from, bytes, stream_), "cuMemcpyAsync");
  if (const CUresult result = api_.cuEventRecord(mark, stream_); result != CUDA_SUCCESS) {
    api_.cuStreamSynchronize(stream_);
    context_->check(result, "cuEventRecord");
  }
  ++queued_;
}

bool CudaStream::pop_finished() {
  if (queued_ == 0) return false;
  const CUresult result = api_.cuEventQuery(events_[oldest_]);
  if (result == CUDA_ERROR_NOT_READY) return false;
  oldest_ = (oldest_ + 1) % events_.size();
  --queued_;
  context_->check(result, "a copy");
  return true;
}

void CudaStream::wait() {
  if (std::exchange(queued_, 0) == 0) return;
  // The stream's handle died with its context, and so did its copies.
  if (!context_->alive()) throw Error("a copy failed: its context was destroyed");
  context_->check(api_.cuStreamSynchronize(stream_), "cuStreamSynchronize");
}

}  // namespace plait::gpu

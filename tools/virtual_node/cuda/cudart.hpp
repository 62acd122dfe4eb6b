#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

// The runtime API is a thin layer over the driver's public calls, so UCX's hooks see its allocations.
namespace plait::vnode::cudart {

// Keeps an error for cudaGetLastError.
cudaError_t note(int result);

// Makes sure that the thread has a context: the one it has, or the primary one of its device.
CUresult ensure_context();

template <typename Function, typename... Arguments>
cudaError_t after_init(Function function, Arguments... arguments) {
  const CUresult result = cuInit(0);
  return note(result != CUDA_SUCCESS ? result : function(arguments...));
}

template <typename Function, typename... Arguments>
cudaError_t in_context(Function function, Arguments... arguments) {
  const CUresult result = ensure_context();
  return note(result != CUDA_SUCCESS ? result : function(arguments...));
}

}  // namespace plait::vnode::cudart

#include <cuda.h>

#include "tools/virtual_node/cuda/error_names.hpp"

using plait::vnode::cuda::error_name;

namespace {

CUresult give(const char** result, const char* text) {
  if (result != nullptr) *result = text;
  return result != nullptr && text != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

CUresult cuGetErrorName(CUresult error, const char** name) { return give(name, error_name(error).driver); }
CUresult cuGetErrorString(CUresult error, const char** text) { return give(text, error_name(error).text); }

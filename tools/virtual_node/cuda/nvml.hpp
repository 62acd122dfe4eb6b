#pragma once

// Keeps the plain names for the calls that also have numbered versions.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include "tools/virtual_node/core/session.hpp"

// As on hardware, NVML sees every GPU whatever CUDA_VISIBLE_DEVICES says. A handle is a GPU's index plus one.
namespace plait::vnode::nvml {

// Null outside nvmlInit and nvmlShutdown.
Session* session();

inline int gpu_of(nvmlDevice_t device) { return static_cast<int>(reinterpret_cast<Address>(device)) - 1; }
inline bool is_gpu(int gpu) { return gpu >= 0 && gpu < session()->hardware().gpu_count(); }

nvmlPciInfo_t pci_info(int bus);

// Runs `body(hardware, gpu)` once the device and the place for the result have been checked.
template <typename Body>
nvmlReturn_t with_gpu(nvmlDevice_t device, const void* result, Body body) {
  if (session() == nullptr) return NVML_ERROR_UNINITIALIZED;
  if (!is_gpu(gpu_of(device)) || result == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
  return body(session()->hardware(), gpu_of(device));
}

template <typename Value, typename Getter>
nvmlReturn_t get(nvmlDevice_t device, Value* result, Getter getter) {
  return with_gpu(device, result, [&](const Hardware& hardware, int gpu) {
    *result = getter(hardware, gpu);
    return NVML_SUCCESS;
  });
}

}  // namespace plait::vnode::nvml

#include "paths/gpu/vendors.hpp"

#include <algorithm>

#include "paths/gpu/hip_api.hpp"

namespace plait::gpu {

#ifndef PLAIT_HAS_CUDA
std::shared_ptr<Driver> load_cuda() { throw Error("Plait was built without CUDA's headers"); }
#endif

// A process that has loaded HIP means to use it, even beside an NVIDIA GPU.
std::shared_ptr<Driver> load_driver() {
  const bool has_hip = std::ranges::any_of(hip::kLibraries, VendorLibrary::is_loaded);
  std::string reasons;
  for (const auto load : has_hip ? std::array{load_hip, load_cuda} : std::array{load_cuda, load_hip}) {
    try {
      return load();
    } catch (const Error& error) {
      reasons += (reasons.empty() ? "" : "; ") + std::string(error.what());
    }
  }
  throw Error(reasons);
}

}  // namespace plait::gpu

#include "paths/gpu/hip_api.hpp"

#include <fmt/format.h>

namespace plait::gpu::hip {
namespace {

VendorLibrary load() {
  for (const char* file : kLibraries) {
    if (VendorLibrary::is_loaded(file)) return VendorLibrary(file);
  }
  for (const char* file : kLibraries) {
    if (dlopen(file, RTLD_NOW | RTLD_LOCAL) != nullptr) return VendorLibrary(file);
  }
  throw Error("no libamdhip64 of ROCm 5, 6 or 7");
}

}  // namespace

Api::Api() {
  const VendorLibrary library = load();
#define PLAIT_BIND_HIP_CALL(result, name, parameters) library.bind(name, #name);
  PLAIT_HIP_CALLS(PLAIT_BIND_HIP_CALL)
  library.try_to_bind(hipPointerSetAttribute, "hipPointerSetAttribute");
  int version = 0;
  check(hipRuntimeGetVersion(&version), "hipRuntimeGetVersion");
  major = version / 10'000'000;
  minor = version / 100'000 % 100;
}

void Api::fail(Result result, const char* call) const {
  throw Error(fmt::format("{} failed: {}", call, hipGetErrorName(result)));
}

// Before ROCm 7 each call overwrites the last error, so there the application's cannot be kept.
Visit::Visit(const Api& api, std::optional<int> device)
    : api_(api), had_error_(api.major >= 7 && api.hipPeekAtLastError() != kSuccess) {
  if (!device) return;
  int current = 0;
  api.check(api.hipGetDevice(&current), "hipGetDevice");
  if (current == *device) return;
  api.check(api.hipSetDevice(*device), "hipSetDevice");
  device_before_ = current;
}

Visit::~Visit() {
  if (device_before_) api_.hipSetDevice(*device_before_);
  if (!had_error_) api_.hipGetLastError();
}

std::uint64_t buffer_id(const Api& api, Address address) {
  std::uint64_t id = 0;
  return api.hipPointerGetAttribute(&id, kBufferId, pointer_to(address)) == kSuccess ? id + 1 : 0;
}

}  // namespace plait::gpu::hip

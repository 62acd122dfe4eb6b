#include "runtime/nvtx.hpp"

#ifdef PLAIT_HAS_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace plait::nvtx {

#ifdef PLAIT_HAS_NVTX

namespace {

nvtxDomainHandle_t domain() {
  static auto* const handle = nvtxDomainCreateA("Plait");
  return handle;
}

}  // namespace

std::uint64_t begin_range(const char* name, std::uint64_t bytes) {
  const nvtxEventAttributes_t attributes{.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64,
                                         .payload = {.ullValue = bytes},
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message = {.ascii = name}};
  return nvtxDomainRangeStartEx(domain(), &attributes);
}

void end_range(std::uint64_t range) { nvtxDomainRangeEnd(domain(), range); }

#else

std::uint64_t begin_range(const char* /*name*/, std::uint64_t /*bytes*/) { return 0; }
void end_range(std::uint64_t /*range*/) {}

#endif

}  // namespace plait::nvtx

// Plait's handles and statuses, in the forms that the rest of the plugin and UCX want.
#pragma once

#include <plait/plait.h>

#include <cstdio>
#include <memory>

#include "ucx_plugin/uct_abi.hpp"

namespace plait::ucx {

struct Release {
  void operator()(plait_region* region) const { plait_deregister(region); }
  void operator()(plait_remote* remote) const { plait_remote_close(remote); }
  void operator()(plait_queue* queue) const { plait_queue_destroy(queue); }
};
template <typename Handle>
using Owned = std::unique_ptr<Handle, Release>;

inline ucs_status_t to_ucs(plait_status status) {
  switch (status) {
    case PLAIT_OK:
      return UCS_OK;
    case PLAIT_IN_PROGRESS:
      return UCS_INPROGRESS;
    case PLAIT_BUSY:
      return UCS_ERR_BUSY;
    case PLAIT_ERROR_INVALID_ARGUMENT:
    case PLAIT_ERROR_BAD_SETTING:
      return UCS_ERR_INVALID_PARAM;
    case PLAIT_ERROR_NO_GPU:
    case PLAIT_ERROR_DISABLED:
      return UCS_ERR_NO_DEVICE;
    case PLAIT_ERROR_UNSUPPORTED_MEMORY:
      return UCS_ERR_INVALID_ADDR;
    case PLAIT_ERROR_UNREACHABLE:
      return UCS_ERR_UNREACHABLE;
    case PLAIT_ERROR_PEER_LOST:
      return UCS_ERR_CONNECTION_RESET;
    case PLAIT_ERROR_STRICT:
      return UCS_ERR_REJECTED;
    case PLAIT_ERROR_DRIVER:
    case PLAIT_ERROR_SYSTEM:
      break;
  }
  return UCS_ERR_IO_ERROR;
}

// For what a user must hear of. Not through UCX's log, which goes to the application's standard output.
inline void tell_user(const char* line) { std::fprintf(stderr, "plait: %s\n", line); }

// Counts one of a completion's operations as ended. Its type is that of a plait_callback.
inline void complete(void* argument, plait_status status) {
  auto* completion = static_cast<uct_completion_t*>(argument);
  if (completion == nullptr) return;
  uct_completion_update_status(completion, to_ucs(status));
  if (--completion->count == 0) completion->func(completion);
}

// For a slot of any type that returns a status. This is how libuct fills its own tables.
template <typename Slot = abi::Unused>
Slot unsupported() {
  const auto refuse = [] { return UCS_ERR_UNSUPPORTED; };
  return reinterpret_cast<Slot>(reinterpret_cast<abi::AnyFunction>(+refuse));
}

}  // namespace plait::ucx

#pragma once

#include <plait/plait.h>

#include <atomic>
#include <memory>

#include "ucx_plugin/library.hpp"
#include "ucx_plugin/settings.hpp"

namespace plait::ucx {

// Opens memory domains and their keys, for one UCX.
struct Component : abi::Component {
  explicit Component(const Library& library);

  Library ucx;
  SettingsTable settings{ucx};
  // For unpacking a key, which is given no domain but happens only while one is open.
  std::atomic<plait_runtime*> runtime = nullptr;
};

// Without a runtime a domain has no device, and UCP closes it at once.
struct MemoryDomain : abi::Md {
  const Library& ucx() const { return static_cast<const Component*>(component)->ucx; }

  std::shared_ptr<plait_runtime> runtime;
};

}  // namespace plait::ucx

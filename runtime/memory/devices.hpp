#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/memory/device.hpp"
#include "runtime/peers/ledger.hpp"

namespace plait {

// The contexts in which the process has shown Plait a buffer. Plait never makes one.
class Devices {
 public:
  Devices(Process& process, Ledger& ledger) : process_(process), ledger_(ledger) {}

  // The device that can copy the memory: that of the allocation, or for host and managed memory the likely
  // one. Throws Failure if the process has no context.
  std::shared_ptr<Device> for_memory(const std::optional<gpu::Allocation>& allocation);
  std::shared_ptr<Device> with_context(std::uint64_t id);
  std::vector<std::shared_ptr<Device>> all();

  // Null if none passes the test.
  std::shared_ptr<Device> find(const auto& test) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, device] : by_context_) {
      if (test(*device)) return device;
    }
    return nullptr;
  }

  // Forgets the devices whose context the application has destroyed, and returns them.
  std::vector<std::shared_ptr<Device>> remove_dead();

 private:
  Process& process_;
  Ledger& ledger_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Device>> by_context_;
};

}  // namespace plait

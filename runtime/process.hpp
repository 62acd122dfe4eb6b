#pragma once

#include <memory>

#include "paths/gpu/driver.hpp"
#include "runtime/failure.hpp"
#include "runtime/identity.hpp"
#include "runtime/journal.hpp"
#include "runtime/settings.hpp"

namespace plait {

// What every part of the runtime may use, from any thread.
struct Process {
  const Settings settings;
  const std::shared_ptr<gpu::Driver> driver;
  const Token token{random_id(), random_id()};
  Journal journal{settings};

  // A message is about to take a slower way than it should. Throws under STRICT.
  void fall_back(const std::string& reason) {
    journal.fall_back(reason);
    if (settings.strict) throw Failure(PLAIT_ERROR_STRICT, "PLAIT_STRICT is on, and " + reason);
  }

  GpuId id_of(int device) const { return gpu_id(gpu::to_string(driver->devices().at(device).uuid)); }
};

}  // namespace plait

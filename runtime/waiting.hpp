#pragma once

#include <poll.h>

#include <chrono>
#include <optional>
#include <span>

#include "paths/descriptor.hpp"

namespace plait {

using WallClock = std::chrono::steady_clock;
using Deadline = WallClock::time_point;

// Sleeps until one of the descriptors has an event, and says whether one has. Without a limit it may wait for
// ever.
bool await_any(std::span<pollfd> descriptors, std::optional<std::chrono::nanoseconds> limit);

// Wakes a sleeper, in this process or in one that was sent the descriptor.
class Doorbell {
 public:
  Doorbell();
  explicit Doorbell(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  const Descriptor& descriptor() const { return descriptor_; }
  void ring() const;
  void silence() const;
  // Sleeps until it rings or the time is up, and silences it.
  void await(std::optional<std::chrono::nanoseconds> limit) const;

 private:
  Descriptor descriptor_;
};

}  // namespace plait

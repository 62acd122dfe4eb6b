#include "runtime/waiting.hpp"

#include <sys/eventfd.h>

#include <algorithm>

namespace plait {

bool await_any(std::span<pollfd> descriptors, std::optional<std::chrono::nanoseconds> limit) {
  const std::int64_t nanoseconds = limit ? std::max<std::int64_t>(0, limit->count()) : 0;
  const timespec time{nanoseconds / std::nano::den, nanoseconds % std::nano::den};
  return ppoll(descriptors.data(), descriptors.size(), limit ? &time : nullptr, nullptr) > 0;
}

Doorbell::Doorbell() : descriptor_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")) {}

void Doorbell::ring() const { eventfd_write(descriptor_.get(), 1); }

void Doorbell::silence() const {
  eventfd_t rings = 0;
  eventfd_read(descriptor_.get(), &rings);
}

void Doorbell::await(std::optional<std::chrono::nanoseconds> limit) const {
  pollfd bell{descriptor_.get(), POLLIN};
  if (await_any({&bell, 1}, limit)) silence();
}

}  // namespace plait

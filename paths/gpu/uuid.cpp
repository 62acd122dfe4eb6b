#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "paths/gpu/driver.hpp"

namespace plait::gpu {

std::string to_string(const Uuid& uuid) {
  const auto digits = [&](std::size_t first, std::size_t count) {
    return fmt::format("{:02x}", fmt::join(std::span(uuid).subspan(first, count), ""));
  };
  return fmt::format("GPU-{}-{}-{}-{}-{}", digits(0, 4), digits(4, 2), digits(6, 2), digits(8, 2),
                     digits(10, 6));
}

Uuid amd_uuid(std::uint64_t serial, unsigned domain, unsigned bus, unsigned device) {
  const std::uint64_t place = std::uint64_t{domain} << 16U | bus << 8U | device;
  Uuid uuid{};
  for (int byte = 0; byte < 8; ++byte) {
    // Logs show the first four bytes, so those must differ too.
    uuid[byte] = static_cast<std::uint8_t>((serial ^ place << 32U) >> (56 - 8 * byte));
    uuid[8 + byte] = static_cast<std::uint8_t>(place >> (56 - 8 * byte));
  }
  return uuid;
}

}  // namespace plait::gpu

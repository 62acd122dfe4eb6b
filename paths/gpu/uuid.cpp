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

}  // namespace plait::gpu

#include "mpi_hooks/settings.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <string_view>

#include "mpi_hooks/errors.hpp"

namespace plait::mpi {
namespace {

// The runtime's table holds each default, beside its help.
std::string value_of(const std::string& name) {
  const char* variable = std::getenv(("PLAIT_" + name).c_str());
  std::string value = variable != nullptr ? variable : "";
  std::erase_if(value, [](unsigned char letter) { return std::isspace(letter) != 0; });
  for (std::size_t index = 0; value.empty() && plait_setting_at(index) != nullptr; ++index) {
    if (plait_setting_at(index)->name == name) value = plait_setting_at(index)->default_value;
  }
  return value;
}

// Each of `units` is 1024 times the one before.
std::uint64_t number(const std::string& name, std::string_view units, std::uint64_t least, const char* advice) {
  const std::string text = value_of(name);
  const char* end = text.data() + text.size();
  std::uint32_t value = 0;
  const auto [unit, error] = std::from_chars(text.data(), end, value);
  const std::size_t power = unit + 1 == end ? units.find(static_cast<char>(std::toupper(*unit))) + 1 : 0;
  const std::uint64_t scaled = std::uint64_t{value} << (10 * power);
  if (error != std::errc{} || (unit != end && power == 0) || scaled < least) {
    throw Failure("PLAIT_" + name + " cannot be \"" + text + "\"; " + advice);
  }
  return scaled;
}

}  // namespace

Settings read_settings() {
  return {.threshold = number("MPI_THRESHOLD", "KMG", 1, "give a size from 1, such as 512K or 8M"),
          .aside_limit = number("MPI_ASIDE_LIMIT", "KMG", 0, "give a size, such as 512M or 16G"),
          .timeout = std::chrono::milliseconds(number("MPI_TIMEOUT", "", 1, "give milliseconds, from 1"))};
}

}  // namespace plait::mpi

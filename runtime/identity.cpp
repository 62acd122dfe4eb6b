#include "runtime/identity.hpp"

#include <fmt/format.h>
#include <sys/random.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <functional>
#include <string>

#include "paths/descriptor.hpp"

namespace plait {

GpuId gpu_id(std::string_view uuid) {
  const std::string_view digits = uuid.substr(uuid.find('-') + 1);
  std::uint32_t first_group = 0;
  std::from_chars(digits.begin(), digits.end(), first_group, 16);
  return GpuId{first_group} << 32U | static_cast<std::uint32_t>(std::hash<std::string_view>{}(uuid)) | 1U;
}

std::string name_of(GpuId gpu) { return gpu == kHostMemory ? "host" : fmt::format("GPU-{:08x}", gpu >> 32U); }

std::uint64_t job_id() {
  std::string name;
  for (const char* variable : {"PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID"}) {
    if (const char* value = std::getenv(variable)) name.append(value).push_back('\n');
  }
  return name.empty() ? getppid() : std::hash<std::string>{}(name);
}

std::uint64_t random_id() {
  std::uint64_t id = 0;
  checked(getrandom(&id, sizeof id, 0), "getrandom");
  return id;
}

}  // namespace plait

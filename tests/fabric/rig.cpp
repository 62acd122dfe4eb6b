#include "tests/fabric/rig.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

namespace plait::test {
namespace {

void* strict_fabric() {
  void* library = dlopen(PLAIT_STRICT_FABRIC, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

}  // namespace

Job fabric_job(int nics, const Words& variables) {
  Job job{.variables = {kWallTime, "PLAIT_ROUTES=fabric", "PLAIT_FABRIC_PROVIDER=tcp",
                        "PLAIT_CONNECT_TIMEOUT=20000", fmt::format("STRICT_FABRIC_NICS={}", nics)}};
  job.variables.insert(job.variables.end(), variables.begin(), variables.end());
  return job;
}

void load_strict_fabric() { strict_fabric(); }

std::function<void(Rank&)> on_the_fabric(std::function<void(Rank&, const Client&)> body, const Hosts* hosts) {
  return [hosts, body = with_clients(std::move(body))](Rank& rank) {
    if (hosts != nullptr) hosts->enter(rank.index);
    load_strict_fabric();
    body(rank);
  };
}

void stall_nic(int nic, bool stalled) {
  reinterpret_cast<void (*)(int, bool)>(dlsym(strict_fabric(), "strict_fabric_stall"))(nic, stalled);
}

std::uint64_t bytes_between_nics_and(int gpu) {
  return reinterpret_cast<std::uint64_t (*)(int)>(dlsym(strict_fabric(), "strict_fabric_gpu_bytes"))(gpu);
}

}  // namespace plait::test

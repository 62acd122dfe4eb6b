#pragma once

#include <fmt/format.h>

#include <vector>

#include "runtime/discovery/discovery.hpp"

namespace plait::test {

inline constexpr const char* kPciTree = PLAIT_SOURCE_DIR "/tests/discovery/fixtures/pci-tree.xml";
inline constexpr const char* kStoredProfile = PLAIT_SOURCE_DIR "/tests/discovery/fixtures/format-1.json";

// The machine of the stored profile, as NVML would report it: two GPUs with a bridge behind one PCIe switch,
// and a third in a narrow slot. All have P2P.
inline std::vector<GpuReport> three_gpus(std::string_view serial = "a") {
  std::vector<GpuReport> gpus;
  for (unsigned index = 0; index < 3; ++index) {
    GpuReport& gpu = gpus.emplace_back(GpuReport{.uuid = fmt::format("GPU-{}{}", serial, index),
                                                 .model = "Tesla V100-SXM2",
                                                 .pci = {0, 0x23 + index, 0},
                                                 .pcie_lanes = index < 2 ? 16 : 8,
                                                 .nvlink_gbps = 24});
    for (unsigned peer = 0; peer < 3; ++peer) {
      const bool twins = index + peer == 1;
      gpu.peers.push_back({.p2p = peer != index, .nvlinks = twins ? 2 : 0, .behind_same_switch = twins});
    }
  }
  return gpus;
}

// With a PCI tree that lacks the GPUs, as in some containers.
inline Discovery discovery_of(const std::vector<GpuReport>& gpus) {
  return assemble(gpus, PciTree(kPciTree));
}

}  // namespace plait::test

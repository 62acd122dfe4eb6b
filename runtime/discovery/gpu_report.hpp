#pragma once

#include <string>
#include <vector>

namespace plait {

struct PciAddress {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
  bool operator==(const PciAddress&) const = default;
};

// What a vendor's management library says of one GPU.
struct GpuReport {
  struct Peer {
    bool p2p = false;
    int nvlinks = 0;
    bool behind_same_switch = false;  // a PCIe switch
  };

  std::string uuid;
  std::string model;
  PciAddress pci;
  int pcie_generation = 3;
  int pcie_lanes = 16;
  double nvlink_gbps = 0;  // of one link
  int nvswitch_links = 0;
  std::vector<Peer> peers;  // one for each GPU of the node
};

// Every GPU that the process may ask about, in NVML's order. Throws if there is no NVML or no GPU.
std::vector<GpuReport> read_nvml();

}  // namespace plait

#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "runtime/discovery/gpu_report.hpp"

struct hwloc_topology;

namespace plait {

// Where a device sits between its slot and the CPU.
struct PciPlace {
  int numa_node = -1;  // -1: unknown, or as near to several
  // The root port above it, which all the devices below it share. Empty if the tree shows none, as in a VM.
  std::optional<std::uint64_t> root_port;
  double narrowest_uplink_gbps = 0;  // raw, of the links above the device's own; 0: none, or unknown
};

// The machine's PCI tree, from hwloc. It is empty if hwloc cannot read it.
class PciTree {
 public:
  // Reads this machine, or else an XML file from lstopo.
  explicit PciTree(const char* xml_file = nullptr);

  std::optional<PciPlace> place_of(const PciAddress& device) const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
};

}  // namespace plait

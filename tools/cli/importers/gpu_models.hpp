#pragma once

#include <limits>
#include <string_view>

#include "tools/cli/importers/facts.hpp"

namespace plait::importers {

enum class Interconnect { none, nvlink, xgmi };

// What is assumed of a GPU where nothing was measured.
struct GpuModel {
  std::string_view key;      // as --gpu-model takes it
  std::string_view aliases;  // other names of GPUs with the same links
  int pcie_generation = 4;
  bool pcie_p2p = true;  // whether the stock driver allows it
  Interconnect interconnect = Interconnect::none;
  int links = 0;         // NVLinks on a GPU; for xGMI, the most neighbours it can have
  double link_gbps = 0;  // usable, of one link
  // The most that one copy moves, however many links a pair has.
  double engine_gbps = std::numeric_limits<double>::infinity();
};

// By a key, or by a name as a vendor's tool prints it. Null if unknown.
const GpuModel* find_gpu_model(std::string_view name);
const GpuModel* model_of(const GpuFacts& gpu);

// As find_gpu_model, but throws BadNode with the choices.
const GpuModel& gpu_model_named(std::string_view name);

// Empty if unknown. Both are four hexadecimal digits.
std::string_view pci_device_name(std::string_view vendor, std::string_view device);

// For a file that shows no GPU link. SXM and OAM modules always have them, and PCIe alone would mislead.
void require_links_of_socketed_gpus(Facts& facts);

}  // namespace plait::importers

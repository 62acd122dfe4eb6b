#include "runtime/discovery/nics.hpp"

#include <algorithm>
#include <filesystem>

#include "plait/plait.h"
#include "runtime/discovery/discovery.hpp"

namespace plait {
namespace {

constexpr double kAssumedGbps = 12.5;

// Behind the NIC's own switch, or else on its NUMA node. NICs that have several to choose from spread out.
int gpu_next_to(const PciPlace& nic, std::span<const PciPlace> gpus, std::vector<int>& nics_of_gpu) {
  const auto distance = [&](const PciPlace& gpu) {
    if (nic.root_port && gpu.root_port == nic.root_port) return 0;
    return nic.numa_node >= 0 && gpu.numa_node == nic.numa_node ? 1 : 2;
  };
  int best = -1;
  for (int gpu = 0; gpu < std::ssize(gpus); ++gpu) {
    const auto rank = [&](int each) { return std::pair(distance(gpus[each]), nics_of_gpu[each]); };
    if (distance(gpus[gpu]) < 2 && (best < 0 || rank(gpu) < rank(best))) best = gpu;
  }
  if (best >= 0) ++nics_of_gpu[best];
  return best;
}

void place(std::span<const std::shared_ptr<fabric::Nic>> found, std::vector<Nic>& nics) {
  const PciTree tree;
  std::vector<PciPlace> gpus;
  for (const GpuReport& gpu : read_gpus()) gpus.push_back(tree.place_of(gpu.pci).value_or(PciPlace{}));
  std::vector<int> nics_of_gpu(gpus.size());
  for (std::size_t index = 0; index < found.size(); ++index) {
    const auto& pci = found[index]->facts().pci;
    const auto nic = pci ? tree.place_of({(*pci)[0], (*pci)[1], (*pci)[2]}) : std::nullopt;
    if (nic) nics[index].gpu = gpu_next_to(*nic, gpus, nics_of_gpu);
  }
}

}  // namespace

unsigned rdma_nic_kinds() {
  const auto any_in = [](const char* folder) {
    std::error_code missing;
    return !std::filesystem::is_empty(folder, missing) && !missing;
  };
  return (any_in("/sys/class/infiniband") ? unsigned{PLAIT_NICS_VERBS} : 0U) |
         (any_in("/sys/class/cxi") ? unsigned{PLAIT_NICS_SLINGSHOT} : 0U);
}

std::vector<Nic> describe_nics(std::span<const std::shared_ptr<fabric::Nic>> found, const Node& node) {
  std::vector<Nic> nics;
  for (const auto& nic : found) {
    const fabric::NicFacts& facts = nic->facts();
    const auto measured = std::ranges::find_if(node.nics, [&](const Nic& each) {
      return each.name == facts.name && each.provider == facts.provider;
    });
    const bool known = measured != node.nics.end() && measured->measured;
    nics.push_back({.name = facts.name,
                    .provider = facts.provider,
                    .gbps = known            ? measured->gbps
                            : facts.gbps > 0 ? facts.gbps
                                             : kAssumedGbps,
                    .takes_gpu_memory = facts.takes_gpu_memory,
                    .measured = known});
  }
  const bool any_on_pci =
      std::ranges::any_of(found, [](const auto& nic) { return nic->facts().pci.has_value(); });
  if (any_on_pci && !node.gpus.empty()) place(found, nics);
  return nics;
}

}  // namespace plait

#include "tools/cli/importers/facts.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace plait::importers {

void check_gpu_limit(std::size_t gpu_count) {
  if (gpu_count > Node::kMaxGpus) {
    throw BadNode(fmt::format("lists more than the limit of {} GPUs", Node::kMaxGpus));
  }
}

Facts::Facts(std::size_t gpu_count) {
  if (gpu_count == 0) throw BadNode("lists no GPU");
  check_gpu_limit(gpu_count);
  gpus.resize(gpu_count);
  pairs_.resize(gpu_count * gpu_count);
  for (int uplink = 0; GpuFacts& gpu : gpus) gpu.uplink = uplink++;
}

void Facts::join(int one, int other, Wire wire, int width) {
  for (PairFacts* way : {&pair(one, other), &pair(other, one)}) {
    way->wire = wire;
    way->width = width;
  }
}

void Facts::join_through_switch(const std::vector<int>& links) {
  for_each_pair(gpu_count(), [&](int a, int b) {
    const int width = std::min(links.at(a), links.at(b));
    if (width > 0) join(a, b, Wire::nvswitch, width);
  });
}

void Facts::share_uplink(int one, int other) {
  const int kept = gpus.at(one).uplink;
  const int dropped = gpus.at(other).uplink;
  if (kept == dropped) return;
  for (GpuFacts& gpu : gpus) {
    if (gpu.uplink == dropped) gpu.uplink = kept;
  }
}

bool Facts::has(Wire wire) const { return std::ranges::find(pairs_, wire, &PairFacts::wire) != pairs_.end(); }

}  // namespace plait::importers

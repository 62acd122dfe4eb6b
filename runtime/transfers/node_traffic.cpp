#include "runtime/transfers/node_traffic.hpp"

namespace plait {

Topology::Topology(Node node) : node_(std::move(node)) {
  for (int index = kHost; index < node_.gpu_count(); ++index) indices_.emplace(id_of(index), index);
}

std::optional<int> Topology::index_of(GpuId gpu) const {
  const auto found = indices_.find(gpu);
  return found == indices_.end() ? std::nullopt : std::optional(found->second);
}

GpuId Topology::id_of(int index) const {
  return index == kHost ? kHostMemory : gpu_id(node_.gpus.at(index).uuid);
}

std::optional<Pair> Topology::pair_of(GpuPair flow) const {
  const Pair pair{index_of(flow.from).value_or(kHost), index_of(flow.to).value_or(kHost)};
  if (pair.from == kHost || pair.to == kHost || pair.from == pair.to) return std::nullopt;
  return pair;
}

void NodeTraffic::learn(std::shared_ptr<const Topology> topology) {
  planner_ = std::make_unique<Planner>(topology->node());
  costs_ = topology->node().costs;
  topology_ = std::move(topology);
}

std::span<const Pair> NodeTraffic::live_pairs() {
  if (const std::uint64_t version = ledger_.traffic(); version != live_as_of_) {
    live_as_of_ = version;
    live_.clear();
    for (const GpuPair flow : ledger_.flows()) {
      if (const auto pair = topology_->pair_of(flow)) live_.push_back(*pair);
    }
  }
  return live_;
}

}  // namespace plait

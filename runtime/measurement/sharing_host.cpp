#include <fmt/format.h>

#include <algorithm>

#include "runtime/measurement/sharing.hpp"

namespace plait::measurement {
namespace {

using Group = std::vector<int>;

Leg up(int gpu) { return Leg::push(gpu, kHost); }
Leg down(int gpu) { return Leg::pull(kHost, gpu); }

// A PCIe switch's uplink holds both directions back. A bound on only one is the CPU's.
bool share_uplink(Together& together, int one, int other) {
  return together.contend(Suspect::host_link, up(one), up(other)) &&
         together.contend(Suspect::host_link, down(one), down(other));
}

std::vector<Group> groups_by_uplink(const Search& search) {
  std::vector<Group> groups;
  for (const int gpu : search.gpus) {
    const auto group = std::ranges::find_if(
        groups, [&](const Group& known) { return share_uplink(search.together, known.front(), gpu); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(gpu);
  }
  return groups;
}

HostLink host_link_of(Together& together, const Group& group) {
  HostLink link{.both_ways_gbps = together.two_way_total(up(group.front()), down(group.back())),
                .measured = true};
  // The uplink carries at least what its fastest GPU got.
  for (const int gpu : group) {
    link.to_host_gbps = std::max(link.to_host_gbps, together.at_full_rate(up(gpu)).gbps);
    link.from_host_gbps = std::max(link.from_host_gbps, together.at_full_rate(down(gpu)).gbps);
  }
  link.both_ways_gbps = std::max({link.both_ways_gbps, link.to_host_gbps, link.from_host_gbps});
  return link;
}

// Numbers the host links by their first GPUs, and drops those that have none.
void renumber_host_links(Node& node) {
  std::vector<HostLink> links;
  std::map<int, int> numbers;
  for (Gpu& gpu : node.gpus) {
    const auto [number, is_new] = numbers.try_emplace(gpu.host_link, static_cast<int>(links.size()));
    if (is_new) links.push_back(node.host_links[gpu.host_link]);
    gpu.host_link = number->second;
  }
  node.host_links = std::move(links);
}

}  // namespace

void find_host_links(const Search& search) {
  Node& node = search.node;
  const std::vector<Gpu> before = node.gpus;
  for (const Group& group : groups_by_uplink(search)) {
    const int number = static_cast<int>(node.host_links.size());
    node.host_links.push_back(host_link_of(search.together, group));
    for (int gpu = 0; gpu < node.gpu_count(); ++gpu) {
      // A GPU that could not be measured stays with those that it was said to be with.
      const bool hidden = !std::ranges::binary_search(search.gpus, gpu);
      const auto is_with = [&](int member) {
        return hidden ? before[member].host_link == before[gpu].host_link : member == gpu;
      };
      if (std::ranges::any_of(group, is_with)) node.gpus[gpu].host_link = number;
    }
  }
  renumber_host_links(node);
}

void find_host_memory_limit(const Search& search) {
  constexpr double kWorthANote = 0.8;
  std::map<int, int> gpu_of_link;
  for (const int gpu : search.gpus) gpu_of_link.try_emplace(search.node.gpus[gpu].host_link, gpu);
  if (gpu_of_link.size() < 2) return;
  for (const auto way : {up, down}) {
    std::vector<Together::Flow> flows;
    flows.reserve(gpu_of_link.size());
    for (const auto& [link, gpu] : gpu_of_link) flows.push_back(search.together.at_full_rate(way(gpu)));
    const Trial trial = search.together.run(Suspect::host_memory, flows);
    if (trial.part_kept() >= kWorthANote) continue;
    search.notes.push_back(
        fmt::format("all host links at once carry {:.1f} GB/s {} the host, and their rates add up to {:.1f}",
                    trial.gbps.median, way == up ? "to" : "from", trial.unshared_gbps));
  }
}

}  // namespace plait::measurement

#include "tools/virtual_node/core/resources.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace plait::vnode {
namespace {

// Each is a row of kMaxGpus resources, after the rows of the pairs' links.
enum class Row { port_out, port_in, slot_up, slot_down, slot_both, host_up, host_down, host_both, memory };

int resource(Row row, int index) { return (kMaxGpus + static_cast<int>(row)) * kMaxGpus + index; }
int link_resource(int from, int to) { return from * kMaxGpus + to; }

// What holds one copy on a pair below the rate of its links: that of an engine, or that of a kernel.
int pace_resource(int from, int to, bool by_kernel) {
  return (kMaxGpus + 9 + (by_kernel ? kMaxGpus : 0) + from) * kMaxGpus + to;
}

// A GPU's engines, after those of its peers.
enum Engine { to_host = 2 * kMaxGpus, from_host, to_switch, local };

// Descriptions may list more host links than GPUs, so a host link goes by the first GPU on it.
int host_link_index(const Node& node, int gpu) {
  return static_cast<int>(std::ranges::find(node.gpus, node.gpus[gpu].host_link, &Gpu::host_link) -
                          node.gpus.begin());
}

}  // namespace

bool Path::crosses(int one, int other) const {
  const auto leg_to = [&](int end) { return std::minmax(issuer, end) == std::minmax(one, other); };
  return !through_host && (leg_to(from) || leg_to(to));
}

Resources::Resources(const Hardware& hardware) : hardware_(hardware), capacities_(kCount) {
  const Node& node = hardware.node();
  for (int gpu = 0; gpu < node.gpu_count(); ++gpu) {
    const HostLink& link = node.host_link_of(gpu);
    const int shared = host_link_index(node, gpu);
    capacities_[resource(Row::slot_up, gpu)] = capacities_[resource(Row::host_up, shared)] =
        link.to_host_gbps;
    capacities_[resource(Row::slot_down, gpu)] = capacities_[resource(Row::host_down, shared)] =
        link.from_host_gbps;
    capacities_[resource(Row::slot_both, gpu)] = capacities_[resource(Row::host_both, shared)] =
        link.both_ways_gbps;
    capacities_[resource(Row::memory, gpu)] = hardware.gpu(gpu).local_copy_gbps;
  }
  for (const Link& link : node.links) {
    for (const auto& [from, to] : {std::pair{link.a, link.b}, std::pair{link.b, link.a}}) {
      capacities_[link_resource(from, to)] = link.capacity_from(from);
      capacities_[pace_resource(from, to, false)] = link.gbps_from(from);
      capacities_[pace_resource(from, to, true)] =
          link.kernel_gbps > 0 ? link.kernel_gbps : link.gbps_from(from);
      if (link.kind != LinkKind::nvswitch) continue;
      for (const int port : {resource(Row::port_out, from), resource(Row::port_in, to)}) {
        capacities_[port] = std::max(capacities_[port], link.gbps_from(from));
      }
    }
  }
}

int Resources::engine_for(const Path& path) const {
  const auto engine = [&]() -> int {
    if (path.from == path.to && (path.from == path.issuer || path.from == kHost)) return local;
    if (path.through_host || path.to == kHost) return to_host;
    if (path.from == kHost) return from_host;
    const bool pulls = path.from != path.issuer;
    const int peer = pulls ? path.from : path.to;
    switch (hardware_.link(path.issuer, peer)->kind) {
      case LinkKind::pcie:
        return pulls ? from_host : to_host;
      case LinkKind::nvswitch:
        return pulls && hardware_.node().duplex_engines ? path.issuer : to_switch;  // no peer has that one
      default:
        return pulls && hardware_.node().duplex_engines ? kMaxGpus + peer : peer;
    }
  };
  return path.issuer * kEnginesPerGpu + engine();
}

void Resources::list(const Path& path, std::vector<int>& resources) const {
  const int middle = path.through_host ? kHost : path.issuer;
  if (path.from == path.to && (path.from == middle || path.from == kHost)) {
    resources.push_back(resource(Row::memory, path.issuer));
    return;
  }
  list_leg(path.from, middle, path.by_kernel, resources);
  list_leg(middle, path.to, path.by_kernel, resources);
}

void Resources::list_leg(int from, int to, bool by_kernel, std::vector<int>& resources) const {
  if (from == to) return;
  const auto add = [&](Row one_way, Row both_ways, int index) {
    resources.insert(resources.end(), {resource(one_way, index), resource(both_ways, index)});
  };
  if (from != kHost && to != kHost) {
    const Link& link = *hardware_.link(from, to);
    const LinkKind kind = link.kind;
    resources.push_back(link_resource(from, link.through < 0 ? to : link.through));
    if (link.through >= 0) resources.push_back(link_resource(link.through, to));
    if (link.through >= 0 || link.kernel_gbps > 0) resources.push_back(pace_resource(from, to, by_kernel));
    if (kind == LinkKind::nvswitch) {
      resources.insert(resources.end(), {resource(Row::port_out, from), resource(Row::port_in, to)});
    }
    if (kind != LinkKind::pcie) return;
  }
  const int up = from == kHost ? kHost : host_link_index(hardware_.node(), from);
  const int down = to == kHost ? kHost : host_link_index(hardware_.node(), to);
  if (from != kHost) add(Row::slot_up, Row::slot_both, from);
  if (to != kHost) add(Row::slot_down, Row::slot_both, to);
  if (from != kHost && up != down) add(Row::host_up, Row::host_both, up);
  if (to != kHost && up != down) add(Row::host_down, Row::host_both, down);
}

std::vector<int> Resources::of_link(int gpu, int other) {
  if (other != kHost) return {link_resource(gpu, other), link_resource(other, gpu)};
  return {resource(Row::slot_up, gpu), resource(Row::slot_down, gpu), resource(Row::slot_both, gpu)};
}

std::vector<double> share_fairly(const std::vector<std::vector<int>>& flows, std::vector<double> capacities) {
  std::vector<int> users(capacities.size());
  for (const auto& flow : flows) {
    for (const int used : flow) ++users[used];
  }
  std::vector<double> rates(flows.size());
  while (true) {
    int tightest = -1;
    double rate = std::numeric_limits<double>::infinity();
    for (int index = 0; std::cmp_less(index, users.size()); ++index) {
      if (users[index] == 0 || capacities[index] / users[index] >= rate) continue;
      tightest = index;
      rate = capacities[index] / users[index];
    }
    if (tightest < 0) return rates;
    for (std::size_t flow = 0; flow < flows.size(); ++flow) {
      if (rates[flow] > 0 || std::ranges::count(flows[flow], tightest) == 0) continue;
      rates[flow] = rate;
      for (const int used : flows[flow]) {
        capacities[used] -= rate;
        --users[used];
      }
    }
  }
}

}  // namespace plait::vnode

#include "tools/cli/importers/overlay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace plait::importers {
namespace {

// GPUs that share a host link were measured one at a time, so the link is as fast as the fastest.
void lay_host_rates(const Facts& rates, Node& node) {
  std::vector<HostLink> best(node.host_links.size());
  for (int gpu = 0; gpu < node.gpu_count(); ++gpu) {
    for (const auto rate : {&HostLink::to_host_gbps, &HostLink::from_host_gbps, &HostLink::both_ways_gbps}) {
      double& highest = best[node.gpus[gpu].host_link].*rate;
      highest = std::max(highest, rates.gpus[gpu].measured.*rate);
    }
  }
  for (std::size_t i = 0; i < best.size(); ++i) {
    HostLink& link = node.host_links[i];
    const HostLink& found = best[i];
    if (found.to_host_gbps == 0 || found.from_host_gbps == 0) continue;
    const double sum = found.to_host_gbps + found.from_host_gbps;
    const double usual_share = link.both_ways_gbps / (link.to_host_gbps + link.from_host_gbps);
    const double both_ways = found.both_ways_gbps > 0 ? found.both_ways_gbps : usual_share * sum;
    link = {found.to_host_gbps, found.from_host_gbps,
            std::clamp(both_ways, std::max(found.to_host_gbps, found.from_host_gbps), sum), true};
  }
}

// Whether a pair's rate is too far from the topology's for the two files to be about the same two GPUs.
bool disagrees(const Link* link, double gbps) {
  constexpr double kPastAnyPcie = 64;
  if (link == nullptr || link->kind == LinkKind::pcie) return gbps > kPastAnyPcie;
  return gbps < 0.6 * link->a_to_b_gbps || gbps > 2 * link->a_to_b_gbps;
}

}  // namespace

void lay_rates_over(const Facts& rates, Assembly& assembly) {
  Node& node = assembly.node;
  lay_host_rates(rates, node);
  std::vector<Link> links;
  int disagreements = 0;
  for_each_pair(node.gpu_count(), [&](int a, int b) {
    const PairFacts& out = rates.pair(a, b);
    const PairFacts& back = rates.pair(b, a);
    const Link* known = node.link_between(a, b);
    const bool refused = out.p2p == false || back.p2p == false;
    if (refused && disagrees(known, 0)) ++disagreements;
    if (refused || (known == nullptr && out.wire == Wire::forwarded)) return;
    if (out.measured_gbps > 0 && back.measured_gbps > 0) {
      if (disagrees(known, out.measured_gbps)) ++disagreements;
      const Link kept = known != nullptr ? *known : Link();
      links.push_back({a, b, kept.kind, kept.width, out.measured_gbps, back.measured_gbps, true});
    } else if (known != nullptr) {
      links.push_back(*known);
    }
  });
  node.links = std::move(links);
  if (disagreements > 0) {
    assembly.notes.push_back(
        fmt::format("Pairs whose measured rate is far from what their link should give: {}. Check the GPU "
                    "model, and that "
                    "the benchmark ran on this node with CUDA_DEVICE_ORDER=PCI_BUS_ID.",
                    disagreements));
  }
}

void set_pcie_p2p(Node& node, bool on) {
  if (!on) {
    std::erase_if(node.links, [](const Link& link) { return link.kind == LinkKind::pcie; });
    return;
  }
  // Links are added in order, so that none has to be moved.
  const Node before = node;
  node.links.clear();
  for_each_pair(node.gpu_count(), [&](int a, int b) {
    if (const Link* link = before.link_between(a, b)) {
      node.connect(*link);
    } else {
      connect_by_pcie(node, a, b);
    }
  });
}

}  // namespace plait::importers

#include "scheduler/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace plait {
namespace {

constexpr std::array<std::string_view, 4> kLinkKindNames{"nvlink", "nvswitch", "xgmi", "pcie"};

std::pair<int, int> ends_of(const Link& link) { return {link.a, link.b}; }

void require(bool holds, std::string_view what, std::size_t index, std::string_view complaint) {
  if (!holds) throw BadNode(fmt::format("{} {} {}", what, index, complaint));
}

// A rate in other units would make every prediction nonsense.
void require_rates(std::initializer_list<double> rates, std::string_view what, std::size_t index) {
  for (const double gbps : rates) {
    if (gbps >= kLeastGbps && gbps <= 1e5) continue;
    throw BadNode(
        fmt::format("{} {} has a rate of {}, which is not between 0.001 and 100000 GB/s", what, index, gbps));
  }
}

}  // namespace

std::string_view name_of(LinkKind kind) { return kLinkKindNames.at(static_cast<std::size_t>(kind)); }

std::optional<LinkKind> link_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kLinkKindNames, name);
  if (found == kLinkKindNames.end()) return std::nullopt;
  return static_cast<LinkKind>(found - kLinkKindNames.begin());
}

const Link* Node::link_between(int one, int other) const {
  const std::pair ends{std::min(one, other), std::max(one, other)};
  const auto found = std::ranges::lower_bound(links, ends, {}, ends_of);
  return found != links.end() && ends_of(*found) == ends ? &*found : nullptr;
}

std::optional<int> Node::gpu_with_uuid(std::string_view uuid) const {
  const auto found = std::ranges::find(gpus, uuid, &Gpu::uuid);
  if (found == gpus.end()) return std::nullopt;
  return static_cast<int>(found - gpus.begin());
}

void Node::connect(Link link) {
  if (link.a > link.b) {
    std::swap(link.a, link.b);
    std::swap(link.a_to_b_gbps, link.b_to_a_gbps);
  }
  const auto place = std::ranges::lower_bound(links, ends_of(link), {}, ends_of);
  if (place != links.end() && ends_of(*place) == ends_of(link)) {
    *place = link;
  } else {
    links.insert(place, link);
  }
}

int best_forwarder(const Node& node, int a, int b) {
  const auto wired_gbps = [&](int end, int gpu) {
    const Link* leg = node.link_between(end, gpu);
    return leg != nullptr && leg->kind == LinkKind::xgmi && leg->through < 0 ? leg->capacity_from(end) : 0;
  };
  int best = -1;
  double best_gbps = 0;
  for (int gpu = 0; gpu < node.gpu_count(); ++gpu) {
    const double gbps = std::min(wired_gbps(a, gpu), wired_gbps(b, gpu));
    if (gbps <= best_gbps) continue;
    best = gpu;
    best_gbps = gbps;
  }
  return best;
}

void validate(const Node& node) {
  if (node.gpus.empty() || node.gpu_count() > Node::kMaxGpus) {
    throw BadNode(fmt::format("a node has 1 to {} GPUs, not {}", Node::kMaxGpus, node.gpus.size()));
  }
  for (std::size_t i = 0; i < node.gpus.size(); ++i) {
    const Gpu& gpu = node.gpus[i];
    require(gpu.host_link >= 0 && std::cmp_less(gpu.host_link, node.host_links.size()), "GPU", i,
            "names a host link that is not listed");
    require(gpu.copy_limit >= 0, "GPU", i, "has a negative copy limit");
  }
  for (std::size_t i = 0; i < node.host_links.size(); ++i) {
    const HostLink& link = node.host_links[i];
    require_rates({link.to_host_gbps, link.from_host_gbps, link.both_ways_gbps}, "host link", i);
  }
  for (std::size_t i = 0; i < node.links.size(); ++i) {
    const Link& link = node.links[i];
    require(link.a >= 0 && link.a < link.b && link.b < node.gpu_count(), "link", i,
            "does not join two different GPUs of the node");
    require(i == 0 || ends_of(node.links[i - 1]) < ends_of(link), "link", i, "is out of order or repeated");
    require_rates({link.a_to_b_gbps, link.b_to_a_gbps}, "link", i);
    require(link.width >= 0, "link", i, "has a negative width");
    if (link.kernel_gbps != 0) require_rates({link.kernel_gbps}, "link", i);
  }
  for (std::size_t i = 0; i < node.links.size(); ++i) {
    const Link& link = node.links[i];
    const auto is_wired = [&](int end) {
      const Link* leg = node.link_between(end, link.through);
      return leg != nullptr && leg->through < 0;
    };
    require(link.through == -1 || (is_wired(link.a) && is_wired(link.b)), "link", i,
            "is forwarded by a GPU that has no links of its own to both ends");
  }
  for (std::size_t i = 0; i < node.nics.size(); ++i) {
    const Nic& nic = node.nics[i];
    require(nic.gpu >= -1 && nic.gpu < node.gpu_count(), "NIC", i, "names a GPU that is not listed");
    require_rates({nic.gbps}, "NIC", i);
  }
  if (!std::isfinite(node.all_nics_gbps) || node.all_nics_gbps < 0)
    throw BadNode("the rate of all NICs together is negative");
  for (const double cost : {node.costs.start, node.costs.call, node.costs.record, node.costs.query}) {
    if (!std::isfinite(cost) || cost <= 0 || cost >= 1)
      throw BadNode("a copy cost is not between zero and one second");
  }
}

}  // namespace plait

#include "scheduler/resources.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace plait {
namespace {

std::string_view by_direction(Direction direction, std::string_view out, std::string_view in,
                              std::string_view both) {
  if (direction == Direction::both) return both;
  return direction == Direction::out ? out : in;
}

}  // namespace

Resources::Resources(Node node) : node_(std::move(node)), gpus_of_host_link_(node_.host_links.size()) {
  for (int gpu = 0; gpu < node_.gpu_count(); ++gpu) {
    gpus_of_host_link_.at(node_.gpus[gpu].host_link).push_back(gpu);
  }
}

const std::vector<RouteUses>& Resources::routes(Pair pair) {
  const auto [from, to] = pair;
  if (from == to || std::min(from, to) < 0 || std::max(from, to) >= node_.gpu_count()) {
    throw std::out_of_range(fmt::format("{} to {} is not a pair of the node's GPUs", from, to));
  }
  const int key = from * node_.gpu_count() + to;
  if (const auto known = routes_.find(key); known != routes_.end()) return known->second;

  std::vector<Route> candidates = candidate_routes(node_, from, to);
  if (candidates.front().kind != RouteKind::direct) {
    std::ranges::stable_partition(candidates, [](Route route) { return route.kind == RouteKind::host; });
  }
  std::vector<RouteUses> traced;
  traced.reserve(candidates.size());
  for (const Route route : candidates) traced.push_back(trace(pair, route));
  return routes_[key] = std::move(traced);
}

RouteUses Resources::trace(Pair pair, Route route) {
  RouteUses traced{route};
  if (route.kind == RouteKind::direct) {
    add_hop(traced, pair, pair.to);
  } else {
    add_hop(traced, {pair.from, route.via}, pair.from);
    add_hop(traced, {route.via, pair.to}, pair.to);
  }
  return traced;
}

void Resources::add_hop(RouteUses& route, Pair hop, int issuer) {
  using enum ResourceKind;
  const auto [from, to] = hop;
  const double gbps = leg_gbps(node_, from, to);
  const bool pushes = issuer == from;
  const Direction direction = pushes ? Direction::out : Direction::in;
  const Direction engine_direction = node_.duplex_engines ? direction : Direction::both;
  const Link* peers = from == kHost || to == kHost ? nullptr : node_.link_between(from, to);

  if (peers == nullptr || peers->kind == LinkKind::pcie) {
    // P2P between GPUs under one PCIe switch turns round there.
    const bool through_host_link = peers == nullptr || node_.gpus[from].host_link != node_.gpus[to].host_link;
    if (from != kHost) add_pcie(route, from, Direction::out, through_host_link);
    if (to != kHost) add_pcie(route, to, Direction::in, through_host_link);
    add(route, {host_engine, issuer, direction}, gbps);
  } else if (peers->kind == LinkKind::nvswitch) {
    add(route, {switch_port, from, Direction::out}, gbps);
    add(route, {switch_port, to, Direction::in}, gbps);
    add(route, {switch_engine, issuer, engine_direction}, gbps);
  } else {
    const auto cross = [&](int one, int other) {
      add(route, {link, one, Direction::out, other}, node_.link_between(one, other)->capacity_from(one));
    };
    cross(from, peers->through < 0 ? to : peers->through);
    if (peers->through >= 0) cross(peers->through, to);
    add(route, {peer_engine, issuer, engine_direction, pushes ? to : from}, gbps);
  }
  if (const int limit = node_.gpus[issuer].copy_limit; limit > 0)
    add(route, {copy_limit, issuer}, gbps * limit);
}

void Resources::add_pcie(RouteUses& route, int gpu, Direction direction, bool through_host_link) {
  const int index = node_.gpus[gpu].host_link;
  const HostLink& rates = node_.host_links[index];
  const auto cross = [&](ResourceKind kind, int owner) {
    add(route, {kind, owner, direction},
        direction == Direction::out ? rates.to_host_gbps : rates.from_host_gbps);
    add(route, {kind, owner, Direction::both}, rates.both_ways_gbps);
  };
  if (through_host_link) cross(ResourceKind::host_link, index);
  // The slot of a GPU that is alone on its host link would only repeat that link.
  if (gpus_of_host_link_[index].size() > 1) cross(ResourceKind::slot, gpu);
}

void Resources::add(RouteUses& route, Resource resource, double gbps) {
  const auto [entry, is_new] = numbers_.try_emplace(resource, count());
  if (is_new) resources_.push_back(resource);
  const auto earlier = std::ranges::find(route.uses, entry->second, &Use::resource);
  if (earlier == route.uses.end()) {
    route.uses.push_back({entry->second, 1 / gbps});
  } else {
    earlier->weight += 1 / gbps;
  }
}

std::string Resources::name(int resource) const {
  const auto [kind, owner, direction, peer] = at(resource);
  const std::string_view way = by_direction(direction, "outbound", "inbound", "both ways");
  const std::string_view copies = by_direction(direction, "to", "from", "for");
  switch (kind) {
    case ResourceKind::link:
      return fmt::format("the link from GPU {} to GPU {}", owner, peer);
    case ResourceKind::switch_port:
      return fmt::format("GPU {}'s NVSwitch port ({})", owner, way);
    case ResourceKind::slot:
      return fmt::format("GPU {}'s PCIe slot ({})", owner, way);
    case ResourceKind::host_link: {
      const std::vector<int>& gpus = gpus_of_host_link_[owner];
      return fmt::format("the host link of GPU{} {} ({})", gpus.size() > 1 ? "s" : "", fmt::join(gpus, ", "),
                         way);
    }
    case ResourceKind::peer_engine:
      return fmt::format("GPU {}'s copy engine {} GPU {}", owner, copies, peer);
    case ResourceKind::switch_engine:
      return fmt::format("GPU {}'s copy engine {} NVSwitch", owner, copies);
    case ResourceKind::host_engine:
      return fmt::format("GPU {}'s copy engine {} PCIe", owner, copies);
    case ResourceKind::copy_limit:
      break;
  }
  return fmt::format("GPU {}'s limit on copies at a time ({})", owner, node_.gpus[owner].copy_limit);
}

}  // namespace plait

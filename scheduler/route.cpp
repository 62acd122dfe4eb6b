#include "scheduler/route.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <optional>

namespace plait {
namespace {

std::optional<std::string> objection_to_relay(const Node& node, int from, int to, int via) {
  const Link* first = node.link_between(from, via);
  const Link* second = node.link_between(via, to);
  if (first == nullptr || second == nullptr) {
    return fmt::format("GPU {} has no P2P with GPU {}", via, first == nullptr ? from : to);
  }
  const Link* direct = node.link_between(from, to);
  const bool all_on_pcie = first->kind == LinkKind::pcie && second->kind == LinkKind::pcie;
  if (all_on_pcie) return "it needs the same two PCIe slots as the host route";
  if (direct != nullptr && direct->kind == LinkKind::nvswitch &&
      (first->kind == LinkKind::nvswitch || second->kind == LinkKind::nvswitch)) {
    return "behind NVSwitch the direct route already has all of a GPU's links";
  }
  return std::nullopt;
}

}  // namespace

std::string describe(Route route) {
  return route.kind == RouteKind::relay ? fmt::format("relay via GPU {}", route.via)
                                        : std::string(name_of(route.kind));
}

double leg_gbps(const Node& node, int from, int to) {
  if (to == kHost) return node.host_link_of(from).to_host_gbps;
  if (from == kHost) return node.host_link_of(to).from_host_gbps;
  const Link* link = node.link_between(from, to);
  return link == nullptr ? 0 : link->gbps_from(from);
}

double route_gbps(const Node& node, int from, int to, Route route) {
  if (route.kind == RouteKind::direct) return leg_gbps(node, from, to);
  return std::min(leg_gbps(node, from, route.via), leg_gbps(node, route.via, to));
}

RouteSurvey survey_routes(const Node& node, int from, int to) {
  RouteSurvey survey;
  for (int via = 0; via < node.gpu_count(); ++via) {
    if (via == from || via == to) continue;
    const Route relay{RouteKind::relay, via};
    if (auto objection = objection_to_relay(node, from, to, via)) {
      survey.rejected.push_back({relay, std::move(*objection)});
    } else {
      survey.candidates.push_back(relay);
    }
  }
  survey.candidates.push_back({RouteKind::host});
  std::ranges::stable_sort(survey.candidates, std::greater{},
                           [&](Route route) { return route_gbps(node, from, to, route); });
  if (node.link_between(from, to) != nullptr) {
    survey.candidates.insert(survey.candidates.begin(), Route{RouteKind::direct});
  } else {
    survey.rejected.insert(survey.rejected.begin(),
                           {{RouteKind::direct}, fmt::format("GPU {} has no P2P with GPU {}", from, to)});
  }
  return survey;
}

}  // namespace plait
